"""The default workspace: a folder outside the checkout, in which the project runs as it does at home."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from improve.files import remove
from improve.git.repository import Repository
from improve.process import Shell, Site
from improve.recipe.schema import Recipe
from improve.text import listing
from improve.workspace import folders, ignored_files, submodules, wrong_copy
from improve.workspace.base import Say, SetupFailed, Workspace
from improve.workspace.disposable_git import DisposableGitDir
from improve.workspace.generated import is_cache_name
from improve.workspace.relocation import RelocatedEnvironment
from improve.workspace.tree import Tree


class SeparateWorkspace(Workspace):
    def _open(self, commit: str, say: Say) -> None:
        repository, root = self.repository, self.home / "tree" / self.repository.root.name
        root.mkdir(parents=True)
        self.tree = Tree(repository, root, self.home / "index", self.shell.run_mark)
        self.tree.populate(commit)
        self._git_dir = DisposableGitDir(repository, root)
        self._reset_submodules(list(self.submodules))
        self._selection = ignored_files.choose(repository, self.recipe.copy_paths, self.own)
        for note in self._selection.notes:
            say(note)
        has_python = any(path.endswith(".py") for path in self.files)
        ours = Site(self.shell, self.home, self.env, self.scratch)
        self._relocated = RelocatedEnvironment(
            repository, root, self._selection.venvs, ours, has_python
        )
        self._packages = wrong_copy.own_packages(repository, self.files)
        self.env = self._relocated.env()
        self._provide()
        wrong_copy.refuse_paths_to_the_checkout(self.recipe, repository, root, self.files)

    def _provide(self) -> None:
        """Give the tree what git does not hold: copied files, Python environments, and what setup makes."""
        checkout, root = self.repository.root, self.tree.root
        self._copied = {
            os.path.normpath(p)
            for path in self._selection.copied
            for p in ignored_files.copy(path, checkout, root)
        }
        self._overlays = {os.path.relpath(place, root): place for place in self._relocated.overlays}
        for place in self._overlays.values():
            self._relocated.build(place)
        self.tree.foreign.update(self._copied, self._overlays)
        self._from_setup = set(self._run_setup())
        self._stamp()

    def _stamp(self) -> None:
        foreign = (path for path in self.tree.foreign if not path.endswith("/"))
        self._stamps = {path: ignored_files.fingerprint(self.tree.root / path) for path in foreign}

    def _restore_foreign(self) -> list[str]:
        """Files outside git are in no commit, so a change to them must not count toward a later measurement."""
        root = self.tree.root
        if not (
            touched := [
                path
                for path, was in self._stamps.items()
                if ignored_files.fingerprint(root / path) != was
            ]
        ):
            return []
        from_scratch = self.recipe.setup and {*touched} & {
            *self._copied,
            *self._overlays,
            *self._from_setup,
        }
        for path in list(self._stamps) if from_scratch else touched:
            remove(root / path)
            self.tree.foreign.discard(path)  # what a measurement made, the next one makes again
            if path in self._overlays and not from_scratch:
                self._relocated.build(self._overlays[path])
                self.tree.foreign.add(path)
            elif path in self._copied and not from_scratch:
                self.tree.foreign.update(ignored_files.copy(path, self.repository.root, root))
        if from_scratch:
            self._provide_again()
        self._stamp()
        return touched

    def _provide_again(self) -> None:
        attempt = self.tree.commit
        try:
            self._provide()
        except SetupFailed:
            if attempt == self._kept:
                raise
            self.tree.reset(self._kept)  # the attempt broke it; its own measurement will show how
            self._provide()
            self.tree.switch(attempt)

    def keep(self, commit: str) -> None:
        super().keep(commit)
        self._stamp()

    def revert(self, commit: str) -> None:
        measured = self._measured
        super().revert(commit)
        if measured:
            self._restore_foreign()

    def _after_edit(self, changed: bool) -> list[str]:
        notes = []
        # Caches change whenever a worker runs the project, and we ourselves drop the bytecode of what it edits.
        touched = [
            path for path in self._restore_foreign() if not any(map(is_cache_name, path.split("/")))
        ]
        if names := [
            "the Python environment" if path in self._overlays else path for path in touched
        ]:
            notes.append(f"Restored what the worker changed outside git: {listing(names)}")
        if not changed:
            known = {*self._selection.left_out, *self._selection.copied, *self.own}
            if edited := [
                path for path in self.repository.uncommitted().modified if path not in known
            ]:
                notes.append(
                    f"Meanwhile {listing(edited)} changed in your checkout. If that was the worker, "
                    "make it edit the folder that it is started in."
                )
        return notes

    def left_out(self, text: str) -> str | None:
        if named := [
            path
            for path in self._selection.left_out
            if Path(path).stem in text and not path.endswith(".yaml")
        ]:
            return f"The workspace lacks your uncommitted work ({listing(named)}). Commit it, or list it under 'copy'."
        return (
            "The workspace is in another folder, so give a full path in place of '../'."
            if " ../" in text
            else None
        )

    def _measuring_site(self) -> Site:
        exempt = self._relocated.environments
        return self.site().adding(
            wrong_copy.tripwire(self.home, self.repository.root, exempt, self._packages)
        )

    def _stray(self) -> str | None:
        return wrong_copy.tripped(self.home)

    def _present(self) -> None:
        self._git_dir.rebuild(self.tree.commit, self.tree.index)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _reset_submodules(self, paths: list[str]) -> None:
        for path in paths:
            submodules.fill(
                self.repository.root / path, self.tree.root / path, self.submodules[path]
            )


@contextmanager
def fresh_workspace(
    repository: Repository,
    recipe: Recipe,
    run: str,
    own: list[str],
    commit: str,
    shell: Callable[[], Shell] = Shell,
    say: Say = lambda _: None,
) -> Iterator[Workspace]:
    """One more workspace, in which nothing has run yet."""
    with folders.locked_folder(run, repository.root) as home, shell() as commands:
        workspace = SeparateWorkspace(repository, recipe, home, commands, own)
        workspace.open(commit, say)
        yield workspace
