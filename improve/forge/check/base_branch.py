"""Finds what a branch is compared with. Where the clone lacks that, it says how to fetch it."""

import os
import shlex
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

    remote = Remote(repository, None)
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


def merge_base_with(repository: Repository, name: str, head: str) -> str:
    tip = repository.resolve(name)
    fork = repository.git("merge-base", tip, head, ok=(0, 1)) if tip else ""
    if fork:
        return fork

    is_shallow = repository.git("rev-parse", "--is-shallow-repository") == "true"
    fetch = _fetch_command(repository, name, is_shallow)
    if is_shallow:
        advice = f"Run: {fetch}"
        if "GITHUB_ACTIONS" in os.environ:
            advice = f"Give actions/checkout `fetch-depth: 0`, or run: {fetch}"
        raise ImproveError(
            f"This clone is shallow, and lacks the commit where the branch left {name}. {advice}"
        )
    if tip:
        raise ImproveError(f"{name} and this branch share no history. Name another with --base.")
    raise UsageError(f"This repository has no '{name}'. Name another with --base, or run: {fetch}")


def _fetch_command(repository: Repository, name: str, is_shallow: bool) -> str:
    """A clone of one branch fetches no other, unless it is told where to store that."""
    words = ["git", "fetch", "--unshallow"] if is_shallow else ["git", "fetch"]
    remotes = repository.git("remote").split()
    remote, _, branch = name.partition("/")
    if remote in remotes:
        words += [remote, f"+refs/heads/{branch}:refs/remotes/{name}"]
    elif remotes and repository.resolve(name) is None:
        is_a_commit = len(name) == len(repository.head())
        words += [Remote(repository, None).name, name if is_a_commit else f"{name}:{name}"]
    return shlex.join(words)
