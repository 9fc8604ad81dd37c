"""`--jobs`: rounds of attempts that are made side by side, and then settled one after another.

The attempt with the largest gain is settled first. Once it is kept, each other winner is replayed
on top of it and evaluated again.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import TypeVar

from improve.decide import Decision, attempts_left
from improve.evaluate.evidence import Evaluation, Evidence
from improve.git.lines import size_of_change
from improve.measure.flaky import worth_aiming_at
from improve.measure.names import is_time
from improve.process import OutOfTime, interrupts
from improve.process.stop_requests import StopRequested
from improve.prompt.writer import Prompt
from improve.recipe.goal import Goal
from improve.record.events import Iteration, Proposed
from improve.record.history import History
from improve.runs.executor import Executor, tidy_after
from improve.runs.loop import Loop
from improve.runs.turns import Turn, turns_at_once

T = TypeVar("T")
_POLL = 0.2  # seconds
_CONFLICT = Decision(
    "unchanged", "it conflicts with a change that was kept meanwhile, and may be worth making again"
)


@dataclass
class Round:
    """Attempts that began from the same commit, and the evaluations made so far, by number."""

    attempts: list[Proposed] = field(default_factory=list)
    evaluations: dict[int, Evaluation] = field(default_factory=dict)


@dataclass
class ParallelLoop(Loop):
    """Makes up to `jobs` attempts in each iteration, each with an executor of its own."""

    jobs: int
    open_executor: Callable[[], Executor]
    _others: dict[int, Executor] = field(default_factory=dict)  # by slot

    def iterate(self, worker_index: int) -> None:
        width = round_width(self.history, worker_index, min(self.jobs, self._attempts_that_fit()))
        if width == 1:
            super().iterate(worker_index)
            return

        turns = turns_at_once(self.history, worker_index, width)
        if self._needs_a_quiet_machine():
            current = self._make_attempts(turns, evaluate=False)
            self._evaluate_one_at_a_time(current)
        else:
            current = self._make_attempts(turns, evaluate=True)
        self._settle_round(current)

    def settle_waiting(self) -> None:
        cut_short = Round(list(self.history.waiting.values()))
        self._evaluate_one_at_a_time(cut_short)
        self._settle_round(cut_short)

    def _attempts_that_fit(self) -> int:
        """Estimate how many more keeps `max_changed_lines` has room for, from those so far."""
        history = self.history
        limit = history.recipe.max_changed_lines
        if limit is None:
            return self.jobs
        repository = self.keeper.repository
        kept = size_of_change(repository, history.started.base, history.head)
        room = limit - size_of_change(repository, history.branch_point, history.head)
        return room * len(history.keeps) // max(kept, 1)

    def _needs_a_quiet_machine(self) -> bool:
        """Whether other work on the machine could move a metric."""
        best = self.keeper.best
        is_noisy = best.reading.is_noisy or (best.holdout and best.holdout.noise)
        return bool(is_noisy) or any(map(is_time, self.history.recipe.needed))

    def _make_attempts(self, turns: list[Turn], evaluate: bool) -> Round:
        best = self.keeper.best
        current = Round()

        def take(turn: Turn, prompt: Prompt) -> bool:
            """Return whether there was time to finish."""
            try:
                executor = self._executor_for(turn.slot)
                if attempt := executor.attempt(turn, prompt, best.reading):
                    current.attempts.append(attempt)
                    if evaluate:
                        evaluation = _evaluate(executor, attempt, best, is_alone=False)
                        if not evaluation.in_doubt:  # or else it is evaluated when it is settled
                            current.evaluations[attempt.iteration] = evaluation
            except OutOfTime:
                return False  # what the others have finished is still settled
            except StopRequested:
                pass  # likewise, and then the loop ends
            return True

        calls = []
        gaps = worth_aiming_at(best.reading)
        for turn in turns:
            prompt = self.prompts.write(turn.worker_index, gaps, turn.slot, turn.width)
            calls.append(partial(take, turn, prompt))
        if not any(side_by_side(calls)):
            raise OutOfTime
        return current

    def _executor_for(self, slot: int) -> Executor:
        if slot == 0:
            return self.executor
        if slot not in self._others:
            self._others[slot] = self.open_executor()
        return self._others[slot]

    def _evaluate_one_at_a_time(self, current: Round) -> None:
        """Evaluate rival attempts, so that they can be ranked, for as long as there is time."""
        rivals = [attempt for attempt in current.attempts if attempt.start == self.history.tip]
        if len(rivals) < 2:
            return
        with suppress(OutOfTime):
            for attempt in rivals:
                evaluation = _evaluate(self.executor, attempt, self.keeper.best, is_alone=True)
                self.keeper.correct_best(evaluation.best)
                current.evaluations[attempt.iteration] = evaluation

    def _settle_round(self, current: Round) -> None:
        for attempt in best_first(self.history.recipe.goal, current.attempts, current.evaluations):
            known = current.evaluations.get(attempt.iteration)
            has_lost = known is not None and known.decision.outcome != "improved"
            if self._is_overtaken(attempt) and not has_lost:
                self._replay(attempt, known.seconds if known else 0)
            else:
                self.settle(attempt, known or self.executor.evaluate(attempt, self.keeper.best))

    def _is_overtaken(self, attempt: Proposed) -> bool:
        """Whether it is a usable change, and another was kept since it began."""
        is_usable = attempt.changed and not attempt.failure and not attempt.refusal
        return is_usable and attempt.start != self.history.tip

    def _replay(self, attempt: Proposed, seconds_spent: float) -> None:
        """Put an attempt's change on top of the new best, and settle it there."""
        attempt = replace(attempt, tree=None)  # that tree is no change to the new best
        commit = self.keeper.repository.replay(attempt.commit, self.history.head)
        if commit is None:
            self.settle(attempt, Evaluation(_CONFLICT, Evidence(attempt.commit)))
            return
        attempt = replace(attempt, commit=commit, seconds=attempt.seconds + seconds_spent)
        self.settle(attempt, self.executor.evaluate(attempt, self.keeper.best))


def side_by_side(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Run each call in a thread. One failure lets the others finish, since their work is paid for.

    An interrupt reaches each thread through its shell.
    """
    with ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(call) for call in calls]
        # A signal may land in any thread, and its handler runs only when this one wakes.
        while wait(futures, _POLL).not_done:
            interrupts.check()
    return [future.result() for future in futures]


def round_width(history: History, worker_index: int, jobs: int) -> int:
    """Count the attempts that the next round may start without passing a limit."""
    recipe = history.recipe
    worker = recipe.worker[worker_index]
    # A fixer's time is all measuring, which replays would repeat.
    # Held attempts build on each other.
    if worker.is_fixer or recipe.tolerate:
        return 1

    own = history.attempts_by(worker_index)
    bounds = [jobs]
    if (allowed := attempts_left(recipe, history.workers_attempts, worker)) is not None:
        bounds.append(allowed)
    if worker.attempts is not None:
        bounds.append(worker.attempts - len(own))
    # With `stall: 3` and one revert so far, the next round starts at most two attempts.
    if streak := history.stall_streak(worker_index):
        bounds.append(recipe.stall - len(streak))
    if history.budget_left is not None and worker.command is None:
        bounds.append(_affordable_attempts(history.budget_left, own, jobs))
    return max(1, min(bounds))


def best_first(
    goal: Goal, attempts: Sequence[Proposed], evaluations: Mapping[int, Evaluation]
) -> list[Proposed]:
    """Order attempts to be settled: the evaluated ones first, and among them the winners by gain.

    Only the winners trade places, so that few rows get another number than their attempt had.
    """
    gains = {}
    for number, evaluation in evaluations.items():
        if evaluation.decision.outcome == "improved" and evaluation.against:
            before = evaluation.against.metrics[goal.metric]
            after = evaluation.evidence.reading.metrics[goal.metric]
            gains[number] = goal.gain(before, after)

    ordered = sorted(attempts, key=lambda it: (it.iteration not in evaluations, it.iteration))
    winners = [attempt for attempt in ordered if attempt.iteration in gains]
    winners.sort(key=lambda attempt: -gains[attempt.iteration])
    return [winners.pop(0) if attempt.iteration in gains else attempt for attempt in ordered]


def _affordable_attempts(budget: float, earlier: Sequence[Iteration], jobs: int) -> int:
    if not earlier:
        return 1  # until one call has shown its price, only one is risked
    costs = [attempt.cost_usd for attempt in earlier if attempt.cost_usd]
    return int(budget / fmean(costs)) if costs else jobs


def _evaluate(executor: Executor, attempt: Proposed, best: Evidence, is_alone: bool) -> Evaluation:
    """Evaluate an attempt whose verdict comes later, when best may be another commit."""
    evaluation = executor.evaluate(attempt, best, is_alone)
    tidy_after(executor, evaluation, attempt.start)
    best = evaluation.best or best
    return replace(evaluation, against=evaluation.against or best.reading)
