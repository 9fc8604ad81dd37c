"""The one record of a run: an append-only file of events, with bulky text in files beside it."""

import json
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter

from improve import secrets
from improve.errors import ImproveError, suggest
from improve.files import append_whole, write_whole
from improve.process import interrupts
from improve.record.events import VERSION, Calling, Event, Iteration, Note, Spent, Started
from improve.record.history import History
from improve.text import one_line

STATE = ".improve"
_FILE = "journal.jsonl"
_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}


class Listener:
    """Told of each event after it is stored, and of each step as it begins."""

    def event(self, event: Event, history: History) -> None:
        pass

    def step(self, text: str) -> None:
        pass


class Journal:
    def __init__(self, folder: Path, history: History, stored: bytes = b"") -> None:
        self.folder, self.history = folder, history
        self.listeners: Sequence[Listener] = ()
        self.iteration = len(history.iterations)  # the one under way, until the next worker call
        self._stored = bytearray(stored)
        self._lock = threading.RLock()  # parallel attempts write from threads
        self._zero = time.monotonic() - history.elapsed

    @classmethod
    def create(cls, where: Path, started: Started) -> "Journal":
        journal = cls(where / STATE / "runs" / started.run, History.begin(started))
        journal.make_folder()
        return journal

    @staticmethod
    def is_at(folder: Path) -> bool:
        return (folder / _FILE).is_file() and (folder / _FILE).stat().st_size > 0

    @classmethod
    def read(cls, folder: Path) -> "Journal":
        content = (folder / _FILE).read_bytes()
        stored = content[: content.rfind(b"\n") + 1]  # a crash may have cut the last line short
        history = None
        for number, line in enumerate(stored.splitlines(), 1):
            try:
                fields = json.loads(secrets.restore(line.decode()) if number == 1 else line)
                if fields.get("version", VERSION) > VERSION:
                    raise ImproveError(
                        f"The run {folder.name} was written by a newer improve. Upgrade to read it."
                    )
                event = _adapter(fields["event"]).validate_python(fields)
                history = history or History.begin(event)
                history.apply(event)
                history.elapsed = fields["elapsed"]
            except (ValueError, KeyError, TypeError, AttributeError):
                raise ImproveError(
                    f"{folder / _FILE}:{number}: this line is damaged. Restore the file, or start a new run. "
                    f"The run's commits are still under refs/improve/{folder.name}/."
                ) from None
        if history is None:
            raise ImproveError(
                f"The run {folder.name} ended before it recorded anything. Start a new one."
            )
        return cls(folder, history, stored)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._zero

    def make_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        state_folder(started_in(self.folder))

    def append(self, event: Event) -> None:
        elapsed = round(self.elapsed, 3)
        fields = {"event": type(event).__name__.lower(), "elapsed": elapsed, **asdict(event)}
        line = secrets.redact(json.dumps(fields)).encode() + b"\n"
        is_bill = isinstance(event, Spent) and bool(event.cost_usd or event.input_tokens)
        with interrupts.deferred(), self._lock:
            self._store(line, durable=is_bill or isinstance(event, Started | Iteration))
            self.history.apply(event)
            self.history.elapsed = elapsed
            if isinstance(event, Calling):
                self.iteration = len(self.history.iterations)
            for listener in self.listeners:
                listener.event(event, self.history)

    def _store(self, line: bytes, durable: bool) -> None:
        self.make_folder()
        descriptor = os.open(self.folder / _FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            # Longer: a crash left part of a line. Shorter: a worker ran `git clean` in the checkout.
            intact = min(os.fstat(descriptor).st_size, len(self._stored))
            os.ftruncate(descriptor, intact)
            append_whole(descriptor, bytes(self._stored[intact:]) + line)
            if durable:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
        self._stored += line

    def say(self, text: str) -> None:
        self.append(Note(one_line(secrets.redact(text), 600)))

    def step(self, text: str) -> None:
        with self._lock:
            for listener in self.listeners:
                listener.step(text)

    def copy_with(self, attachments: Sequence[str]) -> dict[str, bytes]:
        """The files from which `read` makes an equal journal elsewhere."""
        paths = {name: self.folder / name for name in attachments}
        with self._lock:
            return {_FILE: bytes(self._stored)} | {
                name: it.read_bytes() for name, it in paths.items() if it.exists()
            }

    def removed_folder(self) -> Path:
        """For files that the current iteration takes out of the checkout, and that no commit holds."""
        return self.folder / str(self.iteration) / "removed"

    def attach(self, iteration: int | str, name: str, text: str) -> None:
        if text:
            write_whole(self.folder / str(iteration) / name, secrets.redact(text))

    def attachment(self, iteration: int | str, name: str) -> str:
        try:
            return (self.folder / str(iteration) / name).read_text(
                encoding="utf-8", errors="replace"
            )
        except FileNotFoundError:
            return ""


def started_in(folder: Path) -> Path:
    """Where the run whose journal is in `folder` was started."""
    return folder.parents[2]


def state_folder(where: Path) -> Path:
    if not (ignore := where / STATE / ".gitignore").exists():
        write_whole(ignore, "*\n")
    return ignore.parent


@cache
def _adapter(kind: str) -> "TypeAdapter[Any]":
    return TypeAdapter(_KINDS[kind])


def _started_at(folder: Path) -> float:
    try:
        with (folder / _FILE).open("rb") as file:
            return float(json.loads(file.readline())["time"])
    except (ValueError, KeyError, TypeError):
        return (folder / _FILE).stat().st_mtime


def runs(where: Path, pattern: str = "*") -> list[Path]:
    """The folders of the runs started in `where`, or else in the nearest folder above it; oldest first."""
    for folder in (where, *where.parents):
        journals = [
            path
            for path in (folder / STATE / "runs").glob(f"{pattern}/{_FILE}")
            if path.stat().st_size
        ]
        if journals or (folder / ".git").exists():
            return sorted((path.parent for path in journals), key=_started_at)
    return []


def find_run(where: Path, run: str | None) -> Path:
    if not (folders := {folder.name: folder for folder in runs(where)}):
        raise ImproveError(
            "No run was started in this folder. Start one with `improve run RECIPE`."
        )
    if run is None:
        return list(folders.values())[-1]
    if (name := run.removeprefix("improve/")) not in folders:
        raise ImproveError(f"There is no run '{run}' here. {suggest(name, list(folders)[-20:])}")
    return folders[name]
