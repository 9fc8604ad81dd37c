"""Saving the edits of a worker whose call became no attempt, so that `improve show` has them."""

from improve.record.events import Saved
from improve.record.journal import Journal
from improve.workspace.base import Workspace

RUN_ENDED = "the run ended during it"


def abandon_edit(workspace: Workspace, journal: Journal, number: int, why: str) -> None:
    """Save a call's edits and undo them, in a workspace that is still needed."""
    if commit := workspace.abandon_edit(journal.history.unfinished_refs):
        journal.append(Saved(number, commit, why))


def close_workspace(workspace: Workspace, journal: Journal) -> None:
    """Close a workspace, and save the edits of a call that was still going in it."""
    history = journal.history
    commit = workspace.close(history.head, history.unfinished_refs)
    if commit and history.iterations:
        journal.append(Saved(len(history.iterations), commit, RUN_ENDED))
