"""Whether a run goes on, as pure functions: its attempts and spending in; the next worker or the ending out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from improve.decide import Outcome, Verdict
from improve.recipe.goal import Goal
from improve.recipe.schema import Recipe
from improve.recipe.task import TaskRecipe
from improve.recipe.worker import WorkerSpec
from improve.text import count, duration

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
        if attempt.verdict == "revert" and not attempt.overtaken and not attempt.reason.startswith(MACHINE_LOST):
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
    return Ending("stall", f"{count(limit, 'attempt')} in a row {'was' if limit == 1 else 'were'} reverted.")


def turn_ending(worker: WorkerSpec, attempts: Sequence[Attempt], stall: int) -> Ending | None:
    """A fixer works through a finite list, so it cannot stall."""
    if not worker.is_fixer and (ending := stalled(attempts, stall)):
        return ending
    if worker.attempts is not None and len(attempts) >= worker.attempts:
        return Ending("exhausted", f"The {worker.name} worker has had its {count(worker.attempts, 'attempt')}.")
    return None


@dataclass(frozen=True)
class Progress:
    best: float
    attempts: Sequence[Attempt]
    retired: Mapping[int, Ending]  # workers that said they had nothing more, or were unavailable
    spent: float = 0
    elapsed: float = 0
    forgiven: int = 0  # attempts before a resume after an error, which no longer stall the last worker


def next_step(recipe: Recipe, progress: Progress) -> int | Ending:
    """The place of the worker to call next, or why the run ends."""
    if recipe.goal.met(progress.best):
        if isinstance(recipe, TaskRecipe):
            return Ending("goal", "The task is done.")
        return Ending("goal", "The goal holds." if progress.attempts else "The goal already holds at the baseline.")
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
    return DEFAULT_ITERATIONS - sum(not recipe.worker[attempt.rung or 0].is_fixer for attempt in attempts)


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
