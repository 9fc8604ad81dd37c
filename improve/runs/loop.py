"""The loop.

baseline ─► stop? ─► prompt ─► worker ─► evaluate ─► keep | revert
              ▲                                           │
              └───────────────── journal ◄────────────────┘
"""

import time
from dataclasses import dataclass, replace
from functools import partial

from improve.decide import Ending, next_step, verdict_for
from improve.evaluate import confirm
from improve.evaluate.evidence import Evaluation
from improve.measure.flaky import worth_aiming_at
from improve.prompt.writer import PromptWriter
from improve.record.events import Confirmed, Proposed
from improve.record.history import History
from improve.record.journal import Journal
from improve.runs.executor import Executor
from improve.runs.keep import Keeper
from improve.runs.review import InteractiveReview
from improve.runs.turns import single_turn


@dataclass
class Loop:
    """Makes one attempt at a time, until the goal holds or a limit is reached."""

    journal: Journal
    prompts: PromptWriter
    executor: Executor
    keeper: Keeper
    review: InteractiveReview | None  # with --interactive

    def run(self) -> Ending:
        if not self.history.iterations:
            self.take_baseline()
        self.settle_waiting()
        while True:
            step = next_step(self.history.recipe, self.history.progress(self.journal.elapsed))
            if isinstance(step, Ending):
                return self.confirm(step)
            self.iterate(worker_index=step)

    def iterate(self, worker_index: int) -> None:
        """Make an attempt, evaluate it, and keep or revert it."""
        best = self.keeper.best
        turn = single_turn(self.history, worker_index)
        prompt = self.prompts.write(worker_index, worth_aiming_at(best.reading))
        attempt = self.executor.attempt(turn, prompt, best.reading)  # the worker edits
        if attempt is None:
            return  # that worker has nothing more to try, or the money is spent
        evaluation = self.executor.evaluate(attempt, best)  # checks, measure, guards, decide
        self.settle(attempt, evaluation)

    def settle(self, attempt: Proposed, evaluation: Evaluation) -> None:
        """Give an attempt its verdict, and its row in the journal."""
        self.keeper.correct_best(evaluation.best)
        verdict = verdict_for(
            evaluation.decision.outcome,
            changed=attempt.changed,
            held=self.history.held,
            tolerate=self.history.recipe.tolerate,
        )
        if self.review:
            evaluation, verdict = self.review.ask(attempt, evaluation, verdict, self.keeper.best)
        if verdict == "keep":
            self.keeper.keep(attempt, evaluation)
        else:
            self.keeper.revert_or_hold(attempt, evaluation, verdict)

    def take_baseline(self) -> None:
        began = time.monotonic()
        baseline = self.executor.evaluator.baseline(self.history.head)
        self.keeper.record_baseline(baseline, seconds=time.monotonic() - began)

    def settle_waiting(self) -> None:
        """Finish an attempt that was paid for before the run was cut short."""
        if attempt := self.history.pending:
            self.settle(attempt, self.executor.evaluate(attempt, self.keeper.best))

    def confirm(self, ending: Ending) -> Ending:
        """Before a run offers its work, measure it once more in a clean workspace."""
        history = self.history
        if history.is_unconfirmed and ending.stop != "max_time":
            best = self.keeper.best
            found = self.executor.evaluator.confirm(best, history.started.base)
            is_noisy = best.reading.noise is not None
            confirmed = confirm.as_event(found, history, is_noisy)
            self.journal.append(self.with_untested_edits(confirmed))
        return confirm.ending_after(history.confirmed, ending) if history.confirmed else ending

    def with_untested_edits(self, confirmed: Confirmed) -> Confirmed:
        if not self.history.recipe.coverage or confirmed.work_fails:
            return confirmed
        from improve.evaluate import untested  # other recipes start sooner without it

        read = partial(self.executor.evaluator.read_coverage, self.history.head)
        found = untested.in_run(self.keeper.repository, self.history, read)
        return replace(confirmed, untested=found.edits, coverage_problem=found.problem)

    @property
    def history(self) -> History:
        return self.journal.history
