"""The first half of an iteration: one worker call, saved as a commit."""

import time

from improve import secrets
from improve.files import write_whole
from improve.measure.reading import Reading
from improve.prompt.writer import Briefer
from improve.record.events import Proposed, Retired, Saved
from improve.report.escape import for_commit
from improve.runs.turns import Turn
from improve.text import listing, one_line
from improve.workers.base import (
    Busy,
    Exhausted,
    Job,
    NoAttempt,
    NotInstalled,
    Unavailable,
    Work,
    Worker,
)
from improve.workers.calling import Caller


class Proposer:
    """For one turn."""

    def __init__(self, worker: Worker, briefer: Briefer, turn: Turn) -> None:
        self.worker, self.briefer, self.turn = worker, briefer, turn
        self.journal, self.history, self.workspace = (
            briefer.journal,
            briefer.journal.history,
            briefer.workspace,
        )
        self._caller = Caller(
            worker, "worker", turn.rung, self.journal.append, self.journal.step, turn.number
        )
        self._target: str | None = None  # what the prompt aimed at

    def propose(self, best: Reading) -> Proposed | None:
        """None when the worker made no attempt, and the loop should look again at who is next."""
        history, began = self.history, time.monotonic()
        try:
            if history.started.offer and not history.attempts:
                proposed = self._offered(history.started.offer)
            elif work := self._call_until_free(best):
                proposed = self._saved(work, began)
            else:
                return None
        except (Exhausted, Unavailable) as why:
            self._retire(why)
            return None
        self.workspace.repository.set_refs({history.ref_of(proposed): proposed.commit})
        self.journal.append(proposed)
        return proposed

    def _offered(self, commit: str) -> Proposed:
        head = self.history.head
        attempt = self.workspace.repository.commit(f"{commit}^{{tree}}", head, "Offered work\n")
        return Proposed(
            1, self.turn.rung, "offer", f"The work in {commit[:12]}", head, attempt, 0, cost_usd=0
        )

    def _saved(self, work: Work, began: float) -> Proposed:
        workspace, repository, start = self.workspace, self.workspace.repository, self.history.tip
        action = one_line(secrets.redact(work.action), 200)
        keep = self.briefer.scope.allows if work.trim_to_scope else None
        snapshot = workspace.snapshot(f"{for_commit(action) or 'Attempt'}\n", keep)
        if not action:
            paths = [change.path for change in repository.changes(start, snapshot.commit)]
            action = secrets.redact(f"Change {listing(paths)}") if paths else "(no change)"
        self.journal.attach(self.turn.folder, "worker.txt", work.output)
        failure = work.crash or (work.complaint if snapshot.commit == start else None)
        will_be_judged = snapshot.commit != start and not (failure or snapshot.refusal)
        return Proposed(
            iteration=self.turn.number,
            rung=self.turn.rung,
            worker=self.worker.name,
            action=action,
            start=start,
            commit=snapshot.commit,
            seconds=time.monotonic() - began,
            cost_usd=self._caller.usage.cost_usd,
            target=work.target or self._target,
            tree=repository.tree_of(snapshot.commit) if will_be_judged else None,
            failure=failure and " ".join(filter(None, [failure, workspace.left_out(failure)])),
            refusal=snapshot.refusal,
            notes=work.notes + snapshot.notes,
            parallel=self.turn.of > 1,
        )

    def _call_until_free(self, best: Reading) -> Work | None:
        journal, number = self.journal, self.turn.number
        while (budget := self._budget()) is None or budget > 0:
            together = f"Attempts {number - self.turn.slot} to {number - self.turn.slot + self.turn.of - 1}"
            journal.step(
                f"{together if self.turn.of > 1 else f'Attempt {number}'}: {self.worker.name} is working"
            )
            try:
                job = self._job(best, budget)
                with self._caller.billed(job.site):
                    return self.worker.edit(job)
            except NoAttempt as why:
                if saved := self.workspace.abandon_edit(f"{self.history.refs}/unfinished"):
                    journal.append(Saved(number, saved, "the worker's call broke off"))
                if not isinstance(why, Busy):
                    raise
                self._caller.wait(why, self.workspace.shell)
        return None

    def _budget(self) -> float | None:
        return None if self.turn.budget is None else round(self.turn.budget - self._caller.spent, 9)

    def _job(self, best: Reading, budget: float | None) -> Job:
        history, workspace, turn = self.history, self.workspace, self.turn
        prompt_file, spec = workspace.scratch / "prompt.md", history.recipe.worker[turn.rung]
        site = workspace.begin_edit(history.tip)
        if not spec.is_fixer:
            text, self._target = self.briefer.brief(
                turn.folder, turn.slot, turn.of, best, bare=spec.command is not None
            )
            write_whole(prompt_file, text)
        variables = history.variables(turn.number) | (
            {} if budget is None else {"IMPROVE_MAX_COST": str(budget)}
        )
        if workspace.shell.deadline is not None:
            variables["IMPROVE_MAX_TIME"] = str(
                max(0, int(workspace.shell.deadline - time.monotonic()))
            )
        return Job(
            site=site.adding(variables | {"IMPROVE_PROMPT_FILE": str(prompt_file)}),
            untrusted=workspace.site(),
            root=workspace.tree.root,
            prompt_file=prompt_file,
            recipe=history.recipe,
            scope=self.briefer.scope,
            earlier=[attempt for attempt in history.attempts if attempt.rung == turn.rung],
            budget=budget,
            best=best,
        )

    def _retire(self, why: NoAttempt) -> None:
        history, rung, reason = (
            self.history,
            self.turn.rung,
            one_line(secrets.redact(str(why)), 600),
        )
        # `auto` promises no agent. After another worker has had its turn, finding none is no error.
        others_ran = history.attempts or any(
            ending.stop == "exhausted" for ending in history.retired.values()
        )
        optional = (
            isinstance(why, NotInstalled)
            and history.recipe.worker[rung].use == "auto"
            and rung
            and others_ran
        )
        optional = optional and not any(
            ending.stop == "error" for ending in history.retired.values()
        )
        if isinstance(why, Exhausted) or optional:
            self.journal.append(
                Retired(rung, "exhausted", "The rest needs an agent. " * bool(optional) + reason)
            )
        else:
            self.journal.append(Retired(rung, "error", f"The worker was the cause. {reason}"))
