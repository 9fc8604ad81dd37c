"""A tool that improve has supplied, and the cache that holds such tools."""

import hashlib
import json
import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from improve.errors import ImproveError, command_failed
from improve.files import remove
from improve.process import Site, read_tail
from improve.workspace.folders import cache_folder

_INSTALL_TIMEOUT = 900


@dataclass(frozen=True)
class SuppliedTool:
    """Where a supplied tool is, for commands to find it."""

    packages: list[str]  # as `described` for the user
    programs: Path | None = None  # a folder with nothing but the tool's command
    library: Path | None = None  # a folder of Python packages
    variables: dict[str, str] = field(default_factory=dict)
    missing: str | None = None  # the program of an optional tool that could not be installed


@dataclass(frozen=True)
class Installation:
    """Packages to install, and what the user can do should that fail."""

    packages: list[str]
    remedy: str  # the command with which the project's own manager installs them
    site: Site

    def run(self, command: Sequence[str]) -> None:
        ended = self.site.run(command, _INSTALL_TIMEOUT)
        if ended.code or ended.abnormal:
            why = f"{self._failure}: the installer {ended}"
            raise command_failed(why, shlex.join(command), read_tail(self.site.stdout), self._hint)

    def impossible(self, why: str) -> ImproveError:
        return ImproveError(f"{self._failure}: {why}. {self._hint}")

    @property
    def _failure(self) -> str:
        return f"The recipe needs {', '.join(self.packages)}, which improve could not supply"

    @property
    def _hint(self) -> str:
        return f"To install it in the project, run `{self.remedy}`."


def described(name: str, version: str, in_the_project: str | None) -> str:
    if in_the_project in (None, version):
        return f"{name} {version}"
    return f"{name} {version} (the project has {in_the_project})"


def cached(name: str, key: Sequence[object], fill: Callable[[Path], None]) -> Path:
    """Give the cache's folder for `key`, which `fill` fills the first time.

    It is filled under another name and then renamed, so no run sees a part of it.
    """
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]
    folder = cache_folder() / "tools" / f"{name.rpartition('/')[2]}-{digest}"
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(prefix="partial-", dir=folder.parent))
    try:
        fill(partial)
        partial.rename(folder)
    except OSError:
        if not folder.is_dir():  # else another run was quicker
            raise
    finally:
        remove(partial)
    return folder


def no_such_program(program: str, packages: Sequence[str]) -> ImproveError:
    return ImproveError(
        f"tools: there is no program '{program}' in {', '.join(packages)}. "
        "Correct 'program', or leave it out for a library."
    )
