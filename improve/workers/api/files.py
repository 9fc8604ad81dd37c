"""The workspace as a model may see it and change it."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from improve.checks.scope import Scope
from improve.files import within, write_whole
from improve.recipe.schema import Recipe
from improve.text import decode

_LARGEST = 2_000_000  # bytes
_PRIVATE = {".git", ".improve", ".env", ".envrc"}  # in place, .improve holds the holdout's readings
_BULK = {"node_modules", ".venv", "__pycache__"}


class ToolRefused(Exception):
    """Why a tool did nothing, in words for the model."""


@dataclass(frozen=True)
class WorkspaceFiles:
    """Reads and writes files for the tools, and refuses what the model may not touch."""

    root: Path  # with no link in it
    folder: Path  # where relative paths start
    scope: Scope | None = None  # None allows no edit
    hidden: Collection[str] = ()  # from the root
    is_added: Callable[[str], bool] = lambda _: False  # by this call; likewise from the root
    denials: Sequence[Callable[[Path], bool]] = ()  # by the settings of an agent's user

    def readable(self, name: str) -> Path:
        """The real path of a name that the model may read."""
        inside = within(self.folder / name, self.root)
        if inside is None:
            raise ToolRefused(f"{name} is outside the workspace")
        as_written = os.path.relpath(self.folder / name, self.root)
        if self._is_private(inside) or self._is_private(as_written):
            raise ToolRefused(f"{name} is private")
        return self.root / inside

    def editable(self, name: str, to_remove: bool = False) -> Path:
        """The real path of a name that the model may change. It may remove any that it added."""
        path = self.readable(name)
        if path != Path(os.path.normpath(self.folder / name)):
            raise ToolRefused(f"{name} leads through a symbolic link, to {self.name(path)}")
        if self.scope is None:
            raise ToolRefused(f"{name} is read-only")
        if any(is_denied(path) for is_denied in self.denials):
            raise ToolRefused(f"{name} is denied by the user's settings")
        if path.exists() and not path.is_file():
            raise ToolRefused(f"{name} is not a file")
        inside = path.relative_to(self.root).as_posix()
        objection = self.scope.objection(inside, is_new=not path.exists())
        is_its_own = to_remove and path.exists() and self.is_added(inside)
        if objection and not is_its_own:
            raise ToolRefused(f"{name} {objection}")
        return path

    def may_show(self, inside: str) -> bool:
        """Whether the model may see another version of a file, whose path is from the root."""
        is_denied = any(denies(self.root / inside) for denies in self.denials)
        return not is_denied and not self._is_private(inside)

    def name(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def text(self, path: Path) -> str:
        """A file's text, to be shown."""
        return decode(self._bytes(path))

    def exact_text(self, path: Path) -> str:
        """A file's text with any BOM, to be written back. Raises `ValueError` if not UTF-8."""
        return decode(self._bytes(path), "utf-8", strict=True)

    def write(self, path: Path, text: str) -> None:
        """Replace the file, so that another hard link to it is left as it was."""
        write_whole(path, text, keep_mode=True)

    def delete(self, names: Sequence[str]) -> None:
        """Delete all of these files or, if any is refused, none."""
        for path in dict.fromkeys([self._existing(name) for name in names]):
            with self._folder_of(path) as folder:
                os.unlink(path.name, dir_fd=folder)

    def rename(self, old: str, new: str) -> None:
        source = self._existing(old)
        if self.readable(new).is_dir():
            raise ToolRefused(f"{new} is a folder. Give the file's whole new name")
        target = self.editable(new)
        if target.exists():
            raise ToolRefused(f"{new} exists already. Delete it first")
        with self._folder_of(source) as here, self._folder_of(target) as there:
            os.rename(source.name, target.name, src_dir_fd=here, dst_dir_fd=there)

    def below(self, name: str) -> Iterator[Path]:
        """The files, the shallowest first, without links or what the root's .gitignore names."""
        top = self.readable(name)
        if not top.exists():
            raise ToolRefused(f"{name} does not exist")
        if not top.is_dir():
            yield top
            return
        ignored = self._gitignore()
        if top != self.root and ignored.match_file(f"{top.relative_to(self.root)}/"):
            ignored = GitIgnoreSpec.from_lines([])  # the model asked for an ignored folder
        pending = deque([top])
        while pending:
            with suppress(OSError):
                for path in sorted(pending.popleft().iterdir()):
                    if not self._is_listed(path, ignored):
                        continue
                    if path.is_dir():
                        pending.append(path)
                    else:
                        yield path

    def _existing(self, name: str) -> Path:
        if name.startswith("-") and not (self.folder / name).exists():
            raise ToolRefused(f"{name} does not exist, and there are no options")
        path = self.editable(name, to_remove=True)
        if not path.exists():
            raise ToolRefused(f"{name} does not exist")
        return path

    @contextmanager
    def _folder_of(self, path: Path) -> Iterator[int]:
        """Open a file's folder, and make it if need be.

        No link is followed: an agent runs meanwhile, and may have made one since the path's check.
        """
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        with ExitStack() as stack:
            folder = os.open(self.root, flags)
            stack.callback(os.close, folder)
            for name in path.parent.relative_to(self.root).parts:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
                folder = os.open(name, flags, dir_fd=folder)
                stack.callback(os.close, folder)
            yield folder

    def _bytes(self, path: Path) -> bytes:
        if not path.exists():
            raise ToolRefused(f"{self.name(path)} does not exist")
        if not path.is_file():  # opening a pipe would wait for ever
            raise ToolRefused(f"{self.name(path)} is not a file")
        if path.stat().st_size > _LARGEST:
            raise ToolRefused(f"{self.name(path)} is larger than {_LARGEST} bytes")
        data = path.read_bytes()
        if b"\0" in data:
            raise ToolRefused(f"{self.name(path)} is binary")
        return data

    def _gitignore(self) -> GitIgnoreSpec:
        try:
            path = self.readable(str(self.root / ".gitignore"))
            return GitIgnoreSpec.from_lines(self.text(path).splitlines())
        except (ToolRefused, OSError, ValueError):
            return GitIgnoreSpec.from_lines([])

    def _is_listed(self, path: Path, ignored: GitIgnoreSpec) -> bool:
        inside = path.relative_to(self.root).as_posix()
        if path.is_symlink() or path.name in _BULK or self._is_private(inside):
            return False
        return not ignored.match_file(f"{inside}/" if path.is_dir() else inside)

    def _is_private(self, inside: str) -> bool:
        if inside in self.hidden:
            return True
        parts = inside.casefold().split("/")  # macOS would open .env for .ENV
        return any(part in _PRIVATE or part.startswith(".env.") for part in parts)


def hidden_files(recipe: Recipe, recipe_files: Sequence[str]) -> Sequence[str]:
    """Give the files that no worker may read, since they name the holdout."""
    return recipe_files if recipe.holdout else ()
