"""Snapshots a folder, tidies it and moves it between commits, through a private index.

Nothing here trusts the folder's own `.git`, HEAD or index, all of which a worker may have changed.
"""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from improve.files import make_writable, remove, within
from improve.git.command import Git, GitError, marking, nul_joined
from improve.git.repository import ABSENT, SUBMODULE, Change, Repository
from improve.text import listing
from improve.workspace.bytecode import drop_bytecode
from improve.workspace.generated import is_generated
from improve.workspace.repair import TreeContents, TreeRepairer
from improve.workspace.scan import Scan, full_scan, quick_scan, touched_files


class Tree:
    """A folder of files, with a private index that holds `commit`.

    A foreign path is one that no commit holds and that must stay, such as `node_modules`. It is
    never recorded, reverted or deleted.
    """

    def __init__(
        self,
        repository: Repository,
        root: Path,
        index: Path,
        mark: str,
        discard: Callable[[Path], None] = remove,
    ) -> None:
        """By the run's `mark`, a resume finds a git that a killed runner left writing here."""
        self.repository = repository
        self.root = root
        self.index = index
        location = {
            "GIT_DIR": str(repository.git_dir),
            "GIT_WORK_TREE": str(root),
            "GIT_INDEX_FILE": str(index),
        }
        self.git = Git(root, location | marking(mark))
        self.commit = ""
        self.foreign: set[str] = set()
        self.scratch: Path | None = None  # of the commands that run here
        self._discard = discard
        self._is_checkout = root == repository.root
        container = None if self._is_checkout else index.parent
        self._repairer = TreeRepairer(root, container, self._is_submodule)
        self._displaced: list[str] = []  # folders that a file or a link had replaced
        self._earlier_index = index.with_name(f"{index.name}.earlier")
        # The last snapshot, and the commit in the earlier index.
        self._undoable: tuple[str, str] | None = None

    def populate(self, commit: str) -> None:
        """Check a commit out into an empty folder."""
        self.git("read-tree", "--reset", "-u", commit)
        self.commit = commit

    def repair(self, files_too: bool = True) -> TreeContents:
        """Make the tree safe to work in after a command, and list it. The first call only lists."""
        self._repairer.repair_root()
        is_first = not self._repairer.has_walked
        contents = self._repairer.walk(self.foreign, files_too)
        if not is_first:
            self._repair_parents_of_foreign()
        if self.commit and not self.index.is_file():
            self.adopt(self.commit)
        return contents

    def _repair_parents_of_foreign(self) -> None:
        """Remove a file or a link that has replaced a folder with foreign paths in it.

        Those paths would be lost, or looked for elsewhere.
        """
        for folder, is_needed in sorted(self._parents_of_foreign().items()):
            place = self.root / folder
            if not (os.path.islink(place) or os.path.isfile(place)):
                continue
            if is_needed or within(place, self.root) is None:
                self._discard(place)
                self._displaced.append(folder)
            else:
                self.foreign -= {path for path in self.foreign if path.startswith(f"{folder}/")}

    def _parents_of_foreign(self) -> dict[str, bool]:
        """Map each folder above a foreign path to whether it holds more than generated files."""
        parents: dict[str, bool] = {}
        for path in self.foreign:
            is_needed = not is_generated(path)
            folder = _parent(path)
            while folder and parents.get(folder) not in (True, is_needed):
                parents[folder] = is_needed
                folder = _parent(folder)
        return parents

    def _is_submodule(self, path: str) -> bool:
        entries = self.git.fields("ls-files", "-z", "--stage", "--", path)
        return any(
            entry.startswith(SUBMODULE) and entry.partition("\t")[2] == path for entry in entries
        )

    def scan(self, files_too: bool = True, exact: bool = True) -> Scan:
        """Repair the tree, and find how it differs from its commit.

        Without `files_too`, the permissions of the checkout's files go unchecked, which is quicker.
        Unless the scan is `exact`, a file that was only touched may count as changed.
        """
        contents = self.repair(files_too)
        scan = None if self._is_checkout else self._quick_scan(contents)
        if scan is None or (exact and scan.tracked):
            scan = full_scan(self.git, contents.invisible, self.is_foreign)
        scan.refusal = self._refusal(scan)
        scan.has_empty_folder = contents.has_empty_folder
        self._displaced = []
        return scan

    def _quick_scan(self, contents: TreeContents) -> Scan | None:
        touched = touched_files(self.git)
        self._repairer.repair_files(touched)
        if contents.invisible or self._displaced:
            return None
        tracked = self.repository.files(self.commit)
        untracked = [path for path in contents.files if path not in tracked]
        return quick_scan(self.git, touched, untracked, self.is_foreign)

    def _refusal(self, scan: Scan) -> str | None:
        if self._displaced:
            return (
                f"it puts a link or a file in place of {listing(self._displaced)}, "
                "which holds files outside git"
            )
        if self._is_checkout:
            return None
        links = [path for path in scan.new + scan.changed if os.path.islink(self.root / path)]
        checkout = self.repository.root
        if inward := [path for path in links if within(self.root / path, checkout) is not None]:
            return (
                f"it links {listing(inward)} to your checkout, which a later edit would then reach"
            )
        return None

    def is_foreign(self, path: str) -> bool:
        while path not in self.foreign:
            path, slash, _ = path.rpartition("/")
            if not slash:
                return False
        return True

    def snapshot(self, scan: Scan, message: str, keep: Callable[[str], bool]) -> str:
        """Commit the scanned changes that `keep` accepts, and undo the rest."""
        new = [path for path in scan.new if keep(path) and not is_generated(path)]
        refused = set(scan.new).difference(new)
        unwanted = [*scan.ignored, *refused]
        self.delete(unwanted)
        if unwanted or scan.has_empty_folder:
            self._prune_empty_folders()
        deleted = [path for path in scan.deleted if keep(path)]
        changed = [path for path in scan.changed if keep(path)]
        parent = self.commit
        index_is_saved = self._save_index()
        recorded = self.commit_paths(deleted, changed + new, message)
        self._undoable = (self.commit, parent) if index_is_saved else None
        # Besides what was refused, this restores edits that git does not see, such as line endings.
        self._restore([path for path in scan.tracked if path not in recorded])
        self._drop_bytecode(recorded)
        return self.commit

    def commit_paths(self, deleted: list[str], written: list[str], message: str) -> set[str]:
        """Commit these paths on top of the current commit. Returns those that really differ."""
        if not (deleted or written):
            return set()
        if deleted:  # first, because a folder may have become a file or a link
            self._update_index(deleted, "--force-remove")
        if written:
            self._update_index(written, "--add", "--replace")
        tree = self.git("write-tree")
        self.repository.objects.remember_tree(tree, tree)
        changes = self.repository.changes(self.commit, tree)
        if changes:
            self.commit = self.repository.commit(tree, self.commit, message)
        return {change.path for change in changes}

    def _update_index(self, paths: list[str], *flags: str) -> None:
        self.git("update-index", "-z", *flags, "--stdin", stdin=nul_joined(paths))

    def _save_index(self) -> bool:
        """Keep the index as it is now, for a quick revert. Returns whether that worked."""
        self._undoable = None
        if self._is_checkout:
            return False
        try:
            remove(self._earlier_index)
            # Git replaces an index and never edits it, so a link is as good as a copy.
            os.link(self.index, self._earlier_index)
        except OSError:  # not every file system has hard links
            return False
        return True

    def tidy(self, scan: Scan | None = None) -> None:
        """Undo what a command did to the tree. Ignored files stay."""
        scan = scan or self.scan(files_too=False)
        self.delete(scan.new)
        self.foreign.update(scan.ignored)
        self._restore(scan.tracked)

    def switch(self, commit: str) -> None:
        """Move a tidy tree to another commit."""
        if commit == self.commit:
            return
        if changes := self.repository.changes(self.commit, commit):
            try:
                if self._undoable == (self.commit, commit) and self._earlier_index.is_file():
                    self._undo_snapshot(changes)
                else:
                    self.git("read-tree", "-m", "-u", self.commit, commit)
            except GitError:
                self.reset(commit)
            self._drop_bytecode(change.path for change in changes)
        self.commit = commit
        self._undoable = None

    def _undo_snapshot(self, changes: list[Change]) -> None:
        """Undo the last snapshot by its own paths, where `read-tree` would go through all."""
        os.replace(self._earlier_index, self.index)
        self.delete(change.path for change in changes if change.new_mode == ABSENT)
        self._restore([change.path for change in changes if change.new_mode != ABSENT])

    def adopt(self, commit: str) -> None:
        """Make the index hold a commit, and leave the files as they are."""
        self._repairer.repair_root()
        self.index.with_name(self.index.name + ".lock").unlink(missing_ok=True)
        self.git("read-tree", "--reset", commit)
        self.commit = commit

    def put_away(self, commit: str, refs: str) -> str | None:
        """Go to `commit` from any state. What differed is pinned under `refs`, and returned."""
        self.adopt(commit)
        try:
            saved = self.snapshot(self.scan(), "Unfinished work\n", lambda _: True)
        except GitError:
            self.reset(commit)
            return None
        if saved == commit:
            return None
        self.repository.pin(refs, saved)
        self.switch(commit)
        return saved

    def reset(self, commit: str) -> None:
        """Go to a commit from any state. Unlike `read-tree --reset -u`, spare foreign paths."""
        self.adopt(commit)
        make_writable(self.root)
        for _ in range(2):  # restoring a .gitignore changes what the next scan sees
            scan = self.scan()
            self.delete(scan.new + scan.ignored)
            self._restore(scan.tracked)
        self._prune_empty_folders()

    def delete(self, paths: Iterable[str]) -> None:
        """Remove paths, but nothing foreign within them, and the folders that this leaves empty."""
        pending = list(paths)
        if not pending:
            return
        holding_foreign = {
            str(parent) for path in self.foreign for parent in PurePosixPath(path).parents
        }
        while pending:
            path = pending.pop()
            target = self.root / path
            if path in holding_foreign and target.is_dir() and not target.is_symlink():
                children = {f"{path}/{name}" for name in os.listdir(target)}
                pending += children - self.foreign
                continue
            self._discard(target)
            with contextlib.suppress(OSError):  # a folder is not empty
                for parent in PurePosixPath(path).parents[:-1]:
                    if str(parent) in holding_foreign or f"{parent}/" in self.foreign:
                        break
                    (self.root / parent).rmdir()

    def empty_folders(self) -> list[str]:
        """List untracked folders without files, deepest first. Git's status does not show them."""
        found = []
        for entry in self.git.fields("ls-files", "-z", "--others", "--directory"):
            if not entry.endswith("/") or self.is_foreign(entry.removesuffix("/")):
                continue
            for folder, below, files in os.walk(self.root / entry):
                path = Path(folder).relative_to(self.root).as_posix()
                below[:] = [name for name in below if not self.is_foreign(f"{path}/{name}")]
                if not files:
                    found.append(path)
        return found[::-1]

    def spare_empty_folders(self) -> None:
        """Make the folders that are now empty stay."""
        # The slash keeps the folder itself, without making what is later put in it foreign.
        self.foreign.update(f"{path}/" for path in self.empty_folders())

    def _prune_empty_folders(self) -> None:
        for path in self.empty_folders():
            if f"{path}/" not in self.foreign and path != self.repository.prefix.removesuffix("/"):
                with contextlib.suppress(OSError):
                    (self.root / path).rmdir()

    def _restore(self, paths: list[str]) -> None:
        if not paths:
            return
        for path in paths:
            # Git skips a file that looks up to date, and one below a link is not ours to remove.
            target = self.root / path
            is_below_link = target.parent.resolve() != target.parent
            if not is_below_link and not target.is_dir():
                self._discard(target)
        self.git("checkout-index", "-f", "-u", "-z", "--stdin", stdin=nul_joined(paths))
        self._drop_bytecode(paths)

    def _drop_bytecode(self, paths: Iterable[str]) -> None:
        sources = [path for path in paths if path.endswith(".py")]
        inside = [
            path for path in sources if within((self.root / path).parent, self.root) is not None
        ]
        drop_bytecode(self.root, inside, self.scratch)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
