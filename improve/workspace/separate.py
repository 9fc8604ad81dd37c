"""The default workspace: a folder outside the checkout, in which the project runs as it does at home."""

import glob
import os
from dataclasses import replace
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove, within
from improve.process import Site
from improve.text import listing
from improve.workspace import carry, environment, python, strays, submodules
from improve.workspace.base import Say, SetupFailed, Workspace
from improve.workspace.leftovers import is_litter, is_virtualenv, outermost
from improve.workspace.throwaway import Throwaway
from improve.workspace.tree import Tree


class SeparateWorkspace(Workspace):
    def _open(self, commit: str, say: Say) -> None:
        root = self.home / "tree" / self.repository.root.name
        root.mkdir(parents=True)
        self.tree = Tree(self.repository, root, self.home / "index")
        self.tree.populate(commit)
        self._throwaway = Throwaway(self.repository, root)
        self._reset_submodules(list(self.submodules))
        self._user_env = self.env
        self._pythons: dict[Path, python.Interpreter] = {}  # the user's, by where their stand-in goes
        self._carried = self._choose_carried(say)
        self._supply()
        strays.refuse_paths_to_the_checkout(self.recipe, self.repository, root, self.files)

    def _choose_carried(self, say: Say) -> list[str]:
        checkout, found = self.repository.root, self.repository.uncommitted()
        ignored = list(dict.fromkeys(outermost(checkout, path.rstrip("/")) for path in found.ignored))
        untracked = [path.rstrip("/") for path in found.untracked]
        self._venvs = [checkout / path for path in ignored + untracked if is_virtualenv(checkout / path)]
        chosen = self._asked_for()
        large: list[str] = []
        for path in ignored + [path for path in untracked if Path(path).name == "node_modules"]:
            if path not in self.own and path not in chosen and carry.wanted(checkout / path):
                (large if carry.too_big(checkout / path) else chosen).append(path)
        present = [*chosen, *self.own, *(os.path.relpath(venv, checkout) for venv in self._venvs)]
        self._left_out = [
            path
            for path in found.modified + untracked
            if not is_litter(path) and not any(f"{path}/".startswith(f"{there}/") for there in present)
        ]
        if self._left_out:
            say(f"Uncommitted work is left out of this run: {listing(self._left_out)}")
        if large:
            say(f"Not copied to the workspace, being over 500 MB: {listing(large)}. If needed, list it under 'copy'.")
        return chosen

    def _asked_for(self) -> list[str]:
        checkout, folder, paths = self.repository.root, self.repository.folder, []
        for entry in self.recipe.copy_paths:
            literal = os.path.lexists(folder / entry)
            if not (matches := [entry] if literal else sorted(glob.glob(entry, root_dir=folder, recursive=True))):
                raise ImproveError(f"copy: there is no '{entry}' in {folder}. Create it, or take it off the list.")
            for match in matches:
                path = os.path.relpath(folder / match, checkout)
                if path.split("/")[0] in ("..", ".git"):
                    raise ImproveError(f"copy: '{entry}' is not part of the project. Refer to it by its full path.")
                if not is_virtualenv(checkout / path):  # a copied one would still run the original code
                    paths.append(path)
        return paths

    def _supply(self) -> None:
        """Give the tree what git does not hold: carried files, Python environments, and what setup makes."""
        checkout, root = self.repository.root, self.tree.root
        supplied = [os.path.normpath(p) for path in self._carried for p in carry.copy(path, checkout, root)]
        supplied += self._set_environment()
        self.tree.foreign.update(supplied)
        self._supplied = supplied
        self.folder.mkdir(parents=True, exist_ok=True)
        self._supplied += self._run_setup()

    def _set_environment(self) -> list[str]:
        checkout, root = self.repository.root, self.tree.root
        site = Site(self.shell, self.home, self._user_env, self.scratch)
        active = None
        if any(path.endswith(".py") for path in self.files) or "VIRTUAL_ENV" in site.env:
            found = environment.find_python(site.env)
            # From the user's folder, where pyenv and its kind choose the version.
            active = python.inspect(found, replace(site, folder=self.repository.folder)) if found else None
        target = self.home / "venv"
        for venv in self._venvs:
            if active and Path(active.prefix).resolve() == venv.resolve():
                target = root / venv.relative_to(checkout)
            elif other := python.inspect(str(venv / "bin" / "python"), site):
                self._pythons[root / venv.relative_to(checkout)] = other
        self._environments = [str(venv) for venv in self._venvs] + ([active.prefix] if active else [])
        self._environments += active.sites if active else []
        self._copies = python.installed_copies(active, checkout) if active else []
        if active and (active.virtual or target.is_relative_to(root) or python.redirects(active, self._twin)[1]):
            self._pythons[target] = active
        for place, interpreter in self._pythons.items():
            python.overlay(interpreter, place, self._twin, site)
        self.env = environment.relocated(self._user_env, self._twin)
        for shared in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):  # an install would land in the user's
            self.env.pop(shared, None)
        if active and target in self._pythons:
            environment.activate(self.env, target)
        if {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"} & self.env.keys():
            self.env["CARGO_TARGET_DIR"] = str(self.home / "target")  # or the user would run our binaries
        environment.add_our_tools(self.env, self.scratch)
        return [os.path.relpath(place, root) for place in self._pythons]

    def _twin(self, path: str) -> str:
        inside = within(Path(path), self.repository.root)
        if inside is None or inside.split("/")[0] == ".git":
            return path
        for place in self._environments:
            if within(Path(place), self.repository.root) and within(Path(path), Path(place).resolve()):
                return path
        return os.path.normpath(self.tree.root / inside)

    def begin_edit(self, commit: str) -> Site:
        site = super().begin_edit(commit)
        self._before_edit = self._fingerprints()
        return site

    def _fingerprints(self) -> dict[str, tuple[int, int]]:
        return {path: carry.fingerprint(self.tree.root / path) for path in self._supplied}

    def _after_edit(self) -> list[str]:
        """A change to a supplied file is in no commit, so it must not count toward a measurement."""
        touched = [path for path, now in self._fingerprints().items() if now != self._before_edit[path]]
        if not touched:
            return []
        for path in self._supplied:
            remove(self.tree.root / path)
        self.tree.foreign.difference_update(self._supplied)
        attempt = self.tree.commit
        try:
            self._supply()
        except SetupFailed:  # the attempt broke it; its own measurement will show how
            self.tree.reset(f"{attempt}^")
            self._supply()
            self.tree.switch(attempt)
        names = [path if not path.startswith("..") else "the Python environment" for path in touched]
        return [f"Restored what the worker changed outside git: {listing(names)}"]

    def left_out(self, text: str) -> str | None:
        if not self._left_out:
            return None
        named = [path for path in self._left_out if Path(path).stem in text] or self._left_out
        return f"The workspace lacks your uncommitted work ({listing(named)}). Commit it, or list it under 'copy'."

    def _measuring_site(self) -> Site:
        forbidden = [str(self.repository.root), *self._copies]
        return self.site().adding(strays.tripwire(self.scratch, forbidden, self._environments))

    def _stray(self) -> str | None:
        return strays.tripped(self.scratch, self._copies)

    def _present(self) -> None:
        self._throwaway.rebuild(self.tree.commit, self.tree.index)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _reset_submodules(self, paths: list[str]) -> None:
        for path in paths:
            submodules.fill(self.repository.root / path, self.tree.root / path, self.submodules[path])
