"""Makes pull requests through `gh`, which holds the login."""

import copy
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from improve.errors import ImproveError
from improve.forge.base import Branch, PullRequest, Push, Submission
from improve.forge.remote import Remote, advice_for, without_credentials
from improve.git.command import LOCATING
from improve.process import run_program
from improve.report.markdown import GITHUB_LIMIT
from improve.text import decode, last_line, one_line

_TIMEOUT = 120
_FIELDS = "state,baseRefName,headRefOid,isCrossRepository,url,title,body"
_ADDRESS = re.compile(
    r"(?:https?://(?P<web>[^/]+)/|ssh://(?P<ssh>[^/:]+)(?::\d+)?/|(?:[^@/]+@)?(?P<scp>[^/:]+):)"
    r"(?P<path>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
# A host from ~/.ssh/config, unlike github.company.com.
_ALIAS = re.compile(r"^[^.]+$|\bgithub\.com(?![a-z])")
_GARBLING_OUTPUT = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
_DROPPED = (*LOCATING, *_GARBLING_OUTPUT)
_ADVICE = {
    "not permitted to create": (
        "In the repository's Settings > Actions > General, turn on "
        "'Allow GitHub Actions to create and approve pull requests', or use another token."
    ),
    "not accessible by": (
        "The token lacks a permission. A job needs `pull-requests: write` and `contents: write`."
    ),
    "known GitHub host": (
        "For GitLab, use --forge gitlab, and for any other host --forge git. "
        "On GitHub, name the repository: GH_REPO=OWNER/NAME."
    ),
    "gh auth login|GH_TOKEN|HTTP 401": (
        "Log in with `gh auth login`, or set GH_TOKEN to a valid token."
    ),
    "Reviews? (may only|cannot) be requested": (
        "A reviewer must be a collaborator, and not the pull request's author. Check --reviewer."
    ),
    "Draft pull requests are not supported": "Leave out --draft.",
}


def repository_of(addresses: Sequence[str]) -> str | None:
    """Name the repository for `--repo`. Left to itself, gh prefers a remote named upstream."""
    for address in addresses:
        if found := _ADDRESS.fullmatch(address):
            host = found["web"] or found["ssh"] or found["scp"]
            is_alias = not found["web"] and _ALIAS.search(host)
            return found["path"] if is_alias else f"{host}/{found['path']}"
    return None


class GitHub:
    """The `Forge` for GitHub and GitHub Enterprise."""

    noun = "pull request"
    opens_requests = True

    def __init__(self, remote: Remote) -> None:
        if shutil.which("gh") is None:
            raise ImproveError(
                "Pull requests on GitHub need the `gh` program. "
                "Install it from https://cli.github.com and run `gh auth login`. "
                "For GitLab, use --forge gitlab, and for any other host --forge git."
            )
        self._root = remote.repository.root
        self.target = remote
        self._name = repository_of(remote.addresses)
        self._fork_owner: str | None = None  # if the branches are in a fork of the target

    @property
    def _repo(self) -> list[str]:
        return [f"--repo={self._name}"] if self._name else []

    def upstream(self) -> "GitHub | None":
        # A job's token is good only for its own repository.
        if self._name is None or "GITHUB_ACTIONS" in os.environ:
            return None
        answer = self._gh("repo", "view", "--json=owner,parent", "--", self._name)
        try:
            facts = json.loads(answer)
            if not facts["parent"]:
                return None
            path = f"{facts['parent']['owner']['login']}/{facts['parent']['name']}"
            owner = facts["owner"]["login"]
        except (ValueError, KeyError, TypeError):
            raise ImproveError(
                f"gh did not describe the repository, but said '{one_line(answer)}'. Upgrade it."
            ) from None
        own_path = "/".join(self._name.split("/")[-2:])
        parent = copy.copy(self)
        parent._name = self._name.removesuffix(own_path) + path
        parent._fork_owner = owner
        known = _remote_for(parent._name, self.target.others())
        parent.target = known or self.target.on_the_same_host(own_path, path)
        return parent

    def requests(self, branch: Branch) -> list[PullRequest]:
        fields = f"{_FIELDS},headRepositoryOwner" if self._fork_owner else _FIELDS
        query = (f"--head={branch.name}", "--state=all", "--limit=200", f"--json={fields}")
        answer = self._gh("pr", "list", *self._repo, *query)
        try:
            return [_pull_request(listed) for listed in json.loads(answer) if self._is_ours(listed)]
        except (ValueError, KeyError, TypeError):
            raise ImproveError(
                f"gh gave no list of pull requests, but '{one_line(answer)}'. Upgrade it."
            ) from None

    def _is_ours(self, listed: dict[str, Any]) -> bool:
        """Tell whether a request is from our repository. Any fork's branch can have our name."""
        if not listed["isCrossRepository"]:
            return self._fork_owner is None
        owner = listed.get("headRepositoryOwner") or {}
        return self._fork_owner is not None and owner.get("login") == self._fork_owner

    def excess(self, body: str) -> int:
        return len(body) - GITHUB_LIMIT

    def is_stale(self, existing: PullRequest, submission: Submission) -> bool:
        has_other_text = (existing.title, existing.body) != (submission.title, submission.body)
        return has_other_text or bool(submission.labels or submission.reviewers)

    def submit(
        self, submission: Submission, existing: PullRequest | None, push: Push | None
    ) -> str | None:
        if push:
            push(())
        try:
            url = self._update(existing, submission) if existing else self._create(submission)
        except ImproveError as error:
            advice = f"The work is on {submission.branch}. Run `improve pr` again"
            if not existing:
                advice += ", or open its pull request by hand before the next run replaces it"
            raise ImproveError(f"{error}\n{advice}.") from None
        try:
            self._add_labels_and_reviewers(url, submission)
        except ImproveError as error:
            raise ImproveError(
                f"{url} has the work, but not all of its labels and reviewers: {error}"
            ) from None
        return url

    def _create(self, submission: Submission) -> str:
        owner = f"{self._fork_owner}:" if self._fork_owner else ""
        flags = [
            f"--head={owner}{submission.branch}",
            f"--base={submission.base}",
            f"--title={submission.title}",
        ]
        if submission.draft:
            flags.append("--draft")
        said = self._gh("pr", "create", *self._repo, *flags, "--body-file=-", stdin=submission.body)
        return last_line(said)

    def _update(self, existing: PullRequest, submission: Submission) -> str:
        assert existing.url
        text = {"title": submission.title, "body": submission.body}
        self._send("PATCH", existing.url, "pulls/{}", text)
        return existing.url

    def _add_labels_and_reviewers(self, url: str, submission: Submission) -> None:
        if submission.labels:
            self._send("POST", url, "issues/{}/labels", {"labels": submission.labels})
        if names := submission.reviewers:
            people = [name for name in names if "/" not in name]
            teams = [name.partition("/")[2] for name in names if "/" in name]
            wanted = {"reviewers": people, "team_reviewers": teams}
            self._send("POST", url, "pulls/{}/requested_reviewers", wanted)

    def _send(self, method: str, url: str, endpoint: str, data: object) -> None:
        """Call the REST API about one pull request, whose number goes into `endpoint`.

        gh's own commands also read teams and projects, which a minimal token may not.
        """
        address = urlsplit(url)
        repository, _, number = address.path.rpartition("/pull/")
        path = f"repos{repository}/{endpoint.format(number)}"
        flags = (f"--hostname={address.netloc}", f"--method={method}", "--input=-")
        self._gh("api", path, *flags, stdin=json.dumps(data))

    def _gh(self, *args: str, stdin: str = "") -> str:
        env = {name: value for name, value in os.environ.items() if name not in _DROPPED}
        env |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
        try:
            done = run_program(
                ["gh", *args],
                cwd=self._root,
                env=env,
                stdin=stdin.encode(),
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise ImproveError(
                f"gh got no answer in {_TIMEOUT}s. Check the network, and try again."
            ) from None
        if done.returncode:
            said = without_credentials(decode(done.stderr))
            advice = advice_for(said, _ADVICE) or "Check `gh auth status`."
            raise ImproveError(f"gh failed: {one_line(said, 600)}\n{advice}")
        return decode(done.stdout)


def _remote_for(name: str, remotes: list[Remote]) -> Remote | None:
    for remote in remotes:
        if (repository_of(remote.addresses) or "").lower() == name.lower():
            return remote
    return None


def _pull_request(listed: dict[str, str]) -> PullRequest:
    return PullRequest(
        is_open=listed["state"] == "OPEN",
        is_merged=listed["state"] == "MERGED",
        base=listed["baseRefName"],
        head=listed["headRefOid"],
        url=listed["url"],
        title=listed["title"],
        body=listed["body"].replace("\r\n", "\n"),  # an edit in a browser brings CRLF
    )
