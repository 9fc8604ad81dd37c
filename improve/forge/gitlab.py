"""Merge requests through git's push options. These only write, so the branch has to tell whether one is open."""

import re

from improve.errors import ImproveError
from improve.forge import merging
from improve.forge.base import Branch, Proposal, PullRequest, Push
from improve.forge.remote import Remote
from improve.text import one_line

_LIMIT = 65_000  # bytes: an option travels in one packet of git's protocol, which holds 65,516


class GitLab:
    noun = "merge request"

    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    def requests(self, branch: Branch) -> list[PullRequest]:
        if (receipt := branch.receipt) is None:
            return []
        is_open = branch.tip is not None and self._is_unmerged(branch.tip, receipt.base)
        return [PullRequest(is_open, receipt.base, branch.tip or receipt.tip)]

    def _is_unmerged(self, tip: str, base: str) -> bool:
        if (target := self._remote.tip(base)) is None or self._remote.holds(target, tip):
            return False
        return not merging.adds_nothing(self._remote.repository, tip, target)

    def excess(self, body: str) -> int:
        return len(_on_one_line(body).encode()) - _LIMIT

    def is_stale(self, existing: PullRequest, proposal: Proposal) -> bool:
        return False  # the text went with the push

    def submit(
        self, proposal: Proposal, existing: PullRequest | None, push: Push | None
    ) -> str | None:
        if push is None:
            raise ImproveError(
                f"{proposal.branch} is already pushed. Open its merge request in GitLab."
            )
        options = [
            "create",
            f"target={proposal.base}",
            f"title={proposal.title}",
            "remove_source_branch",
        ]
        options += [f"description={_on_one_line(proposal.body)}", *["draft"] * proposal.draft]
        said = push([f"merge_request.{option}" for option in options])
        if "Error encountered with push options" in said:  # the push itself succeeds
            words = re.sub(r"(?m)^remote:[ =]*", "", said).rpartition("': ")[2].partition("\n\n")[0]
            raise ImproveError(
                f"The work is on {proposal.branch}, but GitLab refused the merge request: {one_line(words)}\n"
                "Open it by hand, and check that the token has the Developer role."
            )
        found = re.search(r"(?m)^remote: +(https?://\S+/merge_requests/\d+)\s*$", said)
        return found[1] if found else None


def _on_one_line(body: str) -> str:
    """GitLab turns every backslash-n into a line break, and has no escape for it.

    One in a worker's text could end a code block and begin a quick action, so a word joiner splits it.
    """
    return body.replace("\\n", "\\\u2060n").replace("\n", "\\n")
