"""Finds the branch that a check compares with, if the user names none."""

import os
from contextlib import suppress

from improve.errors import ImproveError, UsageError
from improve.forge.remote import Remote
from improve.git.repository import Repository

# In a pull request's job, these name the branch that it is to be merged into.
_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
_USUAL_NAMES = ("main", "master")


def default_base(repository: Repository) -> str:
    """Name the pull request's target, or else the remote's default branch."""
    candidates = _candidates(repository)
    if not candidates:
        raise UsageError(
            "It is not clear which branch this one is to be merged into. Name it with --base."
        )
    return candidates[0]


def _candidates(repository: Repository) -> list[str]:
    if not repository.git("remote"):
        return [name for name in _USUAL_NAMES if repository.resolve(name)]

    try:
        remote = Remote(repository, None)
    except UsageError:  # there are several
        return []
    if targets := list(filter(None, map(os.environ.get, _TARGET_VARIABLES))):
        return [f"{remote.name}/{targets[0]}"]
    head = f"refs/remotes/{remote.name}/HEAD"
    if known := repository.git("symbolic-ref", "-q", "--short", head, ok=(0, 1)):
        return [known]
    with suppress(ImproveError):  # the remote may be out of reach
        if asked := remote.default_branch():
            return [f"{remote.name}/{asked}"]
    usual = [f"{remote.name}/{name}" for name in _USUAL_NAMES]
    return [name for name in [*usual, *_USUAL_NAMES] if repository.resolve(name)]
