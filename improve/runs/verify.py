"""Auditing a claim from scratch: measure base and head in clean workspaces, and check the whole diff."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from improve import secrets
from improve.checks.diff import Diff
from improve.checks.run import inspect
from improve.checks.scope import Scope, scope_of
from improve.decide import Outcome
from improve.errors import ImproveError
from improve.evaluate import Evidence
from improve.evaluate.task import evaluator_for
from improve.files import within
from improve.git.repository import Repository
from improve.process import interrupts
from improve.recipe.schema import Recipe
from improve.record.journal import Journal, find_run, started_in
from improve.record.result import run_of
from improve.runs.options import Options, commit_named
from improve.runs.outputs import own_files
from improve.text import quantity
from improve.workspace.separate import fresh_workspace


@dataclass(frozen=True)
class Claim:
    repository: Repository
    recipe: Recipe
    scope: Scope
    base: str
    head: str
    require: str  # "goal"; "progress"; or "nothing", which still forbids a loss
    values: tuple[float, float] | None = None  # what a run reported for base and head


@dataclass(frozen=True)
class Audit:
    outcome: Outcome
    reason: str
    before: dict[str, float]
    after: dict[str, float] | None
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def claim_of_run(cwd: Path, run: str | None, require: str | None) -> Claim:
    folder = find_run(cwd, run)
    history, repository = Journal.read(folder).history, Repository(started_in(folder))
    record, recipe, started = run_of(history), history.recipe, history.started
    scope = scope_of(repository.prefix, recipe, started)
    claimed = "goal" if record.result == "ACHIEVED" else "progress" if history.keeps else "nothing"
    base, head = (
        commit_named(repository, "The run's commit", sha) for sha in (record.base, record.head)
    )
    values = record.baseline[recipe.goal.metric], record.best[recipe.goal.metric]
    return Claim(repository, recipe, scope, base, head, require or claimed, values)


def claim_of_branch(
    cwd: Path, reference: str, options: Options, base: str, head: str, require: str | None
) -> Claim:
    loaded, repository = options.load(reference, cwd), Repository(cwd)
    recipe, files = (
        loaded.recipe,
        [path for file in loaded.files if (path := within(file, repository.root))],
    )
    scope = Scope(repository.prefix, recipe.scope, options.narrowed(recipe), recipe.protect, files)
    base, head = commit_named(repository, "--base", base), commit_named(repository, "--head", head)
    # As a pull request shows it: what has happened on the base since is not the branch's doing.
    if not (fork := repository.git("merge-base", base, head, ok=(0, 1))):
        raise ImproveError(
            "--base and --head share no history here. In a shallow clone, run `git fetch --unshallow`."
        )
    return Claim(repository, recipe, scope, fork, head, require or "progress")


def verify(claim: Claim, step: Callable[[str], None]) -> Audit:
    recipe, repository = claim.recipe, claim.repository
    secrets.declare(recipe.env)
    fresh = partial(fresh_workspace, repository, recipe, "verify-0-0", own_files(repository))
    evaluator = evaluator_for(recipe)
    with interrupts.raising():
        step("Preparing the workspace")
        with (
            fresh(claim.base) as workspace,
            closing(evaluator(recipe, workspace, claim.scope, step, fresh)) as first,
        ):
            base = first.baseline(claim.base)
        found = inspect(Diff(repository, recipe, claim.scope, claim.base, claim.head))
        with (
            fresh(claim.head) as workspace,
            closing(evaluator(recipe, workspace, claim.scope, step, fresh)) as second,
        ):
            evaluation = second.evaluate(claim.head, base, every_step=True)
            head = evaluation.evidence
            if not head.reading.samples and not head.reading.error:
                head = base if claim.head == claim.base else second.measure_whole(claim.head, base)
    decision = evaluation.decision
    failures = [str(it) for it in found if it.refuses] or (
        [] if decision.outcome in ("improved", "unchanged") else [decision.reason]
    )
    if head.reading.samples:
        failures = failures + _shortfalls(claim, decision.outcome, base, head)
    notes = list(dict.fromkeys([*head.notes, *(str(it) for it in found if not it.refuses)]))
    notes += (
        ["Criteria in words were not judged again: verify asks no model."]
        if recipe.criteria
        else []
    )
    return Audit(
        decision.outcome,
        decision.reason,
        base.reading.metrics,
        head.reading.metrics or None,
        failures,
        notes,
    )


def _shortfalls(claim: Claim, outcome: Outcome, base: Evidence, head: Evidence) -> list[str]:
    goal, found = claim.recipe.goal, []
    value = head.reading.metrics[goal.metric]
    shown = f"{goal.metric} is {quantity(goal.metric, value)}"
    if claim.require == "goal" and not goal.met(value):
        found.append(f"the goal {goal} does not hold: {shown}")
    if claim.require == "progress" and outcome == "unchanged":
        found.append(f"there is no gain: {shown}")
    if claim.values and base.reading.noise is None:
        before = base.reading.metrics[goal.metric]
        if goal.gain(claim.values[1], value) < 0 or goal.gain(claim.values[0], before) > 0:
            reported, measured = (
                " → ".join(quantity(goal.metric, v) for v in vs)
                for vs in (claim.values, (before, value))
            )
            found.append(f"the run reported {reported}, and measuring again gives {measured}")
    return found
