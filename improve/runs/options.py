"""The options of a run, shared by the command line and `improve.run()`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from improve.errors import UsageError
from improve.git.merge_base import merge_base
from improve.git.repository import Repository
from improve.judge.choice import judges_of
from improve.project.committed import CommittedFolder
from improve.recipe.fields import as_list
from improve.recipe.load import Loaded, load, revised
from improve.recipe.schema import Recipe
from improve.recipe.worker import WORKER_OPTIONS
from improve.record.events import FromPullRequest, Started

MOST_JOBS = 64
PathLike = str | os.PathLike[str]
_WorkerData = dict[str, Any]  # a worker's section of a recipe


@dataclass(frozen=True)
class Options:
    """What the flags of a command say. None means that a flag was not given."""

    goal: str | None = None
    scope: Sequence[str] = ()
    focus: Sequence[str] = ()
    changed_since: str | None = None
    worker: str | None = None
    worker_command: str | None = None
    model: str | None = None
    judge: str | None = None
    judge_command: str | None = None
    judge_model: str | None = None
    max_iterations: int | None = None
    max_cost: float | str | None = None
    max_time: float | str | None = None
    max_changed_lines: int | None = None
    log: PathLike | None = None
    report: PathLike | None = None
    jobs: int | None = None
    cluster: str | None = None  # empty for none, where a resumed run had one
    in_place: bool = False
    discard: bool = False
    sandbox: bool | None = None
    base: str | None = None  # the commit to start from, if not HEAD
    pull_request: FromPullRequest = field(default_factory=FromPullRequest)
    plan_file: PathLike | None = None
    worker_role: str = "worker"  # what the command's flags call it, as in --planner-command

    @property
    def limits(self) -> dict[str, Any]:
        """The limits that are given, as keys of a recipe."""
        named = {
            "max_iterations": self.max_iterations,
            "max_cost": self.max_cost,
            "max_time": self.max_time,
            "max_changed_lines": self.max_changed_lines,
        }
        return {key: value for key, value in named.items() if value is not None}

    def vet_placement(self, recipe: Recipe, in_place: bool) -> None:
        """Refuse --jobs and --cluster where they cannot work."""
        if self.jobs is not None and not 1 <= self.jobs <= MOST_JOBS:
            raise UsageError(f"--jobs: expected a number from 1 to {MOST_JOBS}.")
        if in_place and (self.cluster or (self.jobs or 1) > 1):
            flag = "--cluster" if self.cluster else "--jobs"
            raise UsageError(
                f"{flag} cannot go with --in-place, which has only the one checkout. Choose one."
            )
        if self.cluster and not find_spec("distributed"):
            raise UsageError(
                "--cluster needs Dask beside improve: "
                "`pipx inject improve-loop 'dask[distributed]'`."
            )
        if self.cluster and recipe.copy_paths:
            raise UsageError(
                "--cluster sends only commits, so 'copy' cannot work. Make those files in 'setup'."
            )

    def resuming(self, started: Started) -> "Options":
        """Fill in the --jobs and --cluster that a run was started with, unless they are given."""
        jobs = started.jobs if self.jobs is None else self.jobs
        cluster = started.cluster if self.cluster is None else self.cluster
        return replace(self, jobs=jobs, cluster=cluster)

    def moved(self, origin: Path, folder: Path) -> "Options":
        """Adapt paths that were given from `origin` to a run in `folder`."""
        if origin.resolve() == folder:
            return self
        log = origin / self.log if self.log else None
        report = origin / self.report if self.report else None
        return replace(self, log=log, report=report)

    def starting_at(self, revision: str | None, cwd: Path) -> "Options":
        """Apply --from."""
        if revision is None:
            return self
        if self.in_place:
            raise UsageError("--from cannot go with --in-place, which starts from the checkout.")
        return replace(self, base=commit_named(Repository(cwd), "--from", revision))

    def load(self, reference: PathLike, cwd: Path) -> Loaded:
        """Load a recipe, as these options change it. It follows the project as `base` has it."""
        keys = self.limits
        if self.goal is not None:
            keys["goal"] = self.goal
        if self.focus:
            keys["focus"] = as_list(self.focus)
        if self.changed_since is not None:
            keys["changed_since"] = self.changed_since
        folder = CommittedFolder(Repository(cwd), self.base) if self.base else None
        loaded = load(reference, cwd, keys, folder)
        recipe = self.applied_to(loaded.recipe)
        if recipe.changed_since:  # as a commit, since a branch may move during the run
            start = self.base or "HEAD"
            fork = merge_base(Repository(cwd), "--changed-since", recipe.changed_since, start)
            recipe = revised(recipe, {"changed_since": fork})
        return replace(loaded, recipe=recipe)

    def applied_to(self, recipe: Recipe) -> Recipe:
        """Give the recipe with these limits, this worker and this judge."""
        usual = recipe.as_data()["worker"]
        workers = _chosen(self.worker_role, usual, self.worker, self.worker_command, self.model)
        recipe = revised(recipe, self.limits | {"worker": workers})
        if self.sandbox is not None and self.sandbox != bool(recipe.sandbox):
            recipe = revised(recipe, {"sandbox": self.sandbox})
        if self.judge is None and self.judge_command is None and self.judge_model is None:
            return recipe
        usual = [spec.model_dump(exclude_none=True) for spec in judges_of(recipe)]
        judges = _chosen("judge", usual, self.judge, self.judge_command, self.judge_model)
        return revised(recipe, {"judge": judges})

    def narrowed(self, recipe: Recipe) -> list[str]:
        """Give the patterns of --scope, checked as a recipe's own are."""
        return revised(recipe, {"scope": as_list(self.scope)}).scope


def commit_named(repository: Repository, what: str, revision: str) -> str:
    commit = repository.resolve(revision)
    if commit is None:
        raise UsageError(
            f"{what}: this repository has no '{revision}'. Check the name, or fetch it."
        )
    return commit


def _chosen(
    role: str, usual: list[_WorkerData], name: str | None, command: str | None, model: str | None
) -> list[_WorkerData]:
    """Apply the flags for a worker, planner or judge. The recipe's options for it still hold."""
    if name is not None and command is not None:
        raise UsageError(f"--{role} and --{role}-command cannot go together. Choose one.")
    chosen = usual
    if command is not None:
        if not command.strip():
            raise UsageError(f"--{role}-command: expected a shell command.")
        its_options = next((spec for spec in usual if "command" in spec), {})
        chosen = [its_options | {"command": command}]
    elif name is not None:
        chosen = [spec for spec in usual if spec.get("use") == name] or [{"use": name}]
    if model is None:
        return chosen

    if not any(map(_takes_a_model, chosen)):
        flag = "--judge-model" if role == "judge" else "--model"
        raise UsageError(
            f"{flag}: this {role} takes no model. Choose an agent too, as in --{role} claude."
        )
    return [spec | {"model": model} if _takes_a_model(spec) else spec for spec in chosen]


def _takes_a_model(spec: _WorkerData) -> bool:
    return "model" in WORKER_OPTIONS.get(spec.get("use", ""), ())
