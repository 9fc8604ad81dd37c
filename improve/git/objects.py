"""What commits hold, and how they differ. An object's name fixes its content, so the answers are remembered."""

import os
import re
from dataclasses import dataclass

from improve.git.command import Git, GitError, Standing
from improve.git.recent import Recent

SUBMODULE, SYMLINK, ABSENT = "160000", "120000", "000000"
Files = dict[str, tuple[str, str]]
_OBJECT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Change:
    path: str  # from the repository's root
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    def undone(self) -> "Change":
        return Change(self.path, self.new_mode, self.old_mode, self.new_blob, self.old_blob)


class Trees:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._differ = Standing(
            git, "diff-tree", "--stdin", "-r", "-z", "--no-renames", "--ignore-submodules=none"
        )
        self._reader = Standing(git, "cat-file", "--batch", echo=" missing")
        self._trees = Recent[str, str](64)
        self._changes = Recent[tuple[str, str], list[Change]](16)
        self._files = Recent[str, Files](3)  # the best commit, an attempt, and the next one

    def note(self, commit: str, tree: str) -> None:
        if _OBJECT_NAME.fullmatch(commit) and _OBJECT_NAME.fullmatch(
            tree
        ):  # any other name can move
            self._trees.put(commit, tree)
            self._trees.put(tree, tree)

    def of(self, revision: str) -> str:
        if (tree := self._trees.get(revision)) is None:
            self.note(revision, tree := self._git("rev-parse", "--verify", f"{revision}^{{tree}}"))
        return tree

    def changes(self, old: str, new: str) -> list[Change]:
        old, new = self.of(old), self.of(new)
        if (known := self._known_changes(old, new)) is None:
            known = self._changes.put((old, new), self._compare(old, new))
        return list(known)

    def _compare(self, old: str, new: str) -> list[Change]:
        heading, _, answer = os.fsdecode(self._differ.ask([f"{old} {new}"])).partition("\n")
        if heading != f"{old} {new}":
            raise GitError("diff-tree", f"{old} or {new} is missing")
        fields = answer.split("\0")[:-1]
        return [
            Change(path, *details[1:].split()[:4])
            for details, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def _known_changes(self, old: str, new: str) -> list[Change] | None:
        if old == new:
            return []
        if (back := self._changes.get((new, old))) is not None:
            return [change.undone() for change in back]
        return self._changes.get((old, new))

    def blobs(self, names: list[str]) -> list[bytes]:
        output, contents, position = self._reader.ask(names), [], 0
        for _ in names:
            start = output.index(b"\n", position) + 1
            size = int(output[position:start].split()[2])
            contents.append(output[start : start + size])
            position = start + size + 1
        return contents

    def files(self, commit: str) -> Files:
        tree = self.of(commit)
        return self._files.get(tree) or self._files.put(tree, self._list(tree))

    def _list(self, tree: str) -> Files:
        if not (listed := self._files.items()):
            entries = (
                entry.split("\t", 1) for entry in self._git.fields("ls-tree", "-r", "-z", tree)
            )
            return {path: (details[:6], details.rpartition(" ")[2]) for details, path in entries}
        near, files = next(
            (it for it in listed if self._known_changes(it[0], tree) is not None), listed[0]
        )
        return _changed(files, self.changes(near, tree))


def _changed(files: Files, changes: list[Change]) -> Files:
    files = files.copy()
    for change in changes:
        if change.new_mode == ABSENT:
            del files[change.path]
        else:
            files[change.path] = change.new_mode, change.new_blob
    return files
