"""Measuring an attempt and best again, when one reading may have been chance.

The side in doubt is measured, then the other, and then the first up to twice more. So a test that
fails one run in ten passes for a steady failure once in ten thousand.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from improve.decide import CHANCE, CUT_SHORT, Decision, decide, worse_tests
from improve.evaluate import doubts, guards
from improve.evaluate.doubts import Doubt, Side
from improve.evaluate.guards import GuardRun
from improve.evaluate.made_flaky import made_flaky
from improve.evaluate.trial import Trial
from improve.measure import flaky
from improve.measure.reading import Reading
from improve.project.tests import is_test_code
from improve.recipe.measure import Measure
from improve.recipe.schema import Guard
from improve.text import listing

MOST_LOOKS = 4
MOST_SECONDS = 60  # after this, only the first look at each side is taken
_SURE_LOOKS = 2
_OTHER_SIDE = 1  # the turn of the side that is not in doubt
_OF_TEST_RUNS = {"pass", "fail", "coverage"}

_Suspect = Callable[[Reading, Reading], Doubt | None]  # is given best's reading and the attempt's


@dataclass(frozen=True)
class Looked:
    """The readings that stand for best and for the attempt, after a second look."""

    best: Reading
    attempt: Reading
    is_sure: bool = True  # false if the looks were cut short, or the machine disturbed them


def turns() -> Iterator[int]:
    """Count the looks for which there is time."""
    began = time.monotonic()
    for turn in range(MOST_LOOKS):
        if turn >= _SURE_LOOKS and time.monotonic() - began > MOST_SECONDS:
            return
        yield turn


def doubts_measurement(trial: Trial, reading: Reading) -> bool:
    if reading.error:
        return _tests_changed_the_exit_code(trial, reading)
    return _about_measurement(trial)(trial.best.reading, reading) is not None


def at_gained_lines(trial: Trial, first: Reading) -> Looked:
    """Find out whether older tests sometimes run lines that an attempt seems to cover."""

    def suspect(best: Reading, reading: Reading) -> Doubt | None:
        is_explained = reading.unsteady_lines != first.unsteady_lines
        found = None if is_explained else Doubt("best")
        return _first_open(trial, trial.recipe.measure.command, [found])

    return at_measurement(trial, first, suspect)


def at_measurement(trial: Trial, first: Reading, suspect: _Suspect | None = None) -> Looked:
    """Take more readings with the measure command, and correct the trial's best by them."""
    sampler = trial.samplers.main
    best = trial.best
    known = flaky.without_lines_of(best.reading, trial.edited)

    def read_attempt() -> Reading:
        trial.workspace.revert(trial.commit)  # what one run leaves must not help the next
        return sampler.read(trial.workspace, trial.commit, known, trial.increment, first.seed)

    def read_best() -> Reading:
        if trial.increment and not trial.increment.before.passed:
            return best.reading  # it has none of the tests that were run
        beside = trial.samplers.workspace_for(best.commit)
        return sampler.read(beside, best.commit, best.reading, trial.increment, first.seed)

    if first.error:
        trial.step("The tests failed: taking a second look")
        first = read_attempt()
        if first.error:
            trial.learned.looked_at.add(sampler.measure.command)
            return Looked(best.reading, first)

    suspect = suspect or _about_measurement(trial)
    looked = _look(trial, sampler.measure, suspect, best.reading, first, read_best, read_attempt)
    if looked.best != best.reading:
        trial.best = replace(best, reading=looked.best)
    return looked


def doubts_guard(trial: Trial, run: GuardRun) -> bool:
    if run.side_effects.wrong_copy or (run.refusal and run.refusal.cause == CUT_SHORT):
        return False
    if run.guard.tests:
        before = trial.best.tests.get(run.command)
        suspect = _about_guard(trial, run.command)
        return bool(before and not run.reading.error and suspect(before, run.reading))
    if run.refusal is None:
        return False
    held_before = trial.recipe.guards_hold_at_baseline or run.command in trial.best.passing_checks
    return held_before and run.command not in trial.learned.looked_at


def at_guard(trial: Trial, first: GuardRun) -> GuardRun:
    """Run a guard that is in doubt again, and give the run that stands for them all."""
    return _at_tests_guard(trial, first) if first.guard.tests else _at_run_guard(trial, first)


def unless_sure(refusal: Decision, is_sure: bool) -> Decision:
    """Mark a loss that chance may yet explain, so that the same change can be offered again."""
    return refusal if is_sure or refusal.outcome == "improved" else replace(refusal, cause=CHANCE)


def _at_tests_guard(trial: Trial, first: GuardRun) -> GuardRun:
    best = trial.best
    before = best.tests[first.command]
    assert first.guard.tests
    looked = _look(
        trial,
        first.guard.tests,
        _about_guard(trial, first.command),
        before,
        first.reading,
        read_best=lambda: _guard_at_best(trial, first.guard).reading,
        read_attempt=lambda: _guard_at_attempt(trial, first.guard).reading,
    )
    if looked.best != before:
        trial.best = replace(best, tests=best.tests | {first.command: looked.best})
    refusal = worse_tests(looked.best, looked.attempt)
    if refusal:
        refusal = unless_sure(refusal, looked.is_sure)
    return replace(first, reading=looked.attempt, refusal=refusal)


def _at_run_guard(trial: Trial, first: GuardRun) -> GuardRun:
    """A command names no test that could be excused, so it must pass once."""
    assert first.refusal
    refusal = first.refusal
    is_sure = False
    for turn in turns():
        trial.step("A guard failed: taking a second look")
        if turn != _OTHER_SIDE:
            again = _guard_at_attempt(trial, first.guard)
            if again.refusal is None:
                return again
        elif _guard_at_best(trial, first.guard).refusal:
            reason = f"{refusal.reason}, and now fails without this change too"
            refusal = Decision(refusal.outcome, reason, CHANCE)
        is_sure = turn == MOST_LOOKS - 1
    trial.learned.looked_at.add(first.command)
    return replace(first, refusal=unless_sure(refusal, is_sure))


def _guard_at_attempt(trial: Trial, guard: Guard) -> GuardRun:
    trial.workspace.undo_last_command()  # what one run leaves must not help the next
    return guards.run_one(guard, trial.recipe, trial.workspace, trial.commit, trial.best)


def _guard_at_best(trial: Trial, guard: Guard) -> GuardRun:
    best = trial.best
    beside = trial.samplers.workspace_for(best.commit)
    run = guards.run_one(guard, trial.recipe, beside, best.commit, best)
    if run.refusal is None:
        return run
    # It may need what the commands before it build, which have not run in that workspace.
    earlier = trial.recipe.guards[: trial.recipe.guards.index(guard)]
    if trial.recipe.guards_hold_at_baseline:  # a task has no measure command
        trial.samplers.main.read(beside, best.commit, best.reading)
    list(guards.run_each(trial.recipe, beside, best.commit, best, trial.step, earlier))
    return guards.run_one(guard, trial.recipe, beside, best.commit, best)


def _look(
    trial: Trial,
    measure: Measure,
    suspect: _Suspect,
    best: Reading,
    attempt: Reading,
    read_best: Callable[[], Reading],
    read_attempt: Callable[[], Reading],
) -> Looked:
    """Take readings until the doubt is gone, or has outlasted them all."""
    learned = trial.learned
    bests = [best]
    attempts = [attempt]
    looked = Looked(best, attempt)
    doubt = suspect(best, attempt)
    had_time = False
    for turn in turns():
        if doubt is None:
            break
        trial.step("The reading may be chance: taking a second look")
        if _side_to_measure(doubt, turn) == "attempt":
            attempts.append(read_attempt())
        else:
            bests.append(read_best())
        looked = _reconciled(bests, attempts)
        doubt = suspect(looked.best, looked.attempt)
        # One look will do for a test that has been through them all before.
        had_time = turn == MOST_LOOKS - 1 or bool(doubt and _is_about(doubt, learned.steady_tests))
        if had_time:
            break

    if doubt:
        looked = _with_doubt_upheld(replace(looked, is_sure=looked.is_sure and had_time))
        # A flaky test is excused unless it is looked at, so each part of the attempt needs that.
        flaky_tests = set(map(flaky.function_of, looked.best.flaky))
        learned.looked_at |= doubt.tests - flaky_tests if doubt.tests else {measure.command}
        if looked.is_sure:
            learned.steady_tests |= doubt.tests - flaky_tests
    return _without_new_flakiness(trial, measure, looked, bests)


def _side_to_measure(doubt: Doubt, turn: int) -> Side:
    if turn != _OTHER_SIDE:
        return doubt.side
    return "best" if doubt.side == "attempt" else "attempt"


def _reconciled(bests: list[Reading], attempts: list[Reading]) -> Looked:
    recorded = bests[0]
    usable_bests = flaky.undisturbed(bests)
    usable_attempts = flaky.undisturbed(attempts)
    is_sure = len(usable_bests) == len(bests)
    steady_bests, steady_attempts = flaky.steadied_together(usable_bests, usable_attempts)
    attempt = flaky.most_cautious(steady_attempts)
    best = flaky.most_cautious(steady_bests)
    if recorded.is_noisy:  # one sample cannot stand for many
        best = flaky.steadied(recorded, attempt)
    # What fails at best just now, as in an outage, cannot be asked of the attempt.
    best = replace(best, excused=steady_bests[-1].excused, renamed=recorded.renamed)
    return Looked(best, attempt, is_sure)


def _with_doubt_upheld(looked: Looked) -> Looked:
    """Hold against the attempt a flaky test that failed at every look, and passes at best."""
    broken = [name for name in looked.attempt.excused if name not in looked.best.excused]
    if not broken or not looked.is_sure:
        return looked
    return replace(looked, attempt=flaky.with_failures(looked.attempt, broken))


def _without_new_flakiness(
    trial: Trial, measure: Measure, looked: Looked, bests: list[Reading]
) -> Looked:
    """Hold against a change of the source a test that it has made flaky."""
    recorded = bests[0]
    known = {*recorded.flaky, *(name for best in bests for name in best.failed)}
    names = [name for name in looked.attempt.flaky if name not in known]
    if not names or _changes_only_tests(trial, recorded):
        return looked
    if broken := made_flaky(trial, measure, looked.attempt, names):
        return Looked(recorded, flaky.with_failures(looked.attempt, broken))
    trial.remarks.append(f"Not seen to fail before this change, and now flaky: {listing(names)}")
    return looked


def _about_measurement(trial: Trial) -> _Suspect:
    def suspect(best: Reading, reading: Reading) -> Doubt | None:
        found = [doubts.failure(best, reading), doubts.relapse(best, reading)]
        outcome = decide(trial.recipe, best, reading).outcome
        if outcome == "improved":
            found.append(doubts.recovery(best, reading))
        if outcome != "rejected" and _changes_only_tests(trial, best):
            found.append(doubts.lost_coverage(best, reading))
        return _first_open(trial, trial.recipe.measure.command, found)

    return suspect


def _about_guard(trial: Trial, command: str) -> _Suspect:
    def suspect(best: Reading, reading: Reading) -> Doubt | None:
        found = [doubts.failure(best, reading), doubts.relapse(best, reading)]
        return _first_open(trial, command, found)

    return suspect


def _first_open(trial: Trial, command: str, found: list[Doubt | None]) -> Doubt | None:
    """Pass over the doubts that were looked into for the whole of which this is a part."""
    looked_at = trial.learned.looked_at
    for doubt in filter(None, found):
        is_answered = _is_about(doubt, looked_at) if doubt.tests else command in looked_at
        if not is_answered:
            return doubt
    return None


def _is_about(doubt: Doubt, tests: set[str]) -> bool:
    """Say whether knowing that these tests fail steadily would settle a doubt."""
    if doubt.side == "attempt":
        return not doubt.tests.isdisjoint(tests)  # one steady failure decides
    return bool(doubt.tests) and doubt.tests <= tests


def _changes_only_tests(trial: Trial, best: Reading) -> bool:
    if best.uncovered is None:
        return all(map(is_test_code, trial.edited))
    return trial.edited.isdisjoint(best.uncovered)


def _tests_changed_the_exit_code(trial: Trial, reading: Reading) -> bool:
    """Without `exit_codes`, one failing test leaves a test runner's reading with no numbers."""
    measure = trial.recipe.measure
    if measure.exit_codes is not None or measure.command in trial.learned.looked_at:
        return False
    runs_tests = not _OF_TEST_RUNS.isdisjoint(measure.metrics)
    return runs_tests and reading.exit_code == 1 and trial.best.reading.baseline_code == 0
