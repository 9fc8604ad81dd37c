"""Points the user's variables and Python environments at the workspace, not at the checkout."""

import os
from dataclasses import replace
from pathlib import Path

from improve.files import within
from improve.git.repository import Repository
from improve.process import Site
from improve.workspace import environment, python


class RelocatedEnvironment:
    """The variables for a workspace at `root`, and the overlays for its Python environments.

    `site` has the user's own variables, in a folder of ours. `venvs` are those in the checkout.
    """

    def __init__(
        self, repository: Repository, root: Path, venvs: list[Path], site: Site, has_python: bool
    ) -> None:
        self._root = root
        self._site = site
        self._checkouts = repository.checkouts()  # worktrees may share an environment
        active = None
        if has_python or "VIRTUAL_ENV" in site.env:
            # From the user's folder, where pyenv and its kind choose the version.
            active = _active_python(replace(site, folder=repository.folder))
        self._active = active
        # The folders of the user's environments, which are never relocated.
        self.environments = [str(venv) for venv in venvs]
        if active:
            self.environments += [active.prefix, *active.sites]
        # Where each overlay goes, and the environment that it lies over.
        self.overlays: dict[Path, python.PythonEnvironment] = {}
        self._active_place = site.folder / "venv"
        for venv in venvs:
            place = root / venv.relative_to(repository.root)
            if active and Path(active.prefix).resolve() == venv.resolve():
                self._active_place = place
            elif other := python.inspect(str(venv / "bin" / "python"), site):
                self.overlays[place] = other
        if active and self._needs_overlay(active):
            self.overlays[self._active_place] = active

    def _needs_overlay(self, active: python.PythonEnvironment) -> bool:
        if active.virtual or self._active_place.is_relative_to(self._root):
            return True
        _, has_editable_install = python.redirects(active, self.relocate)
        return has_editable_install

    def relocate(self, path: str) -> str:
        """Return the workspace's counterpart of a path in the checkout. Any other path stays."""
        for checkout in self._checkouts:
            inside = within(Path(path), checkout)
            if inside is None:
                continue
            if inside.split("/")[0] == ".git" or self._is_in_environment(path, checkout):
                return path
            return str(self._root / inside)
        return path

    def _is_in_environment(self, path: str, checkout: Path) -> bool:
        """Whether `path` lies below one of the Python environments within `checkout`."""
        return any(
            within(place, checkout) and within(Path(path), place.resolve())
            for place in map(Path, self.environments)
        )

    def libraries(self) -> list[Path]:
        """List the user's environments, and all else that they import from outside the checkout."""
        paths = list(self.environments)
        for each in filter(None, [self._active, *self.overlays.values()]):
            paths += [path for path in each.path if self.relocate(path) == path]
        return [Path(path) for path in paths if os.path.isabs(path)]

    def build(self, place: Path) -> None:
        """Make one of the `overlays`, or make it again."""
        python.overlay(self.overlays[place], place, self.relocate, self._site)

    def env(self) -> dict[str, str]:
        env = environment.relocated(self._site.env, self.relocate)
        # With these, an install would land in the user's environment.
        env.pop("VIRTUAL_ENV", None)
        env.pop("UV_PROJECT_ENVIRONMENT", None)
        if self._active_place in self.overlays:
            environment.activate(env, self._active_place)
            # `pdm run` would otherwise follow .pdm-python to the user's environment.
            env["PDM_PYTHON"] = str(self._active_place / "bin" / "python")
        if "CARGO_TARGET_DIR" in env or "CARGO_BUILD_TARGET_DIR" in env:
            # With a shared folder, the user would run our binaries.
            env["CARGO_TARGET_DIR"] = str(self._site.folder / "target")
        environment.add_our_tools(env, self._site.scratch)
        return env


def _active_python(site: Site) -> python.PythonEnvironment | None:
    executable = environment.find_python(site.env)
    return python.inspect(executable, site) if executable else None
