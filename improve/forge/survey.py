"""Finds the remote's branches and pull requests for one recipe, folder and scope."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from improve.errors import UsageError, suggest
from improve.forge import names, receipt
from improve.forge.base import Branch, Forge, PullRequest
from improve.forge.github import GitHub
from improve.forge.gitlab import GitLab
from improve.forge.remote import Remote

FORGES: dict[str, Callable[[Remote], Forge]] = {"github": GitHub, "gitlab": GitLab}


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
    def existing(self) -> PullRequest | None:
        """The open request, if there is one."""
        return self.open.request if self.open else None

    @property
    def label(self) -> str:
        """The open request, as a message names it."""
        assert self.open
        which = self.open.request.url or f"from {self.open.branch.name}"
        return f"the {self.forge.noun} {which}"


def survey(remote: Remote, forge_name: str | None, stable: str) -> Survey:
    forge = _forge(remote, forge_name)
    branches = _branches(remote, stable)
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


def _forge(remote: Remote, name: str | None) -> Forge:
    hosts = " ".join(map(_host, remote.addresses))
    is_gitlab = "gitlab" in hosts or ("GITLAB_CI" in os.environ and "github" not in hosts)
    name = name or os.environ.get("IMPROVE_FORGE") or ("gitlab" if is_gitlab else "github")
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
