"""The user's environment, turned to face the workspace."""

from dataclasses import replace
from pathlib import Path

from improve.files import within
from improve.git.repository import Repository
from improve.process import Site
from improve.workspace import environment, python


class RelocatedEnvironment:
    def __init__(
        self, repository: Repository, root: Path, venvs: list[Path], site: Site, has_python: bool
    ) -> None:
        """`site` has the user's own environment, in a folder of ours."""
        self._root, self._site = root, site
        self._checkouts = (
            repository.checkouts()
        )  # an environment may be shared with another worktree
        self._active = None
        if (has_python or "VIRTUAL_ENV" in site.env) and (
            found := environment.find_python(site.env)
        ):
            # From the user's folder, where pyenv and its kind choose the version.
            self._active = python.inspect(found, replace(site, folder=repository.folder))
        self.environments = [str(venv) for venv in venvs]
        self.environments += [self._active.prefix, *self._active.sites] if self._active else []
        self.overlays: dict[Path, python.Interpreter] = {}
        self._active_place = site.folder / "venv"
        for venv in venvs:
            place = root / venv.relative_to(repository.root)
            if self._active and Path(self._active.prefix).resolve() == venv.resolve():
                self._active_place = place
            elif other := python.inspect(str(venv / "bin" / "python"), site):
                self.overlays[place] = other
        active, inside = self._active, self._active_place.is_relative_to(root)
        if active and (active.virtual or inside or python.redirects(active, self.twin)[1]):
            self.overlays[self._active_place] = active

    def twin(self, path: str) -> str:
        """The workspace's counterpart of a path in the checkout. Any other path stays as it is."""
        for checkout in self._checkouts:
            if (inside := within(Path(path), checkout)) is not None:
                nested = [
                    Path(place).resolve()
                    for place in self.environments
                    if within(Path(place), checkout)
                ]
                if inside.split("/")[0] == ".git" or any(
                    within(Path(path), place) for place in nested
                ):
                    return path
                return str(self._root / inside)
        return path

    def build(self, place: Path) -> None:
        python.overlay(self.overlays[place], place, self.twin, self._site)

    def env(self) -> dict[str, str]:
        env = environment.relocated(self._site.env, self.twin)
        for shared in (
            "VIRTUAL_ENV",
            "UV_PROJECT_ENVIRONMENT",
        ):  # an install would land in the user's
            env.pop(shared, None)
        if self._active_place in self.overlays:
            environment.activate(env, self._active_place)
        if {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"} & env.keys():
            env["CARGO_TARGET_DIR"] = str(
                self._site.folder / "target"
            )  # or the user would run our binaries
        environment.add_our_tools(env, self._site.scratch)
        return env
