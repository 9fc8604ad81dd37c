"""Sorts a pull request's commits for `--refresh`, and puts a person's on the new base.

Our own are then offered to a run again, one by one, and each is measured. But one that a person
has built on must come before theirs, so it is carried over with them.
"""

from dataclasses import dataclass, replace

from improve.errors import ImproveError
from improve.forge import merging
from improve.forge.receipt import Inherited, Receipt
from improve.forge.remote import Remote
from improve.forge.workflow_files import is_a_workflow_file
from improve.git.repository import Repository
from improve.text import listing, one_line


class CannotRebuild(ImproveError):
    """Rebuilding would lose a person's work. The message says whose, without a full stop."""


@dataclass(frozen=True)
class NewStart:
    """The new base with a person's commits on it, and what is left to offer."""

    commit: str
    carried: dict[str, str]  # the copies of our own commits in it, by the originals
    to_replay: list[str]


def new_start(remote: Remote, receipt: Receipt | None, tip: str, onto: str) -> NewStart:
    """`remote` has the base. Without all of its history, old commits would pass for a person's."""
    remote.fetch_whole_history(onto)
    repository = remote.repository
    commits = commits_to_move(repository, [onto], tip)
    ours = our_commits(repository, receipt)
    built_on = _built_on(repository, commits, ours)

    start = onto
    carried = {}
    to_replay: list[str] = []
    for commit in commits:
        if commit not in ours:
            if not _takes_back_one_of(repository, commit, to_replay):
                start = moved(repository, commit, start)
        elif commit in built_on and (copy := repository.replay(commit, start)):
            start = repository.signed(copy)
            carried[commit] = start
        else:
            to_replay.append(commit)  # if it conflicts, the run finds that too and says so
    return NewStart(start, carried, to_replay)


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
    if _paths(repository, commit) and not _paths(repository, copy):
        return onto  # which has that change already
    return repository.signed(copy)


def our_commits(repository: Repository, receipt: Receipt | None) -> set[str]:
    if receipt is None:
        return set()
    ours = set(receipt.carried)
    for share in receipt.shares:
        if repository.resolve(share.base) and repository.resolve(share.head):
            ours.update(repository.commits_between(share.base, share.head))
    return ours


def inheritance(receipt: Receipt | None, carried: dict[str, str]) -> Inherited:
    """Gather what a rebuild does not find out again."""
    if receipt is None:
        return Inherited()
    parts = receipt.parts
    with_carried = [it for it in parts if any(change.commit in carried for change in it.changes)]
    with_bugs_in_notes = [share for share in receipt.shares if share.bugs is None]
    return Inherited(
        bugs=[bug for part in parts for bug in part.bugs or []],
        dropped=[sentence for part in parts for sentence in part.dropped],
        cost_usd=receipt.cost_usd,
        notes=[note for part in [*with_carried, *with_bugs_in_notes] for note in part.notes],
        missed_bugs=[bug for part in with_carried for bug in part.missed_bugs],
        changes=[
            replace(it, commit=carried[it.commit]) for it in receipt.changes if it.commit in carried
        ],
    )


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
