"""Doing one task of a plan, as one or two runs, within what is left of the plan's budgets."""

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from improve.decide import Ending, out_of_money, out_of_time
from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.process import interrupts
from improve.process.interrupts import Interrupted
from improve.recipe.load import Loaded
from improve.recipe.schema import Recipe
from improve.record.events import Event, Iteration, Started
from improve.record.history import History
from improve.record.inbox import Inbox
from improve.record.journal import Listener
from improve.report.wording import headline
from improve.runs.options import Options
from improve.runs.requests import RequestReader
from improve.runs.resume import resume_run
from improve.runs.review import Reviewer
from improve.runs.start import PlanPart, start_run
from improve.tasks import branch, notes, recipes
from improve.tasks.record import PlanRecord, TaskRun
from improve.tasks.schema import Plan, PlannedTask
from improve.text import count, one_line

_BUDGETS = ("max_cost", "max_time")
_NO_LIMITS = dict.fromkeys(("max_iterations", "max_cost", "max_time"))


class PlanStopped(Exception):
    """No task can go on. The current one stays pending."""

    def __init__(self, ending: Ending, signal: int | None = None) -> None:
        self.ending = ending
        self.signal = signal


@dataclass(frozen=True)
class TaskResult:
    """A task's commit on top of `base`, and the note for tasks.json."""

    base: str
    commit: str | None  # None if the task is blocked
    note: str


@dataclass
class TaskRunner(Listener):
    """Starts or resumes the runs of a plan's tasks, and counts what they spend."""

    repository: Repository
    record: PlanRecord
    options: Options  # its max_cost and max_time are numbers, and cover the plan
    listeners: Sequence[Listener]
    review: Reviewer | None

    def __post_init__(self) -> None:
        self._began = time.monotonic() - self.record.elapsed
        earlier = self.record.histories(self.repository.folder)
        self._spent = {entry.run: history.spent for entry, history in earlier}
        self._lock = threading.RLock()  # tasks may run side by side

    @property
    def inbox(self) -> Inbox:
        return Inbox.of(self.repository.git_dir, self.record.run)

    @cached_property
    def requests(self) -> RequestReader:
        """The one reader of `improve steer` and `improve stop`, for the plan and all its runs."""
        return RequestReader(self.inbox, self.record.steering, self.listeners, self.save)

    def save(self) -> None:
        with self._lock:
            self.record.elapsed = round(time.monotonic() - self._began, 3)
            self.record.save(self.repository.folder)

    def event(self, event: Event, history: History) -> None:
        with self._lock:
            self._spent[history.run] = history.spent
            if isinstance(event, Started):
                self.record.entries.append(TaskRun(event.task or "", event.run))
            if isinstance(event, Started | Iteration):
                self.save()

    def stop_at_limits(self, budgets: Sequence[str] = _BUDGETS) -> None:
        """Raise if one of these budgets is used up, or if a signal has come."""
        if signum := interrupts.received():  # it came while a run was writing its ending
            raise Interrupted(signum)
        for budget, left in self._left(budgets).items():
            if left <= 0:
                raise PlanStopped(self._ending_at(budget))

    def width(self) -> int:
        """Count the tasks that may run at once.

        A share of the money that is too small for a task would buy only unfinished work.
        """
        jobs = self.options.jobs or 1
        left = self._left(["max_cost"]).get("max_cost")
        if left is None or self.options.worker_command:
            return jobs
        if not self._spent:  # until one run has shown its price, only one is risked
            return 1
        costs = [cost for cost in self._spent.values() if cost]
        if not costs:
            return jobs
        affordable = int(left / fmean(costs))
        return max(1, min(jobs, affordable))

    def attempt(self, task: PlannedTask, plan: Plan, base: str, sharers: int = 1) -> TaskResult:
        """Run a task's recipe, if it has one, and then its checks and criteria, if it has any.

        `sharers` counts the tasks that divide what is left of the money.
        """
        runs: list[History] = []
        own_recipe = None
        offer = None
        if task.recipe:
            try:
                loaded = recipes.metric_recipe(task, plan, self.repository, self.options)
                measured = self._run(task, loaded, base)
            except ImproveError as error:  # such as a baseline that fails; other tasks can go on
                self.stop_at_limits()
                return TaskResult(base, None, f"blocked. {one_line(str(error), 600)}")
            if not _succeeded(measured):
                return TaskResult(base, None, _why_recipe_fell_short(measured))
            runs.append(measured)
            own_recipe = measured.recipe
            offer = measured.head if measured.keeps else None
        if task.has_checks_or_criteria:
            recipe = recipes.judged_recipe(task, plan, self.repository, self.options, own_recipe)
            judged = self._run(task, Loaded(recipe, []), base, offer, sharers)
            if not _succeeded(judged):
                return TaskResult(base, None, _why_not_passed(judged))
            runs.append(judged)
        return self._done(task, runs)

    def _done(self, task: PlannedTask, runs: list[History]) -> TaskResult:
        first = runs[0]
        base = first.started.base
        commit = branch.commit_for(self.repository, task, runs)
        paths = [change.path for change in self.repository.changes(base, commit)]
        actions = dict.fromkeys(it.action for it in first.attempts if not it.is_lost)
        how = headline(first) if task.recipe else "; ".join(actions)
        return TaskResult(base, commit, notes.done(commit, how, paths))

    def replayed(
        self, task: PlannedTask, plan: Plan, result: TaskResult, tip: str
    ) -> TaskResult | None:
        """Put a result on top of `tip`. Returns None if it conflicts, or its checks fail there."""
        if not result.commit or result.base == tip:
            return result
        if task.recipe:
            return None
        commit = self.repository.replay(result.commit, tip)
        if commit is None:
            return None
        commit = self.repository.signed(commit)
        if task.checks:  # the judge has seen this very change
            unjudged = task.model_copy(update={"acceptance_criteria": []})
            recipe = recipes.judged_recipe(unjudged, plan, self.repository, self.options)
            if not _succeeded(self._run(task, Loaded(recipe, []), tip, offer=commit)):
                return None
        return TaskResult(tip, commit, result.note.replace(result.commit[:12], commit[:12]))

    def _left(self, budgets: Sequence[str]) -> dict[str, float]:
        """Return what is left of each of these budgets that the plan has."""
        with self._lock:
            spent_before = sum(entry.spent_before for entry in self.record.entries)
            spent = sum(self._spent.values()) - spent_before
        used = {"max_cost": spent, "max_time": time.monotonic() - self._began}
        limits = self.options.limits
        return {name: round(limits[name] - used[name], 9) for name in budgets if name in limits}

    def _ending_at(self, budget: str) -> Ending:
        limit = self.options.limits[budget]
        return out_of_time(limit) if budget == "max_time" else out_of_money(limit)

    def _allowance(
        self, budgets: Sequence[str], recipe: Recipe, earlier: History | None, sharers: int
    ) -> dict[str, Any]:
        """Return a run's share of each budget, unless its recipe has a tighter limit."""
        used = {"max_cost": earlier.spent, "max_time": earlier.elapsed} if earlier else {}
        allowance = {}
        for budget, left in self._left(budgets).items():
            share = left / sharers if budget == "max_cost" else left
            limit = share + used.get(budget, 0)  # a resumed run's limit covers its earlier part
            own_limit = getattr(recipe, budget)
            if not own_limit or limit <= own_limit:
                allowance[budget] = limit
        return allowance

    def _run(
        self,
        task: PlannedTask,
        loaded: Loaded,
        base: str,
        offer: str | None = None,
        sharers: int = 1,
    ) -> History:
        """Start a run, or resume the one that is unfinished. `offer` is a commit to judge."""
        recipe = loaded.recipe
        earlier = self._unsettled(task, recipe, base, offer)
        if earlier and earlier.is_over:
            return earlier
        budgets = ("max_time",) if offer else _BUDGETS  # work that is paid for is always judged
        self.stop_at_limits(budgets)
        allowance = self._allowance(budgets, recipe, earlier, sharers)
        options = Options(
            log=self.options.log,
            base=base,
            plan_file=self.record.file,
            cluster=self.options.cluster or "",
            jobs=self.options.jobs if recipe.kind == "metric" else None,
            max_iterations=1 if offer else recipe.max_iterations,
            **allowance,
        )
        folder = self.repository.folder
        listeners = [self, *self.listeners]
        try:
            if earlier:
                history = resume_run(
                    earlier.run, options, folder, listeners, self.review, requests=self.requests
                )
            else:
                part = PlanPart(self.record.run, task.id, self.requests, offer)
                files = [*loaded.files, (folder / self.record.file).resolve()]
                loaded = Loaded(options.applied_to(recipe), files)
                history = start_run(loaded, options, folder, listeners, self.review, part=part)
        except ImproveError:
            self.stop_at_limits()
            raise
        self._stop_if_no_task_can_go_on(history, allowance)
        return history

    def _stop_if_no_task_can_go_on(self, history: History, plan_budgets: Collection[str]) -> None:
        ended = history.ended
        assert ended
        if ended.stop in plan_budgets:
            raise PlanStopped(self._ending_at(ended.stop))
        would_fail_any_task = ended.stop == "error" and not _worker_kept_failing(history)
        if ended.stop == "interrupted" or would_fail_any_task:
            raise PlanStopped(Ending(ended.stop, ended.reason), ended.signal)

    def _unsettled(
        self, task: PlannedTask, recipe: Recipe, base: str, offer: str | None
    ) -> History | None:
        """Find the run of this very task that an earlier `work` left behind."""
        for _, history in reversed(self.record.unsettled(self.repository.folder, task.id)):
            same_recipe = history.recipe.as_data() | _NO_LIMITS == recipe.as_data() | _NO_LIMITS
            if not same_recipe or history.started.offer != offer:
                continue
            if history.started.base == base:
                return history
            if not task.recipe and self.repository.is_ancestor(history.started.base, base):
                return history  # its change can be replayed from the older commit
        return None


def _succeeded(history: History) -> bool:
    assert history.ended
    if history.recipe.goal.target is None and history.has_work_to_offer:
        return True  # a goal such as `minimize seconds` never holds, so any gain will do
    return history.ended.stop == "goal"


def _worker_kept_failing(history: History) -> bool:
    """Tell whether the worker ran and failed, which may be this one task's doing."""
    unavailable = any(ending.stop == "error" for ending in history.retired.values())
    if unavailable or history.pending or not history.attempts:
        return False
    return history.attempts[-1].outcome == "failed"


def _why_recipe_fell_short(history: History) -> str:
    assert history.ended
    note = f"blocked. {headline(history)}. {history.ended.reason}"
    if history.keeps:
        note += f" Its gains are in the commit {history.head[:12]}."
    return f"{note} See `improve report {history.run}`."


def _why_not_passed(history: History) -> str:
    assert history.ended
    attempts = history.attempts
    has_given_up = history.ended.stop == "exhausted" and bool(history.retired)
    if not attempts or history.keeps or has_given_up:
        return f"blocked. {history.ended.reason}"
    changes = [it for it in attempts if it.commit]
    if not changes and not any(it.outcome == "failed" for it in attempts):
        return (
            "blocked. The worker changed nothing. "
            "If nothing is left to do, set the task's status to done."
        )
    last = changes[-1] if changes else attempts[-1]
    why = f"blocked after {count(len(attempts), 'attempt')}: {last.reason.rstrip('.')}."
    return f"{why} See `improve show {history.run} {last.iteration}`."
