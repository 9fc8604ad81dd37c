"""The loop: stop? → propose → evaluate → keep or revert → record."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from improve.decide import Decision, Ending, Verdict, next_step, verdict_for
from improve.evaluate import Evaluation, Evidence
from improve.record.events import Proposed
from improve.record.journal import Journal
from improve.runs.keep import Ledger
from improve.runs.parallel import Crew
from improve.runs.turns import best_first, turns

Reviewer = Callable[[Proposed, bytes, Decision, Verdict], Verdict]  # a person, shown the patch


@dataclass
class Loop:
    journal: Journal
    crew: Crew
    ledger: Ledger
    review: Reviewer | None = None

    def run(self) -> Ending:
        history = self.journal.history
        if not history.iterations:
            began = time.monotonic()
            self.ledger.open(self.crew.first.baseline(history.head), time.monotonic() - began)
        while True:
            if history.waiting:  # they were paid for before the run was cut short
                evaluated = self.crew.compare(history, self.ledger.best)
            else:
                step = next_step(history.recipe, history.progress(self.journal.elapsed))
                if isinstance(step, Ending):
                    return self._confirm(step) if step.stop == "goal" and history.keeps else step
                evaluated = self.crew.attempt(
                    turns(history, step, self.crew.jobs), history, self.ledger.best
                )
            for attempt in best_first(history, evaluated):
                self._decide(*self._evaluate(attempt, evaluated.get(attempt.iteration)))

    def _evaluate(self, attempt: Proposed, known: Evaluation | None) -> tuple[Proposed, Evaluation]:
        """An attempt that another has overtaken is replayed on top of that one, unless it had lost anyway."""
        history = self.journal.history
        overtaken = (
            attempt.start != history.tip
            and attempt.changed
            and not (attempt.failure or attempt.refusal)
        )
        if known and not (overtaken and known.decision.outcome == "improved"):
            return attempt, known
        if overtaken:
            if (commit := self.ledger.repository.replay(attempt.commit, history.head)) is None:
                why = "it conflicts with a change that was kept meanwhile, and may be worth making again"
                return replace(attempt, tree=None), Evaluation(
                    Decision("unchanged", why), Evidence(attempt.commit)
                )
            attempt = replace(
                attempt,
                commit=commit,
                tree=None,
                seconds=attempt.seconds + (known.seconds if known else 0),
            )
        return attempt, self.crew.first.assess(attempt, self.ledger.best)

    def _decide(self, attempt: Proposed, evaluation: Evaluation) -> None:
        history, decision = self.journal.history, evaluation.decision
        tolerate = history.recipe.tolerate
        verdict = verdict_for(
            decision.outcome, changed=attempt.changed, held=history.held, tolerate=tolerate
        )
        if (
            self.review
            and attempt.changed
            and (patch := self.ledger.patch(attempt, evaluation)) is not None
        ):
            chosen = self.review(attempt, patch, decision, verdict)
            if chosen != verdict:
                evaluation, verdict = self._overrule(evaluation, verdict, chosen)
        self.ledger.settle(attempt, evaluation, verdict)

    def _confirm(self, ending: Ending) -> Ending:
        reading, why = self.crew.first.confirm(self.ledger.best, self.journal.history.started.base)
        self.ledger.confirm(reading, why is None)
        if why:
            return Ending(
                "unconfirmed", f"The goal was reached, but did not hold when measured again: {why}."
            )
        return ending

    def _overrule(
        self, evaluation: Evaluation, suggested: Verdict, chosen: Verdict
    ) -> tuple[Evaluation, Verdict]:
        if chosen == "keep":  # later attempts are compared with it, so it needs all its readings
            evidence = self.crew.first.measure_whole(evaluation.evidence.commit, self.ledger.best)
            if evidence.reading.error:
                self.journal.say(
                    f"A change with no reading cannot be kept: {evidence.reading.error}"
                )
                return evaluation, suggested
            evaluation = replace(
                evaluation, evidence=replace(evidence, notes=evaluation.evidence.notes)
            )
        return replace(evaluation, overruled=suggested), chosen
