"""What it means for a run's work to hold when it is measured again in a clean workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from improve import secrets
from improve.decide import CUT_SHORT, Decision, Ending, lost_tests
from improve.evaluate.evidence import Evidence
from improve.evaluate.guards import GuardRun
from improve.evaluate.second_look import MOST_LOOKS, turns
from improve.measure.flaky import MOST_FLIPS
from improve.measure.noise import interval
from improve.measure.paired_change import PairedChange
from improve.measure.reading import Reading
from improve.record.events import Confirmed
from improve.record.history import History
from improve.text import one_line


@dataclass(frozen=True)
class Confirmation:
    """The best commit, as it was measured again."""

    reading: Reading
    refusal: Decision | None = None  # its outcome is "regressed" if only the number fell short
    failing: list[str] = field(default_factory=list)  # tests that had passed, or a guard's command
    flaky: list[str] = field(default_factory=list)  # what failed at one try and passed at the next
    excused: list[str] = field(default_factory=list)  # known flaky tests that did not pass
    base_fails_too: bool = False  # so the work is not the cause
    # The new readings of the `tests` and `findings` guards, by command.
    tests: dict[str, Reading] = field(default_factory=dict)
    findings: dict[str, Reading] = field(default_factory=dict)
    paired: dict[str, PairedChange] = field(default_factory=dict)  # with the base, by noisy metric

    @property
    def is_faulty(self) -> bool:
        """Whether more is wrong than the number."""
        return self.refusal is not None and self.refusal.outcome != "regressed"

    @property
    def troubled(self) -> set[str]:
        """All the tests and guards that did not pass."""
        return {*self.failing, *self.excused, *self.reading.failed}

    @classmethod
    def refused_by(cls, run: GuardRun, reading: Reading, best: Evidence) -> "Confirmation":
        if not run.guard.tests:
            return cls(reading, run.refusal, [run.command])
        before = best.tests.get(run.command)
        if before is None or run.reading.error:
            return cls(reading, run.refusal)
        return cls(reading, run.refusal, lost_tests(before, run.reading))


def with_second_looks(
    measure_again: Callable[[], Confirmation], is_noisy: bool, first: Confirmation | None = None
) -> Confirmation:
    """Try again after a failure, and until each flaky test has passed once."""
    found = first or measure_again()
    failed: list[str] = []
    for turn in turns():
        if turn >= _further_tries(found, is_noisy):
            break
        if len(found.failing) <= MOST_FLIPS:
            failed += found.failing
        earlier, found = found, measure_again()
        if earlier.refusal is None:
            found = replace(found, excused=[it for it in found.excused if it in earlier.excused])
    if found.is_faulty:
        return found
    return replace(found, flaky=list(dict.fromkeys(failed)))


def _further_tries(found: Confirmation, is_noisy: bool) -> int:
    if found.refusal and found.refusal.cause == CUT_SHORT:
        return 1  # each may take the whole time limit
    if found.refusal and found.refusal.cause and found.refusal.cause.kind == "other_output":
        return 0  # one input with another result is proof, whatever the next seed gives
    if found.failing or found.excused:
        return MOST_LOOKS - 1  # as many as the side in doubt has in any second look
    # Another try at a noisy number would be one more chance for luck.
    if found.refusal is None or (is_noisy and found.refusal.outcome == "regressed"):
        return 0
    return 1


def as_event(found: Confirmation, history: History, is_noisy: bool) -> Confirmed:
    """Say whether the run's claim holds, and whether its work is fit to merge."""
    goal = history.recipe.goal
    value = found.reading.metrics.get(goal.metric)
    spread = interval(found.reading.samples.get(goal.metric, []))
    flaky = [one_line(secrets.redact(name)) for name in found.flaky]
    if found.refusal is None:
        return Confirmed(True, value, spread, flaky=flaky, paired=found.paired)

    holds = False
    work_fails = True
    if found.refusal.outcome == "regressed" and value is not None:
        baseline = history.value(history.iterations[0])
        best = history.value(history.best)
        assert baseline is not None
        assert best is not None
        work_fails = not is_noisy and goal.gain(baseline, value) <= 0
        holds = goal.met(value) if goal.met(best) else not work_fails

    problem = one_line(secrets.redact(found.refusal.reason), 500)
    if found.base_fails_too:
        problem += ", and the starting commit fails there too"
    a_person_decided = any(keep.overruled for keep in history.keeps)
    work_fails = work_fails and not found.base_fails_too and not a_person_decided
    return Confirmed(holds, value, spread, problem, work_fails, flaky, paired=found.paired)


def ending_after(confirmed: Confirmed, ending: Ending) -> Ending:
    if ending.stop == "goal" and not confirmed.holds:
        reason = f"The goal was reached, but did not hold when measured again: {confirmed.problem}."
        return Ending("unconfirmed", reason)
    if confirmed.work_fails:
        reason = f"The work did not hold when measured again: {confirmed.problem}."
        return Ending("unconfirmed", reason)
    return ending
