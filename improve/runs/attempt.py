"""Making an attempt: one call of a worker, saved as a commit."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from improve import secrets
from improve.checks.scope import Scope
from improve.evaluate.evidence import Evidence
from improve.files import remove, write_whole
from improve.git.repository import Repository
from improve.measure.reading import Reading
from improve.process import OutOfTime
from improve.prompt.writer import Prompt
from improve.record.events import Proposed, Retired
from improve.record.journal import Journal
from improve.report.escape import for_commit
from improve.runs.giving_up import given_up
from improve.runs.litter import MOST_REMOVED, LitterFinder, note_litter
from improve.runs.turns import Turn
from improve.runs.unfinished import RUN_ENDED, abandon_edit, edit_as_far_as_it_gets
from improve.runs.worker_commands.call import WorkerCall
from improve.runs.worker_commands.server import CommandServer
from improve.text import listing, one_line
from improve.workers.base import Job, Work, Worker
from improve.workers.calling import Caller
from improve.workers.failures import Busy, Exhausted, NoAttempt, NotInstalled, Unavailable
from improve.workspace.base import Workspace
from improve.workspace.byproducts import Byproducts


def record_attempt(attempt: Proposed, journal: Journal, repository: Repository) -> None:
    """Give an attempt its ref and its event. From then on, a crash cannot lose it."""
    repository.set_refs({journal.history.ref_of(attempt): attempt.commit})
    journal.append(attempt)


class AttemptMaker:
    """Calls a worker for one turn, and turns its edits into an attempt."""

    def __init__(
        self,
        worker: Worker,
        turn: Turn,
        workspace: Workspace,
        scope: Scope,
        journal: Journal,
        commands: CommandServer,
        read_best: Callable[[], Evidence],
    ) -> None:
        self.worker = worker
        self.turn = turn
        self.workspace = workspace
        self.scope = scope
        self.journal = journal
        self.history = journal.history
        self._commands = commands
        self._read_best = read_best
        self._is_fixer = self.history.recipe.worker[turn.worker_index].is_fixer
        self._caller = Caller(
            worker, "worker", turn.worker_index, journal.append, journal.step, turn.number
        )

    def make(self, prompt: Prompt, best: Reading) -> Proposed | None:
        """Return the attempt, or None if the worker made none."""
        began = time.monotonic()
        try:
            work = self._call_worker(prompt, best)
        except (Exhausted, Unavailable) as why:
            self._retire_worker(why)
            return None
        except OutOfTime:
            # The rest of the round, or the whole suite, may yet be settled in this workspace.
            if self.turn.is_parallel or self.history.provisional:
                abandon_edit(self.workspace, self.journal, self.turn.number, RUN_ENDED)
            raise
        if work is None:
            return None
        attempt = self._snapshot(work, prompt, began)
        has_no_work = not (attempt.changed or attempt.refusal or work.crash)
        if has_no_work and work.reply.give_up:
            attempt = given_up(attempt, work.reply.give_up)
        record_attempt(attempt, self.journal, self.workspace.repository)
        return attempt

    def _call_worker(self, prompt: Prompt, best: Reading) -> Work | None:
        """Call the worker, and again for as long as it is busy. None once the money is spent."""
        while True:
            budget = self._budget_left()
            if budget is not None and budget <= 0:
                return None
            self.journal.step(f"{self.turn.title}: {self.worker.name} is working")
            try:
                job = self._job(prompt, best, budget)
                find_litter = self._litter_finder(action="").find
                with self._caller.billed(job.site), self._serving(job):
                    return edit_as_far_as_it_gets(self.worker, job, self.workspace, find_litter)
            except NoAttempt as why:
                number = self.turn.number
                abandon_edit(self.workspace, self.journal, number, "the worker's call broke off")
                if not isinstance(why, Busy):
                    raise
                self._caller.wait(why, self.workspace.shell)

    def _serving(self, job: Job) -> AbstractContextManager[None]:
        """Answer the worker's commands, such as improve-check. A fixer runs none."""
        if self._is_fixer:
            return nullcontext()
        return self._commands.serving(WorkerCall(job, self.turn, self.history, self._read_best))

    def _budget_left(self) -> float | None:
        if self.turn.budget is None:
            return None
        return round(self.turn.budget - self._caller.spent, 9)

    def _job(self, prompt: Prompt, best: Reading, budget: float | None) -> Job:
        workspace = self.workspace
        site = workspace.begin_edit(self.history.tip)
        if not self._is_fixer:
            site = self._commands.with_commands(site)
        prompt_file = workspace.scratch / "prompt.md"
        if prompt.text:
            self.journal.attach(self.turn.folder, "prompt.md", prompt.text)
            remove(prompt_file)  # ext4 writes a file to disk at once if it replaces another
            write_whole(prompt_file, prompt.text)

        variables = self.history.variables(self.turn.number)
        variables["IMPROVE_PROMPT_FILE"] = str(prompt_file)
        if budget is not None:
            variables["IMPROVE_MAX_COST"] = str(budget)
        if workspace.shell.deadline is not None:
            seconds_left = int(workspace.shell.deadline - time.monotonic())
            variables["IMPROVE_MAX_TIME"] = str(max(0, seconds_left))

        return Job(
            site=site.adding(variables),
            untrusted=workspace.site(),
            root=workspace.tree.root,
            prompt_file=prompt_file,
            recipe=self.history.recipe,
            scope=self.scope,
            earlier=self.history.attempts_by(self.turn.worker_index),
            budget=budget,
            best=best,
            has_a_slow_suite=self.history.has_a_slow_suite,
            is_added=self._is_added,
            say=self.journal.say_once,
        )

    def _is_added(self, path: str) -> bool:
        tree = self.workspace.tree
        return path not in tree.repository.files(tree.commit) and not tree.is_foreign(path)

    def _snapshot(self, work: Work, prompt: Prompt, began: float) -> Proposed:
        """Commit what the worker left in the workspace."""
        start = self.history.tip
        action = one_line(secrets.redact(work.action), 200)
        message = f"{for_commit(action) or 'Attempt'}\n"
        snapshot = self.workspace.snapshot(message, work.only_in, self._litter_finder(action).find)
        self.journal.attach(self.turn.folder, "worker.txt", work.output)

        changed = snapshot.commit != start
        failure = work.crash or (None if changed else work.complaint)
        if failure and (hint := self.workspace.left_out(failure)):
            failure = f"{failure} {hint}"
        will_be_measured = changed and not failure and not snapshot.refusal
        return Proposed(
            iteration=self.turn.number,
            rung=self.turn.worker_index,
            worker=self.worker.name,
            action=action or self._describe_change(start, snapshot.commit),
            start=start,
            commit=snapshot.commit,
            seconds=time.monotonic() - began,
            cost_usd=self._caller.usage.cost_usd,
            target=work.target or prompt.target,
            tree=self.workspace.repository.tree_of(snapshot.commit) if will_be_measured else None,
            failure=failure,
            refusal=snapshot.refusal,
            notes=work.notes + snapshot.notes + note_litter(snapshot.removed, self.journal),
            parallel=self.turn.is_parallel,
            divisible=work.divisible,
            removed=snapshot.removed[:MOST_REMOVED],
            bugs=work.reply.bugs,
            worker_notes=work.reply.notes,
            mends=prompt.mends,
        )

    def _litter_finder(self, action: str) -> LitterFinder:
        recipe = self.history.recipe
        byproducts = self.workspace.byproducts
        if self._is_fixer:
            byproducts = Byproducts(byproducts.new)  # it means every edit that it makes
        return LitterFinder(self.workspace.tree, recipe, self.scope, byproducts, action)

    def _describe_change(self, start: str, commit: str) -> str:
        paths = [change.path for change in self.workspace.repository.changes(start, commit)]
        return secrets.redact(f"Change {listing(paths)}") if paths else "(no change)"

    def _retire_worker(self, why: NoAttempt) -> None:
        """Record that this worker is not to be called again."""
        index = self.turn.worker_index
        reason = one_line(secrets.redact(str(why)), 600)
        if isinstance(why, Exhausted):
            event = Retired(index, "exhausted", reason)
        elif isinstance(why, NotInstalled) and self._agent_is_optional():
            event = Retired(index, "exhausted", f"The rest needs an agent. {reason}")
        else:
            event = Retired(index, "error", f"The worker was the cause. {reason}")
        self.journal.append(event)

    def _agent_is_optional(self) -> bool:
        """`auto` promises no agent. After another worker has had its turn, none is no error."""
        index = self.turn.worker_index
        if index == 0 or self.history.recipe.worker[index].use != "auto":
            return False
        stops = {ending.stop for ending in self.history.retired.values()}
        another_worked = bool(self.history.workers_attempts) or "exhausted" in stops
        return another_worked and "error" not in stops
