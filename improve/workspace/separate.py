"""The default workspace: a folder outside the checkout, where the project runs as usual."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

from improve.files import remove
from improve.git.repository import Repository
from improve.process import Shell, Site, interrupts
from improve.project.credentials import declare_credentials
from improve.recipe.schema import Recipe
from improve.text import listing
from improve.workspace import folders, ignored_files, submodules, wrong_copy
from improve.workspace.base import OpenClean, Say, SetupFailed, Workspace
from improve.workspace.disposable_git import DisposableGitDir
from improve.workspace.fingerprints import Fingerprint, inventory
from improve.workspace.generated import is_cache_name
from improve.workspace.relocation import RelocatedEnvironment
from improve.workspace.spares import SpareCopies
from improve.workspace.tools import refuse_missing_packages
from improve.workspace.tree import Tree


class SeparateWorkspace(Workspace):
    """Holds a commit's files, copies of the ignored files that it needs, and a disposable .git."""

    @cached_property
    def _spares(self) -> SpareCopies:
        return SpareCopies(self.repository.root, self._root, self.private)

    @property
    def _root(self) -> Path:
        return self.private / "tree" / self.repository.root.name

    def release(self) -> None:
        if not interrupts.received():  # a person is waiting then
            self._spares.hand_on()

    def keep(self, commit: str) -> None:
        super().keep(commit)
        self._fingerprint_foreign()

    def revert(self, commit: str) -> None:
        was_measured = self._measured is not None
        super().revert(commit)
        if was_measured:
            self._restore_foreign()

    def second_workspace(
        self, commit: str, open_clean: OpenClean
    ) -> AbstractContextManager[Workspace]:
        return open_clean(commit)

    def for_reading(self, commit: str) -> AbstractContextManager[Path]:
        return nullcontext(self.tree.root)

    def left_out(self, text: str) -> str | None:
        uncommitted = [path for path in self._selection.left_out if not path.endswith(".yaml")]
        if named := [path for path in uncommitted if Path(path).stem in text]:
            return (
                f"The workspace lacks your uncommitted work ({listing(named)}). "
                "Commit it, or list it under 'copy'."
            )
        if " ../" in text:
            return "The workspace is in another folder, so give a full path in place of '../'."
        return None

    def _open(self, commit: str, say: Say) -> None:
        repository = self.repository
        root = self._root
        root.mkdir(parents=True)
        self.tree = Tree(repository, root, self.private / "index", self.shell.run_mark)
        self.tree.populate(commit)
        self._git_dir = DisposableGitDir(repository, root)
        self._reset_submodules(list(self.submodules))

        self._selection = ignored_files.choose(repository, self.recipe.copy_paths, self.own)
        for note in self._selection.notes:
            say(note)
        copied = [repository.root / path for path in self._selection.copied]
        declare_credentials(repository.folder, copied)

        has_python = any(path.endswith(".py") for path in self.files)
        ours = Site(self.shell, self.private, self.env, self.scratch)
        venvs = self._selection.venvs
        self._relocated = RelocatedEnvironment(repository, root, venvs, ours, has_python)
        self._packages = wrong_copy.own_packages(repository, self.files)
        self.env = self._relocated.env()

        if not self.recipe.setup:
            refuse_missing_packages(self.recipe, repository.folder, self.env)
        self._add_foreign()
        wrong_copy.refuse_paths_to_the_checkout(self.recipe, repository, root, self.files)

    def _add_foreign(self) -> None:
        """Add what git does not hold: ignored files, Python environments and what setup makes."""
        root = self.tree.root
        self._copied: set[str] = set()
        for path in self._selection.copied:
            copies = self._spares.copy(path)
            self._copied.update(map(os.path.normpath, copies))
        self._overlays = {os.path.relpath(place, root): place for place in self._relocated.overlays}
        for place in self._overlays.values():
            self._relocated.build(place)
        self.tree.foreign.update(self._copied, self._overlays)
        self._from_setup = set(self._run_setup())
        self._fingerprint_foreign(is_as_copied=not self.recipe.setup)

    def _fingerprint(self, path: str) -> Fingerprint:
        return inventory(self.tree.root / path).fingerprint

    def _fingerprint_foreign(self, is_as_copied: bool = False) -> None:
        self._fingerprints: dict[str, Fingerprint] = {}
        for path in self.tree.foreign:
            known = self._spares.fingerprint_as_copied(path) if is_as_copied else None
            if not path.endswith("/"):
                self._fingerprints[path] = known or self._fingerprint(path)

    def _restore_foreign(self) -> list[str]:
        """Undo changes to foreign paths, and return those paths.

        No commit holds such a change, so it must not count toward a later measurement.
        """
        known = self._fingerprints
        touched = [path for path in known if self._fingerprint(path) != known[path]]
        if not touched:
            return []

        added_by_us = {*self._copied, *self._overlays, *self._from_setup}
        if self.recipe.setup and added_by_us.intersection(touched):
            self._add_foreign_again()  # setup may have changed any of them
        else:
            for path in touched:
                self._restore(path)
        self._fingerprint_foreign()
        return touched

    def _remove_foreign(self, path: str) -> None:
        remove(self.tree.root / path)
        self.tree.foreign.discard(path)

    def _restore(self, path: str) -> None:
        self._remove_foreign(path)  # what a measurement made, the next one makes again
        if path in self._overlays:
            self._relocated.build(self._overlays[path])
            self.tree.foreign.add(path)
        elif path in self._copied:
            self.tree.foreign.update(self._spares.copy(path))

    def _add_foreign_again(self) -> None:
        for path in self._fingerprints:
            self._remove_foreign(path)
        attempt = self.tree.commit
        try:
            self._add_foreign()
        except SetupFailed:
            if attempt == self._kept:
                raise
            self.tree.reset(self._kept)  # the attempt broke it; its own measurement will show how
            self._add_foreign()
            self.tree.switch(attempt)

    def _restore_after_snapshot(self) -> list[str]:
        restored = []
        for path in self._restore_foreign():
            # Caches change whenever a worker runs the project, and we drop bytecode ourselves.
            if not any(map(is_cache_name, path.split("/"))):
                restored.append("the Python environment" if path in self._overlays else path)
        return restored

    def _notes_on_no_change(self) -> list[str]:
        edited = self._edited_in_the_checkout()
        if not edited:
            return []
        note = (
            f"Meanwhile {listing(edited)} changed in your checkout. If that was the worker, "
            "make it edit the folder that it is started in."
        )
        return [note]

    def _edited_in_the_checkout(self) -> list[str]:
        known = {*self._selection.left_out, *self._selection.copied, *self.own}
        return [path for path in self.repository.uncommitted().modified if path not in known]

    def _measuring_site(self) -> Site:
        exempt = self._relocated.environments
        site = self.site()
        self._wrong_copy_note = site.scratch / "wrong-copy"
        variables = wrong_copy.tripwire(
            self._wrong_copy_note, self.private, self.repository.root, exempt, self._packages
        )
        return site.adding(variables)

    def _python_folders(self) -> tuple[list[Path], list[Path]]:
        return self._relocated.libraries(), list(self._relocated.overlays)

    def _wrong_copy(self) -> str | None:
        return wrong_copy.tripped(self._wrong_copy_note, self.repository.folder)

    def _update_git_view(self) -> None:
        self._git_dir.rebuild(self.tree.commit, self.tree.index)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _reset_submodules(self, paths: list[str]) -> None:
        for path in paths:
            source = self.repository.root / path
            submodules.fill(source, self.tree.root / path, self.submodules[path])


@contextmanager
def clean_workspace(
    repository: Repository,
    recipe: Recipe,
    run: str,
    own: list[str],
    commit: str,
    shell: Callable[[], Shell] = Shell,
    say: Say = lambda _: None,
) -> Iterator[Workspace]:
    """Open one more workspace, in which nothing has run yet."""
    with folders.locked_folder(run, repository.root) as private, shell() as commands:
        workspace = SeparateWorkspace(repository, recipe, private, commands, own)
        try:
            workspace.open(commit, say)
            yield workspace
        finally:
            workspace.release()
