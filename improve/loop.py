"""The loop: stop? → propose → evaluate → keep or revert → record."""

import time
from dataclasses import dataclass

from improve.decide import Decision, Ending, next_step, verdict_for
from improve.evaluate import Evaluation, Evaluator, Evidence
from improve.ledger import Ledger
from improve.propose import Proposer
from improve.record.events import Proposed
from improve.record.journal import Journal


@dataclass
class Loop:
    journal: Journal
    proposer: Proposer
    evaluator: Evaluator
    ledger: Ledger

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
                    return step
                attempt = self.proposer.propose(step)
            if attempt is not None:
                self._judge(attempt)

    def _judge(self, attempt: Proposed) -> None:
        history, began = self.journal.history, time.monotonic()
        changed = attempt.commit != attempt.start
        if attempt.failure:
            evaluation = Evaluation(Decision("failed", attempt.failure), Evidence(attempt.commit))
        elif attempt.refusal:
            evaluation = Evaluation(Decision("rejected", attempt.refusal), Evidence(attempt.commit))
        elif not changed:
            evaluation = Evaluation(Decision("unchanged", "the worker changed nothing"), Evidence(attempt.commit))
        else:
            evaluation = self.evaluator.evaluate(attempt.commit, self.ledger.best)
        outcome = evaluation.decision.outcome
        verdict = verdict_for(outcome, changed=changed, held=history.held, tolerate=history.recipe.tolerate)
        self.ledger.settle(attempt, evaluation, verdict, attempt.seconds + time.monotonic() - began)
