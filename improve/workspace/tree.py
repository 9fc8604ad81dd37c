"""A folder of files driven through a private index: snapshot it, tidy it, move it between commits.

Nothing here trusts the folder's own `.git`, HEAD or index, all of which a worker may have changed.
"""

import contextlib
import os
from collections.abc import Callable, Iterable
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from improve.files import make_writable, remove, within
from improve.git.command import Git, GitError, marking, nul_joined
from improve.git.repository import ABSENT, SUBMODULE, Change, Repository
from improve.text import listing
from improve.workspace.generated import drop_bytecode, is_generated
from improve.workspace.repair import Found, Ground
from improve.workspace.scan import Scan, glance, status, touched_files


class Tree:
    def __init__(
        self,
        repository: Repository,
        root: Path,
        index: Path,
        mark: str,
        discard: Callable[[Path], None] = remove,
    ) -> None:
        """By the run's `mark`, a resume finds a git that was still writing here when the runner was killed."""
        self.repository, self.root, self.index = repository, root, index
        location = {"GIT_DIR": repository.git_dir, "GIT_WORK_TREE": root, "GIT_INDEX_FILE": index}
        self.git = Git(root, {name: str(path) for name, path in location.items()} | marking(mark))
        self.commit = ""  # what the index holds
        self.foreign: set[str] = set()  # paths that are never recorded, reverted or deleted
        self._discard = discard
        self._ground = Ground(
            root, None if root == repository.root else index.parent, self._is_submodule
        )
        self._displaced: list[str] = []
        self._earlier_index = index.with_name(f"{index.name}.earlier")
        self._way_back: tuple[str, str] | None = (
            None  # the last snapshot, and the commit in the earlier index
        )

    def populate(self, commit: str) -> None:
        self.git("read-tree", "--reset", "-u", commit)
        self.commit = commit

    def repair(self, files_too: bool = True) -> Found:
        """Make the tree safe to work in after a command, and say what is in it. The first call only looks."""
        self._ground.secure_root()
        surveyed, found = self._ground.surveyed, self._ground.walk(self.foreign, files_too)
        if surveyed:
            self._restore_shelters()
        if self.commit and not self.index.is_file():
            self.adopt(self.commit)
        return found

    def _restore_shelters(self) -> None:
        """A folder that holds foreign paths must stay a folder, or they would be lost, or looked for elsewhere."""
        holders: dict[str, bool] = {}  # and whether each holds more than caches
        for path in self.foreign:
            precious = not is_generated(path)
            while (path := path.rpartition("/")[0]) and holders.get(path) not in (True, precious):
                holders[path] = precious
        for path, precious in sorted(holders.items()):
            place = self.root / path
            if os.path.islink(place) or os.path.isfile(place):
                if precious or within(place, self.root) is None:
                    self._discard(place)
                    self._displaced.append(path)
                else:
                    self.foreign -= {
                        below for below in self.foreign if below.startswith(f"{path}/")
                    }

    def _is_submodule(self, path: str) -> bool:
        entries = self.git.fields("ls-files", "-z", "--stage", "--", path)
        return any(
            entry.startswith(SUBMODULE) and entry.partition("\t")[2] == path for entry in entries
        )

    def scan(self, files_too: bool = True, exact: bool = True) -> Scan:
        """Without `files_too`, the permissions of the checkout's files go unchecked, which is quicker.

        Unless it is `exact`, a file that was only touched may count as changed.
        """
        there = self.repair(files_too)
        found = self._glance(there) if self.root != self.repository.root else None
        if found is None or (exact and found.tracked):
            found = status(self.git, there.unseen, self.is_foreign)
        found.refusal, found.has_empty_folder, self._displaced = (
            self._refusal(found),
            there.has_empty_folder,
            [],
        )
        return found

    def _glance(self, there: Found) -> Scan | None:
        self._ground.mend(touched := touched_files(self.git))
        if there.unseen or self._displaced:
            return None
        untracked = list(filterfalse(self.repository.files(self.commit).__contains__, there.files))
        return glance(self.git, touched, untracked, self.is_foreign)

    def _refusal(self, scan: Scan) -> str | None:
        if self._displaced:
            return f"it puts a link or a file in place of {listing(self._displaced)}, which holds files outside git"
        checkout = self.repository.root
        links = [
            path
            for path in scan.new + scan.changed
            if self.root != checkout and os.path.islink(self.root / path)
        ]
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
        """Commit the scanned changes that `keep` accepts, on top of the current commit, and undo the rest."""
        new = [path for path in scan.new if keep(path) and not is_generated(path)]
        self.delete(unwanted := [*scan.ignored, *set(scan.new) - set(new)])
        if unwanted or scan.has_empty_folder:
            self._prune_empty_folders()
        deleted, changed = list(filter(keep, scan.deleted)), list(filter(keep, scan.changed))
        parent, index_is_kept = self.commit, self._keep_index()
        if deleted:  # first, because a folder may have become a file or a link
            self.git("update-index", "-z", "--force-remove", "--stdin", stdin=nul_joined(deleted))
        if changed or new:
            self.git(
                "update-index",
                "-z",
                "--add",
                "--replace",
                "--stdin",
                stdin=nul_joined(changed + new),
            )
        recorded: set[str] = set()
        if deleted or changed or new:
            tree = self.git("write-tree")
            self.repository.objects.remember_tree(tree, tree)
            if recorded := {change.path for change in self.repository.changes(parent, tree)}:
                self.commit = self.repository.commit(tree, parent, message)
        self._way_back = (self.commit, parent) if index_is_kept else None
        # Besides what was refused, this restores edits that git does not see, such as line endings.
        self._restore([path for path in scan.tracked if path not in recorded])
        self._drop_bytecode(recorded)
        return self.commit

    def _keep_index(self) -> bool:
        """Git replaces an index and never edits it, so a second name for the file is as good as a copy."""
        self._way_back = None
        if self.root == self.repository.root:
            return False
        try:
            remove(self._earlier_index)
            os.link(self.index, self._earlier_index)
        except OSError:  # not every file system has hard links
            return False
        return True

    def tidy(self) -> Scan:
        """Undo what a command did to the tree, and say what that was. Ignored files stay, for speed."""
        scan = self.scan(files_too=False)
        self.delete(scan.new)
        self.foreign.update(scan.ignored)
        self._restore(scan.tracked)
        return scan

    def switch(self, commit: str) -> None:
        """Move a tidy tree to another commit."""
        if commit == self.commit:
            return
        if changes := self.repository.changes(self.commit, commit):
            try:
                if self._way_back == (self.commit, commit) and self._earlier_index.is_file():
                    self._go_back(changes)
                else:
                    self.git("read-tree", "-m", "-u", self.commit, commit)
            except GitError:
                self.reset(commit)
            self._drop_bytecode(change.path for change in changes)
        self.commit, self._way_back = commit, None

    def _go_back(self, changes: list[Change]) -> None:
        """Undo the last snapshot. `read-tree` would go through every path, where this touches only its own."""
        os.replace(self._earlier_index, self.index)
        self.delete(change.path for change in changes if change.new_mode == ABSENT)
        self._restore([change.path for change in changes if change.new_mode != ABSENT])

    def adopt(self, commit: str) -> None:
        """Make the index hold a commit, and leave the files as they are."""
        self._ground.secure_root()
        self.index.with_name(self.index.name + ".lock").unlink(missing_ok=True)
        self.git("read-tree", "--reset", commit)
        self.commit = commit

    def put_away(self, commit: str, refs: str) -> str | None:
        """Return to `commit` from any state. What differed from it is pinned under `refs`, and returned."""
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
        """Move to a commit from any state. Unlike `read-tree --reset -u`, this spares foreign paths."""
        self.adopt(commit)
        make_writable(self.root)
        for _ in range(2):  # restoring a .gitignore changes what the next scan sees
            scan = self.scan()
            self.delete(scan.new + scan.ignored)
            self._restore(scan.tracked)
        self._prune_empty_folders()

    def delete(self, paths: Iterable[str]) -> None:
        """Remove paths, but nothing foreign within them, and then the folders that this leaves empty."""
        if not (paths := list(paths)):
            return
        sheltering = {
            str(parent) for path in self.foreign for parent in PurePosixPath(path).parents
        }
        while paths:
            path = paths.pop()
            target = self.root / path
            if path in sheltering and target.is_dir() and not target.is_symlink():
                paths += {f"{path}/{name}" for name in os.listdir(target)} - self.foreign
                continue
            self._discard(target)
            with contextlib.suppress(OSError):
                for parent in PurePosixPath(path).parents[:-1]:
                    if str(parent) in sheltering or f"{parent}/" in self.foreign:
                        break
                    (self.root / parent).rmdir()

    def empty_folders(self) -> list[str]:
        """Untracked folders that hold no files, deepest first. Git's status does not show them."""
        found = []
        for entry in self.git.fields("ls-files", "-z", "--others", "--directory"):
            if entry.endswith("/") and not self.is_foreign(entry[:-1]):
                for folder, below, files in os.walk(self.root / entry):
                    path = Path(folder).relative_to(self.root).as_posix()
                    below[:] = [name for name in below if not self.is_foreign(f"{path}/{name}")]
                    found += [] if files else [path]
        return found[::-1]

    def spare_empty_folders(self) -> None:
        """The slash keeps the folder itself, without making what is later put in it foreign."""
        self.foreign.update(f"{path}/" for path in self.empty_folders())

    def _prune_empty_folders(self) -> None:
        for path in self.empty_folders():
            if f"{path}/" not in self.foreign and path != self.repository.prefix[:-1]:
                with contextlib.suppress(OSError):
                    (self.root / path).rmdir()

    def _restore(self, paths: list[str]) -> None:
        if not paths:
            return
        for path in paths:
            # Git skips a file that looks up to date, and one below a link is not ours to remove.
            if (
                target := self.root / path
            ).parent.resolve() == target.parent and not target.is_dir():
                self._discard(target)
        self.git("checkout-index", "-f", "-u", "-z", "--stdin", stdin=nul_joined(paths))
        self._drop_bytecode(paths)

    def _drop_bytecode(self, paths: Iterable[str]) -> None:
        sources = (path for path in paths if path.endswith(".py"))
        drop_bytecode(
            self.root,
            [path for path in sources if within((self.root / path).parent, self.root) is not None],
        )
