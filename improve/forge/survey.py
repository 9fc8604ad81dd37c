"""How things stand on the remote, for one recipe, folder and scope."""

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
class Open:
    branch: Branch
    tip: str
    request: PullRequest


@dataclass(frozen=True)
class Survey:
    remote: Remote
    forge: Forge
    stable: str
    branches: dict[str, Branch]
    open: Open | None
    closed: list[PullRequest]  # merged ones too

    @property
    def label(self) -> str:
        """The open request, for a message."""
        assert self.open
        return f"the {self.forge.noun} {self.open.request.url or f'from {self.open.branch.name}'}"


def survey(remote: Remote, forge_name: str | None, stable: str) -> Survey:
    forge, branches = _forge(remote, forge_name), _branches(remote, stable)
    requests = [
        (branch, request) for branch in branches.values() for request in forge.requests(branch)
    ]
    opened = (
        Open(branch, branch.tip, request)
        for branch, request in requests
        if request.is_open and branch.tip
    )
    closed = [request for _, request in requests if not request.is_open]
    return Survey(remote, forge, stable, branches, next(opened, None), closed)


def _forge(remote: Remote, name: str | None) -> Forge:
    hosts = " ".join(re.split("[:/]", url.rpartition("://")[2])[0] for url in remote.addresses)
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
