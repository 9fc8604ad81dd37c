"""Merges commits without a work tree.

Git before 2.38 cannot, and each question then gets its cautious answer.
"""

from improve.git.command import Git
from improve.git.repository import Repository


def _trial(repository: Repository, one: str, other: str) -> list[str]:
    """Try a merge. Returns the merged tree, followed by the paths that conflict."""
    command = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", one, other)
    return repository.git.fields(*command, ok=(0, 1, 128, 129))


def conflicts(repository: Repository, one: str, other: str) -> list[str]:
    return _trial(repository, one, other)[1:]


def adds_nothing(repository: Repository, commit: str, to: str) -> bool:
    """Whether merging `commit` would leave `to` as it is, as after a squash or a rebase."""
    return _trial(repository, to, commit) == [repository.tree_of(to)]


def only_joins(repository: Repository, commit: str, parents: list[str]) -> bool:
    """Whether a merge commit is what git would make of its parents by itself."""
    return len(parents) == 2 and _trial(repository, *parents) == [repository.tree_of(commit)]


def merge(repository: Repository, theirs: str, ours: str, message: str) -> str | None:
    """Make a merge commit, or return None on a conflict."""
    trial = _trial(repository, theirs, ours)
    if len(trial) != 1:
        return None
    # A CI job may have no identity, so we take that of our own last commit.
    name, email = repository.describe(ours, "%cn", "%ce")
    identity = {
        "GIT_AUTHOR_NAME": name,
        "GIT_AUTHOR_EMAIL": email,
        "GIT_COMMITTER_NAME": name,
        "GIT_COMMITTER_EMAIL": email,
    }
    git = Git(repository.root, identity)
    parents = ("-p", theirs, "-p", ours)
    merged = git("commit-tree", "--no-gpg-sign", *parents, trial[0], stdin=message.encode())
    return repository.signed(merged)
