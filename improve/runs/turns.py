"""Several attempts at once, as pure functions: how many may start, and the order in which they are decided."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from improve.decide import attempts_left, reverts_in_a_row
from improve.evaluate.evidence import Evaluation
from improve.record.events import Proposed, folder_of
from improve.record.history import History


@dataclass(frozen=True)
class Turn:
    """The licence for one attempt."""

    number: int
    rung: int  # its worker's place in the recipe's list
    budget: float | None = None  # US dollars
    slot: int = 0  # its place among those that start together
    of: int = 1

    @property
    def folder(self) -> str:
        return folder_of(self.number, parallel=self.of > 1)


def turns(history: History, rung: int, jobs: int) -> list[Turn]:
    recipe, first = history.recipe, len(history.iterations)
    left = None if recipe.max_cost is None else round(recipe.max_cost - history.spent, 9)
    width = 1 if jobs == 1 else max(1, min(jobs, *_bounds(history, rung, left, jobs)))
    share = left and max(
        round(left / width, 9), 1e-9
    )  # with nothing, no call is made and the loop would spin
    return [Turn(first + slot, rung, share, slot, width) for slot in range(width)]


def _bounds(history: History, rung: int, left: float | None, jobs: int) -> list[int]:
    recipe, worker = history.recipe, history.recipe.worker[rung]
    # A fixer's time is all measuring, which replays would only repeat. Held attempts build on each other.
    if worker.is_fixer or recipe.tolerate:
        return [1]
    own = [attempt for attempt in history.attempts if attempt.rung == rung]
    bounds = [
        jobs if (allowed := attempts_left(recipe, history.attempts, worker)) is None else allowed
    ]
    bounds += [] if worker.attempts is None else [worker.attempts - len(own)]
    bounds += (
        [recipe.stall - len(streak)] if (streak := reverts_in_a_row(own, recipe.stall)) else []
    )
    if (
        left is not None and worker.command is None
    ):  # until one call has shown its price, only one is risked
        costs = [attempt.cost_usd for attempt in own if attempt.cost_usd]
        bounds.append(int(left / fmean(costs)) if costs else jobs if own else 1)
    return bounds


def best_first(history: History, evaluated: Mapping[int, Evaluation]) -> list[Proposed]:
    """The waiting attempts, evaluated ones first. Only the winners trade places, so that few are renumbered."""
    goal = history.recipe.goal
    waiting = sorted(
        history.waiting.values(), key=lambda it: (it.iteration not in evaluated, it.iteration)
    )
    gains = {
        number: goal.gain(it.against.metrics[goal.metric], it.evidence.reading.metrics[goal.metric])
        for number, it in evaluated.items()
        if it.decision.outcome == "improved" and it.against
    }
    ranked = iter(
        sorted((it for it in waiting if it.iteration in gains), key=lambda it: -gains[it.iteration])
    )
    return [next(ranked) if attempt.iteration in gains else attempt for attempt in waiting]
