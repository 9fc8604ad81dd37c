"""A separate workspace that measures what the user's checkout would, while people edit that."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from improve.git.repository import Repository
from improve.process import Shell
from improve.project.paths import with_folders
from improve.recipe.schema import Recipe
from improve.text import listing
from improve.workspace.base import OpenClean, Say, Workspace
from improve.workspace.generated import is_generated, outermost
from improve.workspace.ignored_files import over_the_limit
from improve.workspace.separate import SeparateWorkspace


class StandInWorkspace(SeparateWorkspace):
    """Also holds copies of the user's untracked files, which a clean workspace lacks."""

    # For the evaluation it is one: the project may run only here, and it is closed after an error.
    is_checkout = True

    def __init__(
        self,
        repository: Repository,
        recipe: Recipe,
        private: Path,
        shell: Shell,
        own: list[str],
        *,
        users_paths: list[str],
        not_copied: list[str],
        is_first: bool,
        on_close: Callable[[set[str]], None],
    ) -> None:
        """`on_close` gets the paths outside git that setup and measuring have made here."""
        untracked, self._too_large = _untracked_among(users_paths, repository)
        entries = [os.path.relpath(repository.root / path, repository.folder) for path in untracked]
        recipe = recipe.model_copy(update={"copy_paths": [*recipe.copy_paths, *entries]})
        # Git lists a folder in place of its untracked files, and that is not left out either.
        folders = sorted(with_folders(untracked).difference(untracked))
        super().__init__(repository, recipe, private, shell, own + not_copied + folders)
        self._not_copied = not_copied
        self._is_first = is_first
        self._on_close = on_close
        self._at_first: set[str] | None = None  # the foreign paths that came from the checkout

    def close(self, best: str, refs: str) -> str | None:
        self._on_close(set() if self._at_first is None else self.tree.foreign - self._at_first)
        return None

    def second_workspace(
        self, commit: str, open_clean: OpenClean
    ) -> AbstractContextManager[Workspace]:
        return nullcontext(self)  # a clean one would lack the untracked files

    def made_in_the_checkout(self) -> list[str]:
        return self._not_copied

    def _open(self, commit: str, say: Say) -> None:
        # After the first, the work that is uncommitted is the attempt, and is not left out.
        super()._open(commit, say if self._is_first else lambda _: None)
        self._at_first = {*self._copied, *self._overlays}
        if missing := [path for path in self._too_large if not self.tree.is_foreign(path)]:
            say(
                f"Not copied, since untracked files may take 500 MB in all: {listing(missing, 5)}. "
                "List any that is needed under 'copy'."
            )


def _untracked_among(paths: list[str], repository: Repository) -> tuple[list[str], list[str]]:
    """List those that are untracked files: the smallest, which fit the limit, and the rest."""
    root = repository.root
    untracked = repository.git.fields("ls-files", "-z", "--others", "--exclude-standard")
    sizes = {}
    for path in set(paths).intersection(untracked):
        if not is_generated(path) and outermost(root, path) == path:
            with suppress(FileNotFoundError):
                sizes[path] = (root / path).lstat().st_size
    too_large = over_the_limit(sizes)
    return sorted(sizes.keys() - too_large), too_large
