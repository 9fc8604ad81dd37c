"""`improve verify`: measuring base and head in clean workspaces, and checking the whole diff."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from improve import secrets
from improve.checks.diff import Diff
from improve.checks.run import inspect
from improve.checks.scope import Scope, scope_of
from improve.decide import Outcome
from improve.evaluate.baseline_files import without_pruning
from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evidence
from improve.git.merge_base import merge_base
from improve.git.repository import Repository
from improve.measure.paired_change import PairedChange
from improve.measure.reading import Reading
from improve.process import interrupts
from improve.recipe.schema import Recipe
from improve.record.journal import Journal
from improve.record.result import run_of
from improve.record.run_folders import find_run, started_in
from improve.report.content.attention import about_flaky
from improve.report.content.untested import remark
from improve.runs.kinds import PARTS
from improve.runs.options import Options, commit_named
from improve.runs.outputs import own_files, recipe_files
from improve.text import quantity
from improve.workspace.separate import clean_workspace


@dataclass(frozen=True)
class Claim:
    """That `head` is better than `base`, by a recipe's rules."""

    repository: Repository
    recipe: Recipe
    scope: Scope
    base: str
    head: str
    require: str  # "goal"; "progress"; or "nothing", which still forbids a loss
    values: tuple[float, float] | None = None  # what a run reported for base and head
    notes: Sequence[str] = ()  # on its recipe


@dataclass(frozen=True)
class Verification:
    """What `improve verify` prints. The claim holds if there are no failures."""

    outcome: Outcome
    reason: str
    before: dict[str, float]
    after: dict[str, float] | None
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    paired: dict[str, PairedChange] = field(default_factory=dict)  # by noisy metric


def claim_of_run(cwd: Path, run: str | None, require: str | None) -> Claim:
    folder = find_run(cwd, run)
    history = Journal.read(folder).history
    repository = Repository(started_in(folder))
    record = run_of(history)
    recipe = history.recipe
    scope = scope_of(repository.prefix, recipe, history.started)

    if record.result == "ACHIEVED":
        claimed = "goal"
    elif history.keeps:
        claimed = "progress"
    else:
        claimed = "nothing"
    base = commit_named(repository, "The run's commit", record.base)
    head = commit_named(repository, "The run's commit", record.head)
    values = record.baseline[recipe.goal.metric], record.best[recipe.goal.metric]
    if history.flaky or any(attempt.corrected_best for attempt in history.attempts):
        # Its numbers leave out what varies by chance, and one more reading need not agree.
        return Claim(repository, recipe, scope, base, head, require or claimed)
    return Claim(repository, recipe, scope, base, head, require or claimed, values)


def claim_of_branch(
    cwd: Path, reference: str, options: Options, base: str, head: str, require: str | None
) -> Claim:
    repository = Repository(cwd)
    head = commit_named(repository, "--head", head)
    fork = merge_base(repository, "--base", base, head)

    # The branch may not choose how it is measured, even while it is checked out.
    loaded = replace(options, base=fork).load(reference, cwd)
    recipe = loaded.recipe
    lacking = loaded.notes if loaded.variables else ()
    files = recipe_files(repository, loaded)
    scope = Scope(repository.prefix, recipe.scope, options.narrowed(recipe), recipe.protect, files)
    return Claim(repository, recipe, scope, fork, head, require or "progress", notes=lacking)


def verify(claim: Claim, step: Callable[[str], None]) -> Verification:
    secrets.declare(claim.recipe.env)
    for_each_keep = [it for it in claim.recipe.guards if it.metric and it.metric.adds_up]
    guards = [guard for guard in claim.recipe.guards if guard not in for_each_keep]
    claim = replace(claim, recipe=claim.recipe.model_copy(update={"guards": guards}))
    with interrupts.raising():
        step("Preparing the workspace")
        with _evaluator_at(claim.base, claim, step) as evaluator:
            base = evaluator.baseline(claim.base)
        diff = Diff(claim.repository, claim.recipe, claim.scope, claim.base, claim.head)
        objections = inspect(without_pruning(diff))
        with _evaluator_at(claim.head, claim, step) as evaluator:
            evaluation = evaluator.evaluate(claim.head, base, need_gain=False)
            base = evaluation.best or base
            head = evaluation.evidence
            if claim.head == claim.base:
                head = base
            elif not head.reading.samples and not head.reading.error:  # it was not measured
                head = evaluator.measure_whole(claim.head, base)
            untested_edits = _untested_edits(diff, partial(evaluator.read_coverage, claim.head))

    decision = evaluation.decision
    failures = [str(objection) for objection in objections if objection.refuses]
    if not failures and decision.outcome not in ("improved", "unchanged"):
        failures.append(decision.reason)
    if head.reading.samples:
        failures += _shortfalls(claim, decision.outcome, base, head)

    remarks = [str(objection) for objection in objections if not objection.refuses]
    notes = list(dict.fromkeys(untested_edits + head.notes + remarks))
    if flaky := [*head.flaky_tests, *evaluation.flaky_guards]:
        notes.append(secrets.redact(about_flaky(flaky)))
    notes += claim.notes
    notes += [f"Not run, because it failed at the base: {title}" for title in base.gates_not_run]
    for guard in for_each_keep:
        notes.append(f"The guard '{guard}' is for one keep at a time, and was not checked again.")
    if claim.recipe.criteria:
        notes.append("Criteria in words were not judged again: verify asks no model.")
    before = (evaluation.against or base.reading).metrics
    after = head.reading.metrics or None
    paired = evaluation.paired
    return Verification(decision.outcome, decision.reason, before, after, failures, notes, paired)


@contextmanager
def _evaluator_at(commit: str, claim: Claim, step: Callable[[str], None]) -> Iterator[Evaluator]:
    recipe = claim.recipe
    own = own_files(claim.repository)
    open_clean = partial(clean_workspace, claim.repository, recipe, "verify-0-0", own)
    with open_clean(commit) as workspace:
        evaluator = PARTS[recipe.kind].evaluator(recipe, workspace, claim.scope, step, open_clean)
        with closing(evaluator):
            yield evaluator


def _untested_edits(diff: Diff, read_coverage: Callable[[], Reading]) -> list[str]:
    if not diff.recipe.coverage:
        return []
    from improve.evaluate import untested  # other recipes start sooner without it

    found = untested.in_diff(diff, read_coverage)
    return [remark(found.edits, found.problem)] if found.edits else []


def _shortfalls(claim: Claim, outcome: Outcome, base: Evidence, head: Evidence) -> list[str]:
    """List the ways in which the numbers fall short of the claim."""
    goal = claim.recipe.goal
    shown = partial(quantity, goal.metric)
    before = base.reading.metrics[goal.metric]
    after = head.reading.metrics[goal.metric]

    found = []
    if claim.require == "goal" and not goal.met(after):
        found.append(f"the goal {goal} does not hold: {goal.metric} is {shown(after)}")
    if claim.require == "progress" and outcome == "unchanged":
        found.append(f"there is no gain: {goal.metric} is {shown(after)}")
    if claim.values and base.reading.noise is None:
        claimed_before, claimed_after = claim.values
        if goal.gain(claimed_after, after) < 0 or goal.gain(claimed_before, before) > 0:
            found.append(
                f"the run reported {shown(claimed_before)} → {shown(claimed_after)}, "
                f"and measuring again gives {shown(before)} → {shown(after)}"
            )
    return found
