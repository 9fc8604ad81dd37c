"""Builds the loop for a new or resumed run, and records how it ended."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from improve.checks.scope import scope_of
from improve.decide import Ending, next_step, out_of_time
from improve.errors import ImproveError, describe
from improve.files import remove, write_whole
from improve.git.repository import Repository
from improve.memory.runs import learn_from_run
from improve.memory.store import StoreError
from improve.process import OutOfTime, interrupts
from improve.process.interrupts import Interrupted
from improve.record import tsv
from improve.record.events import Ended
from improve.record.history import History
from improve.record.inbox import Inbox
from improve.record.journal import Journal, Listener
from improve.record.live import LiveFile
from improve.record.result import steering_of
from improve.report import markdown
from improve.report.location import with_checked_location
from improve.runs.agent_checkout import is_agent_driven
from improve.runs.executor import ExecutorPool
from improve.runs.keep import Keeper
from improve.runs.kinds import PARTS
from improve.runs.local_pool import LocalExecutorPool
from improve.runs.locks import Locks
from improve.runs.loop import Loop
from improve.runs.mode import Mode, Paused
from improve.runs.offer import OfferLoop
from improve.runs.options import Options
from improve.runs.outputs import own_files, write_report
from improve.runs.progress import progress_of
from improve.runs.requests import RequestReader
from improve.runs.review import InteractiveReview, Reviewer
from improve.runs.summary import summarize

# What ends a run before its loop does. Any other exception is a bug of ours.
_CUT_SHORT = (Interrupted, OutOfTime, ImproveError, OSError)


class Session:
    """The part of a run that one process does, from a start or a resume to an ending or a pause."""

    def __init__(
        self,
        repository: Repository,
        journal: Journal,
        options: Options,
        mode: Mode,
        locks: Locks,
        listeners: Sequence[Listener],
        reviewer: Reviewer | None,
        plans_requests: RequestReader | None,
    ) -> None:
        self.repository = repository
        self.journal = journal
        self.history = journal.history
        self.options = options
        self.mode = mode
        self.locks = locks
        self.reviewer = reviewer
        self._log = tsv.Log(repository.folder)
        self._inbox = Inbox.of(repository.git_dir, self.history.run)
        self._plans_requests = plans_requests
        journal.listeners = [self._log, self._show_as_going(), *listeners]

    def _show_as_going(self) -> LiveFile:
        """This comes before the first event, so that the run never looks as if it was killed."""
        repository = self.repository
        is_part = self._plans_requests is not None
        live = LiveFile(
            repository.git_dir, self.history.run, repository.prefix, is_part_of_a_plan=is_part
        )
        was_cut_short = self.history.ended or live.path.exists()
        if was_cut_short or not is_agent_driven(self.journal):  # else it only paused
            self._inbox.withdraw_stop()
        return self.locks.enter_context(live)

    def run(self) -> History:
        with ExitStack() as stack:
            pool = self._executor_pool(stack)
            try:
                ending = self._run_loop(pool)
            except Paused:
                pool.close()
                own = own_files(self.repository, self.history.log)
                self.mode.remember_checkout(self.repository, self.journal, own)
            except _CUT_SHORT as failure:
                self._end_early(failure, pool)
            else:
                pool.close(after_an_error=ending.stop == "error")
                self._end(ending)
        with suppress(StoreError, OSError):  # `improve learn` finds the same in the journal
            learn_from_run(self.repository.folder, self.history)
        return self.history

    def repeat_ending(self) -> History:
        """Write the log and the report of a run that is over. A kill may have come before them."""
        assert self.history.ended
        self._log.event(self.history.ended, self.history)
        self.history = with_checked_location(self.history, self.repository.folder)
        self._write_reports()
        return self.history

    def _executor_pool(self, stack: ExitStack) -> ExecutorPool:
        options = self.options
        own = own_files(self.repository, self.history.log, options.report, options.plan_file)
        if options.cluster:
            from improve.runs.cluster.executor import ClusterExecutorPool  # Dask is an extra

            return ClusterExecutorPool(self.repository, self.journal, own, options.cluster)
        return LocalExecutorPool(self.repository, self.journal, own, self.mode, self.locks, stack)

    def _run_loop(self, pool: ExecutorPool) -> Ending:
        try:
            with self._reading_requests() as requests, requests.serving(self.journal):
                self._restore_refs()
                return self._limit_still_reached() or self._build_loop(pool, requests).run()
        finally:
            interrupts.ignore_from_here()

    @contextmanager
    def _reading_requests(self) -> Iterator[RequestReader]:
        if self._plans_requests:
            yield self._plans_requests
            return
        requests = RequestReader(self._inbox, steering_of(self.history), self.journal.listeners)
        with requests.reading_meanwhile():
            yield requests

    def _build_loop(self, pool: ExecutorPool, requests: RequestReader) -> Loop:
        journal = self.journal
        repository = self.repository
        recipe = self.history.recipe
        started = self.history.started

        journal.step("Preparing the workspace")
        executor = pool.open()
        project = executor.prepare()
        scope = scope_of(repository.prefix, recipe, started)
        writer_class = PARTS[recipe.kind].prompt_writer
        prompts = writer_class(journal, repository, scope, project, self.mode.closing)
        keeper = Keeper(journal, repository, executor.workspace)
        review = None
        if self.reviewer:
            review = InteractiveReview(self.reviewer, journal, repository, executor)

        parts = journal, prompts, executor, keeper, review, requests
        jobs = self.options.jobs or 1
        round_was_cut_short = any(attempt.parallel for attempt in self.history.waiting.values())
        if started.offer:
            return OfferLoop(*parts)
        if jobs > 1 or round_was_cut_short:
            from improve.runs.parallel import ParallelLoop  # a serial run starts sooner without it

            return ParallelLoop(*parts, jobs, pool.open)
        return Loop(*parts)

    def _restore_refs(self) -> None:
        """Make the refs agree with the journal. A kill may have come between a row and its ref."""
        history = self.history
        git_dir = self.repository.common_dir
        if not (git_dir / "reftable").is_dir():
            for stale in (git_dir / history.refs).rglob("*.lock"):
                stale.unlink()
            remove(git_dir / f"refs/heads/improve/{history.run}.lock")
        keeps = {f"{history.refs}/{keep.iteration}": keep.commit for keep in history.keeps}
        self.repository.set_refs(keeps | {f"{history.refs}/best": history.head})

    def _limit_still_reached(self) -> Ending | None:
        """Give the ending of a resumed run that has nothing to do, and so needs no workspace."""
        history = self.history
        if not history.iterations or history.pending or history.left_to_replay:
            return None
        step = next_step(history.recipe, progress_of(self.journal, self.repository))
        if not isinstance(step, Ending) or step.stop == "goal" or history.work_fails:
            return None
        return None if history.is_unconfirmed and self.mode.may_confirm else step

    def _end_early(self, failure: BaseException, pool: ExecutorPool) -> None:
        """Record a run that was cut short. One with no baseline has no record, and raises."""
        signum = None
        if isinstance(failure, Interrupted):
            ending = Ending("interrupted", f"The run was interrupted by {failure}.")
            signum = failure.signum
        elif isinstance(failure, ImproveError | OSError):
            ending = Ending("error", describe(failure).partition("\n")[0])
        else:
            ending = out_of_time(self.history.recipe.max_time or 0)
            failure = ImproveError(
                "max_time ran out before the baseline was measured. Allow more time."
            )

        pool.close(after_an_error=ending.stop == "error")
        if not self.history.iterations:
            if isinstance(failure, ImproveError):
                self._forget_run()
            raise failure
        self._end(ending, signum)

    def _end(self, ending: Ending, signum: int | None = None) -> None:
        history = self.history
        branch = None
        has_kept_any = history.keeps or history.dropped
        if has_kept_any and not history.started.plan:  # a plan has one branch for all its runs
            branch = self.mode.publish(self.repository, history)
        ended = Ended(ending.stop, ending.reason, branch, signum)
        try:
            self.journal.append(replace(ended, summary=summarize(self.repository, self.journal)))
        except OSError:
            if history.ended:
                raise
            self.journal.append(ended)  # a quota may leave room for the ending alone
        self._inbox.withdraw_stop()
        self._write_reports()

    def _write_reports(self) -> None:
        if problem := self._log.problem:
            self.journal.say(
                f"Rows are missing from the log, and `improve log` has them. {problem}"
            )
        report = markdown.report(self.history)
        write_whole(self.journal.folder / "report.md", report)
        if self.options.report:
            write_report(self.repository.folder / self.options.report, report)

    def _forget_run(self) -> None:
        """Remove a run that never had a baseline, unless it has set files of the user's aside."""
        with suppress(ImproveError, OSError):
            self.repository.set_refs({f"{self.history.refs}/best": None})
        if not self.journal.removed_folder().exists():
            remove(self.journal.folder)
