"""The `suppressions` check: a comment such as `# noqa` may not earn a gain, or hide a finding.

The tools say what a marker hides. They are run on the attempt and on best, without the markers.
"""

from collections.abc import Sequence
from dataclasses import replace

from improve.checks.diff import Objection
from improve.checks.markers import (
    Suppression,
    changed_suppressions,
    suppresses_more,
    without_markers,
)
from improve.decide import Cause, Decision
from improve.evaluate import gates, guards
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.trial import Trial
from improve.project.tests import is_test_code
from improve.recipe.schema import Guard
from improve.text import one_line


def check_suppressions(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """The stage that refuses the markers which hide something, and points out other new ones."""
    if "suppressions" in trial.recipe.allow:
        return evaluation
    changed = changed_suppressions(trial.diff)
    if not changed:
        return evaluation

    trial.step("Finding out what the new suppressions hide")
    for_the_metric = [it for it in changed if _may_move_the_metric(it, trial)]
    if for_the_metric and _moves_the_metric(trial, evaluation.evidence, for_the_metric):
        return _refused(evaluation, for_the_metric, f"moves {trial.recipe.goal.metric}")
    in_source = [it for it in changed if not is_test_code(it.path)]
    if in_source and (tool := _tool_with_a_hidden_finding(trial, in_source)):
        return _refused(evaluation, in_source, f"hides a new finding of {tool}")

    if suppresses_more([file for file in trial.diff.files if file.is_parsable]):
        for suppression in changed:
            message = f"adds {_quoted(suppression)}; check that it is needed"
            trial.remarks.append(str(_objection(suppression, message)))
    return evaluation


def _may_move_the_metric(suppression: Suppression, trial: Trial) -> bool:
    """Rule out the measurements that would be wasted."""
    reading = trial.best.reading
    metric = trial.recipe.goal.metric
    if not trial.recipe.guards_hold_at_baseline or reading.noise:  # a task, or a benchmark
        return False
    if "coverage" in reading.metrics and metric in ("coverage", "branches", "caught"):
        path = suppression.path.removeprefix(trial.diff.scope.prefix)
        is_counted = reading.uncovered is None or path in reading.uncovered
        return suppression.marker.is_for_coverage and (is_counted or not is_test_code(path))
    return metric not in ("pass", "fail")


def _moves_the_metric(trial: Trial, attempt: Evidence, changed: Sequence[Suppression]) -> bool:
    goal = trial.recipe.goal
    hidden = []
    for side in (trial.best, attempt):
        bare = _without(trial, side.commit, changed)
        reading = side.reading
        if bare != side.commit:
            reading = trial.samplers.main.read(trial.workspace, bare, trial.best.reading)
        if reading.error:
            return side is attempt  # it cannot even be measured without them
        hidden.append(goal.gain(reading.metrics[goal.metric], side.reading.metrics[goal.metric]))
    # What best hides may be less than nothing, where an unused marker is itself a finding.
    return hidden[1] > max(hidden[0], 0)


def _tool_with_a_hidden_finding(trial: Trial, changed: Sequence[Suppression]) -> str | None:
    best = _without(trial, trial.best.commit, changed)
    attempt = _without(trial, trial.commit, changed)
    if title := gates.first_with_new_findings(trial, best, attempt):
        return title

    def fails(guard: Guard, commit: str) -> bool:
        run = guards.run_one(guard, trial.recipe, trial.workspace, commit, trial.best)
        return run.refusal is not None

    # Any command may be a linter. If best fails it too without them, markers can only be counted.
    source = [it for it in trial.diff.files if it.is_parsable and not is_test_code(it.path)]
    for guard in (guard for guard in trial.recipe.guards if guard.run):
        if not fails(guard, attempt):
            continue
        if suppresses_more(source) or best == trial.best.commit or not fails(guard, best):
            return f"'{one_line(str(guard), 80)}'"
    return None


def _without(trial: Trial, commit: str, changed: Sequence[Suppression]) -> str:
    """Make a commit in which the changed files have no marker of these kinds."""
    repository = trial.workspace.repository
    files = repository.files(commit)
    markers = {suppression.marker for suppression in changed}
    entries = {}
    for path in (file.path for file in trial.diff.files if file.is_parsable and file.path in files):
        mode, blob = files[path]
        [content] = repository.blobs([blob])
        if (bare := without_markers(path, content, markers)) != content:
            entries[path] = mode, repository.store(bare)
    return repository.compose(commit, entries, "Without suppressions\n") if entries else commit


def _refused(evaluation: Evaluation, changed: Sequence[Suppression], effect: str) -> Evaluation:
    def advice(suppression: Suppression) -> str:
        if suppression.marker.is_for_coverage:
            return "Remove it, and test the code instead"
        return "Remove it, and fix what the tool reports or leave the finding"

    first, *others = changed
    which = f"or one of {len(others)} more, which" if others else "which"
    reason = _objection(
        first, f"adds or widens {_quoted(first)}, {which} {effect}. {advice(first)}"
    )
    places = [str(_objection(it, _quoted(it))) for it in changed]
    decision = Decision("rejected", str(reason), Cause("check", "suppressions"))
    return replace(evaluation, decision=decision, output="\n".join(places))


def _objection(suppression: Suppression, message: str) -> Objection:
    return Objection(suppression.path, suppression.line, message, check="suppressions")


def _quoted(suppression: Suppression) -> str:
    return f"'{one_line(suppression.text, 80)}'"
