"""What a check is given, and what it answers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from improve.checks.scope import Scope
from improve.git.repository import ABSENT, SUBMODULE, SYMLINK, Change, Repository
from improve.recipe.schema import Recipe
from improve.text import one_line

MAX_FILE = 2_000_000  # a larger source file is not parsed, and the report says so
LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".rs": "rust",
    ".go": "go",
}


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


def language_of(path: str) -> str | None:
    return LANGUAGES.get(PurePosixPath(path).suffix)


@dataclass(frozen=True)
class FileDiff:
    """A rename shows as one deletion and one addition. A link's content is its target."""

    path: str
    old: bytes | None  # None when the file is new
    new: bytes | None  # None when it is deleted
    is_link: bool = False

    @property
    def language(self) -> str | None:
        """None also for a file that is too large to parse."""
        too_large = max(len(self.old or b""), len(self.new or b"")) > MAX_FILE
        return None if too_large or self.is_link else language_of(self.path)


class Version:
    """The files of one commit."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository, self._commit = repository, commit

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        return self._repository.files(self._commit)

    @cached_property
    def paths(self) -> list[str]:
        return sorted(path for path, (mode, _) in self._entries.items() if mode != SUBMODULE)

    def __contains__(self, path: str) -> bool:
        return path in self._entries and self._entries[path][0] != SUBMODULE

    def read(self, path: str) -> bytes | None:
        return self._repository.blobs([self._entries[path][1]])[0] if path in self else None


class Diff:
    """From the best commit to an attempt. `old` and `new` list every file, so use them only when needed."""

    def __init__(
        self, repository: Repository, recipe: Recipe, scope: Scope, old: str, new: str
    ) -> None:
        self.repository, self.recipe, self.scope = repository, recipe, scope
        self.old, self.new = Version(repository, old), Version(repository, new)
        self.changes: list[Change] = repository.changes(old, new)

    @cached_property
    def files(self) -> list[FileDiff]:
        sides = [((c.old_mode, c.old_blob), (c.new_mode, c.new_blob)) for c in self.changes]
        names = list(
            {blob for pair in sides for mode, blob in pair if mode not in (ABSENT, SUBMODULE)}
        )
        blobs = dict(zip(names, self.repository.blobs(names), strict=True))
        return [
            FileDiff(c.path, blobs.get(c.old_blob), blobs.get(c.new_blob), c.new_mode == SYMLINK)
            for c in self.changes
        ]
