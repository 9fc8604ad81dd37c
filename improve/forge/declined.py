"""Works out which of our changes a reviewer has turned down, from the remote alone."""

import time
from dataclasses import replace

from improve.checks.declined import marks_of, stands_in
from improve.checks.diff import Version, file_diffs
from improve.forge.base import Branch
from improve.forge.receipt import Share
from improve.forge.survey import Survey
from improve.git.repository import Repository
from improve.record.events import Iteration, OfferedChange

MOST_DAYS = 90  # after a change was offered
_MOST_MARKS = 50_000  # of all that a receipt remembers, which is about 600 KB


def as_offered(repository: Repository, keep: Iteration) -> OfferedChange:
    assert keep.commit
    changes = repository.changes(f"{keep.commit}^", keep.commit)
    added, removed = marks_of(file_diffs(repository, changes))
    paths = [change.path for change in changes]
    return OfferedChange(
        keep.action, keep.target, time.time(), paths, sorted(added), sorted(removed)
    )


def as_they_stand(repository: Repository, share: Share, tip: str) -> Share:
    """Note which changes our own later ones have replaced, or a reviewer would get the blame."""
    version = Version(repository, tip)
    changes = [replace(it, stands=stands_in(it, version)) for it in share.changes]
    return share.model_copy(update={"changes": changes})


def declined_changes(found: Survey, target_tip: str | None) -> list[OfferedChange]:
    """List those that are remembered, and any that were turned down since. The latest is first."""
    declined = []
    for branch in found.branches.values():
        if branch.receipt:
            declined += branch.receipt.declined + _newly_declined(found, branch, target_tip)
    distinct = {frozenset(change.marks): change for change in declined}

    remembered = []
    marks = 0
    oldest = time.time() - MOST_DAYS * 86_400
    for change in sorted(distinct.values(), key=lambda it: it.time, reverse=True):
        marks += len(change.marks)
        if change.time >= oldest and marks <= _MOST_MARKS:
            remembered.append(change)
    return remembered


def _newly_declined(found: Survey, branch: Branch, target_tip: str | None) -> list[OfferedChange]:
    """Go by the files, so that a revert, a deletion and a forced push all count."""
    assert branch.receipt
    repository = found.remote.repository
    offered = [change for share in branch.receipt.shares for change in share.changes]
    standing = [change for change in offered if change.stands]
    if found.open and found.open.branch is branch:
        version = Version(repository, found.open.tip)
        return [change for change in standing if not stands_in(change, version)]

    if target_tip is None or not _had_its_request(found, branch):
        return []
    version = Version(repository, target_tip)
    not_merged = [change for change in standing if not stands_in(change, version)]
    return offered if not_merged == standing else not_merged


def _had_its_request(found: Survey, branch: Branch) -> bool:
    """The branch may have been pushed, and the forge have refused to open a request for it."""
    assert branch.receipt
    if branch.tip is None:
        return bool(found.closed)
    return any(request.head in (branch.tip, branch.receipt.tip) for request in found.closed)
