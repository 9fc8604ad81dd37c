"""The first half of an iteration: one worker call, saved as a commit."""

import time
from dataclasses import asdict, dataclass

from improve import secrets
from improve.checks.diff import Version
from improve.checks.scope import Scope
from improve.files import write_whole
from improve.measure.reading import Reading
from improve.process import interrupts
from improve.record.escape import for_commit
from improve.record.events import Calling, Proposed, Retired, Saved, Spent
from improve.record.journal import Journal
from improve.text import duration, listing, one_line
from improve.workers import aim
from improve.workers.base import Bill, Busy, Exhausted, Job, NoAttempt, NotInstalled, Unavailable, Work, Worker
from improve.workers.prompt import CLOSING, prompt
from improve.workers.runtime import oldest_runtimes
from improve.workspace.base import Workspace

FIRST_WAIT = 1
LONGEST_WAIT = 300
BUSY_CEILING = 3600  # all the waits for one attempt together


@dataclass
class Briefer:
    """Gathers what goes into a prompt."""

    workspace: Workspace
    scope: Scope
    journal: Journal

    def brief(self, number: int, best: Reading, closing: str = CLOSING) -> tuple[str, str | None]:
        """The prompt, and what it aims at."""
        journal, history, workspace = self.journal, self.journal.history, self.workspace
        chosen = self._aim(best, history.head)
        runtimes = oldest_runtimes(workspace.folder, workspace.tree.root)
        best_output, last_output = (journal.attachment(n, "output.txt") for n in (history.best.iteration, number - 1))
        text = prompt(history, self.scope, chosen, runtimes, best_output, last_output, closing)
        journal.attach(number, "prompt.md", text)
        return text, chosen.target if chosen else None

    def _aim(self, best: Reading, commit: str) -> aim.Aim | None:
        history, prefix = self.journal.history, self.scope.prefix
        version = Version(self.workspace.repository, commit)
        files = (
            [path.removeprefix(prefix) for path in version.paths if path.startswith(prefix)] if best.uncovered else []
        )

        def read(path: str) -> str:
            return (version.read(prefix + path) or b"").decode(errors="replace")

        return aim.choose(history.recipe.goal.metric, best, history.attempts, self.scope, files, read)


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

    def _call_until_free(self, rung: int, number: int, start: str, best: Reading) -> Work | None:
        worker, history = self.workers[rung], self.journal.history
        wait, waited = FIRST_WAIT, 0
        while (budget := self._budget()) is None or budget > 0:
            self.journal.step(f"Attempt {number}: {worker.name} is working")
            try:
                return self._call(rung, self._job(rung, number, start, best))
            except NoAttempt as why:
                if saved := self.workspace.abandon_edit(f"{history.refs}/unfinished"):
                    self.journal.append(Saved(number, saved, "the worker's call broke off"))
                if not isinstance(why, Busy):
                    raise
                if waited + wait > BUSY_CEILING:
                    raise Unavailable(
                        f"The {worker.name} worker was still busy after {duration(waited)} ({why}). Try again later."
                    ) from None
                if not waited:
                    self.journal.say(f"Waiting, because the {worker.name} worker is busy ({why}).")
            self.journal.step(f"Attempt {number}: {worker.name} is busy; waiting {duration(wait)}")
            self.workspace.shell.sleep(wait)
            waited, wait = waited + wait, min(2 * wait, LONGEST_WAIT)
        return None

    def _call(self, rung: int, job: Job) -> Work:
        worker, never_ran = self.workers[rung], False
        job.site.stdout.unlink(missing_ok=True)
        self.journal.append(Calling(rung, worker.name, str(job.site.scratch)))
        try:
            return worker.edit(job)
        except (Unavailable, Exhausted):
            never_ran = True
            raise
        finally:
            with interrupts.deferred():
                bill = worker.bill(job.site.scratch)
                unbilled = never_ran and bill.cost_usd is None and not bill.input_tokens
                self.journal.append(Spent(worker.name, **asdict(Bill(0) if unbilled else bill)))

    def _budget(self) -> float | None:
        history = self.journal.history
        return None if history.recipe.max_cost is None else round(history.recipe.max_cost - history.spent, 9)

    def _job(self, rung: int, number: int, start: str, best: Reading) -> Job:
        journal, history, workspace = self.journal, self.journal.history, self.workspace
        prompt_file = workspace.scratch / "prompt.md"
        site, self._target = workspace.begin_edit(start), None
        if not history.recipe.worker[rung].is_fixer:
            text, self._target = Briefer(workspace, self.scope, journal).brief(number, best)
            write_whole(prompt_file, text)
        variables = {} if (budget := self._budget()) is None else {"IMPROVE_MAX_COST": str(budget)}
        if workspace.shell.deadline is not None:
            variables["IMPROVE_MAX_TIME"] = str(max(0, int(workspace.shell.deadline - time.monotonic())))
        variables |= {"IMPROVE_RUN": history.run, "IMPROVE_ITERATION": str(number)}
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
