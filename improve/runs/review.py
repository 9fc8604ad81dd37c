"""`--interactive`: a person sees each change, and may overrule its verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from improve.decide import Decision, Verdict
from improve.evaluate.evidence import Evaluation, Evidence
from improve.git.repository import Repository
from improve.record.events import Proposed
from improve.record.journal import Journal
from improve.runs.executor import Executor

# Shows a person an attempt, its patch and the suggested verdict, and returns their verdict.
Reviewer = Callable[[Proposed, bytes, Decision, Verdict], Verdict]


@dataclass(frozen=True)
class InteractiveReview:
    """Puts a verdict before a reviewer, and makes the evaluation fit their answer."""

    reviewer: Reviewer
    journal: Journal
    repository: Repository
    executor: Executor

    def ask(
        self, attempt: Proposed, evaluation: Evaluation, suggested: Verdict, best: Evidence
    ) -> tuple[Evaluation, Verdict]:
        commit = evaluation.evidence.commit
        if not self._can_be_kept(attempt, commit):
            return evaluation, suggested
        patch = self.repository.patch(self.journal.history.head, commit)
        chosen = self.reviewer(attempt, patch, evaluation.decision, suggested)
        if chosen == suggested:
            return evaluation, suggested

        if chosen == "keep":  # later attempts are compared with it, so it needs all its readings
            evidence = self.executor.evaluator.measure_whole(commit, best)
            if evidence.reading.error:
                self.journal.say(
                    f"A change with no reading cannot be kept: {evidence.reading.error}"
                )
                return evaluation, suggested
            evidence = replace(evidence, notes=evaluation.evidence.notes)
            evaluation = replace(evaluation, evidence=evidence)
        return replace(evaluation, overruled=suggested), chosen

    def _can_be_kept(self, attempt: Proposed, commit: str) -> bool:
        """False for no change, and for one that was made to an older best."""
        if not attempt.changed:
            return False
        head = self.journal.history.head
        return not attempt.parallel or self.repository.is_ancestor(head, commit)
