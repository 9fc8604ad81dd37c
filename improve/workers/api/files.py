"""The workspace as a model may see it and change it."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from improve.checks.scope import Scope
from improve.files import within, write_whole

_LARGEST = 2_000_000  # bytes
_PRIVATE = {".git", ".improve", ".env", ".envrc"}  # in place, .improve holds the holdout's readings
_BULK = {"node_modules", ".venv", "__pycache__"}


class Refused(Exception):
    """Why a tool did nothing, in words for the model."""


@dataclass(frozen=True)
class Files:
    root: Path  # with no link in it
    folder: Path  # where relative paths start
    scope: Scope | None = None  # None allows no edit
    hidden: Collection[str] = ()  # from the root

    def readable(self, name: str) -> Path:
        if (inside := within(self.folder / name, self.root)) is None:
            raise Refused(f"{name} is outside the workspace")
        if self._is_private(inside) or self._is_private(
            os.path.relpath(self.folder / name, self.root)
        ):
            raise Refused(f"{name} is private")
        return self.root / inside

    def editable(self, name: str) -> Path:
        path = self.readable(name)
        if path != Path(os.path.normpath(self.folder / name)):
            raise Refused(f"{name} leads through a symbolic link, to {self.name(path)}")
        objection = (
            self.scope.objection(path.relative_to(self.root).as_posix(), is_new=not path.exists())
            if self.scope
            else "is read-only"
        )
        if objection:
            raise Refused(f"{name} {objection}")
        if path.exists() and not path.is_file():
            raise Refused(f"{name} is not a file")
        return path

    def name(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def text(self, path: Path, errors: str = "replace") -> str:
        if not path.is_file():  # opening a pipe would wait for ever
            raise Refused(
                f"{self.name(path)} {'is not a file' if path.exists() else 'does not exist'}"
            )
        if path.stat().st_size > _LARGEST:
            raise Refused(f"{self.name(path)} is larger than {_LARGEST} bytes")
        if b"\0" in (data := path.read_bytes()):
            raise Refused(f"{self.name(path)} is binary")
        return data.decode(errors=errors)

    def write(self, path: Path, text: str) -> None:
        """By replacing the file, so that another hard link to it is left as it was."""
        write_whole(path, text, keep_mode=True)

    def below(self, name: str) -> Iterator[Path]:
        """Files, the shallowest first, without links and without what the root's .gitignore names."""
        if not (top := self.readable(name)).exists():
            raise Refused(f"{name} does not exist")
        if not top.is_dir():
            yield top
            return
        ignored, pending = self._ignored(), deque([top])
        asked_for = ignored.match_file(f"{top.relative_to(self.root)}/") and top != self.root
        while pending:
            with suppress(OSError):
                for path in sorted(pending.popleft().iterdir()):
                    inside = path.relative_to(self.root).as_posix()
                    if path.is_symlink() or path.name in _BULK or self._is_private(inside):
                        continue
                    if not asked_for and ignored.match_file(inside + "/" * path.is_dir()):
                        continue
                    if path.is_dir():
                        pending.append(path)
                    else:
                        yield path

    def _ignored(self) -> GitIgnoreSpec:
        try:
            return GitIgnoreSpec.from_lines(
                self.text(self.readable(str(self.root / ".gitignore"))).splitlines()
            )
        except (Refused, OSError, ValueError):
            return GitIgnoreSpec.from_lines([])

    def _is_private(self, inside: str) -> bool:
        parts = inside.casefold().split("/")  # macOS would open .env for .ENV
        return inside in self.hidden or any(
            part in _PRIVATE or part.startswith(".env.") for part in parts
        )
