"""A run's state, folded from its events. The loop and every view read this and nothing else."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from improve.decide import Ending, Progress
from improve.recipe.schema import Recipe
from improve.recipe.task import Task, TaskRecipe, stored_recipe
from improve.record.events import (
    Calling,
    Confirmed,
    Ended,
    Event,
    Iteration,
    Note,
    Proposed,
    Resumed,
    Retired,
    Saved,
    Spent,
    Started,
)


@dataclass(frozen=True)
class Usage:
    """One worker's calls together. A total is None if any call's share is unknown."""

    calls: int = 0
    cost_usd: float | None = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    def plus(self, call: Spent) -> "Usage":
        if (
            call.cost_usd == 0 and not call.input_tokens
        ):  # a fixer, or a call that never reached a model
            return replace(self, calls=self.calls + 1)
        return total([self, Usage(1, call.cost_usd, call.input_tokens, call.output_tokens)])


def total(parts: Iterable[Usage]) -> Usage:
    columns = zip(*map(astuple, [Usage(), *parts]), strict=True)
    sums: list[Any] = [None if None in column else round(sum(column), 6) for column in columns]
    return Usage(*sums)


def cost_by_role(usage: Mapping[str, Usage]) -> dict[str, float | None]:
    roles = {name: name.partition(" ")[2] or "worker" for name in usage}
    return {
        role: total(usage[n] for n in usage if roles[n] == role).cost_usd for role in roles.values()
    }


@dataclass
class History:
    started: Started
    recipe: Recipe
    log: str
    iterations: list[Iteration] = field(default_factory=list)
    keeps: list[Iteration] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    saved: list[Saved] = field(default_factory=list)
    calling: dict[int | None, Calling] = field(default_factory=dict)  # by attempt, as is the next
    waiting: dict[int, Proposed] = field(default_factory=dict)
    confirmed: Confirmed | None = None
    retired: dict[int, Ending] = field(default_factory=dict)
    spent: float = 0
    usage: dict[str, Usage] = field(default_factory=dict)
    unpriced: int = 0  # worker calls whose cost is unknown
    held: int = 0
    resumed_at: int = 0
    forgiven: int = 0
    elapsed: float = 0
    ended: Ended | None = None

    @classmethod
    def begin(cls, started: Started) -> "History":
        return cls(started, stored_recipe(started.recipe), started.log)

    def apply(self, event: Event) -> None:
        match event:
            case Note() if event.text not in self.notes:
                self.notes.append(event.text)
            case Confirmed():
                self.confirmed = event
            case Saved():
                self.saved.append(event)
            case Calling():
                self.calling[event.attempt] = event
            case Spent():
                self._spend(event)
            case Proposed():
                self.waiting[event.iteration] = event
            case Iteration():
                self.iterations.append(event)
                self.keeps += [event] if event.verdict == "keep" else []
                self.held = self.held + (event.verdict == "hold") if event.tip else 0
                self.waiting.pop(event.launched or event.iteration, None)
            case Retired():
                self.retired[event.rung] = Ending(event.stop, event.reason)
            case Resumed():
                self._resume(event)
            case Ended():
                self.ended = event

    def _spend(self, event: Spent) -> None:
        name = event.worker if event.role == "worker" else f"{event.worker} {event.role}"
        self.calling.pop(event.attempt, None)
        self.usage[name] = self.usage.get(name, Usage()).plus(event)
        self.spent += event.cost_usd or 0
        self.unpriced += event.cost_usd is None
        if event.role == "judge" and (judged := self.waiting.get(event.attempt or 0)):
            cost = total([Usage(cost_usd=judged.cost_usd), Usage(cost_usd=event.cost_usd)]).cost_usd
            self.waiting[judged.iteration] = replace(judged, cost_usd=cost)

    def _resume(self, event: Resumed) -> None:
        if (
            self.ended and self.ended.stop == "error"
        ):  # the user has had the chance to mend the worker
            self.retired = {
                rung: ending for rung, ending in self.retired.items() if ending.stop != "error"
            }
            last = len(self.recipe.worker) - 1
            if (
                self.attempts
                and self.attempts[-1].rung == last
                and self.attempts[-1].outcome == "failed"
            ):
                self.forgiven = len(self.attempts)
        self.recipe = stored_recipe(self.recipe.as_data() | event.limits)
        self.log = event.log or self.log
        self.ended, self.resumed_at = None, len(self.iterations)

    @property
    def run(self) -> str:
        return self.started.run

    @property
    def task(self) -> Task | None:
        return self.recipe.task if isinstance(self.recipe, TaskRecipe) else None

    @property
    def goal(self) -> str:
        return self.task.title if self.task else str(self.recipe.goal)

    def variables(self, number: int) -> dict[str, str]:
        """For a worker or a judge."""
        task = {"IMPROVE_TASK": self.started.task} if self.started.task else {}
        return {"IMPROVE_RUN": self.run, "IMPROVE_ITERATION": str(number)} | task

    @property
    def refs(self) -> str:
        return f"refs/improve/{self.run}"

    def ref_of(self, attempt: Proposed) -> str:
        return f"{self.refs}/{attempt.folder}"

    @property
    def pending(self) -> Proposed | None:
        return self.waiting[min(self.waiting)] if self.waiting else None

    @property
    def mark(self) -> str:
        """In the environment of every process that this run starts, and of no other."""
        return f"{self.run}@{self.started.time}"

    @property
    def is_over(self) -> bool:
        """Ended for a reason that no resume can mend."""
        return self.ended is not None and self.ended.stop in (
            "goal",
            "stall",
            "exhausted",
            "unconfirmed",
        )

    @property
    def attempts(self) -> list[Iteration]:
        return self.iterations[1:]

    @property
    def best(self) -> Iteration:
        return self.keeps[-1] if self.keeps else self.iterations[0]

    @property
    def head(self) -> str:
        return (self.keeps[-1].commit if self.keeps else None) or self.started.base

    @property
    def tip(self) -> str:
        """Where the next attempt starts."""
        return (self.iterations[-1].tip if self.iterations else None) or self.head

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else round(self.spent, 6)

    def reverted_before(self, tree: str | None) -> Iteration | None:
        """The attempt that made the same change to the same best commit, and was judged and reverted."""
        # A timeout may have been the machine's doing, and before a resume the user may have mended something.
        since = self.iterations[max(self.best.iteration + 1, self.resumed_at) :]
        same = (it for it in since if tree and it.tree == tree and it.verdict == "revert")
        return next(
            (it for it in same if not re.search("timed out after|was killed by", it.reason)), None
        )

    def value(self, iteration: Iteration) -> float | None:
        return (iteration.metrics or {}).get(self.recipe.goal.metric)

    def progress(self, elapsed: float) -> Progress:
        best = self.value(self.best)
        assert best is not None
        return Progress(best, self.attempts, self.retired, self.spent, elapsed, self.forgiven)
