"""Runs a worker's or a recipe's commands with a deadline, output in a file, and no survivors."""

import contextlib
import errno
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from improve import secrets
from improve.files import raise_if_full
from improve.process import interrupts, supervisor
from improve.text import decode, duration, printable

MAX_OUTPUT = 10**9
SWEEP_TIME = 2 * supervisor.GRACE + 0.5
_POLL = 0.1
# What a shell exits with when a program cannot start. None is for an argument that is not valid.
_SHELL_CODES = {errno.ENOENT: 127, errno.EACCES: 126, errno.ENOEXEC: 126, None: 126}


class OutOfTime(Exception):
    """The run's `max_time` passed."""


@dataclass(frozen=True)
class Exit:
    """How a command ended."""

    code: int
    seconds: float
    cut: str | None = None  # why we ended the command, if we did

    @property
    def abnormal(self) -> str | None:
        """How the command was ended from outside, or None if it exited by itself."""
        if self.cut:
            return self.cut
        signum = -self.code if self.code < 0 else self.code - 128  # sh reports a signal as 128 + N
        if 0 < signum < 32:
            return f"was killed by {signal.Signals(signum).name}"
        return None

    @property
    def could_not_start(self) -> bool:
        """Whether the code is a shell's for "not executable" or "not found"."""
        return self.code in (126, 127)

    @property
    def is_never_an_answer(self) -> bool:
        """Whether it was ended from outside, or gave a code that shells keep for themselves."""
        return bool(self.abnormal) or self.code >= 126

    def __str__(self) -> str:
        return self.abnormal or f"exited with {self.code}"


class Shell:
    """Runs commands one at a time under a supervisor process, which starts on first use."""

    def __init__(
        self,
        deadline: float | None = None,
        inherit: Sequence[int] = (),
        run_mark: str = "",
        stopped: threading.Event | None = None,
    ) -> None:
        """The supervisor keeps the descriptors in `inherit` open until its commands are gone."""
        self.deadline = deadline  # on the monotonic clock
        self.stopped = stopped or threading.Event()  # set from another thread, it ends the command
        self.inherit = inherit
        self.run_mark = run_mark  # in the environment of all of a run's commands
        self._mark = uuid.uuid4().hex  # in the environment of this shell's
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._leader: int | None = None  # of the running command's process group

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self,
        command: str | Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        stdout: Path,
        stderr: Path | None = None,
        stdin: Path | None = None,
        stop_signal: int = signal.SIGTERM,
    ) -> Exit:
        """Run a shell string or an argument list. Without `stderr`, all output goes to `stdout`."""
        self._check()
        started = time.monotonic()
        allowed = timeout if self.deadline is None else min(timeout, self.deadline - started)
        if allowed <= 0:
            raise OutOfTime
        stderr = stderr or stdout
        for output in {stdout, stderr}:
            output.unlink(missing_ok=True)
            output.touch(mode=0o600)
        marks = f"{env.get(supervisor.MARK, '')} {self.run_mark}"
        request = {
            "argv": ["/bin/sh", "-c", command] if isinstance(command, str) else list(command),
            "cwd": str(cwd),
            "env": {**env, "PWD": str(cwd), supervisor.MARK: marks},
            "stdin": str(stdin or os.devnull),
            "stdout": str(stdout),
            "stderr": str(stderr),
            "timeout": allowed,
            "max_output": MAX_OUTPUT,
            "stop_signal": int(stop_signal),
        }
        answer = self._ask(request)
        seconds = time.monotonic() - started
        if "error" in answer:
            if answer["errno"] not in _SHELL_CODES:
                raise OSError(answer["errno"], answer["error"])
            stderr.write_text(printable(answer["error"]), encoding="utf-8")
            return Exit(_SHELL_CODES[answer["errno"]], seconds)
        # On a full disk the output may be cut short, and the failure is not the attempt's.
        raise_if_full(stdout.parent)
        if answer["cut"] == "timeout" and allowed < timeout:
            raise OutOfTime
        reasons = {
            "timeout": f"timed out after {duration(timeout)}",
            "output": "printed more than 1 GB, which is the limit",
            "lost": "ended the process that supervises it",
        }
        return Exit(answer["code"], seconds, reasons.get(answer["cut"]))

    @contextlib.contextmanager
    def ending_early(self, seconds: float) -> Iterator[None]:
        """Bring the deadline forward, for as long as the block lasts."""
        deadline = self.deadline
        if deadline is not None:
            self.deadline = deadline - seconds
        try:
            yield
        finally:
            self.deadline = deadline

    def get_ready(self) -> None:
        """Let the supervisor start while the caller does something else."""
        self._supervisor = self._supervisor or self._start()

    def sleep(self, seconds: float) -> None:
        if self.deadline is not None and time.monotonic() + seconds >= self.deadline:
            raise OutOfTime
        wake = time.monotonic() + seconds
        while (left := wake - time.monotonic()) > 0:
            time.sleep(min(left, _POLL))
            self._check()

    def _check(self) -> None:
        interrupts.check()
        if self.stopped.is_set():
            raise interrupts.Interrupted(signal.SIGTERM)

    def close(self) -> None:
        """End whatever is running, and wait until it is gone."""
        process = self._supervisor
        if process is None:
            return
        self._supervisor = None
        try:
            process.communicate(timeout=SWEEP_TIME)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
        if process.returncode != 0:
            sweep(self._mark, self._leader)

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        process = self._supervisor = self._supervisor or self._start()
        assert process.stdin and process.stdout
        give_up = time.monotonic() + request["timeout"] + SWEEP_TIME
        try:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
            for line in self._lines(process.stdout.fileno(), give_up):
                answer: dict[str, Any] = json.loads(line)
                self._leader = answer.get("started")
                if self._leader is None:
                    return answer
        except BaseException:
            self.close()
            raise
        process.kill()
        self.close()
        return {"code": -signal.SIGKILL, "cut": "lost"}

    def _lines(self, descriptor: int, give_up: float) -> Iterator[bytes]:
        """Yield what the supervisor writes, until it dies or is still silent at `give_up`."""
        unfinished = b""
        while True:
            ready, _, _ = select.select([descriptor], [], [], _POLL)
            if not ready:
                if time.monotonic() >= give_up:
                    return
                self._check()
                continue
            chunk = os.read(descriptor, 4096)
            if not chunk:
                return
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            yield from lines

    def _start(self) -> "subprocess.Popen[bytes]":
        python = [sys.executable, "-I", "-S", "-Xutf8"]
        import_path = filter(os.path.isabs, sys.path)
        return subprocess.Popen(
            [*python, supervisor.__file__, self._mark, *import_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=secrets.without_secrets(os.environ),
            cwd="/",
            start_new_session=True,
            pass_fds=self.inherit,
        )


def sweep(mark: str, leader: int | None = None) -> None:
    """End the processes that a dead supervisor had started."""
    for _ in range(100):
        left = supervisor.marked(mark)
        if leader:
            left += supervisor.group(leader)
        if not left:
            return
        supervisor.send(left, signal.SIGKILL)
        time.sleep(0.01)


def read_tail(path: Path, limit: int = 200_000) -> str:
    """Read the end of an output file, and make it safe to store and show."""
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - limit))
            text = decode(file.read())
    except FileNotFoundError:
        return ""
    if size > limit:
        text = text.partition("\n")[2] or text[1000:]  # the cut may have gone through a secret
    return secrets.redact(printable(text))
