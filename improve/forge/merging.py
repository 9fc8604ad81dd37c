"""Merges that need no work tree. Before git 2.38 there are none, and each question gets its cautious answer."""

from improve.git.command import Git
from improve.git.repository import Repository


def _trial(repository: Repository, one: str, other: str) -> list[str]:
    """The merged tree, then the paths that conflict."""
    command = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", one, other)
    return repository.git.fields(*command, ok=(0, 1, 128, 129))


def conflicts(repository: Repository, one: str, other: str) -> list[str]:
    return _trial(repository, one, other)[1:]


def adds_nothing(repository: Repository, commit: str, to: str) -> bool:
    """True after a squash or a rebase too, which leave no trace in the history."""
    return _trial(repository, to, commit) == [repository.git("rev-parse", f"{to}^{{tree}}")]


def merge(repository: Repository, theirs: str, ours: str, message: str) -> str | None:
    """A merge commit by the committer of `ours`, since a CI job may have no identity. None on a conflict."""
    if len(trial := _trial(repository, theirs, ours)) != 1:
        return None
    name, email = repository.git(
        "log", "-1", "--no-show-signature", "--format=%cn%n%ce", ours
    ).split("\n")
    parts = {"NAME": name, "EMAIL": email}
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in parts.items()
    }
    command = ("commit-tree", "--no-gpg-sign", "-p", theirs, "-p", ours, trial[0])
    return Git(repository.root, identity)(*command, stdin=message.encode())
