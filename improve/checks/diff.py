"""The types that every check shares: the diff that it is given, and the objections it returns."""

import os
import posixpath
from dataclasses import dataclass
from functools import cached_property

from improve.checks.scope import Scope
from improve.git.repository import ABSENT, SUBMODULE, SYMLINK, Change, Repository
from improve.recipe.schema import Recipe
from improve.source import language_of
from improve.text import one_line

MAX_FILE = 2_000_000  # a larger source file is not parsed, and the report says so


@dataclass(frozen=True)
class Objection:
    """What a check holds against one file of an attempt."""

    path: str  # from the repository's root
    line: int | None
    message: str  # says what is wrong so that a worker can do better, such as "skips a test"
    refuses: bool = True  # otherwise it can be honest, and is only pointed out in the report
    check: str = ""  # filled in by `inspect`; empty for a remark about all of the checks

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        if not self.check:
            return f"{place} {self.message}"
        return one_line(f"{self.check}: {place} {self.message}")


@dataclass(frozen=True)
class FileDiff:
    """The content of one changed file, before and after.

    A rename shows as one deletion and one addition. A link's content is its target.
    """

    path: str
    old: bytes | None  # None when the file is new
    new: bytes | None  # None when it is deleted
    is_link: bool = False

    @property
    def is_parsable(self) -> bool:
        """False for a link, and for a file that is too large."""
        size = max(len(self.old or b""), len(self.new or b""))
        return not self.is_link and size <= MAX_FILE

    @property
    def language(self) -> str | None:
        """The language to parse the file as, if it is to be parsed."""
        return language_of(self.path) if self.is_parsable else None


class Version:
    """The files of one commit."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        self.commit = commit

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        """Each path's mode and blob."""
        entries = self._repository.files(self.commit)
        return {path: (mode, blob) for path, (mode, blob) in entries.items() if mode != SUBMODULE}

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self._entries)

    def __contains__(self, path: str) -> bool:
        return path in self._entries

    def read(self, path: str) -> bytes | None:
        if path not in self:
            return None
        _, blob = self._entries[path]
        return self._repository.blobs([blob])[0]

    def link_target(self, path: str) -> str | None:
        """The path that a symbolic link leads to, from the root. None for any other file."""
        mode, _ = self._entries[path]
        if mode != SYMLINK:
            return None
        target = os.fsdecode(self.read(path) or b"")
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), target))


class Diff:
    """The changes from the best commit to an attempt.

    `old` and `new` list every file of a commit, so use them only when needed.
    """

    def __init__(
        self, repository: Repository, recipe: Recipe, scope: Scope, old: str, new: str
    ) -> None:
        self.repository = repository
        self.recipe = recipe
        self.scope = scope
        self.old = Version(repository, old)
        self.new = Version(repository, new)
        self.changes: list[Change] = repository.changes(old, new)

    @cached_property
    def files(self) -> list[FileDiff]:
        return file_diffs(self.repository, self.changes)


def file_diffs(repository: Repository, changes: list[Change]) -> list[FileDiff]:
    no_blob = (ABSENT, SUBMODULE)
    old_blobs = {change.old_blob for change in changes if change.old_mode not in no_blob}
    new_blobs = {change.new_blob for change in changes if change.new_mode not in no_blob}
    names = list(old_blobs | new_blobs)
    contents = dict(zip(names, repository.blobs(names), strict=True))
    return [
        FileDiff(
            change.path,
            old=contents.get(change.old_blob),
            new=contents.get(change.new_blob),
            is_link=change.new_mode == SYMLINK,
        )
        for change in changes
    ]
