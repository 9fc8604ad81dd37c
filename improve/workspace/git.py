"""Git commands with hooks off, paths as bytes, and no inherited idea of where the repository is."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from improve.errors import ImproveError
from improve.files import raise_if_full
from improve.process.supervisor import MARK
from improve.text import one_line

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

    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None, timeout: float = _TIMEOUT) -> None:
        if shutil.which("git") is None:
            raise ImproveError("git is not installed, or not on PATH. Install it and try again.")
        import git

        self.cwd, self._timeout = cwd, timeout
        self.env = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", **(env or {})}
        self._wrapper = git.Git(cwd)

    def raw(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return self.streams(*args, stdin=stdin, ok=ok)[0]

    def streams(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> tuple[bytes, bytes]:
        """Standard output, and standard error, which is where a remote answers."""
        # GitPython can add variables but not remove them.
        unset = [word for name in LOCATING if name in os.environ and name not in self.env for word in ("-u", name)]
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        handle = self._wrapper.execute(
            [*(["env", *unset] if unset else []), "git", *settings, *args],
            as_process=True,
            istream=subprocess.PIPE,
            env=self.env,
            start_new_session=True,  # Ctrl+C is for the runner to act on
        )
        process = handle.proc
        assert process is not None
        try:
            stdout, stderr = process.communicate(stdin, timeout=self._timeout)
        except BaseException as error:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)  # git removes its lock files, and its filters end too
            process.wait()
            if isinstance(error, subprocess.TimeoutExpired):
                raise GitError(args[0], f"it ran for over {self._timeout}s") from None
            raise
        if process.returncode not in ok:
            if b"No space left" in stderr:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            for folder in (self.cwd, Path(self.env.get("GIT_DIR", self.cwd))):
                raise_if_full(folder)
            raise GitError(args[0], stderr.decode(errors="replace"))
        return bytes(stdout), bytes(stderr)

    def __call__(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.raw(*args, stdin=stdin, ok=ok)).split("\0")[:-1]


def marking(mark: str) -> dict[str, str]:
    """The variable by which a sweep knows a run's processes."""
    return {MARK: f"{os.environ.get(MARK, '')} {mark}"}


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
