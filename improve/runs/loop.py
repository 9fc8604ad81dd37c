"""The loop.

baseline ─► stop? ─► prompt ─► worker ─► evaluate ─► keep | revert
              ▲                                           │
              └───────────────── journal ◄────────────────┘
"""

import time
from dataclasses import dataclass

from improve.decide import NOTHING_IN_FOCUS, Ending, next_step, out_of_time, verdict_for
from improve.evaluate import confirm
from improve.evaluate.evidence import Evaluation
from improve.measure.flaky import worth_aiming_at
from improve.process import OutOfTime
from improve.process.stop_requests import StopRequested
from improve.prompt.writer import PromptWriter
from improve.record.events import Proposed
from improve.record.history import History
from improve.record.journal import Journal
from improve.runs.confirmation import confirm_run
from improve.runs.executor import Executor
from improve.runs.keep import Keeper
from improve.runs.profile import profile_best
from improve.runs.progress import progress_of
from improve.runs.replay import evaluated_beyond_chance, replayed
from improve.runs.requests import STOPPED, RequestReader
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
    requests: RequestReader  # from `improve steer` and `improve stop`

    def run(self) -> Ending:
        if not self.history.iterations:
            self.take_baseline()
        try:
            return self.confirm(self.iterate_to_an_ending())
        except StopRequested:  # during a wait for a busy model
            ending = STOPPED
        except OutOfTime:
            if not self.has_reserved_time:
                raise
            ending = out_of_time(self.history.recipe.max_time or 0)
        if self.history.awaits_the_whole_suite:
            self.run_whole_suite()
        return self.confirm(ending)

    def iterate_to_an_ending(self) -> Ending:
        self.rebuild_pull_request()
        self.settle_waiting()
        while True:
            step = self.next_step()
            if not isinstance(step, Ending):
                profile_best(self.journal, self.executor.evaluator, self.keeper.best, step)
                if not self.is_asked_to_stop():  # a profile may have taken minutes
                    self.iterate(worker_index=step)
            elif self.history.awaits_the_whole_suite:
                self.run_whole_suite()  # which may show that there is more to do
            else:
                return step

    def next_step(self) -> int | Ending:
        """Give the index of the worker to call next, or the reason that the run ends."""
        step = next_step(self.history.recipe, progress_of(self.journal, self.keeper.repository))
        if isinstance(step, Ending):
            return step
        if self.prompts.has_nothing_to_aim_at(worth_aiming_at(self.keeper.best.reading)):
            return NOTHING_IN_FOCUS
        return STOPPED if self.is_asked_to_stop() else step

    def is_asked_to_stop(self) -> bool:
        """Take what a person has asked for: steering for the next prompt, or a stop."""
        self.requests.read()
        return self.requests.is_stop_requested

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
            tolerate=0 if attempt.replays else self.history.recipe.tolerate,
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

    def rebuild_pull_request(self) -> None:
        """With --refresh, evaluate each of its commits on the new base."""
        for commit in self.history.left_to_replay:
            attempt = replayed(commit, self.journal, self.keeper.repository)
            self.settle(attempt, evaluated_beyond_chance(attempt, self.executor, self.keeper.best))

    def run_whole_suite(self) -> None:
        from improve.runs.whole_suite import WholeSuite  # other runs start sooner without it

        WholeSuite(self.journal, self.executor.evaluator, self.keeper).settle()

    def confirm(self, ending: Ending) -> Ending:
        """Before a run offers its work, measure it once more in a clean workspace."""
        history = self.history
        if history.is_unconfirmed and (ending.stop != "max_time" or self.has_reserved_time):
            confirm_run(self.journal, self.executor.evaluator, self.keeper)
        return confirm.ending_after(history.confirmed, ending) if history.confirmed else ending

    @property
    def has_reserved_time(self) -> bool:
        """Whether attempts were cut short early, and time is left for the whole suite."""
        return self.history.seconds_reserved > 0 and (self.journal.seconds_left or 0) > 0

    @property
    def history(self) -> History:
        return self.journal.history
