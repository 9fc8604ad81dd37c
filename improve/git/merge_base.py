"""Finds where a branch left a revision that a user names. If the clone cannot tell, it says why."""

import os
import re
import shlex

from improve.errors import ImproveError, UsageError
from improve.git.repository import Repository

_NOT_TO_BE_FETCHED = re.compile(r"[~^]|^[0-9a-f]{7,39}$")  # an ancestor, or a shortened commit
_WHOLE_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_VERSION = re.compile(r"v?\d+\.\d")


def merge_base(repository: Repository, flag: str, name: str, head: str) -> str:
    """What has happened on `name` since that commit is not the branch's doing."""
    tip = repository.resolve(name)
    fork = repository.git("merge-base", tip, head, ok=(0, 1)) if tip else ""
    if fork:
        return fork

    fetch = _fetch_command(repository, name)
    if repository.is_shallow():
        advice = f"Run: {fetch}"
        if "GITHUB_ACTIONS" in os.environ:
            advice = f"Give actions/checkout `fetch-depth: 0`, or run: {fetch}"
        raise ImproveError(
            f"This clone is shallow, and lacks the commit where the branch left {name}. {advice}"
        )
    if tip:
        raise ImproveError(f"{name} and this branch share no history. Name another with {flag}.")
    advice = f", or run: {fetch}" if repository.git("remote") else "."
    raise UsageError(f"This repository has no '{name}'. Name another with {flag}{advice}")


def _fetch_command(repository: Repository, name: str) -> str:
    """A clone of one branch fetches no other, unless it is told where to store that."""
    words = ["git", "fetch", "--unshallow"] if repository.is_shallow() else ["git", "fetch"]
    remotes = repository.git("remote").split()
    remote, _, branch = name.partition("/")
    if _NOT_TO_BE_FETCHED.search(name):
        return shlex.join(words)
    if remote in remotes:
        words += [remote, f"+refs/heads/{branch}:refs/remotes/{name}"]
    elif "origin" in remotes and repository.resolve(name) is None:
        words += ["origin", *_refspec(name)]
    return shlex.join(words)


def _refspec(name: str) -> list[str]:
    if _WHOLE_COMMIT.fullmatch(name):
        return [name]
    return ["tag", name] if _VERSION.match(name) else [f"{name}:{name}"]
