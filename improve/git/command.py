"""Git commands with hooks off, paths as bytes, and no inherited idea of where the repository is."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from improve.errors import ImproveError
from improve.files import raise_if_full
from improve.git.pipes import exchange
from improve.process.supervisor import MARK
from improve.text import one_line

if TYPE_CHECKING:
    from git import Git as Wrapper

# What `git rev-parse --local-env-vars` lists, less the ones that carry the user's configuration.
LOCATING = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
_SETTINGS = (
    "core.hooksPath=/dev/null",  # even plumbing fires reference-transaction and post-index-change
    "core.fsmonitor=false",  # this and the next five could hide an edit from a scan
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "i18n.commitEncoding=UTF-8",
    "gc.auto=0",
)
_TIMEOUT = 1800


class GitError(ImproveError):
    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {one_line(stderr, 600)}")
        self.stderr = stderr


class Git:
    """GitPython's command wrapper. Its object layer fails on split, sparse and SHA-256 repositories."""

    def __init__(
        self, cwd: Path, env: Mapping[str, str] | None = None, timeout: float = _TIMEOUT
    ) -> None:
        if shutil.which("git") is None:
            raise ImproveError("git is not installed, or not on PATH. Install it and try again.")
        import git

        self.cwd, self.timeout = cwd, timeout
        self.env = {
            "LC_ALL": "C",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            **(env or {}),
        }
        self._wrapper = git.Git(cwd)

    def raw(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return self.streams(*args, stdin=stdin, ok=ok)[0]

    def streams(
        self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
    ) -> tuple[bytes, bytes]:
        """Standard output, and standard error, which is where a remote answers."""
        handle = self.start(*args)
        with _ended_on_failure(handle, args[0]) as process:
            stdout, stderr = exchange(process, stdin, self.timeout)
            process.wait()  # git closes its standard error only by exiting
        if process.returncode not in ok:
            if b"No space left" in stderr:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            for folder in (self.cwd, Path(self.env.get("GIT_DIR", self.cwd))):
                raise_if_full(folder)
            raise GitError(args[0], stderr.decode(errors="replace"))
        return stdout, stderr

    def start(self, *args: str) -> "Wrapper.AutoInterrupt":
        """The process is ended when its handle is dropped."""
        # GitPython can add variables but not remove them.
        unset = [
            word
            for name in LOCATING
            if name in os.environ and name not in self.env
            for word in ("-u", name)
        ]
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        handle: Wrapper.AutoInterrupt = self._wrapper.execute(
            [*(["env", *unset] if unset else []), "git", *settings, *args],
            as_process=True,
            istream=subprocess.PIPE,
            env=self.env,
            start_new_session=True,  # Ctrl+C is for the runner to act on
        )
        return handle

    def __call__(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.raw(*args, stdin=stdin, ok=ok)).split("\0")[:-1]


class Standing:
    """A git command that only reads, and stays to answer one request after another. Threads may share it.

    It starts on first use, and ends when this object goes or, since its input then closes, when we are killed.
    """

    def __init__(self, git: Git, *args: str, echo: str = "") -> None:
        """The command must answer a line that names no object with that line, followed by `echo`."""
        self._git, self._args, self._lock = git, args, threading.Lock()
        self._last_line = f"end-{os.urandom(16).hex()}"
        self._ending = f"{self._last_line}{echo}\n".encode()
        self._handle: Wrapper.AutoInterrupt | None = None

    def ask(self, lines: Iterable[str]) -> bytes:
        request = "\n".join([*lines, self._last_line, ""]).encode()
        with self._lock:
            handle, self._handle = (
                self._handle,
                None,
            )  # one that is cut off in mid-answer is not used again
            if handle is None or handle.poll() is not None:
                handle = self._git.start(*self._args)
            with _ended_on_failure(handle, self._args[0]) as process:
                answer, errors = exchange(process, request, self._git.timeout, self._ending)
                if not answer.endswith(self._ending):
                    raise GitError(self._args[0], errors.decode(errors="replace"))
            self._handle = handle
        return answer.removesuffix(self._ending)


@contextlib.contextmanager
def _ended_on_failure(
    handle: "Wrapper.AutoInterrupt", command: str
) -> Iterator["subprocess.Popen[bytes]"]:
    process = handle.proc
    assert process is not None
    try:
        yield process
    except BaseException as error:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(
                process.pid, signal.SIGTERM
            )  # git removes its lock files, and its filters end too
        process.wait()
        if isinstance(error, subprocess.TimeoutExpired):
            raise GitError(command, f"it ran for over {error.timeout}s") from None
        raise


def marking(mark: str) -> dict[str, str]:
    """The variable by which a sweep knows a run's processes."""
    return {MARK: f"{os.environ.get(MARK, '')} {mark}"}


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
