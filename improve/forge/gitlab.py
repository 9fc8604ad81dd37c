"""Makes merge requests through git's push options.

Push options cannot read, so the branch has to tell whether a request is open.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from improve.errors import ImproveError
from improve.forge.base import Branch, PullRequest, Push, Submission
from improve.forge.plain import requests_by_git
from improve.forge.remote import Remote
from improve.text import one_line

# Bytes. An option travels in one packet of git's protocol, which holds 65,516 with the reviewers.
_LIMIT = 64_000
_ADDRESS = re.compile(
    r"(?:(?:https?|ssh)://(?P<host>[^/:]+)(?::\d+)?/|(?:[^@/]+@)?(?P<scp>[^/:]+):(?!//))"
    r"(?P<path>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class _Project:
    host: str
    path: str  # with its groups


class GitLab:
    """The `Forge` for GitLab."""

    noun = "merge request"
    opens_requests = True

    def __init__(self, remote: Remote, target: Remote | None = None) -> None:
        self._remote = remote
        self.target = target or remote

    @cached_property
    def _upstream(self) -> Remote | None:
        return _upstream_of(self._remote)

    def upstream(self) -> "GitLab | None":
        return GitLab(self._remote, self._upstream) if self._upstream else None

    def requests(self, branch: Branch) -> list[PullRequest]:
        receipt = branch.receipt
        if receipt and self._upstream and receipt.in_fork != (self.target is self._remote):
            return []  # it was made in the other project
        return requests_by_git(branch, self._remote, self.target)

    def excess(self, body: str) -> int:
        return len(_on_one_line(body).encode()) - _LIMIT

    def is_stale(self, existing: PullRequest, submission: Submission) -> bool:
        return False  # the text went with the push

    def submit(
        self, submission: Submission, existing: PullRequest | None, push: Push | None
    ) -> str | None:
        if push is None:
            raise ImproveError(
                f"{submission.branch} is already pushed. Open its merge request in GitLab."
            )
        description = submission.body
        if submission.reviewers:  # no push option does this, but a quick action does
            description += f"\n\n/assign_reviewer @{' @'.join(submission.reviewers)}"
        options = [
            "create",
            f"target={submission.base}",
            f"title={submission.title}",
            "remove_source_branch",
            f"description={_on_one_line(description)}",
            *(f"label={label}" for label in submission.labels),
        ]
        if submission.draft:
            options.append("draft")
        project = _project_of(self.target)
        if project and (submission.in_fork or self.target is not self._remote):
            options.append(f"target_project={project.path}")
        said = push([f"merge_request.{option}" for option in options])
        if "Error encountered with push options" in said:  # the push itself succeeds
            advice = "Open it by hand, and check that the token has the Developer role."
            if self.target is not self._remote:
                advice += " If this is no fork of upstream, delete the branch and use --in-fork."
            raise ImproveError(
                f"The work is on {submission.branch}, "
                f"but GitLab refused the merge request: {_reason(said)}\n{advice}"
            )
        found = re.search(r"(?m)^remote: +(https?://\S+/merge_requests/\d+)\s*$", said)
        return found[1] if found else None


def _project_of(remote: Remote) -> _Project | None:
    for address in remote.addresses:
        if found := _ADDRESS.fullmatch(address):
            return _Project(found["host"] or found["scp"], found["path"])
    return None


def _upstream_of(remote: Remote) -> Remote | None:
    """GitLab cannot be asked what a project was forked from, so go by the usual remote's name."""
    own = _project_of(remote)
    for other in remote.others():
        project = _project_of(other) if other.name == "upstream" else None
        if own and project and project.host == own.host and project.path != own.path:
            return other
    return None


def _reason(said: str) -> str:
    """Find GitLab's reason for a refusal, which follows its quotation of the options."""
    text = re.sub(r"(?m)^remote:[ =]*", "", said)
    _, _, after_options = text.rpartition("': ")
    paragraph, _, _ = after_options.partition("\n\n")
    return one_line(paragraph)


def _on_one_line(body: str) -> str:
    """Write line breaks as backslash-n, which GitLab turns back.

    It has no escape for a real backslash-n. One in a worker's text could end a code block and
    begin a quick action, so a word joiner splits it.
    """
    return body.replace("\\n", "\\\u2060n").replace("\n", "\\n")
