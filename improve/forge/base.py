"""What GitHub and GitLab have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from improve.forge.receipt import Receipt


@dataclass(frozen=True)
class Branch:
    name: str
    tip: str | None = None  # None if the remote has no such branch
    receipt: Receipt | None = None

    @property
    def only_ours(self) -> bool:
        return self.receipt is not None and self.receipt.only_ours and self.receipt.tip == self.tip


@dataclass(frozen=True)
class PullRequest:
    is_open: bool
    base: str
    head: str
    url: str | None = None
    title: str = ""
    body: str = ""


@dataclass(frozen=True)
class Proposal:
    branch: str
    base: str
    title: str
    body: str
    draft: bool


Push = Callable[[Sequence[str]], str]  # from push options to what the remote said


class Forge(Protocol):
    noun: str

    def requests(self, branch: Branch) -> list[PullRequest]:
        """Those made from this repository's branch, open or not."""

    def excess(self, body: str) -> int:
        """By how much a body is too long."""

    def is_stale(self, existing: PullRequest, proposal: Proposal) -> bool:
        """Whether the text needs an update, though the branch does not."""

    def submit(
        self, proposal: Proposal, existing: PullRequest | None, push: Push | None
    ) -> str | None:
        """Push, if there is anything to push, and open or update the request. Returns its address, if known."""
