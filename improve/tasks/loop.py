"""The loop of `improve work`: run the next ready task, commit it, and write its status."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from improve.decide import Ending
from improve.errors import ImproveError, describe
from improve.process import interrupts
from improve.process.interrupts import Interrupted
from improve.record.journal import Listener
from improve.record.live import LiveFile
from improve.runs.parallel import side_by_side
from improve.runs.requests import STOPPED
from improve.tasks import branch, notes, order, plan_file
from improve.tasks.record import PlanRecord, TaskState
from improve.tasks.runner import PlanStopped, TaskResult, TaskRunner
from improve.tasks.schema import Plan, PlannedTask, Status
from improve.text import listing


class PlanListener(Listener):
    """Is told of each task as it begins and ends, as well as of its run's events."""

    def begin(self, record: PlanRecord) -> None:
        pass

    def task_began(self, task: PlannedTask) -> None:
        pass

    def task_ended(self, task: PlannedTask, status: Status, note: str) -> None:
        pass


class PlanLoop:
    """Does a plan's tasks until none is ready, and records how that ended."""

    def __init__(self, runner: TaskRunner, listeners: Sequence[PlanListener]) -> None:
        self.runner = runner
        self.listeners = listeners
        self.repository = runner.repository
        self.record = runner.record
        self.path = self.repository.folder / self.record.file
        git_dir = self.repository.git_dir
        self._live = LiveFile(git_dir, self.record.run, self.repository.prefix, is_plan=True)

    def run(self) -> None:
        inbox = self.runner.inbox
        inbox.withdraw_stop()  # it was meant for an earlier process
        with self._live, self.runner.requests.reading_meanwhile():
            self._work()
            inbox.withdraw_stop()

    def _work(self) -> None:
        record = self.record
        record.stop = None
        record.signal = None
        try:
            try:
                self.runner.save()  # or `improve status` would show an earlier ending
                self._close_committed_tasks()
                ending = self._loop()
            finally:
                interrupts.ignore_from_here()
        except PlanStopped as stopped:
            ending = stopped.ending
            record.signal = stopped.signal
        except Interrupted as interrupt:
            ending = Ending("interrupted", f"The work was interrupted by {interrupt}.")
            record.signal = interrupt.signum
        except (ImproveError, OSError) as error:
            ending = Ending("error", describe(error))
        record.stop = ending.stop
        record.reason = ending.reason
        with suppress(ImproveError):  # the file is broken, which the ending says
            self._update_record(plan_file.read(self.path))
        self.runner.requests.read()
        self.runner.save()

    def _loop(self) -> Ending:
        plan = self._read()
        while ready := order.ready(plan):
            self.runner.save()  # so that `improve status` counts the tasks
            self.runner.stop_at_limits()
            self.runner.requests.read()
            if self.runner.requests.is_stop_requested:
                return STOPPED
            self._live.step("Between tasks")
            self._round(self._next_tasks(ready), plan)
            plan = self._read()
        if blocked := [task.id for task in plan.with_status("blocked")]:
            verb = "is" if len(blocked) == 1 else "are"
            return Ending("exhausted", f"{listing(blocked, 8)} {verb} blocked.")
        return Ending("goal", "Every task is done.")

    def _next_tasks(self, ready: list[PlannedTask]) -> list[PlannedTask]:
        """Choose the tasks to run at once."""
        # A recipe's run has the machine to itself, and uses the jobs for its own attempts.
        if ready[0].recipe or self.runner.review:
            return ready[:1]
        without_recipe = [task for task in ready if not task.recipe]
        return without_recipe[: self.runner.width()]

    def _round(self, tasks: list[PlannedTask], plan: Plan) -> None:
        base = self._tip()
        is_parallel = len(tasks) > 1
        failures: list[Exception] = []

        def attempt(task: PlannedTask) -> TaskResult | None:
            try:
                return self.runner.attempt(task, plan, base, sharers=len(tasks))
            except (PlanStopped, ImproveError, OSError) as failure:
                failures.append(failure)  # raised once the other tasks' work is on the branch
                return None

        for task in tasks:
            for listener in self.listeners:
                listener.task_began(task)
        calls = [partial(attempt, task) for task in tasks]
        results = side_by_side(calls) if is_parallel else [attempt(tasks[0])]
        for task, result in zip(tasks, results, strict=True):
            if result:
                self._apply(task, plan, result)
        for failure in failures:
            out_of_money = isinstance(failure, PlanStopped) and failure.ending.stop == "max_cost"
            if is_parallel and out_of_money:
                continue  # only that task's share is spent
            raise failure

    def _apply(self, task: PlannedTask, plan: Plan, result: TaskResult) -> None:
        """Settle a task with its result, unless the file or the branch has changed against it."""
        now = plan_file.read(self.path).by_id.get(task.id)
        if now is None or _requirements(now) != _requirements(task):
            self._set_aside(task, result)
        elif replayed := self.runner.replayed(task, plan, result, self._tip()):
            self._settle(task, replayed)
        else:
            self._forget_runs(task.id)
            note = "does not fit on top of what was done meanwhile, so it is done again."
            self._announce(task, "pending", note)

    def _tip(self) -> str:
        return branch.tip(self.repository, self.record.branch) or self.record.base

    def _read(self) -> Plan:
        """Read the plan as it is now, after bringing its waiting tasks up to date."""
        plan = plan_file.read(self.path)
        if changes := _waiting_changes(plan):
            plan_file.set_statuses(self.path, changes)
            plan = plan_file.read(self.path)
        for task in plan.with_status("blocked"):
            if task.id in changes:
                self._announce(task, *changes[task.id])
        self._update_record(plan)
        return plan

    def _update_record(self, plan: Plan) -> None:
        self.record.tasks = [
            TaskState(task.id, task.title, task.status, "\n".join(task.notes))
            for task in plan.tasks
        ]
        tip = branch.tip(self.repository, self.record.branch)
        self.record.head = tip or self.record.base
        self.record.has_branch = tip is not None

    def _settle(self, task: PlannedTask, result: TaskResult) -> None:
        """Write the record, the branch, the file, and the record again.

        In that order, `_close_committed_tasks` can make up for a kill at any point.
        """
        status: Status = "done" if result.commit else "blocked"
        with interrupts.deferred():
            if result.commit:
                own_runs = [entry for entry in self.record.entries if entry.task == task.id]
                own_runs[-1].commit = result.commit
                own_runs[-1].note = result.note
                self.runner.save()
                branch.advance(self.repository, self.record.branch, result.base, result.commit)
            self._close(task.id, status, result.note)
        self._announce(task, status, result.note)

    def _set_aside(self, task: PlannedTask, result: TaskResult) -> None:
        """Leave out the result of a task that was edited while it ran."""
        note = "was edited while it ran, so that result does not count."
        if result.commit:
            note += f" Its work is in the commit {result.commit[:12]}."
        self.record.notes.append(f"{task.id} {note}")
        self._forget_runs(task.id)
        self._announce(task, "pending", note)

    def _close_committed_tasks(self) -> None:
        """Mark as done any task whose commit reached the branch just before a kill."""
        for entry in self.record.entries:
            if entry.settled or not entry.commit:
                continue
            if self.repository.is_ancestor(entry.commit, self._tip()):
                self._close(entry.task, "done", entry.note)

    def _close(self, task: str, status: Status, note: str) -> None:
        plan_file.set_statuses(self.path, {task: (status, note)})
        self._forget_runs(task)

    def _forget_runs(self, task: str) -> None:
        for entry in self.record.entries:
            if entry.task == task:
                entry.settled = True
        self.runner.save()

    def _announce(self, task: PlannedTask, status: Status, note: str) -> None:
        for listener in self.listeners:
            listener.task_ended(task, status, note)


def _waiting_changes(plan: Plan) -> dict[str, tuple[Status, str]]:
    """Block each task that waits on a failed one, and free each that no longer does."""
    blocked = plan.with_status("blocked")
    waiting = {task.id for task in blocked if notes.is_waiting(task)}
    failed = {task.id for task in blocked} - waiting
    obstacles = order.obstacles(plan, failed)
    changes: dict[str, tuple[Status, str]] = {}
    for name in waiting - obstacles.keys():
        changes[name] = ("pending", "")
    for name in obstacles.keys() - waiting:
        changes[name] = ("blocked", notes.waiting_for(obstacles[name]))
    return changes


def _requirements(task: PlannedTask) -> tuple[object, ...]:
    """Return the fields that decide whether a result counts."""
    return task.status, task.acceptance_criteria, task.checks, task.recipe
