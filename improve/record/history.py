"""A run's state, folded from its events. The loop and every view read this and nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from improve.decide import (
    BAD_OUTPUT,
    CHANCE,
    CUT_SHORT,
    Decided,
    Ending,
    Progress,
    reverts_in_a_row,
)
from improve.recipe.differences import PROMPT_KEYS
from improve.recipe.schema import SLOW_SUITE, Recipe
from improve.recipe.task import stored_recipe
from improve.recipe.worker import WorkerSpec
from improve.record.events import (
    Calling,
    Confirmed,
    Ended,
    Event,
    Iteration,
    Note,
    Proposed,
    Rebuild,
    RecipeSource,
    Resumed,
    Retired,
    Saved,
    Spent,
    Started,
    Steered,
)
from improve.record.replaced_workers import new_workers

# The suite has grown since the baseline, and a workspace must be made for it.
_RESERVE_FACTOR = 1.25
_RESERVE_SECONDS = 5


@dataclass(frozen=True)
class Usage:
    """One worker's calls together. A total is None if any call's share is unknown."""

    calls: int = 0
    cost_usd: float | None = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    def plus(self, call: Spent) -> "Usage":
        if call.cost_usd == 0 and not call.input_tokens:  # it never reached a model
            return replace(self, calls=self.calls + 1)
        return total([self, Usage(1, call.cost_usd, call.input_tokens, call.output_tokens)])


def total(parts: Iterable[Usage]) -> Usage:
    rows = [astuple(part) for part in [Usage(), *parts]]
    return Usage(*map(_sum, zip(*rows, strict=True)))


def _sum(amounts: tuple[Any, ...]) -> Any:
    return None if None in amounts else round(sum(amounts), 6)


def cost_by_role(usage: Mapping[str, Usage]) -> dict[str, float | None]:
    """Add up usage whose keys are those of `History.usage`."""
    by_role: dict[str, list[Usage]] = {}
    for key, part in usage.items():
        _, _, role = key.partition(" ")
        by_role.setdefault(role or "worker", []).append(part)
    return {role: total(parts).cost_usd for role, parts in by_role.items()}


def _may_be_chance(revert: Iteration) -> bool:
    """One failure of the measure command may be the machine's doing, as with a full disk."""
    has_no_numbers = revert.outcome == "broken" and revert.metrics is None
    return revert.cause == CHANCE or (has_no_numbers and revert.cause != BAD_OUTPUT)


@dataclass
class History:
    """All that is known of a run. `apply` brings it up to date with each event."""

    started: Started
    recipe: Recipe  # with the limits and the edits that resumes have taken
    log: str
    source: RecipeSource | None = None  # of the recipe, as of the latest resume
    # For each flag, the source as it was when that flag was last given.
    flag_sources: dict[str, RecipeSource] = field(default_factory=dict)
    iterations: list[Iteration] = field(default_factory=list)  # the baseline, then the attempts
    attempts: list[Iteration] = field(default_factory=list)  # the rows that are no baseline
    # The attempts that count toward a limit or a stall.
    workers_attempts: list[Iteration] = field(default_factory=list)
    keeps: list[Iteration] = field(default_factory=list)  # without those that were dropped
    best_number: int = 0
    # The keeps from the first merged reading on, until the whole suite has been run on them.
    provisional: list[Iteration] = field(default_factory=list)
    last_whole_number: int = 0  # of the row that was best before those
    notes: list[str] = field(default_factory=list)
    steering: list[Steered] = field(default_factory=list)
    steering_prompted: int = 0  # how many of those, from the first, a prompt has had
    prompted_worker: int | None = None  # whose prompts are written, and have led to no row yet
    saved: list[Saved] = field(default_factory=list)
    calling: dict[int | None, Calling] = field(default_factory=dict)  # under way, by attempt
    waiting: dict[int, Proposed] = field(default_factory=dict)  # for a verdict, by attempt
    confirmed: Confirmed | None = None  # of the best commit
    flaky: list[str] = field(default_factory=list)  # tests, and guards' commands
    retired: dict[int, Ending] = field(default_factory=dict)  # by the worker's index
    # The indexes of the judges whose default model was refused since the latest resume.
    refused_judges: set[int] = field(default_factory=set)
    spent: float = 0
    usage: dict[str, Usage] = field(default_factory=dict)  # by "claude" or "claude judge"
    unpriced: int = 0  # calls whose cost is unknown
    held: int = 0  # attempts that the next one builds on
    resumed_at: int = 0  # the number of the first iteration since the latest resume
    attempts_before_retry: int = 0  # these no longer count toward the last worker's stall
    # The rows that count toward no stall, since the prompt or their worker was edited after them.
    before_an_edit: set[int] = field(default_factory=set)
    former_workers: int = 0  # at the front of the recipe's list, where an edit has replaced them
    elapsed: float = 0
    ended: Ended | None = None

    @classmethod
    def begin(cls, started: Started) -> "History":
        history = cls(started, stored_recipe(started.recipe), started.log, started.source)
        if started.source:
            history.flag_sources = dict.fromkeys(started.source.flags, started.source)
        return history

    def apply(self, event: Event) -> None:
        match event:
            case Note() if event.text not in self.notes:
                self.notes.append(event.text)
            case Steered():
                self.steering.append(event)
            case Confirmed():
                self.confirmed = event
                self._add_flaky(event.flaky)
            case Saved():
                self.saved.append(event)
            case Calling():
                self.calling[event.attempt] = event
                if event.fallback:
                    self.refused_judges.add(event.worker_index)
                if event.role == "worker":
                    self._note_a_prompt(event.worker_index)
            case Spent():
                self._spend(event)
            case Proposed():
                self.waiting[event.iteration] = event
                if not event.replays:  # an agent that drives the run is never called
                    self._note_a_prompt(event.worker_index)
            case Iteration():
                self._add_row(event)
            case Retired():
                self.retired[event.worker_index] = Ending(event.stop, event.reason)
            case Resumed():
                self._resume(event)
            case Ended():
                self.ended = event

    def _note_a_prompt(self, worker_index: int) -> None:
        """An attempt's or a round's prompts are written just before its first event."""
        fixers = [index for index, worker in enumerate(self.recipe.worker) if worker.is_fixer]
        if worker_index != self.prompted_worker and worker_index not in fixers:
            self.steering_prompted = len(self.steering)
        self.prompted_worker = worker_index

    def _add_row(self, row: Iteration) -> None:
        self.prompted_worker = None
        if row.corrected_best:
            self._correct_best(row.corrected_best)
        self._add_flaky(row.flaky)
        self.iterations.append(row)
        self._list_as_an_attempt(row)
        if row.verdict != "baseline":
            self.waiting.pop(row.launched or row.iteration, None)
        if row.verdict == "keep":
            self._add_keep(row)
        elif row.verdict == "baseline" and row.iteration:
            self._add_whole_suite(row)
        if not row.tip:
            self.held = 0
        elif row.verdict == "hold":
            self.held += 1

    def _list_as_an_attempt(self, row: Iteration) -> None:
        if row.verdict == "baseline":
            return
        self.attempts.append(row)
        if not row.replays:
            self.workers_attempts.append(row)

    def _list_attempts_again(self) -> None:
        """Call this after replacing any of the iterations."""
        self.attempts = []
        self.workers_attempts = []
        for row in self.iterations:
            self._list_as_an_attempt(row)

    def _add_keep(self, row: Iteration) -> None:
        self.keeps.append(row)
        is_provisional = row.merged or (bool(self.provisional) and not row.overruled)
        self._make_best(row, is_provisional)

    def _add_whole_suite(self, row: Iteration) -> None:
        for number in row.drops:
            self.iterations[number] = replace(self.iterations[number], dropped_by=row.iteration)
        self._list_attempts_again()
        self.keeps = [keep for keep in self.keeps if keep.iteration not in row.drops]
        self.flaky = [name for name in self.flaky if name not in row.not_flaky]
        self._make_best(row, is_provisional=False)

    def _make_best(self, row: Iteration, is_provisional: bool) -> None:
        self.best_number = len(self.iterations) - 1
        self.confirmed = None
        if is_provisional:
            self.provisional.append(row)
        else:
            self.provisional = []
            self.last_whole_number = self.best_number

    def _correct_best(self, metrics: dict[str, float]) -> None:
        best = replace(self.best, metrics=metrics)
        self.iterations[self.best_number] = best
        self._list_attempts_again()
        for rows in (self.keeps, self.provisional):
            if rows and rows[-1].iteration == best.iteration:
                rows[-1] = best

    @property
    def last_whole(self) -> Iteration:
        return self.iterations[self.last_whole_number]

    @property
    def awaits_the_whole_suite(self) -> bool:
        return bool(self.provisional) and (self.confirmed is None or self.work_fails)

    @property
    def dropped(self) -> dict[int, str]:
        """Why each keep was taken back, by its number."""
        return {number: why for row in self.iterations for number, why in row.drops.items()}

    @property
    def has_a_slow_suite(self) -> bool:
        return bool(self.iterations) and self.iterations[0].suite_seconds >= SLOW_SUITE

    @property
    def seconds_reserved(self) -> float:
        """The part of `max_time` that attempts must leave for running the whole suite."""
        baseline = self.iterations[0]
        if not baseline.is_incremental:
            return 0
        return _RESERVE_FACTOR * baseline.seconds + _RESERVE_SECONDS

    @property
    def gates_not_run(self) -> list[str]:
        return self.iterations[0].gates_not_run if self.iterations else []

    def _add_flaky(self, names: list[str]) -> None:
        self.flaky += [name for name in names if name not in self.flaky]

    def _spend(self, event: Spent) -> None:
        key = event.worker if event.role == "worker" else f"{event.worker} {event.role}"
        self.calling.pop(event.attempt, None)
        self.usage[key] = self.usage.get(key, Usage()).plus(event)
        if event.cost_usd is None:
            self.unpriced += 1
        elif event.cost_usd:  # adding 0.0 would make a free run's JSON say 0.0, not 0
            self.spent += event.cost_usd
        if event.role == "judge" and event.attempt in self.waiting:
            judged = self.waiting[event.attempt]
            cost = _sum((judged.cost_usd, event.cost_usd))
            self.waiting[event.attempt] = replace(judged, cost_usd=cost)

    def _resume(self, event: Resumed) -> None:
        if self.ended and self.ended.stop == "error":
            self._retry_failed_workers()
        edited = stored_recipe(self.recipe.as_data() | event.edits | event.limits)
        workers = self._replace_workers(edited.worker) if "worker" in event.edits else edited.worker
        self.recipe = edited.model_copy(update={"worker": workers})
        if any(key in event.edits for key in PROMPT_KEYS):
            for index in range(self.former_workers, len(workers)):
                if not workers[index].is_fixer:
                    self._start_afresh(index)
        if event.source:
            self.source = event.source
            self.flag_sources |= dict.fromkeys(event.limits, event.source)
        files = dict.fromkeys([*self.started.recipe_files, *event.recipe_files])
        self.started = replace(self.started, recipe_files=list(files))
        self.log = event.log or self.log
        self.ended = None
        self.refused_judges = set()
        self.prompted_worker = None
        self.resumed_at = len(self.iterations)

    def _replace_workers(self, named: list[WorkerSpec]) -> list[WorkerSpec]:
        """Give the new list of workers, and move all that names one by its index."""
        before = self.recipe.worker
        made: list[Iteration | Proposed] = [*self.attempts, *self.waiting.values()]
        new = new_workers(before, named, used={attempt.worker_index for attempt in made})
        for index, place in new.places.items():
            if index < self.former_workers or before[index] != new.workers[place]:
                self._start_afresh(index)

        self._move_workers(new.places)
        self.former_workers = new.former
        for index, worker in enumerate(new.workers[: new.former]):
            reason = f"An edit of the recipe replaced the earlier {worker.name} worker."
            self.retired[index] = Ending("exhausted", reason)
        return new.workers

    def _move_workers(self, places: dict[int, int]) -> None:
        for rows in (self.iterations, self.keeps, self.provisional):
            for position, row in enumerate(rows):
                if row.verdict != "baseline":
                    rows[position] = replace(row, rung=places[row.worker_index])
        self._list_attempts_again()
        for number, attempt in self.waiting.items():
            self.waiting[number] = replace(attempt, rung=places[attempt.worker_index])
        self.retired = {places[index]: it for index, it in self.retired.items() if index in places}

    def _start_afresh(self, worker_index: int) -> None:
        self.retired.pop(worker_index, None)
        self.before_an_edit |= {row.iteration for row in self.attempts_by(worker_index)}

    def _retry_failed_workers(self) -> None:
        """The user has had the chance to mend them."""
        self.retired = {index: it for index, it in self.retired.items() if it.stop != "error"}
        last_worker = len(self.recipe.worker) - 1
        latest = self.workers_attempts[-1] if self.workers_attempts else None
        if latest and latest.worker_index == last_worker and latest.outcome == "failed":
            self.attempts_before_retry = len(self.workers_attempts)

    @property
    def run(self) -> str:
        return self.started.run

    @property
    def goal(self) -> str:
        return self.recipe.objective

    @property
    def workers(self) -> list[WorkerSpec]:
        """The workers that the recipe names now."""
        return self.recipe.worker[self.former_workers :]

    @property
    def refs(self) -> str:
        return f"refs/improve/{self.run}"

    @property
    def unfinished_refs(self) -> str:
        """Where work that became no attempt is pinned."""
        return f"{self.refs}/unfinished"

    @property
    def mark(self) -> str:
        """A value in the environment of every process that this run starts, and of no other."""
        return f"{self.run}@{self.started.time}"

    @property
    def is_over(self) -> bool:
        """Whether it has ended for a reason that a resume with the same recipe cannot mend."""
        final = ("goal", "stall", "exhausted", "unconfirmed")
        return self.ended is not None and self.ended.stop in final

    @property
    def is_unconfirmed(self) -> bool:
        """Whether there is kept work that has not been measured in a clean workspace."""
        return bool(self.keeps) and self.confirmed is None

    @property
    def work_fails(self) -> bool:
        """Whether the kept work failed in a clean workspace."""
        return self.confirmed is not None and self.confirmed.work_fails

    @property
    def has_work_to_offer(self) -> bool:
        return bool(self.keeps) and not self.work_fails

    @property
    def held_attempts(self) -> list[Iteration]:
        """The attempts that the next one builds on, the oldest first."""
        if not self.held:
            return []
        return [attempt for attempt in self.attempts if attempt.verdict == "hold"][-self.held :]

    @property
    def pending(self) -> Proposed | None:
        """The first attempt that waits for its verdict."""
        return self.waiting[min(self.waiting)] if self.waiting else None

    @property
    def best(self) -> Iteration:
        return self.iterations[self.best_number]

    @property
    def head(self) -> str:
        """The best commit."""
        latest = self.best.commit if self.keeps else None
        return latest or self.started.base

    @property
    def branch_point(self) -> str:
        """The commit that a reviewer will compare the work with."""
        return self.started.pull_request.branch_point or self.started.base

    @property
    def rebuild(self) -> Rebuild | None:
        return self.started.pull_request.rebuild

    @property
    def left_to_replay(self) -> list[str]:
        """The pull request's commits that have no verdict yet."""
        if self.rebuild is None:
            return []
        settled = {row.replays for row in self.iterations}
        return [commit for commit in self.rebuild.to_replay if commit not in settled]

    @property
    def tip(self) -> str:
        """The commit that the next attempt starts from: best, or a held attempt."""
        held_commit = self.iterations[-1].tip if self.iterations else None
        return held_commit or self.head

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else round(self.spent, 6)

    @property
    def budget_left(self) -> float | None:
        if self.recipe.max_cost is None:
            return None
        return round(self.recipe.max_cost - self.spent, 9)

    def attempts_by(self, worker_index: int) -> list[Iteration]:
        return [it for it in self.workers_attempts if it.worker_index == worker_index]

    def ref_of(self, attempt: Proposed) -> str:
        return f"{self.refs}/{attempt.folder}"

    def variables(self, number: int) -> dict[str, str]:
        """Give the environment variables that tell a worker or a judge which attempt it is at."""
        variables = {"IMPROVE_RUN": self.run, "IMPROVE_ITERATION": str(number)}
        if self.started.task:
            variables["IMPROVE_TASK"] = self.started.task
        return variables

    def reverted_before(self, tree: str | None) -> Iteration | None:
        """Find an attempt that made the same change to the same best, and would lose again."""
        if tree is None:
            return None
        for row in self.iterations[self.resumed_at :]:
            if row.dropped_by and row.tree == tree:
                return self.as_it_ended(row)
        # Before a resume the user may have mended something, and a timeout may not come again.
        first = max(self.best.iteration + 1, self.resumed_at)
        same = [it for it in self.iterations[first:] if it.tree == tree and it.verdict == "revert"]
        same = [it for it in same if it.cause != CUT_SHORT]
        if not same or (len(same) == 1 and _may_be_chance(same[0])):
            return None
        return same[0]

    def as_it_ended(self, row: Iteration) -> Iteration:
        """Give a dropped keep as the revert that it turned out to be, and any other as it is."""
        if not row.dropped_by:
            return row
        why = self.iterations[row.dropped_by].drops[row.iteration]
        return replace(row, verdict="revert", outcome="rejected", reason=why)

    def value(self, iteration: Iteration) -> float | None:
        """Give a row's value of the goal's metric."""
        return (iteration.metrics or {}).get(self.recipe.goal.metric)

    def stall_streak(self, worker_index: int) -> list[Decided]:
        """List the worker's reverts that count toward a stall now."""
        attempts = self._attempts_as_a_stall_sees_them()
        own = [row for row in attempts if row.worker_index == worker_index]
        return reverts_in_a_row(own, self.recipe.stall)

    def _attempts_as_a_stall_sees_them(self) -> list[Iteration]:
        """A stall passes over an attempt that was overtaken: by a keep, an edit or a retry."""
        attempts = self.workers_attempts
        last_worker = len(self.recipe.worker) - 1
        before_retry = attempts[: self.attempts_before_retry]
        retried = {row.iteration for row in before_retry if row.worker_index == last_worker}
        past = self.before_an_edit | retried
        if not past:
            return list(attempts)
        return [replace(row, overtaken=True) if row.iteration in past else row for row in attempts]

    def progress(self, elapsed: float) -> Progress:
        best = self.value(self.best)
        assert best is not None
        elapsed += self.seconds_reserved
        return Progress(
            best,
            self._attempts_as_a_stall_sees_them(),
            self.retired,
            self.spent,
            elapsed,
            self.attempts_before_retry,
            keeps=len(self.keeps),
        )
