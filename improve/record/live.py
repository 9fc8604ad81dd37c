"""The file that shows a run or a plan to be going, and at which step.

Its first line is a header, and each later line is a step. The runner holds a lock on it, which
ends with that process however it dies. The file is locked before it gets its name, so that a
reader can never be in the runner's way.
"""

import fcntl
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from improve import secrets
from improve.errors import ImproveError
from improve.files import append_whole
from improve.record.inbox import control_folder
from improve.record.journal import Listener
from improve.text import one_line

VERSION = 1
_FILE = "live.jsonl"
_TAIL = 16_384  # bytes, which hold several of the longest steps


@dataclass(frozen=True)
class LiveState:
    """What a live file says."""

    run: str
    prefix: str  # the folder in which it was started, from the repository's root
    is_plan: bool
    is_part_of_a_plan: bool
    began: float  # this process's part, since the epoch
    step: str
    step_began: float
    is_running: bool  # if not, its process was killed


class LiveFile(Listener):
    """Keeps the live file for as long as its block lasts. A run goes on if it cannot be written."""

    def __init__(
        self,
        git_dir: Path,
        run: str,
        prefix: str,
        is_plan: bool = False,
        is_part_of_a_plan: bool = False,
    ) -> None:
        self.path = control_folder(git_dir) / run / _FILE
        self._header = {
            "version": VERSION,
            "prefix": prefix,
            "is_plan": is_plan,
            "is_part_of_a_plan": is_part_of_a_plan,
            "began": time.time(),
        }
        self._descriptor: int | None = None

    def __enter__(self) -> "LiveFile":
        unnamed = self.path.with_suffix(".new")
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(unnamed, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._write(self._header)
            self.step("Starting")
            unnamed.replace(self.path)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self.path.unlink()
            self.path.parent.rmdir()  # unless the inbox holds something
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def step(self, text: str) -> None:
        with suppress(OSError):
            self._write({"step": one_line(secrets.redact(text)), "step_began": time.time()})

    def _write(self, fields: object) -> None:
        if self._descriptor is not None:
            append_whole(self._descriptor, json.dumps(fields).encode() + b"\n")


def live_state(git_dir: Path, run: str) -> LiveState | None:
    """Read a live file. There is none once a process has left the run in good order."""
    try:
        with (control_folder(git_dir) / run / _FILE).open("rb") as file:
            is_running = _is_locked(file.fileno())
            header = json.loads(file.readline())
            details = os.fstat(file.fileno())
            file.seek(max(0, details.st_size - _TAIL))
            *_, last_line, _unfinished = file.read().split(b"\n")
        if not details.st_nlink:  # its runner has just removed it
            return None
        if header["version"] > VERSION:
            raise ImproveError(f"The run {run} was started by a newer improve. Upgrade to see it.")
        step = json.loads(last_line)
        return LiveState(
            run=run,
            prefix=header["prefix"],
            is_plan=header["is_plan"],
            is_part_of_a_plan=header["is_part_of_a_plan"],
            began=header["began"],
            step=one_line(step["step"]),
            step_began=step["step_began"],
            is_running=is_running,
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):  # a crash of the machine has cut it short
        return None


def running(git_dir: Path) -> list[LiveState]:
    """List the runs and plans that a process is working on in this checkout; oldest first."""
    paths = control_folder(git_dir).glob(f"*/{_FILE}")
    states = [live_state(git_dir, path.parent.name) for path in paths]
    alive = [state for state in states if state and state.is_running]
    return sorted(alive, key=lambda state: state.began)


def is_held(folder: Path) -> bool:
    """Whether a process has the lock of a run's folder. It is all that earlier releases show."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return _is_locked(descriptor)
    finally:
        os.close(descriptor)


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)  # shared, as readers may be several
    except BlockingIOError:
        return True
    return False
