"""Works out which of our changes a reviewer has turned down, from the remote alone."""

import time
from dataclasses import replace

from improve.checks.declined import marks_of, stands_in
from improve.checks.diff import Version, file_diffs
from improve.forge.base import Branch, PullRequest
from improve.forge.receipt import Receipt
from improve.forge.survey import Survey
from improve.git.repository import ABSENT, Repository
from improve.record.events import Iteration, OfferedChange

MOST_DAYS = 90  # after a change was offered
_MOST_MARKS = 50_000  # of all that a receipt remembers, which is about 600 KB


def as_offered(repository: Repository, keep: Iteration) -> OfferedChange:
    assert keep.commit
    changes = repository.changes(f"{keep.commit}^", keep.commit)
    added, removed = marks_of(file_diffs(repository, changes))
    paths = [change.path for change in changes]
    marks = sorted(added), sorted(removed)
    return OfferedChange(keep.commit, keep.action, keep.target, time.time(), paths, *marks)


def as_they_stand(repository: Repository, receipt: Receipt) -> Receipt:
    """Note which changes our own later ones have replaced, or a reviewer would get the blame."""
    receipt = receipt.model_copy(deep=True)
    for part in receipt.parts:
        gone = _gone_from(receipt.tip, part.changes, receipt, repository)
        part.changes = [replace(change, stands=change not in gone) for change in part.changes]
    return receipt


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
    receipt = branch.receipt
    assert receipt
    repository = found.remote.repository
    standing = [change for change in receipt.changes if change.stands]
    if found.open and found.open.branch is branch:
        return _gone_from(found.open.tip, standing, receipt, repository)

    request = _its_request(found, branch)
    if request is None or target_tip is None:
        return []
    if request.is_merged or found.target.holds(target_tip, request.head):
        head = repository.resolve(request.head)
        return _gone_from(head, standing, receipt, repository) if head else []
    not_merged = _gone_from(target_tip, standing, receipt, repository)
    # If none of it was taken, the steps that led up to it were turned down too.
    return receipt.changes if not_merged == standing else not_merged


def _its_request(found: Survey, branch: Branch) -> PullRequest | None:
    """The branch may have been pushed, and the forge have refused to open a request for it."""
    assert branch.receipt
    heads = (branch.tip, branch.receipt.tip)
    requests = [request for request in found.closed if request.head in heads]
    if branch.tip is None:
        requests += found.closed  # a person may have added to it before it was deleted
    return requests[0] if requests else None


def _gone_from(
    commit: str, changes: list[OfferedChange], receipt: Receipt, repository: Repository
) -> list[OfferedChange]:
    version = Version(repository, commit)
    base = repository.resolve(receipt.shares[0].base)
    since = repository.changes(base, commit) if base else []
    new_files = [change.path for change in since if change.old_mode == ABSENT]
    return [change for change in changes if not stands_in(change, version, new_files)]
