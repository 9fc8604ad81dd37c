"""The user's checkout as a workspace, while it holds edits that must be there afterwards."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from improve.git.repository import Repository
from improve.process import Shell, Site, interrupts
from improve.recipe.schema import Recipe
from improve.workspace import checkout
from improve.workspace.base import SideEffects
from improve.workspace.byproducts import Byproducts
from improve.workspace.in_place import InPlaceWorkspace


class SharedCheckoutWorkspace(InPlaceWorkspace):
    """Measures an edit where it lies. It moves no branch, and leaves the verdict to its owner."""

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
        *,
        found: str,
        foreign: set[str],
        on_close: Callable[[str, set[str]], None],
    ) -> None:
        """`found` is a commit of what the files hold, apart from the `foreign` paths.

        `on_close` gets the commit that they were last given, and the paths made outside git.
        """
        super().__init__(repository, recipe, private, shell, own, run, refs, removed)
        self._found = found
        self._foreign = foreign
        self._on_close = on_close

    @contextmanager
    def measuring(
        self, commit: str, *, rewrites: bool = False
    ) -> Iterator[tuple[Site, SideEffects]]:
        self.check_undisturbed()
        with interrupts.deferred():  # files that are half switched would look like somebody's edit
            self.tree.switch(commit)
        with super().measuring(commit, rewrites=rewrites) as measuring:
            yield measuring

    def keep(self, commit: str) -> None:
        if commit != self._kept:
            # These may be files that a person saved, which must not pass for litter from now on.
            self._new_byproducts = Byproducts()
        super().keep(commit)

    def revert(self, commit: str) -> None:
        super().revert(self.tree.commit)  # the edit stays until the call has ended

    def close(self, best: str, refs: str) -> str | None:
        if not self._is_open:
            self._on_close(self._found, set())
            return None
        last_given = self.tree.commit
        head = self.repository.resolve("HEAD")
        if head and not checkout.is_merging(self.repository):
            self.tree.adopt(head)
            self._update_git_view()  # or else what was measured last would stay staged
        self._on_close(last_given, set(self.made_in_the_checkout()))
        return None

    def _take_over(self) -> None:
        self.check_undisturbed()
        self.tree.adopt(self._found)
        self.tree.foreign.update(self._foreign)
        self._spare_users_paths()

    def _move_branch(self, commit: str) -> None:
        pass
