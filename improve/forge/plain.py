"""Pushes the branch to a remote that improve can open no pull request on."""

from improve.forge import merging
from improve.forge.base import Branch, PullRequest, Push, Submission
from improve.forge.remote import Remote


class PlainGit:
    """The `Forge` for any other remote. A branch that is not merged stands for an open request."""

    noun = "pull request"
    opens_requests = False

    def __init__(self, remote: Remote) -> None:
        self.target = remote

    def upstream(self) -> None:
        return None

    def requests(self, branch: Branch) -> list[PullRequest]:
        return requests_by_git(branch, self.target, self.target)

    def excess(self, body: str) -> int:
        return 0

    def is_stale(self, existing: PullRequest, submission: Submission) -> bool:
        return False

    def submit(
        self, submission: Submission, existing: PullRequest | None, push: Push | None
    ) -> None:
        if push:
            push([])


def requests_by_git(branch: Branch, remote: Remote, target: Remote) -> list[PullRequest]:
    """Tell from the branch alone whether its request is open."""
    receipt = branch.receipt
    if receipt is None:
        return []
    is_open = branch.tip is not None and _is_unmerged(branch.tip, receipt.base, remote, target)
    return [PullRequest(is_open, receipt.base, branch.tip or receipt.tip)]


def _is_unmerged(tip: str, base: str, remote: Remote, target: Remote) -> bool:
    base_tip = target.tip(base)
    if base_tip is None or target.holds(base_tip, tip):
        return False
    return not merging.adds_nothing(remote.repository, tip, base_tip)
