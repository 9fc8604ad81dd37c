"""Pull requests through `gh`, which holds the login."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from urllib.parse import urlsplit

from improve.errors import ImproveError
from improve.forge.base import Branch, Proposal, PullRequest, Push
from improve.forge.remote import Remote, without_credentials
from improve.git.command import LOCATING
from improve.process import run_program
from improve.report.markdown import GITHUB_LIMIT
from improve.text import last_line, one_line

_TIMEOUT = 120
_FIELDS = "state,baseRefName,headRefOid,isCrossRepository,url,title,body"
_ADDRESS = re.compile(
    r"(?:https?://(?P<web>[^/]+)/|ssh://(?P<ssh>[^/:]+)(?::\d+)?/|(?:[^@/]+@)?(?P<scp>[^/:]+):)"
    r"(?P<path>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_ALIAS = re.compile(
    r"^[^.]+$|\bgithub\.com(?![a-z])"
)  # from ~/.ssh/config, unlike github.company.com
_DROPPED = (
    *LOCATING,
    "GH_DEBUG",
    "DEBUG",
    "GH_FORCE_TTY",
    "CLICOLOR_FORCE",
)  # the last four garble its output
_ADVICE = {
    "not permitted to create": (
        "In the repository's Settings > Actions > General, turn on 'Allow GitHub Actions to create and approve "
        "pull requests', or use another token."
    ),
    "not accessible by": "The token lacks a permission. A job needs `pull-requests: write` and `contents: write`.",
    "known GitHub host": "For GitLab, use --forge gitlab. Otherwise name the repository: GH_REPO=OWNER/NAME.",
    "gh auth login|GH_TOKEN|HTTP 401": "Log in with `gh auth login`, or set GH_TOKEN to a valid token.",
    "Draft pull requests are not supported": "Leave out --draft.",
}


def repository_of(addresses: Sequence[str]) -> str | None:
    """For `--repo`. Left to itself, gh prefers a remote named upstream to the one that we push to."""
    for found in filter(None, map(_ADDRESS.fullmatch, addresses)):
        host = found["web"] or found["ssh"] or found["scp"]
        is_alias = not found["web"] and _ALIAS.search(host)
        return found["path"] if is_alias else f"{host}/{found['path']}"
    return None


class GitHub:
    noun = "pull request"

    def __init__(self, remote: Remote) -> None:
        if shutil.which("gh") is None:
            raise ImproveError(
                "Pull requests on GitHub need the `gh` program. Install it from https://cli.github.com and run "
                "`gh auth login`. For GitLab, use --forge gitlab or set IMPROVE_FORGE=gitlab."
            )
        self._root = remote.repository.root
        self._repo = [f"--repo={name}"] if (name := repository_of(remote.addresses)) else []

    def requests(self, branch: Branch) -> list[PullRequest]:
        query = (f"--head={branch.name}", "--state=all", "--limit=200", f"--json={_FIELDS}")
        answer = self._gh("pr", "list", *self._repo, *query)
        try:
            return [
                PullRequest(
                    it["state"] == "OPEN",
                    it["baseRefName"],
                    it["headRefOid"],
                    it["url"],
                    *_text(it),
                )
                for it in json.loads(answer)
                if not it["isCrossRepository"]  # anyone can give a fork's branch our name
            ]
        except (ValueError, KeyError, TypeError):
            raise ImproveError(
                f"gh gave no list of pull requests, but '{one_line(answer)}'. Upgrade it."
            ) from None

    def excess(self, body: str) -> int:
        return len(body) - GITHUB_LIMIT

    def is_stale(self, existing: PullRequest, proposal: Proposal) -> bool:
        return (existing.title, existing.body) != (proposal.title, proposal.body)

    def submit(
        self, proposal: Proposal, existing: PullRequest | None, push: Push | None
    ) -> str | None:
        if push:
            push(())
        try:
            return self._update(existing, proposal) if existing else self._create(proposal)
        except ImproveError as error:
            by_hand = (
                ""
                if existing
                else ", or open its pull request by hand before the next run replaces it"
            )
            advice = f"The work is on {proposal.branch}. Run `improve pr` again{by_hand}."
            raise ImproveError(f"{error}\n{advice}") from None

    def _create(self, proposal: Proposal) -> str:
        flags = [
            f"--head={proposal.branch}",
            f"--base={proposal.base}",
            f"--title={proposal.title}",
        ]
        flags += ["--draft"] * proposal.draft
        return last_line(
            self._gh("pr", "create", *self._repo, *flags, "--body-file=-", stdin=proposal.body)
        )

    def _update(self, existing: PullRequest, proposal: Proposal) -> str | None:
        # `gh pr edit` also reads teams and projects, which a token with the least permissions may not.
        address = urlsplit(existing.url or "")
        repository, _, number = address.path.rpartition("/pull/")
        text = json.dumps({"title": proposal.title, "body": proposal.body})
        flags = (f"--hostname={address.netloc}", "--method=PATCH", "--input=-")
        self._gh("api", f"repos{repository}/pulls/{number}", *flags, stdin=text)
        return existing.url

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
            said = without_credentials(done.stderr.decode(errors="replace"))
            advice = (text for sign, text in _ADVICE.items() if re.search(sign, said))
            raise ImproveError(
                f"gh failed: {one_line(said, 600)}\n{next(advice, 'Check `gh auth status`.')}"
            )
        return done.stdout.decode(errors="replace")


def _text(listed: dict[str, str]) -> tuple[str, str]:
    return listed["title"], listed["body"].replace("\r\n", "\n")  # an edit in a browser brings CRLF
