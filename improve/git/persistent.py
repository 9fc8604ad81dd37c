"""Git commands that stay to answer one request after another, which saves starting a process.

Importing this module imports GitPython, which is slow, and fails where git is missing.
"""

import io
import os
import select
import subprocess
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import git

from improve.git.command import Git, GitError
from improve.process import program
from improve.text import decode

_T = TypeVar("_T")
Handle = git.cmd.Git.AutoInterrupt


class _Died(Exception):
    """The process ended before it had answered."""


class _PipeWithTimeout(io.FileIO):
    """GitPython reads without a time limit, and in a partial clone git may wait for the network."""

    def __init__(self, descriptor: int, timeout: float) -> None:
        super().__init__(descriptor)
        self._timeout = timeout
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)

    def readinto(self, buffer: Any, /) -> int | None:
        if not self._poller.poll(self._timeout * 1000):
            raise TimeoutError
        return super().readinto(buffer)


class _Persistent:
    """A git process that threads may share, and to which a request can safely be made twice.

    It starts on first use. It ends when this object is dropped, when we exit or, since its input
    then closes, when we are killed. After any failure it is ended too, as it may be in mid-answer.
    """

    def __init__(self, command: Git, *args: str) -> None:
        self._git = command
        self._args = args
        self._lock = threading.Lock()
        self._handle: Handle | None = None

    def _ask(self, request: Callable[[Handle], _T]) -> _T:
        """Make a request, and make it once more if the process turns out to have died."""
        with self._lock:
            try:
                return self._ask_once(request)
            except _Died:
                pass
            try:
                return self._ask_once(request)
            except _Died as died:
                self._git.raise_if_full(str(died))
                raise GitError(self._args[0], str(died)) from None

    def _ask_once(self, request: Callable[[Handle], _T]) -> _T:
        handle = self._handle or self._start()
        self._handle = None  # until it has answered in full
        try:
            answer = request(handle)
        except BaseException as error:
            said = _take_errors(handle)
            assert handle.proc
            program.end_group(handle.proc)
            if isinstance(error, TimeoutError):
                raise self._git.timeout_error(self._args[0]) from None
            if isinstance(error, _Died | BrokenPipeError):
                raise _Died(said) from None
            raise
        self._handle = handle
        return answer

    def _start(self) -> Handle:
        handle = self._git.start(*self._args)
        process = handle.proc
        assert process and process.stdout and process.stderr
        weakref.finalize(self, _end, process)
        os.set_blocking(process.stderr.fileno(), False)
        with process.stdout as plain:
            timed = _PipeWithTimeout(os.dup(plain.fileno()), self._git.timeout)
        process.stdout = io.BufferedReader(timed)
        return handle


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End it and wait. An orphan would stay a zombie in a container that has no init."""
    process.terminate()
    process.wait()


def _take_errors(handle: Handle) -> str:
    """Read what is waiting on standard error. Left there, warnings would fill the pipe."""
    return decode(handle.stderr.read() or b"")


class _ObjectContent(git.cmd.Git.CatFileContentStream):
    def __del__(self) -> None:
        """GitPython would read the rest of an interrupted answer, from a pipe that we closed."""


class _Wrapper(git.Git):
    CatFileContentStream = _ObjectContent

    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        """Split a header. GitPython's own version refuses the longer names of SHA-256."""
        header = os.fsdecode(header_line)
        if not header.endswith("\n"):
            raise _Died
        fields = header.split()
        if len(fields) != 3:  # such as "<name> missing"
            raise GitError("cat-file", header)
        name, kind, size = fields
        return name, kind, int(size)


class CatFile(_Persistent):
    """Reads objects through GitPython's persistent `git cat-file`."""

    def __init__(self, command: Git) -> None:
        super().__init__(command, "cat-file", "--batch")
        self._wrapper = _Wrapper(command.cwd)

    def read(self, names: list[str]) -> list[bytes]:
        def request(handle: Handle) -> list[bytes]:
            # The process that GitPython would start lacks our settings, environment and session.
            self._wrapper.cat_file_all = handle
            return [self._read_one(handle, name) for name in names]

        return self._ask(request) if names else []

    def _read_one(self, handle: Handle, name: str) -> bytes:
        _, _, size, content = self._wrapper.get_object_data(name)
        if len(content) != size:
            raise _Died
        _take_errors(handle)
        return content


class DiffTree(_Persistent):
    """Compares trees through `git diff-tree --stdin`, several times faster than Python could."""

    def __init__(self, command: Git) -> None:
        options = ("--stdin", "-r", "-z", "--no-renames", "--ignore-submodules=none")
        super().__init__(command, "diff-tree", *options)
        # Git echoes a line that names no object, and that marks the end of its answer.
        self._last_line = f"end-{os.urandom(16).hex()}\n".encode()

    def compare(self, old: str, new: str) -> list[str]:
        """Return git's fields: for each path that differs, its modes and objects, then the path."""
        heading = f"{old} {new}\n".encode()

        def request(handle: Handle) -> bytes:
            handle.stdin.write(heading + self._last_line)
            handle.stdin.flush()
            answer = bytearray()
            while not answer.endswith(self._last_line):
                line = handle.stdout.readline()
                if not line:
                    raise _Died
                answer += line
            _take_errors(handle)
            return bytes(answer)

        answer = self._ask(request)
        if not answer.startswith(heading):
            raise GitError("diff-tree", f"{old} or {new} is missing")
        return os.fsdecode(answer.removeprefix(heading)).split("\0")[:-1]


class UpdateRef(_Persistent):
    """Moves refs through `git update-ref --stdin`. Git drops a request that is cut short."""

    def __init__(self, command: Git) -> None:
        super().__init__(command, "update-ref", "-m", "improve", "-z", "--stdin")

    def apply(self, instructions: bytes) -> None:
        def request(handle: Handle) -> None:
            handle.stdin.write(b"start\0" + instructions + b"commit\0")
            handle.stdin.flush()
            for expected in (b"start: ok\n", b"commit: ok\n"):
                if handle.stdout.readline() != expected:
                    raise _Died
            _take_errors(handle)

        self._ask(request)
