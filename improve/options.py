"""The options of a run, shared by the command line and `improve.run()`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from improve.errors import UsageError
from improve.recipe.fields import as_list
from improve.recipe.load import Loaded, load, validate
from improve.recipe.schema import WORKER_OPTIONS, Recipe
from improve.workspace.repository import Repository

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    goal: str | None = None
    scope: Sequence[str] = ()
    worker: str | None = None
    worker_command: str | None = None
    model: str | None = None
    max_iterations: int | None = None
    max_cost: float | str | None = None
    max_time: float | str | None = None
    log: PathLike | None = None
    report: PathLike | None = None
    in_place: bool = False
    discard: bool = False
    base: str | None = None  # the commit to start from, if not HEAD

    def moved(self, origin: Path, folder: Path) -> "Options":
        """The same options for a run in `folder`, with paths that were given from `origin`."""
        if origin.resolve() == folder:
            return self
        return replace(self, log=self.log and origin / self.log, report=self.report and origin / self.report)

    def starting_at(self, revision: str | None, cwd: Path) -> "Options":
        if revision is None:
            return self
        if self.in_place:
            raise UsageError("--from cannot go with --in-place, which starts from the checkout.")
        if (commit := Repository(cwd).resolve(revision)) is None:
            raise UsageError(f"--from: this repository has no '{revision}'. Check the name, or fetch it.")
        return replace(self, base=commit)

    @property
    def limits(self) -> dict[str, Any]:
        named = {"max_iterations": self.max_iterations, "max_cost": self.max_cost, "max_time": self.max_time}
        return {key: value for key, value in named.items() if value is not None}

    def load(self, reference: PathLike, cwd: Path) -> Loaded:
        """The recipe as these options change it."""
        if self.worker is not None and self.worker_command is not None:
            raise UsageError("--worker and --worker-command cannot go together. Choose one.")
        if self.worker_command is not None and not self.worker_command.strip():
            raise UsageError("--worker-command: expected a shell command.")
        loaded = load(reference, cwd, self.limits | ({} if self.goal is None else {"goal": self.goal}))
        recipe = validate(loaded.recipe.as_data(), [], {"worker": self._workers(loaded.recipe)})
        return Loaded(recipe, loaded.files, loaded.note)

    def narrowed(self, recipe: Recipe) -> list[str]:
        return validate(recipe.as_data(), [], {"scope": as_list(self.scope)}).scope

    def _workers(self, recipe: Recipe) -> list[dict[str, Any]]:
        workers: list[dict[str, Any]] = recipe.as_data()["worker"]
        if self.worker_command is not None:
            workers = [next((w for w in workers if "command" in w), {}) | {"command": self.worker_command}]
        elif self.worker is not None:  # the recipe's options for that worker still apply
            workers = [worker for worker in workers if worker.get("use") == self.worker] or [{"use": self.worker}]
        if self.model is not None:
            with_model = [w for w in workers if "model" in WORKER_OPTIONS.get(w.get("use", ""), ())]
            if not with_model:
                raise UsageError("--model: this worker takes no model. Choose an agent too, as in --worker claude.")
            for worker in with_model:
                worker["model"] = self.model
        return workers
