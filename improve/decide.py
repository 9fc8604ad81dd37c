"""The rules of a run, as pure functions.

`decide` turns two readings into an attempt's outcome, and `verdict_for` turns that into keep,
revert or hold. `next_step` says which worker is next or why the run ends, and `result_of` names
the result.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from improve.measure.comparison import Comparison
from improve.measure.flaky import by_function
from improve.measure.noise import interval
from improve.measure.paired_change import PairedChange, roughly
from improve.measure.reading import Reading
from improve.measure.titles import ReportedNames, own_name
from improve.recipe.goal import Goal, MetricGuard
from improve.recipe.schema import Recipe
from improve.recipe.worker import WorkerSpec
from improve.text import count, duration, listing, number, one_line, quantities

# How an attempt compares with best.
Outcome = Literal["improved", "unchanged", "regressed", "rejected", "broken", "failed"]
# What is done with it. A held attempt is not kept, but the next one builds on it.
Verdict = Literal["baseline", "keep", "revert", "hold"]
# Why a run ended.
Stop = Literal[
    "goal",
    "stall",
    "unconfirmed",
    "max_iterations",
    "max_cost",
    "max_time",
    "max_changed_lines",
    "exhausted",
    "interrupted",
    "error",
]
# How far it came.
Result = Literal["ACHIEVED", "PARTIAL", "STALLED"]

DEFAULT_ITERATIONS = 5


@dataclass(frozen=True)
class Cause:
    """Why an attempt lost, for code to act on. People get the same in a sentence."""

    kind: Literal[
        "check",  # the subject is the check's name
        "lost_test",  # the subject is the first test that no longer passes
        "new_test_fails",
        "new_finding",  # the subject is its rule
        "guard_exit",  # the subject is the start of the guard's command
        "metric_guard",  # the subject is the metric
        "bad_output",  # the measure command succeeded, and yet gave no reading
        "cut_short",  # a command timed out or was killed, which may be the machine's doing
        "chance",  # a command failed, and it was not shown that the change is why
        "machine_lost",
        "too_small",  # it may well be a gain, but not one that is shown to be enough
        "other_output",  # the subject is the start of a `same_output` guard's command
    ]
    subject: str = ""


BAD_OUTPUT = Cause("bad_output")
CUT_SHORT = Cause("cut_short")
CHANCE = Cause("chance")
MACHINE_LOST = Cause("machine_lost")
TOO_SMALL = Cause("too_small")


@dataclass(frozen=True)
class Decision:
    """An attempt's outcome, with the reason for people and the cause for code."""

    outcome: Outcome
    reason: str
    cause: Cause | None = None


@dataclass(frozen=True)
class Ending:
    """Why a run, or one worker's part in it, is over."""

    stop: Stop
    reason: str


NOTHING_IN_FOCUS = Ending("exhausted", "Nothing is left to gain in the source that it is aimed at.")


class Decided(Protocol):
    """What the rules for stopping need to know of an earlier attempt."""

    @property
    def outcome(self) -> Outcome | None: ...
    @property
    def is_kept(self) -> bool: ...
    @property
    def is_lost(self) -> bool: ...
    @property
    def reason(self) -> str: ...
    @property
    def cause(self) -> Cause | None: ...
    @property
    def worker_index(self) -> int: ...
    @property
    def overtaken(self) -> bool: ...


@dataclass(frozen=True)
class Progress:
    """How far a run has come."""

    best: float
    attempts: Sequence[Decided]
    retired: Mapping[int, Ending]  # workers that had nothing more to try, or were unavailable
    spent: float = 0
    elapsed: float = 0
    attempts_before_retry: int = 0  # made before a resume after the last worker kept failing
    keeps: int = 0  # with those that a rebuilt pull request had already
    changed_lines: int = 0  # of the branch


# What becomes of an attempt


def decide(
    recipe: Recipe,
    best: Reading,
    reading: Reading,
    comparison: Comparison | None = None,
    paired: PairedChange | None = None,
) -> Decision:
    """Give the outcome that a reading shows. A noisy metric comes with what its pairs show."""
    if refusal := refuse_reading(recipe, best, reading):
        return refusal

    goal = recipe.goal
    before = best.metrics[goal.metric]
    after = reading.metrics[goal.metric]
    gain = goal.gain(before, after)
    shown_before, shown_after = quantities(goal.metric, before, after)
    change = f"{goal.metric} {shown_before} → {shown_after}"

    if comparison and paired:
        change = paired.describe(goal.metric)
        if comparison.is_loss:
            return Decision("regressed", f"{change} is worse")
        if comparison.is_likely_a_loss:
            return Decision("unchanged", f"{change} may be worse, and shows no gain")
        if not comparison.is_gain:
            return Decision("unchanged", f"{change} is within noise: too small to tell", TOO_SMALL)
    elif gain < 0:
        return Decision("regressed", change)
    if gain <= 0:
        return Decision("unchanged", f"{goal.metric} is no better, at {shown_after}")

    reaches_the_goal = goal.met(after) and not goal.met(before)
    if gain < recipe.min_delta.of(before) and not reaches_the_goal:
        reason = f"{change} is a gain below min_delta ({recipe.min_delta})"
        return Decision("unchanged", reason, TOO_SMALL)
    return Decision("improved", change)


def verdict_for(
    outcome: Outcome, *, changed: bool = True, held: int = 0, tolerate: int = 0
) -> Verdict:
    """Say what is done with an attempt. `held` counts those that are already being built on."""
    if outcome == "improved":
        return "keep"
    if outcome in ("regressed", "unchanged") and changed and held < tolerate:
        return "hold"
    return "revert"


def refuse_reading(
    recipe: Recipe, best: Reading, reading: Reading, again: bool = False
) -> Decision | None:
    """Find what speaks against a reading, whatever its gain. `again`: it is of best itself."""
    if reading.error and reading.cut_short:
        return Decision("broken", reading.error, CUT_SHORT)
    if reading.error:
        return Decision("broken", reading.error, BAD_OUTPUT if reading.exit_code == 0 else None)
    if missing := [name for name in recipe.needed if name not in reading.samples]:
        return Decision("broken", f"there is no value for {', '.join(missing)}")

    refusal = _refuse_lost_tests(best, reading) or _less_measured(recipe, best, reading)
    if not refusal and _forbids_new_failures(recipe):
        refusal = _new_failures(best, reading)
    return refusal or failed_metric_guard(recipe, best, reading, again)


def failed_metric_guard(
    recipe: Recipe, best: Reading, reading: Reading, again: bool = False
) -> Decision | None:
    """Find the first guard such as `fail == 0` that does not hold.

    An attempt's noisy metrics are left to its pairs.
    """
    for guard in recipe.metric_guards:
        metric = guard.metric
        if again and not _applies_to_best_itself(guard):
            continue
        values = [reading.metrics[metric]]
        if metric in best.guard_noise and guard in recipe.guards_that_allow_for_noise:
            values = list(interval(reading.samples[metric]) or []) if again else []
        before, baseline = best.metrics[metric], best.at_the_baseline[metric]
        if values and not any(guard.holds(value, before, baseline) for value in values):
            return broken_guard(guard, best, reading, {})
    return None


def broken_guard(
    guard: MetricGuard, best: Reading, reading: Reading, paired: Mapping[str, PairedChange]
) -> Decision:
    metric = guard.metric
    show = partial(roughly, metric) if metric in paired else number
    reason = f"the guard '{guard}' does not hold: {metric} is {show(reading.metrics[metric])}"
    if guard.against:
        values = best.at_the_baseline if guard.against == "baseline" else best.metrics
        reason += f" against {show(values[metric])}"
    if metric in paired:
        reason += f", in {count(paired[metric].pairs, 'pair')}"
    return Decision("rejected", reason, Cause("metric_guard", metric))


def worse_tests(best: Reading, reading: Reading) -> Decision | None:
    """Apply the rule of a `tests` guard: no test stops passing, and no more fail."""
    if refusal := _refuse_lost_tests(best, reading) or _new_failures(best, reading):
        return refusal

    before, after = best.metrics["fail"], reading.metrics["fail"]
    if after > before:
        return Decision("rejected", f"failing tests went from {number(before)} to {number(after)}")
    before, after = best.metrics.get("pass", 0), reading.metrics.get("pass", 0)
    if after < before:
        return Decision("rejected", f"passing tests went from {number(before)} to {number(after)}")
    return None


def _applies_to_best_itself(guard: MetricGuard) -> bool:
    # Against itself a commit cannot be strictly better, and a noisy value is worse half the time.
    if guard.limit is not None:
        return True
    return guard.holds(1, 1, 1) and guard.metric in ("pass", "fail")


def _forbids_new_failures(recipe: Recipe) -> bool:
    guards = [it for it in recipe.metric_guards if it.metric == "fail"]
    # One with a tolerance, or against the baseline, leaves room for some.
    return any(
        it.limit == 0 or (it.against == "best" and it.tolerance.amount <= 0) for it in guards
    )


def _less_measured(recipe: Recipe, best: Reading, reading: Reading) -> Decision | None:
    for name in recipe.measure.extent:
        before = best.metrics.get(name)
        after = reading.metrics.get(name, 0)
        if before is not None and after < before:
            change = f"{name} went from {number(before)} to {number(after)}"
            return Decision("rejected", f"less is measured than before: {change}")
    return None


def lost_tests(best: Reading, reading: Reading) -> list[str]:
    """Name the tests that pass at best and not in this reading."""
    # By name, because counts cannot tell one test broken and another mended from no change.
    if _names_none_and_as_many_pass(best, reading):
        return []
    lost = [name for name in reading.failed if name in best.passed and name not in best.failed]
    return lost or vanished_tests(best, reading)


def _names_none_and_as_many_pass(best: Reading, reading: Reading) -> bool:
    """Jest, for one, names tests only while there is a single test file."""
    as_many_pass = reading.metrics.get("pass", 0) >= max(1, best.metrics.get("pass", 0))
    return not reading.passed and as_many_pass


def vanished_tests(best: Reading, reading: Reading) -> list[str]:
    """Name the tests that passed at best and no longer run, under that name or another."""
    gone = by_function(best.passed) - by_function(reading.passed)
    if not gone or _names_none_and_as_many_pass(best, reading):
        return []
    appeared: Counter[str] = Counter()
    for name, times in (by_function(reading.passed) - by_function(best.passed)).items():
        appeared[own_name(name)] += times
    passing = ReportedNames(reading.passed)
    vanished = []
    for name, times in gone.items():
        appeared[own_name(name)] -= times
        has_moved = appeared[own_name(name)] >= 0  # to another file or group
        new_names = passing.of(best.renamed[name]) if name in best.renamed else []
        is_renamed = sum(reading.passed[it] for it in new_names) >= times
        if not has_moved and not is_renamed:
            vanished.append(name)
    return vanished


def _refuse_lost_tests(best: Reading, reading: Reading) -> Decision | None:
    lost = lost_tests(best, reading)
    if not lost:
        return None
    verb = "passes" if len(lost) == 1 else "pass"
    reason = f"{count(len(lost), 'test')} no longer {verb}: {listing(lost, 2)}"
    return Decision("rejected", reason, Cause("lost_test", one_line(lost[0], 120)))


def _new_failures(best: Reading, reading: Reading) -> Decision | None:
    new = list(by_function(reading.failed) - by_function(best.failed))
    if not new:
        return None
    verb = "fails" if len(new) == 1 else "fail"
    reason = f"{count(len(new), 'new test')} {verb}: {listing(new, 2)}"
    return Decision("rejected", reason, Cause("new_test_fails"))


# Whether the run goes on


def next_step(recipe: Recipe, progress: Progress) -> int | Ending:
    """Give the index of the worker to call next, or the reason that the run ends."""
    if recipe.goal.met(progress.best):
        return Ending("goal", recipe.success(len(progress.attempts) or progress.keeps))

    ending = None
    for index, worker in enumerate(recipe.worker):
        is_last = index == len(recipe.worker) - 1
        since = progress.attempts_before_retry if is_last else 0
        own = [attempt for attempt in progress.attempts[since:] if attempt.worker_index == index]
        ending = progress.retired.get(index) or _worker_is_done(worker, own, recipe.stall)
        if ending is None:
            return _limit_reached(recipe, progress, worker) or index
    assert ending is not None  # a recipe has a worker
    return ending


def result_of(stop: Stop, goal: Goal, kept: bool) -> Result:
    if stop == "goal":
        return "ACHIEVED"
    if stop in ("interrupted", "unconfirmed"):
        return "PARTIAL"
    if stop == "stall" and goal.target is not None:
        return "STALLED"
    return "PARTIAL" if kept else "STALLED"


def stalled(attempts: Sequence[Decided], limit: int) -> Ending | None:
    """Find whether one worker's attempts end in `limit` reverts with no keep between them."""
    streak = reverts_in_a_row(attempts, limit)
    if len(streak) < limit:
        return None
    if all(attempt.outcome == "failed" for attempt in streak):
        how = f"it failed {count(limit, 'time')} in a row ({streak[0].reason})"
        return Ending("error", f"The worker was the cause: {how}.")
    verb = "was" if limit == 1 else "were"
    return Ending("stall", f"{count(limit, 'attempt')} in a row {verb} reverted.")


def reverts_in_a_row(attempts: Sequence[Decided], limit: int) -> list[Decided]:
    """List the reverts since the last keep, the latest first."""
    streak: list[Decided] = []
    for attempt in reversed(attempts):
        if attempt.is_kept or len(streak) == limit:
            break
        if attempt.overtaken or attempt.cause == MACHINE_LOST:
            continue  # it says nothing of how the worker is doing now
        if attempt.is_lost:
            streak.append(attempt)
    return streak


def attempts_left(recipe: Recipe, attempts: Sequence[Decided], worker: WorkerSpec) -> int | None:
    """Count the attempts that `worker` may still make. None means that there is no limit."""
    if recipe.max_iterations is not None:
        return recipe.max_iterations - len(attempts)
    if worker.is_fixer:
        return None
    counted = [it for it in attempts if not recipe.worker[it.worker_index].is_fixer]
    return DEFAULT_ITERATIONS - len(counted)


def out_of_money(max_cost: float) -> Ending:
    return Ending("max_cost", f"The budget of ${max_cost:.2f} is spent.")


def out_of_time(max_time: float) -> Ending:
    return Ending("max_time", f"The time limit of {duration(max_time)} leaves no room to go on.")


def _worker_is_done(worker: WorkerSpec, attempts: Sequence[Decided], stall: int) -> Ending | None:
    # A fixer works through a finite list, so it cannot stall.
    if not worker.is_fixer and (ending := stalled(attempts, stall)):
        return ending
    if worker.attempts is not None and len(attempts) >= worker.attempts:
        allowed = count(worker.attempts, "attempt")
        return Ending("exhausted", f"The {worker.name} worker has had its {allowed}.")
    return None


def _limit_reached(recipe: Recipe, progress: Progress, worker: WorkerSpec) -> Ending | None:
    left = attempts_left(recipe, progress.attempts, worker)
    if left is not None and left <= 0:
        limit = DEFAULT_ITERATIONS if recipe.max_iterations is None else recipe.max_iterations
        return Ending("max_iterations", f"The limit of {count(limit, 'attempt')} was reached.")
    if recipe.max_cost is not None and round(recipe.max_cost - progress.spent, 9) <= 0:
        return out_of_money(recipe.max_cost)
    if recipe.max_time is not None and progress.elapsed >= recipe.max_time:
        return out_of_time(recipe.max_time)
    if recipe.max_changed_lines is not None and progress.changed_lines >= recipe.max_changed_lines:
        size = count(progress.changed_lines, "changed line")
        reason = (
            f"The branch has {size}, and the limit for one review is {recipe.max_changed_lines}."
        )
        return Ending("max_changed_lines", reason)
    return None
