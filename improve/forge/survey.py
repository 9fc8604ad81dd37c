"""Finds the remote's branches and pull requests for one recipe, folder and scope."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from improve.errors import ImproveError, UsageError, suggest
from improve.forge import names, receipt
from improve.forge.base import Branch, Forge, PullRequest
from improve.forge.github import GitHub
from improve.forge.gitlab import GitLab
from improve.forge.plain import PlainGit
from improve.forge.remote import Remote

FORGES: dict[str, Callable[[Remote], Forge]] = {"github": GitHub, "gitlab": GitLab, "git": PlainGit}


@dataclass(frozen=True)
class OpenRequest:
    """An open pull request, with its branch."""

    branch: Branch
    tip: str
    request: PullRequest


@dataclass(frozen=True)
class Survey:
    """What the remote has under one stable branch name, and under the rest of its series."""

    remote: Remote
    forge: Forge
    stable: str
    branches: dict[str, Branch]
    open: OpenRequest | None
    closed: list[PullRequest]  # merged ones too

    @property
    def target(self) -> Remote:
        """The repository that has the branch to merge into: the remote, or its upstream."""
        return self.forge.target

    @property
    def is_from_a_fork(self) -> bool:
        return self.target is not self.remote

    @property
    def existing(self) -> PullRequest | None:
        """The open request, if there is one."""
        return self.open.request if self.open else None

    @property
    def label(self) -> str:
        """The open request, as a message names it."""
        assert self.open
        if not self.forge.opens_requests:
            return f"the branch {self.open.branch.name}"
        which = self.open.request.url or f"from {self.open.branch.name}"
        return f"the {self.forge.noun} {which}"


def survey(remote: Remote, forge_name: str | None, stable: str, in_fork: bool = False) -> Survey:
    """Look where a request is open, and otherwise where a new one goes: from a fork, upstream."""
    forge = _forge(remote, forge_name)
    branches = _branches(remote, stable)
    here = _survey_of(remote, forge, stable, branches)
    parent = forge.upstream()
    if parent is None:
        return here
    upstream = _survey_of(remote, parent, stable, branches)
    if upstream.open and in_fork:
        raise ImproveError(
            f"The branch already has {upstream.label}, in {upstream.target.name}. "
            "Close that, or leave out --in-fork."
        )
    if upstream.open:
        return upstream
    return here if here.open or in_fork else upstream


def _survey_of(remote: Remote, forge: Forge, stable: str, branches: dict[str, Branch]) -> Survey:
    first_open = None
    closed = []
    for branch in branches.values():
        for request in forge.requests(branch):
            if not request.is_open:
                closed.append(request)
            elif branch.tip and first_open is None:
                first_open = OpenRequest(branch, branch.tip, request)
    return Survey(remote, forge, stable, branches, first_open, closed)


def _host(url: str) -> str:
    _, _, after_scheme = url.rpartition("://")
    return re.split("[:/]", after_scheme)[0]


def _forge_by_address(remote: Remote) -> str:
    hosts = " ".join(map(_host, remote.addresses))
    if "gitlab" in hosts or ("GITLAB_CI" in os.environ and "github" not in hosts):
        return "gitlab"
    is_a_folder = all(it.startswith("file://") or ":" not in it for it in remote.addresses)
    return "git" if is_a_folder and "GH_REPO" not in os.environ else "github"


def _forge(remote: Remote, name: str | None) -> Forge:
    name = name or os.environ.get("IMPROVE_FORGE") or _forge_by_address(remote)
    if name not in FORGES:
        raise UsageError(f"IMPROVE_FORGE: there is no forge '{name}'. {suggest(name, FORGES)}")
    return FORGES[name](remote)


def _branches(remote: Remote, stable: str) -> dict[str, Branch]:
    refs = remote.refs(f"refs/heads/{stable}*", f"{receipt.ref(stable)}*")
    seen = {stable, *(names.PREFIX + ref.rpartition("/")[2] for ref in refs)}
    found = {}
    for name in sorted(name for name in seen if names.in_series(name, stable)):
        stored = refs.get(receipt.ref(name))
        record = receipt.read(remote.repository, stored) if stored else None
        found[name] = Branch(name, refs.get(f"refs/heads/{name}"), record)
    return found
