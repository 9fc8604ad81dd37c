"""One process's share of a run: it wires the loop, and leaves a true record however that ends."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from improve.decide import Ending, next_step, out_of_time
from improve.errors import ImproveError, describe
from improve.files import remove, write_whole
from improve.git.repository import Repository
from improve.process import OutOfTime, interrupts
from improve.process.interrupts import Interrupted
from improve.record import tsv
from improve.record.events import Ended
from improve.record.history import History
from improve.record.journal import Journal, Listener
from improve.report import markdown
from improve.report.location import with_checked_location
from improve.runs import agent_driven
from improve.runs.keep import Ledger
from improve.runs.local import Stations
from improve.runs.loop import Loop, Reviewer
from improve.runs.options import Options
from improve.runs.outputs import own_files, write_report
from improve.runs.parallel import Crew
from improve.runs.summary import summarize

if TYPE_CHECKING:
    from improve.runs.cluster.executor import ClusterStations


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
        self.repository, self.journal, self.options, self.locks = (
            repository,
            journal,
            options,
            locks,
        )
        self.history, self.review, self.with_guest = journal.history, review, with_guest
        self._log = tsv.Log(repository.folder)
        journal.listeners = [self._log, *listeners]

    def run(self) -> History:
        history, signum = self.history, None
        with ExitStack() as stack:
            stations = self._stations(stack)
            try:
                try:
                    self._restore_refs()
                    ending = self._foregone() or self._loop(stations).run()
                finally:
                    interrupts.ignore_from_here()
            except agent_driven.Paused:
                stations.close()
                agent_driven.note_untracked(
                    self.repository, self.journal, own_files(self.repository, history.log)
                )
                return history
            except Interrupted as interrupt:
                ending, signum = (
                    Ending("interrupted", f"The run was interrupted by {interrupt}."),
                    interrupt.signum,
                )
                failure: BaseException = interrupt
            except OutOfTime:
                ending = out_of_time(history.recipe.max_time or 0)
                failure = ImproveError(
                    "max_time ran out before the baseline was measured. Allow more time."
                )
            except (ImproveError, OSError) as error:
                ending, failure = Ending("error", describe(error).partition("\n")[0]), error
            stations.close(in_a_hurry=ending.stop == "error")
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

    def repeat_ending(self) -> History:
        """For a run that is over, but may have been killed before its log and report were written."""
        assert self.history.ended
        self._log.event(self.history.ended, self.history)
        self.history = with_checked_location(self.history, self.repository.folder)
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

    def _stations(self, stack: ExitStack) -> "Stations | ClusterStations":
        history, options = self.history, self.options
        own = own_files(self.repository, history.log, options.report, options.plan_file)
        if address := (history.started.cluster if options.cluster is None else options.cluster):
            from improve.runs.cluster.executor import ClusterStations

            return ClusterStations(self.repository, self.journal, own, address)
        return Stations(self.repository, self.journal, own, self.locks, stack, self.with_guest)

    def _loop(self, stations: "Stations | ClusterStations") -> Loop:
        self.journal.step("Preparing the workspace")
        (first := stations.open()).vet()
        crew = Crew(first, stations.open, self.options.jobs or self.history.started.jobs)
        return Loop(self.journal, crew, Ledger(self.journal, self.repository, first), self.review)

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
            self.journal.say(
                f"Rows are missing from the log, and `improve log` has them. {self._log.problem}"
            )
        report = markdown.report(self.history)
        write_whole(self.journal.folder / "report.md", report)
        if self.options.report:
            write_report(self.repository.folder / self.options.report, report)

    def _forget(self) -> None:
        """A run that never had a baseline leaves no trace, unless it has set files of the user's aside."""
        with suppress(ImproveError, OSError):
            self.repository.set_refs({f"{self.history.refs}/best": None})
        if not self.journal.removed_folder().exists():
            remove(self.journal.folder)
