"""Makes attempts of a pull request's commits, for a run that rebuilds it on a new base."""

from improve.git.repository import Repository
from improve.record.events import Proposed
from improve.record.journal import Journal
from improve.runs.attempt import record_attempt
from improve.text import one_line

_WORKER = "%(trailers:key=Improve-Worker,valueonly)"


def offer_again(commit: str, journal: Journal, repository: Repository) -> Proposed:
    """Repeat a commit's change on top of best. No worker is called."""
    history = journal.history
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
        refusal=refusal,
        replays=commit,
    )
    record_attempt(attempt, journal, repository)
    return attempt
