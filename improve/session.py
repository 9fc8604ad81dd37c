"""One process's share of a run: it wires the loop, and leaves a true record however that ends."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace

from improve import guest
from improve.brief import Briefer
from improve.checks.scope import Scope, scope_of
from improve.decide import Ending, next_step, out_of_time
from improve.errors import ImproveError, describe
from improve.evaluate.task import evaluator_for
from improve.files import remove, within, write_whole
from improve.judge import Judge
from improve.judge.choice import refuse_without_a_judge
from improve.ledger import Ledger
from improve.loop import Loop, Propose, Reviewer
from improve.options import Options, PathLike
from improve.process import OutOfTime, Shell, interrupts
from improve.process.interrupts import Interrupted
from improve.propose import Proposer
from improve.record import markdown, tsv
from improve.record.events import Ended, Saved
from improve.record.history import History
from improve.record.journal import STATE, Journal, Listener
from improve.summary import summarize
from improve.workers import worker_for
from improve.workspace import homes
from improve.workspace.base import Workspace
from improve.workspace.in_place import InPlaceWorkspace
from improve.workspace.repository import Repository
from improve.workspace.separate import SeparateWorkspace, fresh_workspace


def own_files(repository: Repository, log: str | None, *others: PathLike | None) -> list[str]:
    names = [name for name in (STATE, tsv.DEFAULT_NAME, log, *others) if name]
    return [path for name in names if (path := within(repository.folder / name, repository.root))]


class Session:
    def __init__(
        self,
        repository: Repository,
        journal: Journal,
        options: Options,
        locks: list[int],
        listeners: Sequence[Listener],
        review: Reviewer | None,
        with_guest: bool = False,
    ) -> None:
        self.repository, self.journal, self.options, self.locks = repository, journal, options, locks
        self.history, self.review, self.with_guest = journal.history, review, with_guest
        self._workspace: Workspace | None = None
        self._log = tsv.Log(repository.folder)
        journal.listeners = [self._log, *listeners]

    def run(self) -> History:
        history, signum = self.history, None
        with ExitStack() as stack:
            try:
                try:
                    self._restore_refs()
                    ending = self._foregone() or self._loop(stack).run()
                finally:
                    interrupts.ignore_from_here()
            except guest.Paused:
                return self._pause()
            except Interrupted as interrupt:
                ending, signum = Ending("interrupted", f"The run was interrupted by {interrupt}."), interrupt.signum
                failure: BaseException = interrupt
            except OutOfTime:
                ending = out_of_time(history.recipe.max_time or 0)
                failure = ImproveError("max_time ran out before the baseline was measured. Allow more time.")
            except (ImproveError, OSError) as error:
                ending, failure = Ending("error", describe(error).partition("\n")[0]), error
            self._close_workspace(stack if ending.stop == "error" else None)
            if not history.iterations:
                if isinstance(failure, ImproveError):
                    self._forget()
                raise failure
            self._record(Ended(ending.stop, ending.reason, self._publish(), signum))
            self._write_views()
        return history

    def _record(self, ended: Ended) -> None:
        try:
            self.journal.append(replace(ended, summary=summarize(self.repository, self.journal)))
        except OSError:
            if self.history.ended:
                raise
            self.journal.append(ended)  # a quota may leave room for the ending alone

    def _pause(self) -> History:
        self._close_workspace(None)
        guest.note_untracked(self.repository, self.journal, own_files(self.repository, self.history.log, None))
        return self.history

    def repeat_ending(self) -> History:
        """For a run that is over, but may have been killed before its log and report were written."""
        assert self.history.ended
        self._log.event(self.history.ended, self.history)
        self._write_views()
        return self.history

    def _restore_refs(self) -> None:
        """The journal decides what was kept. A kill may have come between it and a ref."""
        history = self.history
        if not (self.repository.common_dir / "reftable").is_dir():
            for stale in (self.repository.common_dir / history.refs).rglob("*.lock"):
                stale.unlink()
            remove(self.repository.common_dir / f"refs/heads/improve/{history.run}.lock")
        keeps = {f"{history.refs}/{keep.iteration}": keep.commit for keep in history.keeps}
        self.repository.set_refs(keeps | {f"{history.refs}/best": history.head})

    def _foregone(self) -> Ending | None:
        """A resumed run that is still at its limit needs no workspace."""
        history = self.history
        if not history.iterations or history.pending:
            return None
        step = next_step(history.recipe, history.progress(self.journal.elapsed))
        return step if isinstance(step, Ending) and step.stop != "goal" else None

    def _loop(self, stack: ExitStack) -> Loop:
        journal, started, recipe = self.journal, self.history.started, self.history.recipe
        journal.step("Preparing the workspace")
        own = own_files(self.repository, self.history.log, self.options.report, self.options.plan_file)
        workspace = self._workspace = self._new_workspace(stack, own)
        workspace.open(self.history.head, journal.say)
        scope = scope_of(self.repository.prefix, recipe, started)
        if started.narrowed and not any(map(scope.allows, workspace.files)):
            within_recipe = f" and the recipe's scope ({', '.join(recipe.scope)})" if recipe.scope else ""
            journal.say(f"No committed file matches --scope{within_recipe}, so a worker can only add new ones.")
        refuse_without_a_judge(recipe, workspace.site(trusted=True).env)
        propose = self._proposer(workspace, scope)

        def fresh(commit: str) -> AbstractContextManager[Workspace]:
            not_carried = own + workspace.made_in_the_checkout()
            return fresh_workspace(self.repository, recipe, started.run, not_carried, commit, self._shell)

        evaluator = evaluator_for(recipe)(recipe, workspace, scope, journal.step, fresh, Judge(journal))
        stack.enter_context(closing(evaluator))
        return Loop(journal, propose, evaluator, Ledger(journal, workspace), self.review)

    def _proposer(self, workspace: Workspace, scope: Scope) -> Propose:
        journal, recipe = self.journal, self.history.recipe
        if guest.is_guests(journal):
            return guest.Guest(Briefer(workspace, scope, journal), self.with_guest).propose
        workers = [worker_for(spec, workspace.site(trusted=True).env) for spec in recipe.worker]
        for spec, worker in zip(recipe.worker, workers, strict=True):
            if spec.use == "auto" and worker.name != "auto":
                budget = f"up to ${recipe.max_cost:.2f}" if recipe.max_cost else "without a cap; --max-cost sets one"
                journal.say(f"auto is {worker.name}, which may spend {budget}.")
        if recipe.max_cost and (silent := [worker.name for worker in workers if not worker.reports_cost]):
            journal.say(f"The {silent[0]} worker reports no cost, so max_cost (${recipe.max_cost:.2f}) cannot be held.")
        return Proposer(workers, workspace, scope, journal).propose

    def _shell(self) -> Shell:
        max_time = self.history.recipe.max_time
        return Shell(max_time and time.monotonic() + max_time - self.journal.elapsed, self.locks, self.history.mark)

    def _new_workspace(self, stack: ExitStack, own: list[str]) -> Workspace:
        history, repository = self.history, self.repository
        home = stack.enter_context(homes.home(history.run, repository.root))
        common = repository, history.recipe, home, stack.enter_context(self._shell()), own
        if history.started.in_place:
            return InPlaceWorkspace(*common, history.run, self.journal.removed_folder)
        return SeparateWorkspace(*common)

    def _close_workspace(self, free_space: ExitStack | None) -> None:
        """`free_space` removes the workspace at once, so that a full disk has room for the record."""
        history, workspace = self.history, self._workspace
        if workspace and (history.started.in_place or not free_space):
            saved = workspace.close(history.head, f"{history.refs}/unfinished")
            if saved and history.iterations:
                self.journal.append(Saved(len(history.iterations), saved, "the run ended during it"))
        if free_space:
            free_space.close()

    def _publish(self) -> str | None:
        """Made at the end, because moving a branch that the user has checked out garbles their status."""
        history = self.history
        if not history.keeps or history.started.plan:  # a plan has one branch for all its runs
            return None
        if history.started.in_place:
            return history.started.base_branch
        return self.repository.publish(f"improve/{history.run}", history.head)

    def _write_views(self) -> None:
        if self._log.problem:
            self.journal.say(f"Rows are missing from the log, and `improve log` has them. {self._log.problem}")
        report = markdown.report(self.history)
        write_whole(self.journal.folder / "report.md", report)
        if self.options.report:
            (path := self.repository.folder / self.options.report).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(report, encoding="utf-8")

    def _forget(self) -> None:
        """A run that never had a baseline leaves no trace, unless it has set files of the user's aside."""
        with suppress(ImproveError, OSError):
            self.repository.set_refs({f"{self.history.refs}/best": None})
        if not self.journal.removed_folder().exists():
            remove(self.journal.folder)
