"""Repeats a pull request's commits as attempts, for a run that rebuilds it on a new base."""

from improve.decide import CHANCE, CUT_SHORT
from improve.errors import ImproveError
from improve.evaluate.evidence import Evaluation, Evidence
from improve.git.repository import Repository
from improve.record.events import Proposed
from improve.record.journal import Journal
from improve.runs.attempt import record_attempt
from improve.runs.executor import Executor
from improve.text import one_line

_WORKER = "%(trailers:key=Improve-Worker,valueonly)"


def replayed(commit: str, journal: Journal, repository: Repository) -> Proposed:
    """Repeat a commit's change on top of best. No worker is called."""
    history = journal.history
    assert history.rebuild
    if history.pending:  # the run was cut short at this commit
        return history.pending
    start = history.head
    copy = repository.replay(commit, start)
    refusal = None
    if copy is None:
        refusal = "it conflicts with the new base"
    elif repository.tree_of(copy) == repository.tree_of(start):
        refusal = "the new base already has it"

    subject, worker = repository.describe(commit, "%s", _WORKER)
    attempt = Proposed(
        iteration=len(history.iterations),
        rung=0,
        worker=one_line(worker, 60) or "offer",
        action=one_line(subject, 200),
        start=start,
        commit=commit if refusal or copy is None else copy,
        seconds=0,
        cost_usd=0,
        target=history.rebuild.targets.get(commit),
        refusal=refusal,
        replays=commit,
    )
    record_attempt(attempt, journal, repository)
    return attempt


def evaluated_beyond_chance(attempt: Proposed, executor: Executor, best: Evidence) -> Evaluation:
    """A commit that is dropped is gone for good, so a failure that may be luck gets another try."""
    evaluation = executor.evaluate(attempt, best)
    if not _may_be_chance(evaluation):
        return evaluation
    executor.workspace.revert(best.commit)
    evaluation = executor.evaluate(attempt, best)
    if not _may_be_chance(evaluation):
        return evaluation
    executor.workspace.revert(best.commit)
    if error := executor.evaluator.measure_whole(best.commit, best).reading.error:
        raise ImproveError(f"Measuring now fails without '{attempt.action}' too: {error}")
    return evaluation


def _may_be_chance(evaluation: Evaluation) -> bool:
    decision = evaluation.decision
    return decision.outcome in ("broken", "failed") or decision.cause in (CHANCE, CUT_SHORT)
