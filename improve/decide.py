"""What becomes of an attempt, as pure functions: readings in; outcome and verdict out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from improve.measure.noise import Comparison
from improve.measure.reading import Reading
from improve.recipe.goal import Goal
from improve.recipe.schema import Recipe
from improve.recipe.task import TaskRecipe
from improve.recipe.worker import WorkerSpec
from improve.text import count, duration, listing, number, quantity

Outcome = Literal["improved", "unchanged", "regressed", "rejected", "broken", "failed"]
Verdict = Literal["baseline", "keep", "revert", "hold"]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason: str


def decide(
    recipe: Recipe, best: Reading, reading: Reading, comparison: Comparison | None = None
) -> Decision:
    """The outcome of an attempt, as far as its reading can tell. A noisy metric comes with a `comparison`."""
    if refused := objection(recipe, best, reading):
        return refused
    goal = recipe.goal
    before, after = best.metrics[goal.metric], reading.metrics[goal.metric]
    change = f"{goal.metric} {quantity(goal.metric, before)} → {quantity(goal.metric, after)}"
    gain = goal.gain(before, after)
    if comparison:
        change += f" ({comparison.describe(rising=(after > before) == (gain > 0))})"
        if not comparison.is_gain and not comparison.is_loss:
            return Decision("unchanged", f"{change} is within noise")
    if comparison.is_loss if comparison else gain < 0:
        return Decision("regressed", change)
    if gain <= 0:
        return Decision(
            "unchanged", f"{goal.metric} is no better, at {quantity(goal.metric, after)}"
        )
    if gain < recipe.min_delta.of(before) and not (goal.met(after) and not goal.met(before)):
        return Decision("unchanged", f"{change} is a gain below min_delta ({recipe.min_delta})")
    return Decision("improved", change)


def objection(
    recipe: Recipe, best: Reading, reading: Reading, again: bool = False
) -> Decision | None:
    """What speaks against a reading, whatever its gain. `again` is for a second reading of best itself."""
    if reading.error:
        return Decision("broken", reading.error)
    if missing := [name for name in recipe.needed if name not in reading.samples]:
        return Decision("broken", f"there is no value for {', '.join(missing)}")
    why = lost_tests(best, reading) or _shrunk(recipe, best, reading)
    if any(guard.metric == "fail" and guard.limit in (None, 0) for guard in recipe.metric_guards):
        why = why or new_failures(best, reading)
    why = why or failed_guard(recipe, best, reading, again)
    return Decision("rejected", why) if why else None


def _shrunk(recipe: Recipe, best: Reading, reading: Reading) -> str | None:
    for name in recipe.measure.extent:
        if (before := best.metrics.get(name)) is not None and (
            after := reading.metrics.get(name, 0)
        ) < before:
            return f"less is measured than before: {name} went from {number(before)} to {number(after)}"
    return None


def failed_guard(
    recipe: Recipe, best: Reading, reading: Reading, again: bool = False
) -> str | None:
    for guard in recipe.metric_guards:
        # Against itself a commit cannot be strictly better, and a noisy value is worse half the time.
        if (
            again
            and guard.limit is None
            and (not guard.holds(0, 0) or guard.metric not in ("pass", "fail"))
        ):
            continue
        value, before = reading.metrics[guard.metric], best.metrics[guard.metric]
        if not guard.holds(value, before):
            against = f" against {number(before)}" if guard.limit is None else ""
            return f"the guard '{guard}' does not hold: {guard.metric} is {number(value)}{against}"
    return None


def _by_function(cases: Mapping[str, int]) -> Counter[str]:
    """Without the parameters in brackets, which may hold addresses or random values that differ each time."""
    totals: Counter[str] = Counter()
    for name, times in cases.items():
        totals[name.partition("[")[0]] += times
    return totals


def lost_tests(best: Reading, reading: Reading) -> str | None:
    """By name, because counts cannot tell one test broken and another mended from no change."""
    if not reading.passed and reading.metrics.get("pass", 0) >= max(1, best.metrics.get("pass", 0)):
        return None  # Jest, for one, names tests only while there is a single test file
    now_failing = [
        name for name in reading.failed if name in best.passed and name not in best.failed
    ]
    if not (lost := now_failing or list(_by_function(best.passed) - _by_function(reading.passed))):
        return None
    return f"{count(len(lost), 'test')} no longer {'passes' if len(lost) == 1 else 'pass'}: {listing(lost, 2)}"


def new_failures(best: Reading, reading: Reading) -> str | None:
    if not (new := list(_by_function(reading.failed) - _by_function(best.failed))):
        return None
    return (
        f"{count(len(new), 'new test')} {'fails' if len(new) == 1 else 'fail'}: {listing(new, 2)}"
    )


def worse_tests(best: Reading, reading: Reading) -> str | None:
    """The rule of a `tests` guard."""
    if problem := lost_tests(best, reading) or new_failures(best, reading):
        return problem
    before, after = best.metrics, reading.metrics
    if after["fail"] > before["fail"]:
        return f"failing tests went from {number(before['fail'])} to {number(after['fail'])}"
    if after.get("pass", 0) < before.get("pass", 0):
        return f"passing tests went from {number(before['pass'])} to {number(after.get('pass', 0))}"
    return None


def verdict_for(
    outcome: Outcome, *, changed: bool = True, held: int = 0, tolerate: int = 0
) -> Verdict:
    """`held` counts the attempts that are already being built on."""
    if outcome == "improved":
        return "keep"
    return (
        "hold"
        if outcome in ("regressed", "unchanged") and changed and held < tolerate
        else "revert"
    )


Result = Literal["ACHIEVED", "PARTIAL", "STALLED"]
Stop = Literal[
    "goal",
    "stall",
    "unconfirmed",
    "max_iterations",
    "max_cost",
    "max_time",
    "exhausted",
    "interrupted",
    "error",
]
DEFAULT_ITERATIONS = 5
MACHINE_LOST = "its machine was lost: "


@dataclass(frozen=True)
class Ending:
    """Why a run, or one worker's turn in it, is over."""

    stop: Stop
    reason: str


class Attempt(Protocol):
    @property
    def outcome(self) -> Outcome | None: ...
    @property
    def verdict(self) -> Verdict: ...
    @property
    def reason(self) -> str: ...
    @property
    def rung(self) -> int | None:
        """Its worker's place in the recipe's list."""

    @property
    def overtaken(self) -> bool:
        """Whether another attempt was kept while this one was under way."""


def reverts_in_a_row(attempts: Sequence[Attempt], limit: int) -> list[Attempt]:
    """The latest first. One that began before the last keep, or lost its machine, says nothing of the worker now."""
    streak: list[Attempt] = []
    for attempt in reversed(attempts):
        if attempt.verdict == "keep" or len(streak) == limit:
            break
        if (
            attempt.verdict == "revert"
            and not attempt.overtaken
            and not attempt.reason.startswith(MACHINE_LOST)
        ):
            streak.append(attempt)
    return streak


def stalled(attempts: Sequence[Attempt], limit: int) -> Ending | None:
    """Whether one worker's attempts end in `limit` reverts with no keep between them."""
    streak = reverts_in_a_row(attempts, limit)
    if len(streak) < limit:
        return None
    if all(attempt.outcome == "failed" for attempt in streak):
        return Ending(
            "error",
            f"The worker was the cause: it failed {count(limit, 'time')} in a row ({streak[0].reason}).",
        )
    return Ending(
        "stall", f"{count(limit, 'attempt')} in a row {'was' if limit == 1 else 'were'} reverted."
    )


def turn_ending(worker: WorkerSpec, attempts: Sequence[Attempt], stall: int) -> Ending | None:
    """A fixer works through a finite list, so it cannot stall."""
    if not worker.is_fixer and (ending := stalled(attempts, stall)):
        return ending
    if worker.attempts is not None and len(attempts) >= worker.attempts:
        return Ending(
            "exhausted",
            f"The {worker.name} worker has had its {count(worker.attempts, 'attempt')}.",
        )
    return None


@dataclass(frozen=True)
class Progress:
    best: float
    attempts: Sequence[Attempt]
    retired: Mapping[int, Ending]  # workers that said they had nothing more, or were unavailable
    spent: float = 0
    elapsed: float = 0
    forgiven: int = (
        0  # attempts before a resume after an error, which no longer stall the last worker
    )


def next_step(recipe: Recipe, progress: Progress) -> int | Ending:
    """The place of the worker to call next, or why the run ends."""
    if recipe.goal.met(progress.best):
        if isinstance(recipe, TaskRecipe):
            return Ending("goal", "The task is done.")
        return Ending(
            "goal",
            "The goal holds." if progress.attempts else "The goal already holds at the baseline.",
        )
    ending = None
    for rung, worker in enumerate(recipe.worker):
        since = progress.forgiven if rung == len(recipe.worker) - 1 else 0
        own = [attempt for attempt in progress.attempts[since:] if attempt.rung == rung]
        ending = progress.retired.get(rung) or turn_ending(worker, own, recipe.stall)
        if ending is None:
            return _limit(recipe, progress, worker) or rung
    assert ending is not None  # a recipe has a worker
    return ending


def attempts_left(recipe: Recipe, attempts: Sequence[Attempt], worker: WorkerSpec) -> int | None:
    if recipe.max_iterations is not None:
        return recipe.max_iterations - len(attempts)
    if worker.is_fixer:
        return None
    return DEFAULT_ITERATIONS - sum(
        not recipe.worker[attempt.rung or 0].is_fixer for attempt in attempts
    )


def _limit(recipe: Recipe, progress: Progress, worker: WorkerSpec) -> Ending | None:
    if (left := attempts_left(recipe, progress.attempts, worker)) is not None and left <= 0:
        limit = DEFAULT_ITERATIONS if recipe.max_iterations is None else recipe.max_iterations
        return Ending("max_iterations", f"The limit of {count(limit, 'attempt')} was reached.")
    if recipe.max_cost is not None and round(recipe.max_cost - progress.spent, 9) <= 0:
        return out_of_money(recipe.max_cost)
    if recipe.max_time is not None and progress.elapsed >= recipe.max_time:
        return out_of_time(recipe.max_time)
    return None


def out_of_money(max_cost: float) -> Ending:
    return Ending("max_cost", f"The budget of ${max_cost:.2f} is spent.")


def out_of_time(max_time: float) -> Ending:
    return Ending("max_time", f"The time limit of {duration(max_time)} leaves no room to go on.")


def result_of(stop: Stop, goal: Goal, kept: bool) -> Result:
    if stop == "goal":
        return "ACHIEVED"
    if stop in ("interrupted", "unconfirmed"):
        return "PARTIAL"
    if stop == "stall" and goal.target is not None:
        return "STALLED"
    return "PARTIAL" if kept else "STALLED"
