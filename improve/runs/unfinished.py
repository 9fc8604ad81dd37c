"""The edits of a call that did not finish: they are evaluated, or else saved for `improve show`."""

from dataclasses import replace

from improve import secrets
from improve.record.events import Saved
from improve.record.journal import Journal
from improve.text import one_line
from improve.workers.base import Job, Work, Worker
from improve.workers.failures import NoAttempt
from improve.workers.final_reply import read_reply
from improve.workspace.base import FindLitter, Workspace
from improve.workspace.generated import is_generated

RUN_ENDED = "the run ended during it"


def edit_as_far_as_it_gets(
    worker: Worker, job: Job, workspace: Workspace, find_litter: FindLitter
) -> Work:
    """Call a worker. If a request to its model fails after it has edited, those edits are its work.

    An error that lasts comes again at the next call, and is then waited for or ends the worker.
    """
    try:
        return worker.edit(job)
    except NoAttempt as why:
        if not (why.edits_stand and _has_edits(workspace, find_litter)):
            raise
        said = one_line(secrets.redact(str(why)), 300)
        return Work(
            action="",
            output=why.output,
            complaint=f"{worker.name} stopped early: {said}",
            notes=[f"The worker's call broke off, so the change may be unfinished: {said}"],
            reply=replace(read_reply(why.output), give_up=None),
        )


def _has_edits(workspace: Workspace, find_litter: FindLitter) -> bool:
    scan = workspace.tree.scan(exact=True)
    no_edits = {*workspace.own, *find_litter(scan), *filter(is_generated, scan.new)}
    return any(path not in no_edits for path in scan.tracked + scan.new)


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
