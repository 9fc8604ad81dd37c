"""The records and the interface that all forges have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from improve.forge.receipt import Receipt, Share
from improve.forge.remote import Remote


@dataclass(frozen=True)
class Branch:
    """A branch on the remote, with improve's record of what it pushed there."""

    name: str
    tip: str | None = None  # None if the remote has no such branch
    receipt: Receipt | None = None

    @property
    def shares(self) -> list[Share]:
        return self.receipt.shares if self.receipt else []

    @property
    def only_ours(self) -> bool:
        """Whether improve made all of its commits, so that replacing them loses nobody's work."""
        if self.receipt is None:
            return False
        return self.receipt.only_ours and self.receipt.tip == self.tip


@dataclass(frozen=True)
class PullRequest:
    """A pull request as the forge has it. `base` is a branch, and `head` a commit."""

    is_open: bool
    base: str
    head: str
    url: str | None = None
    title: str = ""
    body: str = ""
    is_merged: bool = False  # as far as the forge tells


@dataclass(frozen=True)
class Submission:
    """What a pull request is to be opened or updated with."""

    branch: str
    base: str
    title: str
    body: str
    draft: bool
    in_fork: bool = False
    labels: Sequence[str] = ()
    reviewers: Sequence[str] = ()  # a team's name has a slash


Push = Callable[[Sequence[str]], str]  # from push options to what the remote said


class Forge(Protocol):
    """A service that hosts pull requests."""

    noun: str  # what it calls one
    opens_requests: bool  # if not, it only gets the branch
    target: Remote  # the repository in which it opens them

    def upstream(self) -> "Forge | None":
        """Give the forge for the repository that the remote is a fork of, if there is one."""

    def requests(self, branch: Branch) -> list[PullRequest]:
        """List the pull requests made from this repository's branch, open or not."""

    def excess(self, body: str) -> int:
        """Return by how much a body is too long."""

    def is_stale(self, existing: PullRequest, submission: Submission) -> bool:
        """Whether the text needs an update, though the branch does not."""

    def submit(
        self, submission: Submission, existing: PullRequest | None, push: Push | None
    ) -> str | None:
        """Push, if there is anything to push, and open or update the request.

        Returns its address, if known.
        """
