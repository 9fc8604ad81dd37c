"""Runs git with hooks off, paths as bytes, and no inherited idea of where the repository is."""

import errno
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from improve.errors import ImproveError
from improve.files import raise_if_full
from improve.process import interrupts, program
from improve.process.supervisor import MARK
from improve.text import decode, one_line

if TYPE_CHECKING:
    from git import Git as Wrapper

# What `git rev-parse --local-env-vars` lists, less those that hold the user's configuration.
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
# In an older one, `apply --3way` reports false conflicts and `update-ref --stdin` answers late.
OLDEST_GIT = (2, 34)
_new_enough: set[str] = set()  # the programs whose version has been checked


class GitError(ImproveError):
    """A git command failed."""

    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {one_line(stderr, 600)}")
        self.stderr = stderr


class Git:
    """Runs git commands in one folder, through GitPython's command wrapper.

    GitPython's object layer is not used: it fails on split, sparse and SHA-256 repositories.
    """

    def __init__(
        self, cwd: Path, env: Mapping[str, str] | None = None, timeout: float = _TIMEOUT
    ) -> None:
        found = shutil.which("git")
        if found is None:
            raise ImproveError("git is not installed, or not on PATH. Install it and try again.")
        import git

        self.cwd = cwd
        self.timeout = timeout
        self.env = {
            "LC_ALL": "C",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            **(env or {}),
        }
        self._program = os.path.abspath(found)  # or each start would search PATH again
        self._wrapper = git.Git(cwd)
        if self._program not in _new_enough:
            self._refuse_if_old()

    def __call__(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        """Return a command's output without its last newline. `ok` are the allowed exit codes."""
        return os.fsdecode(self.raw(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, ok: tuple[int, ...] = (0,)) -> list[str]:
        """Split the output of a command that was given `-z`."""
        return os.fsdecode(self.raw(*args, ok=ok)).split("\0")[:-1]

    def raw(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        stdout, _ = self.streams(*args, stdin=stdin, ok=ok)
        return stdout

    def streams(
        self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
    ) -> tuple[bytes, bytes]:
        """Return standard output and standard error, which is where a remote answers."""
        handle = self.start(*args)
        assert handle.proc
        try:
            done = program.finish(handle.proc, stdin, self.timeout)
        except BaseException as error:
            program.end_group(handle.proc)
            if isinstance(error, subprocess.TimeoutExpired):
                raise self.timeout_error(args[0]) from None
            raise
        if done.returncode not in ok:
            self.raise_if_full(decode(done.stderr))
            raise GitError(args[0], decode(done.stderr))
        return done.stdout, done.stderr

    def start(self, *args: str) -> "Wrapper.AutoInterrupt":
        """Start a command. GitPython ends the process when the returned handle is dropped."""
        command = [self._program]
        for setting in _SETTINGS:
            command += ["-c", setting]
        inherited = [name for name in LOCATING if name in os.environ and name not in self.env]
        if inherited:  # GitPython can add variables but not remove them
            command = ["env", *(f"-u{name}" for name in inherited), *command]
        with interrupts.deferred():  # until the process has a handle
            handle: Wrapper.AutoInterrupt = self._wrapper.execute(
                [*command, *args],
                as_process=True,
                istream=subprocess.PIPE,
                env=self.env,
                start_new_session=True,  # Ctrl+C is for the runner to act on
            )
        return handle

    def _refuse_if_old(self) -> None:
        version = self("version").removeprefix("git version ")
        numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
        if numbers < OLDEST_GIT:
            major, minor = OLDEST_GIT
            raise ImproveError(
                f"improve needs git {major}.{minor} or newer, and {self._program} is "
                f"{one_line(version, 60)}. Upgrade git and try again."
            )
        _new_enough.add(self._program)

    def timeout_error(self, command: str) -> GitError:
        return GitError(command, f"it ran for over {self.timeout}s")

    def raise_if_full(self, stderr: str) -> None:
        if "No space left" in stderr:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        raise_if_full(self.cwd)
        raise_if_full(Path(self.env.get("GIT_DIR", self.cwd)))


def marking(mark: str) -> dict[str, str]:
    """Return the variable by which `sweep` recognises a run's processes."""
    return {MARK: f"{os.environ.get(MARK, '')} {mark}"}


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
