"""The same plumbing, pointed at the checkout. Whatever it takes out of the user's folder is saved first."""

import itertools
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from improve.errors import ImproveError
from improve.files import make_writable, remove
from improve.git.command import Git
from improve.git.repository import Repository
from improve.process import Shell, Site
from improve.recipe.schema import Recipe
from improve.text import listing
from improve.workspace import environment
from improve.workspace.backup import Backup
from improve.workspace.base import Say, Workspace
from improve.workspace.generated import is_generated
from improve.workspace.tree import Tree

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def modified_files(repository: Repository, own: list[str]) -> list[str]:
    return [path for path in repository.uncommitted().modified if path not in own]


def refuse_uncommitted(repository: Repository, own: list[str], guest: bool) -> None:
    what, other = ("This run", "call `run`") if guest else ("--in-place", "leave out --in-place")
    remedy = f"or {other}, which leaves them alone."
    if modified := modified_files(repository, own):
        raise ImproveError(
            f"{what} would mix with your changes to {listing(modified)}. Commit or stash them, {remedy}"
        )
    if any((repository.git_dir / name).exists() for name in _UNDER_WAY):
        raise ImproveError(
            f"A merge or rebase is under way in your files. Finish it first, {remedy}"
        )


def was_killed(repository: Repository, run: str) -> bool:
    return Backup(repository.git_dir, run, repository.root, []).foreign_paths() is not None


def _set_aside(root: Path, place: Callable[[], Path], path: Path) -> None:
    relative = path.relative_to(root)
    if (
        not os.path.lexists(path)
        or is_generated(relative.as_posix())
        or not (path.is_file() or path.is_dir())
    ):
        remove(path)
        return
    folders = (place() if n == 1 else place().with_name(f"removed-{n}") for n in itertools.count(1))
    for target in (folder / relative for folder in folders):
        if not os.path.lexists(target) and not any(parent.is_file() for parent in target.parents):
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() and not path.is_symlink():
                make_writable(path)
            shutil.move(path, target)
            return


def checkout_tree(
    repository: Repository, index: Path, mark: str, commit: str, place: Callable[[], Path]
) -> Tree:
    """The index starts as a copy of the user's, for its sparse and assume-unchanged marks."""
    tree = Tree(
        repository, repository.root, index, mark, partial(_set_aside, repository.root, place)
    )
    if (repository.git_dir / "index").exists():
        shutil.copy2(repository.git_dir / "index", index)
    tree.adopt(commit)
    return tree


def _break_locks(locks: list[Path]) -> None:
    """A git that was killed leaves these. One that is alive, such as an editor's `git status`, is soon done."""
    give_up = time.monotonic() + 1
    while (locks := [lock for lock in locks if lock.exists()]) and time.monotonic() < give_up:
        time.sleep(0.02)
    for lock in locks:
        lock.unlink(missing_ok=True)


def unlock(repository: Repository, branch: str | None, refs: str) -> None:
    """Free all that the run moves: the index, HEAD, the branch and the refs under `refs`."""
    locks = [repository.git_dir / "index.lock", repository.git_dir / "HEAD.lock"]
    locks += [repository.common_dir / f"refs/heads/{branch}.lock"] if branch else []
    _break_locks([*locks, *(repository.common_dir / refs).glob("*.lock")])


def share_index(tree: Tree) -> None:
    real = tree.repository.git_dir / "index"
    _break_locks([real.with_name("index.lock")])
    os.replace(shutil.copy2(tree.index, real.with_name("index.improve")), real)


def put_head(repository: Repository, branch: str | None, commit: str, refs: str) -> str | None:
    """Point HEAD back at the run's commit. Where it was instead is pinned under `refs`, and returned."""
    was, on_branch = repository.resolve("HEAD"), repository.branch()
    if (was, on_branch) == (commit, branch):
        return None
    strays = {was, branch and repository.resolve(f"refs/heads/{branch}")} - {commit}
    for stray in filter(None, strays):
        repository.pin(refs, stray)
    for name in _UNDER_WAY:
        remove(repository.git_dir / name)
    repository.set_head(branch, commit)
    return was


class InPlaceWorkspace(Workspace):
    in_place = True

    def __init__(
        self,
        repository: Repository,
        recipe: Recipe,
        home: Path,
        shell: Shell,
        own: list[str],
        run: str,
        removed: Callable[[], Path],
    ) -> None:
        """`removed` gives the folder for files that no commit holds."""
        super().__init__(repository, recipe, home, shell, own)
        self._refs, self._removed = f"refs/improve/{run}/unfinished", removed
        self._backup = Backup(repository.git_dir, run, repository.root, own)

    def _open(self, commit: str, say: Say) -> None:
        self._branch = self.repository.branch()
        self.tree = checkout_tree(
            self.repository, self.home / "index", self.shell.run_mark, commit, self._removed
        )
        scan = self.tree.scan()
        self.tree.foreign.update(
            self.own, scan.new, scan.ignored, self.submodules.keys() & scan.changed
        )
        self.tree.spare_empty_folders()
        self._backup.create(self.tree.foreign)
        self._users, self._opened = set(self.tree.foreign), True
        environment.add_our_tools(self.env, self.scratch)
        self._run_setup()

    def made_in_the_checkout(self) -> list[str]:
        return sorted(self.tree.foreign - self._users)

    def begin_edit(self, commit: str) -> Site:
        self.check_undisturbed()
        self._backup.refresh()
        return super().begin_edit(commit)

    def _before_snapshot(self) -> list[str]:
        notes = []
        self.tree.repair()
        unlock(self.repository, self._branch, self._refs)
        self._present()  # git refuses to work beside a damaged index
        if restored := self._backup.restore(partial(_set_aside, self.tree.root, self._removed)):
            notes.append(
                f"Restored untracked files that the worker changed or deleted: {listing(restored)}"
            )
        put_head(self.repository, self._branch, self._kept, self._refs)
        return notes

    def keep(self, commit: str) -> None:
        if commit != self._kept:
            self.check_undisturbed()
            self.switch(commit)
            self._present()
            self.repository.set_head(self._branch, commit)
        super().keep(commit)

    def revert(self, commit: str) -> None:
        self.check_undisturbed()
        super().revert(commit)
        self._present()

    def close(self, best: str, refs: str) -> str | None:
        if not self._opened:
            return None
        if self._editing:
            self._before_snapshot()
        saved = None
        if (self.repository.resolve("HEAD"), self.repository.branch()) == (
            self._kept,
            self._branch,
        ):
            if (
                self.tree.commit != self._kept and not self._editing
            ):  # an attempt that has its own ref
                self.tree.reset(self._kept)
            saved = self.tree.put_away(self._kept, refs)
            self.revert(self._kept)
            self.keep(best)
        self._backup.delete()
        return saved

    def check_undisturbed(self) -> None:
        if (self.repository.resolve("HEAD"), self.repository.branch()) != (
            self._kept,
            self._branch,
        ):
            raise ImproveError(
                "HEAD moved during the run, so the checkout is left as it is. Start a new run from there."
            )

    def _present(self) -> None:
        share_index(self.tree)

    def _reset_submodules(self, paths: list[str]) -> None:
        for path in paths:
            if ((folder := self.tree.root / path) / ".git").exists():
                git = Git(folder)
                for name in git.fields(
                    "ls-files", "-z", "--modified", "--others", "--exclude-standard"
                ):
                    _set_aside(self.tree.root, self._removed, folder / name)
                git("checkout", "--quiet", "--force", "--detach", self.submodules[path])
