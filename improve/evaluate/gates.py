"""Holds an attempt to the linters and type checkers: none may show a finding that best lacks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from improve import secrets
from improve.checks.diff import Diff
from improve.decide import CUT_SHORT, Cause, Decision
from improve.errors import command_failed
from improve.evaluate.baseline_files import path_of
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.rewritten import rewritten_source
from improve.evaluate.trial import Trial
from improve.measure.command import take_reading
from improve.measure.reading import Reading
from improve.project.languages import LANGUAGES
from improve.project.tests import is_test_code
from improve.project.trace import programs_started_by
from improve.recipe.formatter import Formatter
from improve.recipe.measure import Measure
from improve.recipe.presets import preset_data, tool_name
from improve.recipe.report_formats import ReportedFinding
from improve.recipe.schema import Guard, Recipe
from improve.text import TimedStep, count, last_line, listing, number, one_line
from improve.workspace.base import Workspace

_Step = Callable[[str], None]
_NOT_SUPPLIED = "the version that the project asks for could not be supplied"
_MOST_QUOTED = 200  # findings whose line of source is shown


@dataclass(frozen=True)
class GateRefusal:
    """What one tool holds against an attempt."""

    decision: Decision
    output: str
    findings: list[ReportedFinding] = field(default_factory=list)


def check_findings(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Refuse a new finding. Every tool is asked, so that a worker can mend all at once."""
    recipe = trial.recipe
    refusals = []
    if recipe.gates_its_measure:
        title = tool_name(recipe.measure.preset) or "the measure command"
        readings = trial.best.reading, evaluation.evidence.reading
        refusals.append(_new_items(title, recipe.measure, *readings, trial.diff))

    known = dict(trial.best.findings)
    for guard in _running(recipe, trial.best):
        if not is_about_other_languages(guard, trial.edited):
            known[str(guard)], refusal = _judged(trial, guard)
            refusals.append(refusal)

    evidence = replace(evaluation.evidence, findings=known, gates_not_run=trial.best.gates_not_run)
    evaluation = replace(evaluation, evidence=evidence)
    found = [refusal for refusal in refusals if refusal]
    if not found:
        return evaluation
    reason = "; ".join(refusal.decision.reason for refusal in found)
    prefix = trial.diff.scope.prefix
    return replace(
        evaluation,
        decision=replace(found[0].decision, reason=reason),
        output="\n\n".join(refusal.output for refusal in found),
        may_salvage=True,
        files_at_fault=sorted({prefix + it.path for refusal in found for it in refusal.findings}),
    )


def at_the_baseline(
    recipe: Recipe, workspace: Workspace, evidence: Evidence, step: _Step
) -> Evidence:
    """Try each formatter and `findings` guard. One that fails stops the run, unless optional."""
    problems = {}
    for formatter in recipe.format:
        step(f"Trying {formatter.title}")
        if problem := _problem_of_formatter(formatter, workspace, evidence.commit):
            problems[formatter.title] = problem

    readings = {}
    for guard in recipe.findings_guards:
        step(f"Findings: {guard.title}")
        reading = first_findings(guard, workspace, evidence.commit)
        if not reading.error:
            readings[str(guard)] = reading
        elif guard.optional:
            problems[guard.title] = reading.error
        else:
            why = f"At the baseline a findings guard gives no reading: {reading.error}"
            advice = "Mend that first, or give the guard `optional: true`."
            raise command_failed(why, str(guard), reading.output, advice)

    notes = [
        f"{title} cannot run here, so no change is held to it: {problem.rstrip('.')}."
        for title, problem in problems.items()
    ]
    notes = evidence.notes + notes
    return replace(evidence, findings=readings, gates_not_run=list(problems), notes=notes)


def first_findings(guard: Guard, workspace: Workspace, commit: str) -> Reading:
    """Run a linter or a type checker, with no earlier reading to go by."""
    if guard.optional and _lacks_its_tool(str(guard), workspace):
        return Reading(error=_NOT_SUPPLIED)
    return _read(guard, workspace, commit, None)


def with_all_readings(
    recipe: Recipe, workspace: Workspace, evidence: Evidence, best: Evidence
) -> Evidence:
    """Read a commit that is to be best whatever it shows. With no reading, the last stands."""
    known = dict(best.findings)
    for guard in _running(recipe, best):
        reading = _read(guard, workspace, evidence.commit, known[str(guard)])
        if not reading.error:
            known[str(guard)] = reading
    return replace(evidence, findings=known, gates_not_run=best.gates_not_run)


def confirm(
    diff: Callable[[str, str], Diff], workspace: Workspace, best: Evidence, base: str, step: _Step
) -> tuple[Decision | None, dict[str, Reading]]:
    """Read best in another workspace, where it may show no more than it did, or than base does."""
    readings = {}
    for guard in _running(workspace.recipe, best):
        step(f"Findings: {guard.title}")
        before = best.findings[str(guard)]
        reading = _read(guard, workspace, best.commit, before)
        refusal = refusal_by(guard, before, reading, diff(best.commit, best.commit))
        if not reading.error:
            readings[str(guard)] = reading
        if refusal is None:
            continue
        at_base = _read(guard, workspace, base, before)  # the workspace may lack something
        if not at_base.error and refusal_by(guard, at_base, reading, diff(base, best.commit)):
            return refusal.decision, readings
    return None, readings


def first_with_new_findings(trial: Trial, old: str, new: str) -> str | None:
    """Name a tool that finds something new in the source, between two commits of our making."""
    diff = Diff(trial.workspace.repository, trial.recipe, trial.diff.scope, old, new)
    for guard in _running(trial.recipe, trial.best):
        if is_about_other_languages(guard, trial.edited):
            continue
        before = trial.best.findings[str(guard)]
        after = _read(guard, trial.workspace, new, before)
        if old != trial.best.commit:
            before = _read(guard, trial.workspace, old, before)
        refusal = None if before.error else refusal_by(guard, before, after, diff)
        is_in_tests = [is_test_code(it.path) for it in refusal.findings] if refusal else []
        if refusal and not (is_in_tests and all(is_in_tests)):
            return guard.title
    return None


def _running(recipe: Recipe, best: Evidence) -> Iterator[Guard]:
    return (guard for guard in recipe.findings_guards if str(guard) in best.findings)


def is_about_other_languages(guard: Guard, edited: set[str]) -> bool:
    """Say whether a gate has nothing to see, as ESLint has not in a change of Python files."""
    assert guard.findings
    if not guard.optional or not guard.findings.preset:
        return False
    own = preset_data(guard.findings.preset).get("detect", {}).get("language")
    others = [language for language in LANGUAGES.values() if language.name != own]
    suffixes = tuple(suffix for language in others for suffix in language.suffixes)
    return own is not None and all(path.endswith(suffixes) for path in edited)


def _judged(trial: Trial, guard: Guard) -> tuple[Reading, GateRefusal | None]:
    """Read the attempt. If a file that it left alone has a new finding, read best again too."""
    command = str(guard)
    best = trial.best
    trial.step(TimedStep(f"Findings: {guard.title}", best.findings[command].seconds))
    reading = _read(guard, trial.workspace, trial.commit, best.findings[command])
    refusal = refusal_by(guard, best.findings[command], reading, trial.diff)

    is_elsewhere = refusal and any(it.path not in trial.edited for it in refusal.findings)
    if is_elsewhere and (command, best.commit) not in trial.learned.findings_read_twice:
        trial.learned.findings_read_twice.add((command, best.commit))
        trial.step("A file that did not change has a new finding: taking a second look")
        again = _read(guard, trial.workspace, best.commit, best.findings[command])
        if not again.error:  # what other commands have built since may be the cause
            trial.best = replace(best, findings=best.findings | {command: again})
            refusal = refusal_by(guard, again, reading, trial.diff)
    return reading, refusal


def _read(guard: Guard, workspace: Workspace, commit: str, earlier: Reading | None) -> Reading:
    measure = guard.findings
    assert measure
    with workspace.measuring(commit) as (site, side_effects):
        reading = take_reading(measure, site, measure.finding_metrics[:1], earlier, itemise=True)
    prefix = workspace.repository.prefix
    rewrote = rewritten_source(workspace.recipe, prefix, side_effects.edited, earlier is None)
    if error := side_effects.wrong_copy or rewrote:
        return Reading(error=error, output=reading.output)
    return reading


def refusal_by(guard: Guard, before: Reading, after: Reading, diff: Diff) -> GateRefusal | None:
    """Compare two readings of one tool, and give what it holds against the second."""
    from improve.measure.itemise import finding_count

    measure = guard.findings
    assert measure
    cause = Cause("guard_exit", one_line(str(guard), 80))
    if after.error:
        reason = f"{guard.title} gave no reading: {after.error}"
        decision = Decision("rejected", reason, CUT_SHORT if after.cut_short else cause)
        return GateRefusal(decision, after.output)
    if before.findings is not None and after.findings is not None:
        return _new_items(guard.title, measure, before, after, diff)

    counts = [finding_count(measure, reading) for reading in (before, after)]
    if counts[1] <= counts[0]:
        return None
    reason = f"the findings of {guard.title} went from {number(counts[0])} to {number(counts[1])}"
    return GateRefusal(Decision("rejected", reason, Cause("new_finding")), after.output)


def _new_items(
    title: str, measure: Measure, before: Reading, after: Reading, diff: Diff
) -> GateRefusal | None:
    if before.findings is None or not after.findings:
        return None
    from improve.evaluate.new_findings import new_findings, source_line

    by_file = measure.baseline_file is not None and path_of(measure, diff.scope.prefix) in diff.old
    new = new_findings(before.findings, after.findings, diff, by_file=by_file)
    if not new:
        return None
    summary = f"{title} has {count(len(new), 'new finding')}"
    lines = [f"{summary}:"]
    for index, finding in enumerate(new):
        lines.append(_described(finding))
        # Formatting may have moved the line from where the worker wrote it.
        if index < _MOST_QUOTED and (code := source_line(diff, finding).strip()):
            lines.append(f"    {one_line(secrets.redact(code), 200)}")
    reason = f"{summary}: {listing(list(map(_described, new)), 2)}"
    decision = Decision("rejected", reason, Cause("new_finding", new[0].rule))
    return GateRefusal(decision, "\n".join(lines), new)


def _described(finding: ReportedFinding) -> str:
    return one_line(f"{finding.place}: {finding.rule_and_message}", 600)


def _problem_of_formatter(formatter: Formatter, workspace: Workspace, commit: str) -> str | None:
    from improve.evaluate.formatting import failure_on_any_file

    if formatter.optional and _lacks_its_tool(formatter.command, workspace):
        return _NOT_SUPPLIED
    failure = failure_on_any_file(formatter, workspace, commit)
    if failure is None:
        return None
    if formatter.optional:
        return f"it {failure.ended} ({one_line(last_line(failure.output), 160)})"
    if failure.ended.is_never_an_answer:
        why = f"At the baseline the formatter {failure.ended}. Install it, or change `format`"
        raise command_failed(why, formatter.command, failure.output)
    return None  # those files may not have been of its kind


def _lacks_its_tool(command: str, workspace: Workspace) -> bool:
    """Another version may be on the PATH, but its verdict would not be the project's."""
    missing = workspace.missing_programs
    return bool(missing) and not missing.isdisjoint(programs_started_by(command))
