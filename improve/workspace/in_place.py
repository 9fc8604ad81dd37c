"""The user's checkout as a workspace, for `--in-place`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove
from improve.git.command import Git
from improve.git.repository import Repository
from improve.process import Shell, Site
from improve.recipe.schema import Recipe
from improve.workspace import checkout, environment
from improve.workspace.backup import Backup
from improve.workspace.base import OpenClean, Say, Workspace
from improve.workspace.disposable_git import DisposableGitDir
from improve.workspace.tree import Tree


class InPlaceWorkspace(Workspace):
    """Works among the user's own files, and moves their branch with each keep."""

    is_checkout = True

    def __init__(
        self,
        repository: Repository,
        recipe: Recipe,
        private: Path,
        shell: Shell,
        own: list[str],
        run: str,
        refs: str,
        removed: Callable[[], Path],
    ) -> None:
        """What is taken out of the checkout is pinned under `refs`, or moved to `removed()`."""
        super().__init__(repository, recipe, private, shell, own)
        self._refs = refs
        self._removed = removed
        self._set_aside = partial(checkout.set_aside, repository, removed)
        self._backup = Backup(repository.git_dir, run, repository.root, own)
        self._is_open = False

    def begin_edit(self, commit: str) -> Site:
        self.check_undisturbed()
        self._backup.refresh()
        return super().begin_edit(commit)

    def keep(self, commit: str) -> None:
        if commit != self._kept:
            self.check_undisturbed()
            self.tree.switch(commit)
            self._update_git_view()
            self._move_branch(commit)
        super().keep(commit)

    def revert(self, commit: str) -> None:
        self.check_undisturbed()
        super().revert(commit)
        self._update_git_view()

    def close(self, best: str, refs: str) -> str | None:
        if not self._is_open:
            return None
        if self._editing:
            self._restore_before_snapshot()
        saved = None
        if checkout.is_at(self.repository, self._branch, self._kept):
            if self.tree.commit != self._kept and not self._editing:
                self.tree.reset(self._kept)  # it holds an attempt, which has a ref of its own
            saved = self.tree.put_away(self._kept, refs)
            self.revert(self._kept)
            self.keep(best)
        self._backup.delete()
        return saved

    def second_workspace(
        self, commit: str, open_clean: OpenClean
    ) -> AbstractContextManager[Workspace]:
        return nullcontext(self)  # the one checkout goes back and forth

    @contextmanager
    def for_reading(self, commit: str) -> Iterator[Path]:
        # The checkout will not do: its .improve/, its log and its refs hold the worker's words.
        folder = self.private / "judged"
        root = folder / "tree" / self.repository.root.name
        try:
            (root / self.repository.prefix).mkdir(parents=True)
            tree = Tree(self.repository, root, folder / "index", self.shell.run_mark)
            tree.populate(commit)
            DisposableGitDir(self.repository, root).rebuild(commit, tree.index)
            yield root
        finally:
            remove(folder)

    def check_undisturbed(self) -> None:
        if not checkout.is_at(self.repository, self._branch, self._branch_at):
            raise ImproveError(
                "HEAD moved during the run, so the checkout is left as it is. "
                "Start a new run from there."
            )

    def made_in_the_checkout(self) -> list[str]:
        return sorted(self.tree.foreign - self._users_paths)

    def _open(self, commit: str, say: Say) -> None:
        self._branch = self.repository.branch()
        self._branch_at = commit
        index = self.private / "index"
        mark = self.shell.run_mark
        self.tree = checkout.open_tree(self.repository, index, mark, commit, self._removed)
        self._take_over()
        self._users_paths = set(self.tree.foreign)
        self._is_open = True

        environment.add_our_tools(self.env, self.scratch)
        self._run_setup()

    def _take_over(self) -> None:
        """Tell the tree what is the user's, and back that up against a worker."""
        self._spare_users_paths()
        self._backup.create(self.tree.foreign)

    def _spare_users_paths(self) -> None:
        scan = self.tree.scan()
        self.tree.foreign.update(self.own, scan.new, scan.ignored, self.changed_submodules(scan))
        self.tree.spare_empty_folders()

    def _move_branch(self, commit: str) -> None:
        self.repository.set_head(self._branch, commit)
        self._branch_at = commit

    def _restore_before_snapshot(self) -> list[str]:
        self.tree.repair()
        checkout.unlock(self.repository, self._branch, self._refs)
        self._update_git_view()  # git refuses to work beside a damaged index
        restored = self._backup.restore(self._set_aside)
        checkout.put_head(self.repository, self._branch, self._kept, self._refs)
        return restored

    def _update_git_view(self) -> None:
        checkout.share_index(self.tree)

    def _reset_submodules(self, paths: list[str]) -> None:
        for path in paths:
            folder = self.tree.root / path
            if not (folder / ".git").exists():
                continue
            git = Git(folder)
            edited = git.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            for name in edited:
                self._set_aside(folder / name)
            git("checkout", "--quiet", "--force", "--detach", self.submodules[path])
