"""The first half of an iteration: one worker call, saved as a commit."""

import time
from dataclasses import dataclass

from improve import secrets
from improve.brief import Briefer
from improve.checks.scope import Scope
from improve.files import write_whole
from improve.measure.reading import Reading
from improve.record.escape import for_commit
from improve.record.events import Proposed, Retired, Saved
from improve.record.journal import Journal
from improve.text import listing, one_line
from improve.workers.base import Busy, Exhausted, Job, NoAttempt, NotInstalled, Unavailable, Work, Worker
from improve.workers.calling import Caller
from improve.workspace.base import Workspace


@dataclass
class Proposer:
    workers: list[Worker]
    workspace: Workspace
    scope: Scope
    journal: Journal
    _target: str | None = None  # what the latest prompt aimed at

    def propose(self, rung: int, best: Reading) -> Proposed | None:
        """None when the worker made no attempt, and the loop should look again at who is next."""
        history, worker = self.journal.history, self.workers[rung]
        number, start = len(history.iterations), history.tip
        if history.started.offer and not history.attempts:
            return self._take_offer(history.started.offer, rung)
        began, spent, unpriced = time.monotonic(), history.spent, history.unpriced
        try:
            if (work := self._call_until_free(rung, number, start, best)) is None:
                return None
        except (Exhausted, Unavailable) as why:
            self._retire(rung, why)
            return None
        action = one_line(secrets.redact(work.action), 200)
        snapshot = self.workspace.snapshot(
            f"{for_commit(action) or 'Attempt'}\n", self.scope.allows if work.trim_to_scope else None
        )
        self.workspace.repository.set_refs({f"{history.refs}/{number}": snapshot.commit})
        if not action:
            paths = [change.path for change in self.workspace.repository.changes(start, snapshot.commit)]
            action = secrets.redact(f"Change {listing(paths)}") if paths else "(no change)"
        self.journal.attach(number, "worker.txt", work.output)
        failure = work.crash or (work.complaint if snapshot.commit == start else None)
        repository = self.workspace.repository
        will_be_judged = snapshot.commit != start and not (failure or snapshot.refusal)
        proposed = Proposed(
            iteration=number,
            rung=rung,
            worker=worker.name,
            action=action,
            start=start,
            commit=snapshot.commit,
            seconds=time.monotonic() - began,
            cost_usd=round(history.spent - spent, 6) if history.unpriced == unpriced else None,
            target=work.target or self._target,
            tree=repository.git("rev-parse", f"{snapshot.commit}^{{tree}}") if will_be_judged else None,
            failure=failure and " ".join(filter(None, [failure, self.workspace.left_out(failure)])),
            refusal=snapshot.refusal,
            notes=work.notes + snapshot.notes,
        )
        self.journal.append(proposed)
        return proposed

    def _take_offer(self, commit: str, rung: int) -> Proposed:
        history, repository = self.journal.history, self.workspace.repository
        attempt = repository.commit(f"{commit}^{{tree}}", history.head, "Offered work\n")
        repository.set_refs({f"{history.refs}/1": attempt})
        proposed = Proposed(1, rung, "offer", f"The work in {commit[:12]}", history.head, attempt, 0, cost_usd=0)
        self.journal.append(proposed)
        return proposed

    def _call_until_free(self, rung: int, number: int, start: str, best: Reading) -> Work | None:
        worker, journal = self.workers[rung], self.journal
        caller = Caller(worker, "worker", rung, journal.append, journal.step)
        while (budget := self._budget()) is None or budget > 0:
            journal.step(f"Attempt {number}: {worker.name} is working")
            try:
                job = self._job(rung, number, start, best)
                with caller.billed(job.site):
                    return worker.edit(job)
            except NoAttempt as why:
                if saved := self.workspace.abandon_edit(f"{journal.history.refs}/unfinished"):
                    journal.append(Saved(number, saved, "the worker's call broke off"))
                if not isinstance(why, Busy):
                    raise
                caller.wait(why, self.workspace.shell)
        return None

    def _budget(self) -> float | None:
        history = self.journal.history
        return None if history.recipe.max_cost is None else round(history.recipe.max_cost - history.spent, 9)

    def _job(self, rung: int, number: int, start: str, best: Reading) -> Job:
        journal, history, workspace = self.journal, self.journal.history, self.workspace
        prompt_file = workspace.scratch / "prompt.md"
        site, self._target = workspace.begin_edit(start), None
        if not history.recipe.worker[rung].is_fixer:
            bare = history.recipe.worker[rung].command is not None
            text, self._target = Briefer(workspace, self.scope, journal).brief(number, best, bare=bare)
            write_whole(prompt_file, text)
        variables = {} if (budget := self._budget()) is None else {"IMPROVE_MAX_COST": str(budget)}
        if workspace.shell.deadline is not None:
            variables["IMPROVE_MAX_TIME"] = str(max(0, int(workspace.shell.deadline - time.monotonic())))
        variables |= history.variables(number)
        return Job(
            site=site.adding(variables | {"IMPROVE_PROMPT_FILE": str(prompt_file)}),
            untrusted=workspace.site(),
            root=workspace.tree.root,
            prompt_file=prompt_file,
            recipe=history.recipe,
            scope=self.scope,
            earlier=[attempt for attempt in history.attempts if attempt.rung == rung],
            budget=budget,
            best=best,
        )

    def _retire(self, rung: int, why: NoAttempt) -> None:
        history, reason = self.journal.history, one_line(secrets.redact(str(why)), 600)
        # `auto` promises no agent. After another worker has had its turn, finding none is no error.
        others_ran = history.attempts or any(ending.stop == "exhausted" for ending in history.retired.values())
        optional = isinstance(why, NotInstalled) and history.recipe.worker[rung].use == "auto" and rung and others_ran
        if isinstance(why, Exhausted) or optional:
            self.journal.append(
                Retired(rung, "exhausted", f"The rest needs an agent. {reason}" if optional else reason)
            )
        else:
            self.journal.append(Retired(rung, "error", f"The worker was the cause. {reason}"))
