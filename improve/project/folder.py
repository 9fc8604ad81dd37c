"""A folder of a project on disk, with its files and their settings, each read once."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from improve.errors import ImproveError
from improve.git.command import Git
from improve.project.settings import UnreadableSettings, parse_settings, table_in
from improve.text import decode

MOST_BYTES = 20_000_000  # of one file; the rest is not read
_MOST_UNTRACKED = 50_000  # files listed outside a repository
_INSTALLED = ("node_modules", "site-packages")


class ProjectFolder:
    """Reads a folder without running anything in it. Names and paths are from that folder.

    A file that is missing or does not parse says nothing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.revision: str | None = None  # whose files these are, if not those on disk
        self.unreadable: list[str] = []  # of the settings that were asked for
        self._settings: dict[str, Any] = {}

    @cached_property
    def upward(self) -> list["ProjectFolder"]:
        """This folder and those above it, as far as the repository's root."""
        above = []
        for path in (self.path, *self.path.parents):
            above.append(self if path == self.path else ProjectFolder(path))
            if (path / ".git").exists():
                return above
        return [self]

    @cached_property
    def paths(self) -> list[str]:
        """The files that git tracks here or, if there are none, those that are not hidden."""
        if not self.path.is_dir():
            return []
        try:
            tracked = Git(self.path).fields("ls-files", "-z")
        except ImproveError:
            tracked = []
        return tracked or sorted(islice(self._walk(), _MOST_UNTRACKED))

    def _walk(self) -> Iterator[str]:
        for folder, inner, names in os.walk(self.path):
            inner[:] = [name for name in inner if name[0] != "." and name not in _INSTALLED]
            for name in names:
                yield os.path.relpath(os.path.join(folder, name), self.path)

    def __contains__(self, name: str) -> bool:
        return os.path.exists(self.path / name)

    def named(self, *patterns: str) -> list[str]:
        """List the files that match these globs, whether or not git tracks them."""
        found = [path for pattern in patterns for path in sorted(self.path.glob(pattern))]
        return [str(path.relative_to(self.path)) for path in found if path.is_file()]

    def read(self, name: str, limit: int = MOST_BYTES) -> bytes | None:
        """Give the start of a file, or None if it is no readable file."""
        file = self.path / name
        if not os.path.isfile(file) or not os.access(file, os.R_OK):
            return None
        with file.open("rb") as opened:
            return opened.read(limit)

    def text(self, name: str, limit: int = MOST_BYTES) -> str:
        return re.sub(r"\r\n?", "\n", decode(self.read(name, limit) or b""))

    def setting(self, name: str, *keys: str) -> Any:
        """Give the value at these keys of a settings file, or None."""
        if name not in self._settings:
            try:
                self._settings[name] = parse_settings(name, self.text(name))
            except UnreadableSettings:
                self._settings[name] = None
                if name in self:
                    self.unreadable.append(name)
        value = self._settings[name]
        for key in keys:
            value = table_in(value).get(key)
        return value

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        return table_in(self.setting(name, *keys))
