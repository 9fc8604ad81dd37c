"""Copies files from the checkout into a workspace.

They are real copies. Through a link or a hard link, `npm ci` or any other write would reach the
user's files.
"""

import filecmp
import os
import stat
from pathlib import Path

from improve.files import remove, within
from improve.workspace.clone import FileCopier
from improve.workspace.generated import is_cache_name, may_be_needed
from improve.workspace.node_paths import correct_copy


class Copier:
    """Copies into the workspace at `root`. Paths are from there, and from the checkout."""

    def __init__(self, checkout: Path, root: Path) -> None:
        self._checkout = checkout
        self._root = root
        self._files = FileCopier()
        self.launchers: list[str] = []  # the copies into which the workspace's path was written

    def copy(self, path: str) -> list[str]:
        """Copy and list what the workspace lacks of a path, or has with other content."""
        source, target = self._checkout / path, self._root / path
        if source.is_dir() and not source.is_symlink() and target.is_dir():
            copied = []
            for name in sorted(os.listdir(source)):
                if name != ".git" and may_be_needed(source / name):
                    copied += self.copy(f"{path}/{name}")
            return copied
        if not os.path.lexists(source) or target.is_symlink():
            return []
        if source.is_file() and target.is_file() and filecmp.cmp(source, target, shallow=False):
            return []
        if target.parent.resolve() != target.parent:  # below a link, the copy would land elsewhere
            return []
        self.copy_anew(path)
        return [path]

    def copy_anew(self, path: str) -> None:
        target = self._root / path
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        self._copy(self._checkout / path, target)

    def _copy(self, source: Path, target: Path) -> None:
        try:
            mode = source.lstat().st_mode
            if stat.S_ISLNK(mode):
                self._copy_link(source, target)
            elif stat.S_ISREG(mode):
                # The old mtime makes build tools redo the file from the fresh sources.
                self._files.copy(source, target)
                if correct_copy(source, target, self._checkout, self._root):
                    self.launchers.append(str(target.relative_to(self._root)))
            elif stat.S_ISDIR(mode):
                names = os.listdir(source)
                target.mkdir()
                for name in names:
                    is_worktree_link = name == ".git" and (source / name).is_file()
                    if not is_cache_name(name) and not is_worktree_link:
                        self._copy(source / name, target / name)
        except (FileNotFoundError, PermissionError):
            pass  # the user is still working there, or could not read it either

    def _copy_link(self, source: Path, target: Path) -> None:
        inside = within(source, self._checkout)
        if inside is not None:
            target.symlink_to(os.path.relpath(self._root / inside, target.parent))
        elif source.name == "node_modules" and source.is_dir():
            self._copy(source.resolve(), target)
        else:
            target.symlink_to(os.path.realpath(source))
