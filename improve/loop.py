"""The loop: stop? → propose → evaluate → keep or revert → record."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from improve.decide import Decision, Ending, Verdict, next_step, verdict_for
from improve.evaluate import Evaluation, Evaluator, Evidence
from improve.ledger import Ledger
from improve.measure.reading import Reading
from improve.record.events import Proposed
from improve.record.history import History
from improve.record.journal import Journal

Propose = Callable[[int, Reading], Proposed | None]  # given the worker's place in the recipe, and best
Reviewer = Callable[[Proposed, bytes, Decision, Verdict], Verdict]  # a person, shown the patch


@dataclass
class Loop:
    journal: Journal
    propose: Propose
    evaluator: Evaluator
    ledger: Ledger
    review: Reviewer | None = None

    def run(self) -> Ending:
        history = self.journal.history
        if not history.iterations:
            began = time.monotonic()
            self.ledger.open(self.evaluator.baseline(history.head), time.monotonic() - began)
        while True:
            attempt = history.pending  # paid for before the run was cut short
            if attempt is None:
                step = next_step(history.recipe, history.progress(self.journal.elapsed))
                if isinstance(step, Ending):
                    return self._confirm(step) if step.stop == "goal" and history.keeps else step
                attempt = self.propose(step, self.ledger.best.reading)
            if attempt is not None:
                self._assess(attempt)

    def _assess(self, attempt: Proposed) -> None:
        history, began = self.journal.history, time.monotonic()
        foregone = _foregone(attempt, history)
        if foregone:
            evaluation = Evaluation(foregone, Evidence(attempt.commit))
        else:
            evaluation = self.evaluator.assess(attempt.commit, self.ledger.best)
        outcome, seconds = evaluation.decision.outcome, attempt.seconds + time.monotonic() - began
        verdict = verdict_for(outcome, changed=attempt.changed, held=history.held, tolerate=history.recipe.tolerate)
        if self.review and attempt.changed:
            patch = self.evaluator.workspace.repository.patch(history.head, evaluation.evidence.commit)
            if (chosen := self.review(attempt, patch, evaluation.decision, verdict)) != verdict:
                evaluation, verdict = self._overrule(evaluation, verdict, chosen)
        self.ledger.settle(history.pending or attempt, evaluation, verdict, seconds)

    def _confirm(self, ending: Ending) -> Ending:
        reading, why = self.evaluator.confirm(self.ledger.best, self.journal.history.started.base)
        self.ledger.confirm(reading, why is None)
        if why:
            return Ending("unconfirmed", f"The goal was reached, but did not hold when measured again: {why}.")
        return ending

    def _overrule(self, evaluation: Evaluation, suggested: Verdict, chosen: Verdict) -> tuple[Evaluation, Verdict]:
        if chosen == "keep":  # later attempts are compared with it, so it needs all its readings
            evidence = self.evaluator.measure_whole(evaluation.evidence.commit, self.ledger.best)
            if evidence.reading.error:
                self.journal.say(f"A change with no reading cannot be kept: {evidence.reading.error}")
                return evaluation, suggested
            evaluation = replace(evaluation, evidence=replace(evidence, notes=evaluation.evidence.notes))
        return replace(evaluation, overruled=suggested), chosen


def _foregone(attempt: Proposed, history: History) -> Decision | None:
    if attempt.failure:
        return Decision("failed", attempt.failure)
    if attempt.refusal:
        return Decision("rejected", attempt.refusal)
    if same := history.reverted_before(attempt.tree):
        outcome = same.outcome if same.outcome and same.outcome != "improved" else "rejected"
        return Decision(outcome, f"the same change as attempt {same.iteration}, so not measured again: {same.reason}")
    return None if attempt.changed else Decision("unchanged", "the worker changed nothing")
