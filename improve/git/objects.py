"""Reads what commits hold and how they differ, and remembers the answers.

An object's name fixes its content, so an answer never goes stale.
"""

import re
from dataclasses import dataclass

from improve.git.command import Git
from improve.git.lru import LruCache

SUBMODULE = "160000"
SYMLINK = "120000"
ABSENT = "000000"
Files = dict[str, tuple[str, str]]  # each path's mode and object
_OBJECT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Change:
    """A path that differs between two commits. Where it is missing, its mode is `ABSENT`."""

    path: str  # from the repository's root
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    def undone(self) -> "Change":
        return Change(self.path, self.new_mode, self.old_mode, self.new_blob, self.old_blob)


class ObjectReader:
    """Reads a repository's trees and blobs. Threads may share it."""

    def __init__(self, git: Git) -> None:
        from improve.git.persistent import CatFile, DiffTree

        self._git = git
        self._cat_file = CatFile(git)
        self._diff_tree = DiffTree(git)
        self._trees = LruCache[str, str](64)
        self._changes = LruCache[tuple[str, str], list[Change]](16)
        self._files = LruCache[str, Files](3)  # the best commit, an attempt, and the next one

    def remember_tree(self, revision: str, tree: str) -> None:
        """Note a revision's tree, unless either goes by a name that can move, such as HEAD."""
        if _OBJECT_NAME.fullmatch(revision) and _OBJECT_NAME.fullmatch(tree):
            self._trees.put(revision, tree)
            self._trees.put(tree, tree)

    def tree_of(self, revision: str) -> str:
        tree = self._trees.get(revision)
        if tree is None:
            tree = self._git("rev-parse", "--verify", f"{revision}^{{tree}}")
            self.remember_tree(revision, tree)
        return tree

    def changes(self, old: str, new: str) -> list[Change]:
        old_tree, new_tree = self.tree_of(old), self.tree_of(new)
        changes = self._known_changes(old_tree, new_tree)
        if changes is None:
            changes = self._compare(old_tree, new_tree)
            self._changes.put((old_tree, new_tree), changes)
        return list(changes)

    def _compare(self, old: str, new: str) -> list[Change]:
        fields = self._diff_tree.compare(old, new)
        changes = []
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _ = details.removeprefix(":").split()
            changes.append(Change(path, old_mode, new_mode, old_blob, new_blob))
        return changes

    def _known_changes(self, old: str, new: str) -> list[Change] | None:
        if old == new:
            return []
        reverse = self._changes.get((new, old))
        if reverse is not None:
            return [change.undone() for change in reverse]
        return self._changes.get((old, new))

    def blobs(self, names: list[str]) -> list[bytes]:
        return self._cat_file.read(names)

    def files(self, commit: str) -> Files:
        tree = self.tree_of(commit)
        files = self._files.get(tree)
        if files is None:
            files = self._derive_files(tree) if self._files.items() else self._list_files(tree)
            self._files.put(tree, files)
        return files

    def _list_files(self, tree: str) -> Files:
        files = {}
        for entry in self._git.fields("ls-tree", "-r", "-z", tree):
            details, _, path = entry.partition("\t")
            mode, _, name = details.split()
            files[path] = mode, name
        return files

    def _derive_files(self, tree: str) -> Files:
        """Apply the changes since a tree that is already listed, which is quicker than listing."""
        listed = self._files.items()
        compared = [entry for entry in listed if self._known_changes(entry[0], tree) is not None]
        earlier_tree, earlier_files = (compared or listed)[0]
        files = earlier_files.copy()
        for change in self.changes(earlier_tree, tree):
            if change.new_mode == ABSENT:
                del files[change.path]
            else:
                files[change.path] = change.new_mode, change.new_blob
        return files
