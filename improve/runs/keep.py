"""Carrying out a verdict in the refs, the journal and the workspace, safely against a crash.

The attempt's ref and files are written first. Then comes the journal's row, which is the moment of
decision. All that follows the row can be done again from it.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from improve.decide import Verdict
from improve.evaluate.evidence import Evaluation, Evidence
from improve.files import remove
from improve.git.repository import Repository
from improve.process import interrupts
from improve.record.events import Iteration, Proposed, Saved
from improve.record.journal import Journal
from improve.runs.executor import FollowsVerdicts
from improve.runs.kinds import PARTS
from improve.runs.rows import attempt_row, baseline_row


@dataclass
class Keeper:
    """Keeps and reverts attempts, and knows which commit is best."""

    journal: Journal
    repository: Repository
    workspace: FollowsVerdicts
    _best: Evidence | None = None

    @property
    def best(self) -> Evidence:
        if self._best is None:  # the run was resumed
            self._best = Evidence.read(self.journal, self.journal.history.best.iteration)
        return self._best

    def record_baseline(self, baseline: Evidence, seconds: float) -> None:
        self.journal.attach(0, "output.txt", baseline.reading.output)
        baseline.save(self.journal, 0)
        self.journal.append(baseline_row(self.journal.history, baseline, seconds))
        self._best = baseline
        self.workspace.keep(baseline.commit)
        for note in baseline.notes:
            self.journal.say(note)

    def record_whole_suite(self, row: Iteration, evidence: Evidence) -> None:
        """Make a whole reading best. Where keeps were dropped, its commit is a new one."""
        self.workspace.check_undisturbed()
        for attempt in list(self.journal.history.waiting.values()):
            if not attempt.parallel:
                self._free_its_number(attempt)
        self.journal.attach(row.iteration, "output.txt", evidence.reading.output)
        evidence.save(self.journal, row.iteration)
        with interrupts.deferred():
            self.repository.set_refs({f"{self.journal.history.refs}/best": evidence.commit})
            self.journal.append(row)
            self._best = evidence
            if row.drops:
                self.workspace.keep(evidence.commit)

    def _free_its_number(self, attempt: Proposed) -> None:
        """Let an attempt that ran out of time wait as a parallel one does, for a later row."""
        history = self.journal.history
        waiting = replace(attempt, parallel=True)
        folder = self.journal.folder / attempt.folder
        if folder.is_dir():
            shutil.copytree(folder, self.journal.folder / waiting.folder, dirs_exist_ok=True)
        self.repository.set_refs({history.ref_of(waiting): attempt.commit})
        self.journal.append(waiting)
        self.repository.set_refs({history.ref_of(attempt): None})
        remove(folder)

    def correct_best(self, corrected: Evidence | None) -> None:
        """Take over what a second look has shown. The next row tells the journal."""
        if corrected and corrected.commit == self.best.commit:
            corrected.save(self.journal, self.journal.history.best.iteration)
            self._best = corrected

    def keep(self, attempt: Proposed, evaluation: Evaluation) -> None:
        """Commit the files that were measured on top of best, and make that commit best."""
        self.workspace.check_undisturbed()
        history = self.journal.history
        before = evaluation.against or self.best.reading
        row = attempt_row(history, attempt, evaluation, "keep", self.best)
        message = PARTS[history.recipe.kind].commit_message(history, row, before)
        tree = self.repository.tree_of(evaluation.evidence.commit)
        commit = self._signed(self.repository.commit(tree, history.head, message))
        evidence = replace(evaluation.evidence, commit=commit)

        with self._files_under_number(attempt, row.iteration):
            self.journal.attach(row.iteration, "output.txt", evaluation.output)
            evidence.save(self.journal, row.iteration)
            if row.salvaged:
                self._save_what_was_left_out(attempt, commit, row.iteration)
            with interrupts.deferred():
                self.repository.set_refs({f"{history.refs}/best": commit})
                self.journal.append(replace(row, commit=commit))
                self._best = evidence
                self._ref_under_number(attempt, row.iteration, commit)
                self.workspace.keep(commit)

    def revert_or_hold(self, attempt: Proposed, evaluation: Evaluation, verdict: Verdict) -> None:
        """Record an attempt that is not kept, and move the workspace to the next one's start."""
        history = self.journal.history
        row = attempt_row(history, attempt, evaluation, verdict, self.best)
        with self._files_under_number(attempt, row.iteration):
            if attempt.parallel:
                self._ref_under_number(attempt, row.iteration, attempt.commit)
            self.journal.attach(row.iteration, "output.txt", evaluation.output)
            self.journal.append(row)
            self.workspace.revert(history.tip)

    def _signed(self, commit: str) -> str:
        commit = self.repository.signed(commit)
        if self.repository.why_unsigned:
            self.journal.say_once(self.repository.why_unsigned)
        return commit

    @contextmanager
    def _files_under_number(self, attempt: Proposed, number: int) -> Iterator[None]:
        """Copy a parallel attempt's files to its row's folder, and remove the old at the end."""
        waited_in = self.journal.folder / attempt.folder
        if attempt.parallel and waited_in.is_dir():
            shutil.copytree(waited_in, self.journal.folder / str(number), dirs_exist_ok=True)
        yield
        if attempt.parallel:
            remove(waited_in)

    def _ref_under_number(self, attempt: Proposed, number: int, commit: str) -> None:
        """Point the row's ref at a commit, in place of the ref under which the attempt waited."""
        history = self.journal.history
        refs: dict[str, str | None] = {history.ref_of(attempt): None}
        refs[f"{history.refs}/{number}"] = commit  # the same ref, unless the attempt is parallel
        self.repository.set_refs(refs)

    def _save_what_was_left_out(self, attempt: Proposed, kept: str, number: int) -> None:
        whole = self.repository.tree_of(attempt.commit)
        rest = self.repository.commit(whole, kept, "What was left out\n")
        self.repository.pin(f"{self.journal.history.refs}/left-out", rest)
        self.journal.append(Saved(number, rest, "it was left out"))
