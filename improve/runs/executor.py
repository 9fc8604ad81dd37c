"""What the loop needs of the place where attempts are made and evaluated.

local.py does it on this machine, and cluster/ on another. So all that goes in or comes out can be
sent over a network.
"""

from typing import Protocol

from improve.decide import Decision
from improve.evaluate.confirm import Confirmation
from improve.evaluate.evidence import Evaluation, Evidence
from improve.measure.reading import Reading
from improve.project.guidance import Guidance
from improve.prompt.writer import Prompt
from improve.record.events import Proposed
from improve.record.history import History
from improve.runs.turns import Turn


class MeasuresCommits(Protocol):
    """The methods of an `Evaluator` that concern no attempt."""

    def baseline(self, commit: str) -> Evidence: ...
    def measure_whole(self, commit: str, best: Evidence) -> Evidence: ...
    def confirm(
        self,
        best: Evidence,
        base: str,
        first: Confirmation | None = None,
        coverage: Reading | None = None,
    ) -> Confirmation: ...
    def measure_clean(self, best: Evidence, base: str) -> Confirmation: ...
    def read_coverage(self, commit: str) -> Reading: ...
    def profile(self, best: Evidence) -> Reading: ...


class FollowsVerdicts(Protocol):
    """The methods of a `Workspace` that a verdict calls."""

    def check_undisturbed(self) -> None: ...
    def keep(self, commit: str) -> None: ...
    def revert(self, commit: str) -> None: ...


class Executor(Protocol):
    """Makes and evaluates attempts in one workspace, on this machine or on a cluster."""

    @property
    def evaluator(self) -> MeasuresCommits: ...

    @property
    def workspace(self) -> FollowsVerdicts: ...

    def prepare(self) -> Guidance:
        """Refuse a run that cannot work here, give the user any warnings, and read the project."""

    def attempt(self, turn: Turn, prompt: Prompt, best: Reading) -> Proposed | None:
        """Have a worker make a change, and save it. None if the worker made no attempt."""

    def evaluate(self, attempt: Proposed, best: Evidence, is_alone: bool = True) -> Evaluation:
        """Decide an attempt's outcome. Beside other attempts, it may be left in doubt."""


class ExecutorPool(Protocol):
    """Opens the executors of a run, and closes them however it ends."""

    def open(self) -> Executor: ...

    def close(self, after_an_error: bool = False) -> None: ...


def decided_without_measuring(attempt: Proposed, history: History) -> Evaluation | None:
    """Evaluate an attempt that failed, changed nothing, or repeats one that was reverted."""
    if attempt.failure:
        decision = Decision("failed", attempt.failure, attempt.cause)
    elif attempt.refusal:
        decision = Decision("rejected", attempt.refusal)
    elif same := history.reverted_before(attempt.tree):
        # An attempt that had improved was reverted by a person.
        outcome = same.outcome if same.outcome and same.outcome != "improved" else "rejected"
        reason = f"the same change as attempt {same.iteration}, so not measured again"
        decision = Decision(outcome, f"{reason}: {same.reason}", same.cause)
    elif not attempt.changed:
        decision = Decision("unchanged", "the worker changed nothing")
    else:
        return None
    return Evaluation(decision, Evidence(attempt.commit))


def tidy_after(executor: Executor, evaluation: Evaluation, start: str) -> None:
    """Make a workspace ready for its next attempt, before this one has its verdict.

    What measuring a loser has built could count toward the next attempt. A winner's build stays.
    """
    if evaluation.decision.outcome == "improved" and not evaluation.in_doubt:
        executor.workspace.keep(evaluation.evidence.commit)
    else:
        executor.workspace.revert(start)
