"""Measuring the commit that a run starts from, and refusing it before any worker is paid."""

from collections.abc import Callable
from dataclasses import replace

from improve.decide import failed_metric_guard
from improve.errors import ImproveError, command_failed
from improve.evaluate import gates, guards, same_output, shared_runs
from improve.evaluate.evidence import Evidence
from improve.evaluate.in_turn import Place
from improve.evaluate.sampler import Samplers
from improve.measure import advice
from improve.measure.comparison import MOST_PAIRS
from improve.measure.merge import can_be_merged
from improve.measure.pairs import amount_of, what_can_be_seen
from improve.measure.plausible import implausible
from improve.measure.reading import Reading
from improve.recipe.measure import CAUGHT, Measure
from improve.recipe.schema import OF_TEST_RUNS, Recipe
from improve.text import count, duration, number
from improve.workspace.base import Workspace


def take_baseline(
    recipe: Recipe,
    workspace: Workspace,
    samplers: Samplers,
    commit: str,
    step: Callable[[str], None],
) -> Evidence:
    """Run the measure command, the guards and the holdout. The notes are for the user to hear."""
    reading = samplers.main.baseline(workspace, commit)
    _vet_reading(recipe, workspace, reading)
    notes = guards.restored_note("The measurement", samplers.main.edited)
    evidence = Evidence(commit, reading, notes=notes)

    seconds = [reading.seconds]
    shared = shared_runs.of_measurement(recipe, reading, None)
    for run in guards.run_each(recipe, workspace, commit, None, step, shared=shared):
        seconds.append(run.reading.seconds)
        if run.refusal:
            why = f"At the baseline {run.refusal.reason}. Mend that first, or change the guard"
            raise _refusal(why, run.command, run.reading, workspace)
        evidence = run.added_to(evidence, None)

    evidence = gates.at_the_baseline(recipe, workspace, evidence, step)
    evidence = same_output.at_the_baseline(samplers.main, evidence, Place(workspace, commit))

    if samplers.holdout:
        holdout = samplers.holdout.baseline(workspace, commit)
        if holdout.error:
            why = f"The holdout cannot be measured: {holdout.error}"
            raise _refusal(why, samplers.holdout.measure.command, holdout, workspace)
        evidence = replace(evidence, holdout=holdout)

    for guard in recipe.guards:
        if guard.tests:
            _vet_tests(recipe, workspace, guard.tests, evidence.tests[guard.tests.command])
    notes = _notes(recipe, evidence) + _about_the_sandbox(workspace, evidence)
    return replace(evidence, notes=notes, suite_seconds=max(seconds))


def _vet_reading(recipe: Recipe, workspace: Workspace, reading: Reading) -> None:
    command = recipe.measure.command
    if reading.error:
        why = f"The baseline cannot be measured: {reading.error}"
        raise _refusal(why, command, reading, workspace, advice.on_a_miss(recipe, reading))
    if failed := failed_metric_guard(recipe, reading, reading, again=True):
        remedy = "Mend that first, or compare with the best reading, as in 'fail <= best'"
        raise _refusal(f"At the baseline {failed.reason}. {remedy}", command, reading, workspace)
    for guard in recipe.metric_guards:
        varies = len(set(reading.samples[guard.metric])) > 1 and guard.metric not in OF_TEST_RUNS
        if varies and guard.sign == "==":
            why = (
                f"The guard '{guard}' cannot hold, since {guard.metric} varies at the baseline. "
                "Give it a bound, or compare results with a `same_output` guard"
            )
            raise _refusal(why, command, reading, workspace)
    _vet_tests(recipe, workspace, recipe.measure, reading)


def _vet_tests(recipe: Recipe, workspace: Workspace, measure: Measure, reading: Reading) -> None:
    if why := implausible(recipe, measure, reading, workspace.folder):
        raise _refusal(f"At the baseline {why}", measure.command, reading, workspace)


def _refusal(
    why: str, command: str, reading: Reading, workspace: Workspace, hint: str | None = None
) -> ImproveError:
    text = f"{command}\n{reading.output[-4000:]}"
    hints = workspace.left_out(text), hint, workspace.sandbox_advice(text)
    return command_failed(why, command, reading.output, *hints)


def _about_the_sandbox(workspace: Workspace, evidence: Evidence) -> list[str]:
    """Tests that fail at the baseline do not stop a run, so the sandbox could go unsuspected."""
    for reading in (evidence.reading, *evidence.tests.values()):
        if reading.metrics.get("fail") and (hint := workspace.sandbox_advice(reading.output)):
            return [f"The baseline has failing tests. {hint}"]
    return []


def _about_incremental(recipe: Recipe, reading: Reading) -> str | None:
    if recipe.is_incremental(reading.seconds) and can_be_merged(reading):
        return (
            f"The suite takes {duration(reading.seconds)}, so a change of test files is measured "
            "by running only those. The whole suite runs again at the end."
        )
    if recipe.incremental == "always":
        return (
            "Each attempt is measured whole: `incremental` needs line coverage from pytest, "
            "unittest, Jest or Vitest, or a command with `measure.by_file`."
        )
    return None


def _about_noise(recipe: Recipe, reading: Reading) -> list[str]:
    metric = recipe.goal.metric
    notes = []
    if noise := reading.noise:
        varies = f"varies by about {amount_of(noise.spread, noise, metric)} here"
        if not noise.by_seed:
            notes.append(f"{metric} {varies}. {_about_reach(recipe, reading)}")
        elif noise.spread:
            reach = _about_reach(recipe, reading)
            notes.append(f"{metric} depends on the seed, and for one seed it {varies}. {reach}")
        else:
            notes.append(f"{metric} depends on the seed, so each attempt is tried with several.")
    for name, noise in reading.guard_noise.items():
        if name != metric:
            spread = amount_of(noise.spread, noise, name)
            notes.append(
                f"{name} varies by about {spread}, so its guard fails only if it is clearly broken."
            )
    return notes


def _about_reach(recipe: Recipe, reading: Reading) -> str:
    least, reach = what_can_be_seen(recipe.goal, reading, recipe.measure.resolution)
    longest = duration(2 * reach.most_pairs * reading.seconds)
    seen = (
        f"A gain of {least} or more can be seen, "
        f"in at most {reach.most_pairs} pairs of measurements ({longest})."
    )
    if reach.most_pairs == MOST_PAIRS:
        return f"{seen} To see less takes a quieter machine, or a steadier command."
    if recipe.measure.resolution is None:
        return f"{seen} To see less, set measure.resolution."
    return seen


def _notes(recipe: Recipe, evidence: Evidence) -> list[str]:
    reading = evidence.reading
    notes = [*advice.at_the_baseline(recipe, reading), *evidence.notes]
    if recipe.changed_since:
        lines = count(int(reading.metrics["statements"]), "line")
        notes.append(f"Only the {lines} of source changed since {recipe.changed_since[:12]} count.")
    notes += _about_noise(recipe, reading)
    if recipe.plants_bugs and reading.uncovered is None and reading.metrics.get("pass") != 0:
        notes.append(
            "No bugs will be planted: that needs coverage by line, from a `report` or from the "
            "improve_coverage plugin."
        )
    if note := _about_incremental(recipe, reading):
        notes.append(note)
    if reading.bugs:
        notes.append(f"The tests catch {reading.sources[CAUGHT]}, which stay the same for the run.")
    for tests in evidence.tests.values():
        if tests.error or tests.metrics.get("pass") == 0:
            notes.append("No test passes at the baseline, so the tests guard protects nothing.")
        elif failing := tests.metrics["fail"]:
            notes.append(
                f"Tests that already fail: {number(failing)}. They may go on failing; no other may."
            )
    return notes
