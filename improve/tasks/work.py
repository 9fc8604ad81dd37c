"""`improve work`: the next ready task, a run for it, its commit on the branch and its status in the file."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from improve.decide import Ending
from improve.errors import ImproveError, describe
from improve.process import interrupts
from improve.process.interrupts import Interrupted
from improve.record.journal import Listener
from improve.runs.parallel import side_by_side
from improve.tasks import branch, order, plan_file
from improve.tasks.record import PlanRecord, Standing
from improve.tasks.runner import Attempted, Halt, TaskRunner
from improve.tasks.schema import Plan, PlannedTask, Status
from improve.text import listing

_WAITS = "blocked, because it depends on "


class Watcher(Listener):
    """Told of each task as it begins and ends, as well as of its run's events."""

    def begin(self, record: PlanRecord) -> None:
        pass

    def task(self, task: PlannedTask, status: Status | None, note: str = "") -> None:
        pass


class Work:
    def __init__(self, runner: TaskRunner, watchers: Sequence[Watcher]) -> None:
        self.runner, self.watchers = runner, watchers
        self.repository, self.record = runner.repository, runner.record
        self.path = self.repository.folder / self.record.file

    def run(self) -> None:
        record = self.record
        record.stop, record.signal = None, None
        try:
            try:
                self._finish_landing()
                ending = self._loop()
            finally:
                interrupts.ignore_from_here()
        except Halt as halt:
            ending, record.signal = halt.ending, halt.signal
        except Interrupted as interrupt:
            ending, record.signal = (
                Ending("interrupted", f"The work was interrupted by {interrupt}."),
                interrupt.signum,
            )
        except (ImproveError, OSError) as error:
            ending = Ending("error", describe(error))
        record.stop, record.reason = ending.stop, ending.reason
        with suppress(ImproveError):  # the file is broken, which the ending says
            self._take_stock(plan_file.read(self.path))
        self.runner.save()

    def _loop(self) -> Ending:
        while ready := order.ready(plan := self._read()):
            self.runner.hold_limits()
            self._round(self._together(ready), plan)
        if blocked := [task.id for task in plan.tasks if task.status == "blocked"]:
            return Ending(
                "exhausted",
                f"{listing(blocked, 8)} {'is' if len(blocked) == 1 else 'are'} blocked.",
            )
        return Ending("goal", "Every task is done.")

    def _together(self, ready: list[PlannedTask]) -> list[PlannedTask]:
        """A metric run has the machine to itself, and uses the jobs for its own attempts."""
        if ready[0].recipe or self.runner.review:
            return ready[:1]
        return [task for task in ready if not task.recipe][: self.runner.width()]

    def _round(self, tasks: list[PlannedTask], plan: Plan) -> None:
        base, halts = self._tip(), []

        def attempt(task: PlannedTask) -> Attempted | None:
            try:
                return self.runner.attempt(task, plan, base, sharers=len(tasks))
            except (Halt, ImproveError, OSError) as halt:  # the others' work is landed first
                halts.append(halt)
                return None

        for task in tasks:
            self._tell(task, None)
        results = (
            side_by_side([partial(attempt, task) for task in tasks])
            if tasks[1:]
            else [attempt(tasks[0])]
        )
        for task, attempted in zip(tasks, results, strict=True):
            if attempted:
                self._land(task, plan, attempted)
        for halt in halts:
            if not (
                tasks[1:] and isinstance(halt, Halt) and halt.ending.stop == "max_cost"
            ):  # only its share is spent
                raise halt

    def _land(self, task: PlannedTask, plan: Plan, attempted: Attempted) -> None:
        if _terms(plan_file.read(self.path).by_id.get(task.id)) != _terms(task):
            self._set_aside(task, attempted)
        elif current := self.runner.replayed(task, plan, attempted, self._tip()):
            self._settle(task, current)
        else:
            self._forget_runs(task.id)
            self._tell(
                task,
                "pending",
                "does not fit on top of what was done meanwhile, so it is done again.",
            )

    def _tip(self) -> str:
        return branch.tip(self.repository, self.record.branch) or self.record.base

    def _read(self) -> Plan:
        """With the tasks that wait on a blocked one blocked too, and free again those that no longer do."""
        plan = plan_file.read(self.path)
        waiting = {t.id for t in plan.tasks if t.status == "blocked" and _waits(t)}
        obstacles = order.obstacles(
            plan, {task.id for task in plan.tasks if task.status == "blocked"} - waiting
        )
        changes: dict[str, tuple[Status, str]] = dict.fromkeys(
            waiting - obstacles.keys(), ("pending", "")
        )
        changes |= {
            name: ("blocked", f"{_WAITS}{cause}.")
            for name, cause in obstacles.items()
            if name not in waiting
        }
        if changes:
            plan_file.set_statuses(self.path, changes)
            plan = plan_file.read(self.path)
        for task in (
            task for task in plan.tasks if task.id in changes and task.status == "blocked"
        ):
            self._tell(task, *changes[task.id])
        self._take_stock(plan)
        return plan

    def _take_stock(self, plan: Plan) -> None:
        self.record.tasks = [
            Standing(task.id, task.title, task.status, "\n".join(task.notes)) for task in plan.tasks
        ]
        self.record.head = self._tip()
        self.record.has_branch = branch.tip(self.repository, self.record.branch) is not None

    def _settle(self, task: PlannedTask, attempted: Attempted) -> None:
        """In an order that a kill cannot spoil: the record, the branch, the file, and the record again."""
        status: Status = "done" if attempted.commit else "blocked"
        with interrupts.deferred():
            if attempted.commit:
                entry = next(
                    entry for entry in reversed(self.record.entries) if entry.task == task.id
                )
                entry.commit, entry.note = attempted.commit, attempted.note
                self.runner.save()
                branch.advance(
                    self.repository, self.record.branch, attempted.base, attempted.commit
                )
            self._close(task.id, status, attempted.note)
        self._tell(task, status, attempted.note)

    def _set_aside(self, task: PlannedTask, attempted: Attempted) -> None:
        """The result answers a question that the file no longer asks."""
        where = f" Its work is in the commit {attempted.commit[:12]}." if attempted.commit else ""
        note = f"was edited while it ran, so that result does not count.{where}"
        self.record.notes.append(f"{task.id} {note}")
        self._forget_runs(task.id)
        self._tell(task, "pending", note)

    def _finish_landing(self) -> None:
        for entry in self.record.entries:
            if (
                entry.commit
                and not entry.settled
                and self.repository.is_ancestor(entry.commit, self._tip())
            ):
                self._close(entry.task, "done", entry.note)

    def _close(self, task: str, status: Status, note: str) -> None:
        plan_file.set_statuses(self.path, {task: (status, note)})
        self._forget_runs(task)

    def _forget_runs(self, task: str) -> None:
        for entry in self.record.entries:
            entry.settled |= entry.task == task
        self.runner.save()

    def _tell(self, task: PlannedTask, status: Status | None, note: str = "") -> None:
        for watcher in self.watchers:
            watcher.task(task, status, note)


def _waits(task: PlannedTask) -> bool:
    return any(line.startswith(plan_file.OURS + _WAITS) for line in task.note_lines)


def _terms(task: PlannedTask | None) -> object:
    return task and (task.status, task.acceptance_criteria, task.checks, task.recipe)
