"""Sorts a pull request's commits for `--refresh`, and puts a person's on the new base.

Our own are then offered to a run again, one by one, and each is measured. But one that a person
has built on must come before theirs, so it is carried over with them.
"""

from dataclasses import dataclass

from improve.errors import ImproveError
from improve.forge import merging
from improve.forge.receipt import Receipt
from improve.forge.workflow_files import is_a_workflow_file
from improve.git.repository import Repository
from improve.text import listing, one_line


class CannotRebuild(ImproveError):
    """Rebuilding would lose a person's work. The message says whose, without a full stop."""


@dataclass(frozen=True)
class NewStart:
    """The new base with a person's commits on it, and what is left to offer."""

    commit: str
    carried: list[str]  # the copies of our own commits in it
    to_offer: list[str]


def new_start(repository: Repository, receipt: Receipt | None, tip: str, onto: str) -> NewStart:
    commits = commits_to_move(repository, [onto], tip)
    ours = _ours(repository, receipt)
    built_on = _built_on(repository, commits, ours)

    start = onto
    carried = []
    to_offer: list[str] = []
    for commit in commits:
        if commit not in ours:
            if not _takes_back_one_of(repository, commit, to_offer):
                start = moved(repository, commit, start)
        elif commit in built_on and (copy := repository.replay(commit, start)):
            start = repository.signed(copy)
            carried.append(start)
        else:
            to_offer.append(commit)  # if it conflicts, the run finds that too and says so
    return NewStart(start, carried, to_offer)


def commits_to_move(repository: Repository, known: list[str], tip: str) -> list[str]:
    """List those since the `known` ones, the oldest first, less any merge that only joins."""
    commits = []
    for commit, parents in repository.commits_between(known, tip).items():
        if len(parents) == 1:
            commits.append(commit)
        elif not merging.only_joins(repository, commit, parents):
            raise CannotRebuild(f"{_named(repository, commit)} is a merge with edits of its own")
    return commits


def moved(repository: Repository, commit: str, onto: str) -> str:
    """Repeat a person's commit, with its author and its message."""
    if workflows := list(filter(is_a_workflow_file, _paths(repository, commit))):
        raise CannotRebuild(f"{_named(repository, commit)} changes {listing(workflows)}")
    copy = repository.replay(commit, onto)
    if copy is None:
        raise CannotRebuild(f"{_named(repository, commit)} would conflict")
    return repository.signed(copy)


def _ours(repository: Repository, receipt: Receipt | None) -> set[str]:
    if receipt is None:
        return set()
    ours = set(receipt.carried)
    for share in receipt.shares:
        if repository.resolve(share.base) and repository.resolve(share.head):
            ours.update(repository.commits_between(share.base, share.head))
    return ours


def _built_on(repository: Repository, commits: list[str], ours: set[str]) -> set[str]:
    """Find our commits that share a file with a later one of a person's, or with another such."""
    found = set()
    paths: set[str] = set()
    for commit in reversed(commits):
        if commit not in ours or not paths.isdisjoint(_paths(repository, commit)):
            found.add(commit)
            paths.update(_paths(repository, commit))
    return found & ours


def _takes_back_one_of(repository: Repository, commit: str, not_carried: list[str]) -> bool:
    """Whether it is the revert of a commit that is dropped, and so has nothing left to do."""
    undone = [change.undone() for change in repository.changes(f"{commit}^", commit)]
    return any(repository.changes(f"{other}^", other) == undone for other in not_carried)


def _paths(repository: Repository, commit: str) -> list[str]:
    return [change.path for change in repository.changes(f"{commit}^", commit)]


def _named(repository: Repository, commit: str) -> str:
    author, subject = repository.describe(commit, "%an", "%s")
    return f"{one_line(author, 60)}'s commit {commit[:12]} ({one_line(subject, 60)})"
