"""One task of a plan as one or two runs of the loop, within what is left of the plan's budgets."""

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from improve.decide import Ending, out_of_money, out_of_time
from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.process import interrupts
from improve.process.interrupts import Interrupted
from improve.recipe.load import Loaded
from improve.recipe.schema import Recipe
from improve.recipe.task import TaskRecipe
from improve.record.events import Event, Iteration, Started
from improve.record.history import History
from improve.record.journal import Listener
from improve.report.wording import headline
from improve.runs.loop import Reviewer
from improve.runs.options import Options
from improve.runs.start import PlanPart, resume_run, start_run
from improve.tasks import branch, recipes
from improve.tasks.record import Entry, PlanRecord
from improve.tasks.schema import Plan, PlannedTask
from improve.text import count, listing, one_line

_BUDGETS = ("max_cost", "max_time")
_LIMITS = dict.fromkeys(("max_iterations", "max_cost", "max_time"))


class Halt(Exception):
    """Why no task can go on. The current one stays pending."""

    def __init__(self, ending: Ending, signal: int | None = None) -> None:
        self.ending, self.signal = ending, signal


@dataclass(frozen=True)
class Attempted:
    base: str
    commit: str | None  # None if the task is blocked
    note: str


@dataclass
class TaskRunner(Listener):
    repository: Repository
    record: PlanRecord
    options: Options  # its max_cost and max_time are numbers, and cover the plan
    listeners: Sequence[Listener]
    review: Reviewer | None
    _zero: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self._zero -= self.record.elapsed
        self._spent = {
            entry.run: history.spent
            for entry, history in self.record.histories(self.repository.folder)
        }
        self._lock = threading.RLock()  # tasks may run side by side

    def save(self) -> None:
        with self._lock:
            self.record.elapsed = round(time.monotonic() - self._zero, 3)
            self.record.save(self.repository.folder)

    def event(self, event: Event, history: History) -> None:
        with self._lock:
            self._spent[history.run] = history.spent
            if isinstance(event, Started):
                self.record.entries.append(Entry(event.task or "", event.run))
            if isinstance(event, Started | Iteration):
                self.save()

    def hold_limits(self, keys: Sequence[str] = _BUDGETS) -> None:
        if signum := interrupts.received():  # it came while a run was writing its ending
            raise Interrupted(signum)
        for key, left in self._left(keys).items():
            if left <= 0:
                raise Halt(self._limit(key))

    def width(self) -> int:
        """How many tasks may run at once. Shares that are too small for a task would buy only unfinished work."""
        jobs, left = self.options.jobs or 1, self._left(["max_cost"]).get("max_cost")
        if left is None or self.options.worker_command:
            return jobs
        costs = [cost for cost in self._spent.values() if cost]
        if not costs:
            return (
                jobs if self._spent else 1
            )  # until one run has shown its price, only one is risked
        return max(1, min(jobs, int(left / fmean(costs))))

    def attempt(self, task: PlannedTask, plan: Plan, base: str, sharers: int = 1) -> Attempted:
        """`sharers` counts the tasks that divide what is left of the budget."""
        done: list[History] = []
        if task.recipe:
            try:
                done.append(
                    self._run(
                        task, recipes.metric_recipe(task, plan, self.repository, self.options), base
                    )
                )
            except (
                ImproveError
            ) as error:  # its baseline cannot be measured, which is no other task's concern
                self.hold_limits()
                return Attempted(base, None, f"blocked. {one_line(str(error), 600)}")
        if (task.checks or task.acceptance_criteria) and all(map(_succeeded, done)):
            recipe = recipes.judged_recipe(
                task, plan, self.repository, self.options, done[0].recipe if done else None
            )
            offer = done[0].head if done and done[0].keeps else None
            done.append(self._run(task, Loaded(recipe, []), base, offer, sharers))
        if not _succeeded(done[-1]):
            return Attempted(base, None, _why_blocked(done[-1]))
        base, commit = done[0].started.base, branch.commit_for(self.repository, task, done)
        changed = (
            listing([change.path for change in self.repository.changes(base, commit)], 12)
            or "nothing"
        )
        actions = dict.fromkeys(it.action for it in done[0].attempts if it.verdict != "revert")
        how = headline(done[0]) if task.recipe else "; ".join(actions)
        return Attempted(
            base, commit, f"done in {commit[:12]}: {one_line(how)}. Changed: {changed}."
        )

    def replayed(
        self, task: PlannedTask, plan: Plan, attempted: Attempted, tip: str
    ) -> Attempted | None:
        """The result on top of the branch as it is now. None if it conflicts, or its checks fail there."""
        if not attempted.commit or attempted.base == tip:
            return attempted
        if task.recipe or not (commit := self.repository.replay(attempted.commit, tip)):
            return None
        if task.checks:  # the judge has seen this very change
            unjudged = task.model_copy(update={"acceptance_criteria": []})
            recipe = recipes.judged_recipe(unjudged, plan, self.repository, self.options)
            if not _succeeded(self._run(task, Loaded(recipe, []), tip, offer=commit)):
                return None
        return Attempted(tip, commit, attempted.note.replace(attempted.commit[:12], commit[:12]))

    def _left(self, keys: Sequence[str]) -> dict[str, float]:
        with self._lock:
            spent = sum(self._spent.values()) - sum(
                entry.spent_before for entry in self.record.entries
            )
        used = {"max_cost": spent, "max_time": time.monotonic() - self._zero}
        return {
            key: round(self.options.limits[key] - used[key], 9)
            for key in keys
            if key in self.options.limits
        }

    def _limit(self, key: str) -> Ending:
        limit = self.options.limits[key]
        return out_of_time(limit) if key == "max_time" else out_of_money(limit)

    def _allowance(
        self, keys: Sequence[str], recipe: Recipe, earlier: History | None, sharers: int
    ) -> dict[str, Any]:
        """A run's share of each of the plan's budgets, where its recipe has no tighter limit of its own."""
        had = {"max_cost": earlier.spent, "max_time": earlier.elapsed} if earlier else {}
        shares = {"max_cost": sharers, "max_time": 1}
        allowed = {
            key: left / shares[key] + had.get(key, 0) for key, left in self._left(keys).items()
        }
        return {
            key: most for key, most in allowed.items() if most <= (getattr(recipe, key) or most)
        }

    def _run(
        self,
        task: PlannedTask,
        loaded: Loaded,
        base: str,
        offer: str | None = None,
        sharers: int = 1,
    ) -> History:
        folder, listeners, recipe = self.repository.folder, [self, *self.listeners], loaded.recipe
        earlier = self._unsettled(task, recipe, base, offer)
        if earlier and earlier.is_over:
            return earlier
        budgets = ("max_time",) if offer else _BUDGETS  # work that is paid for is always judged
        self.hold_limits(budgets)
        binding = self._allowance(budgets, recipe, earlier, sharers)
        options = Options(
            log=self.options.log,
            base=base,
            plan_file=self.record.file,
            cluster=self.options.cluster or "",
            jobs=None if isinstance(recipe, TaskRecipe) else self.options.jobs,
            max_iterations=1 if offer else recipe.max_iterations,
            **binding,
        )
        try:
            if earlier:
                history = resume_run(earlier.run, options, folder, listeners, self.review)
            else:
                part = PlanPart(self.record.run, task.id, offer)
                loaded = Loaded(
                    options.applied_to(recipe),
                    [*loaded.files, (folder / self.record.file).resolve()],
                )
                history = start_run(loaded, options, folder, listeners, self.review, part=part)
        except ImproveError:
            self.hold_limits()
            raise
        self._halt_if_no_task_can_go_on(history, binding)
        return history

    def _halt_if_no_task_can_go_on(self, history: History, binding: Collection[str]) -> None:
        ended = history.ended
        assert ended
        if ended.stop in binding:
            raise Halt(self._limit(ended.stop))
        if ended.stop == "interrupted" or (
            ended.stop == "error" and not _worker_kept_failing(history)
        ):
            raise Halt(Ending(ended.stop, ended.reason), ended.signal)

    def _unsettled(
        self, task: PlannedTask, recipe: Recipe, base: str, offer: str | None
    ) -> History | None:
        """The run of this very task that an earlier `work` left behind."""
        for _, history in reversed(self.record.unsettled(self.repository.folder, task.id)):
            same = history.recipe.as_data() | _LIMITS == recipe.as_data() | _LIMITS
            began = history.started.base  # a task's change can be replayed from an older one
            fits = began == base or (not task.recipe and self.repository.is_ancestor(began, base))
            if same and fits and history.started.offer == offer:
                return history
        return None


def _succeeded(history: History) -> bool:
    """A goal such as `minimize seconds` never holds, so there any gain will do."""
    assert history.ended
    return history.ended.stop == "goal" or (
        history.recipe.goal.target is None and bool(history.keeps)
    )


def _worker_kept_failing(history: History) -> bool:
    """Which may be this task's doing, where a worker that is unavailable would fail every other too."""
    attempts, unavailable = (
        history.attempts,
        any(ending.stop == "error" for ending in history.retired.values()),
    )
    return (
        bool(attempts) and attempts[-1].outcome == "failed" and not (unavailable or history.pending)
    )


def _why_blocked(history: History) -> str:
    assert history.ended
    attempts = history.attempts
    if not history.task:
        gains = f" Its gains are in the commit {history.head[:12]}." if history.keeps else ""
        return f"blocked. {headline(history)}. {history.ended.reason}{gains} See `improve report {history.run}`."
    if not attempts or history.keeps:
        return f"blocked. {history.ended.reason}"
    if not any(it.commit or it.outcome == "failed" for it in attempts):
        return "blocked. The worker changed nothing. If nothing is left to do, set the task's status to done."
    last = next((it for it in reversed(attempts) if it.commit), attempts[-1])
    why = f"blocked after {count(len(attempts), 'attempt')}: {last.reason.rstrip('.')}."
    return f"{why} See `improve show {history.run} {last.iteration}`."
