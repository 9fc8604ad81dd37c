"""Reads a git remote's refs, fetches enough to compare them, and pushes without losing commits."""

import copy
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property

from improve.errors import ImproveError, UsageError, suggest
from improve.git.command import Git, GitError
from improve.git.repository import Repository
from improve.text import decode

_TIMEOUT = 600
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
_ADVICE = {
    "stale info": (
        "Somebody pushed to the branch just now, and nothing was overwritten. "
        "Run `improve pr` again."
    ),
    "does not support push options": (
        "This remote takes no push options. If it is on GitHub, use --forge github. "
        "To push the branch alone, use --forge git."
    ),
    "refusing to allow": "A change to a workflow file needs a token with the workflows permission.",
    "denied|Authentication failed|could not read Username|not allowed to|error: 403": (
        "Check git's credentials for this remote. "
        "A GitHub Actions job needs `contents: write` in its permissions; "
        "a GitLab job needs an access token with write_repository."
    ),
}


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def advice_for(error: str, table: Mapping[str, str]) -> str | None:
    """Look up a program's error message in a table from patterns to advice."""
    for pattern, advice in table.items():
        if re.search(pattern, error):
            return advice
    return None


class Remote:
    """One of a repository's remotes: the one that is named, else origin or the only one."""

    def __init__(self, repository: Repository, name: str | None) -> None:
        self.repository = repository
        known = repository.git("remote").split()
        self.name = _choose(known, name or os.environ.get("IMPROVE_REMOTE"))
        self._location = self.name  # for git: a name or an address
        self._git = Git(repository.root, timeout=_TIMEOUT)

    def others(self) -> list["Remote"]:
        names = self.repository.git("remote").split()
        return [Remote(self.repository, name) for name in names if name != self.name]

    def on_the_same_host(self, own_path: str, path: str) -> "Remote":
        """Reach another repository in the way that this one is reached, only to read from it."""
        address = self._git("remote", "get-url", "--", self.name)
        if own_path not in address:
            address = self._git("config", "--get", f"remote.{self.name}.url")
        before, _, after = address.rpartition(own_path)
        other = copy.copy(self)
        other.name = path
        other._location = before + path + after
        other.addresses = [without_credentials(other._location)]
        return other

    @cached_property
    def addresses(self) -> list[str]:
        """The URL as it is written and as `insteadOf` rewrites it. Either may name the forge."""
        written = self._git("config", "--get", f"remote.{self.name}.url", ok=(0, 1))
        rewritten = self._git("remote", "get-url", "--", self.name)
        return [without_credentials(written), without_credentials(rewritten)]

    def default_branch(self) -> str | None:
        listed, _ = self._over_network("ls-remote", "--symref", "--", self._location, "HEAD")
        found = re.match(r"ref: refs/heads/(\S+)", listed)
        return found[1] if found else None

    def refs(self, *patterns: str) -> dict[str, str]:
        """Map the matching refs to their commits, and fetch those. No ref of the user's moves."""
        listed, _ = self._over_network("ls-remote", "--", self._location, *patterns)
        found = {}
        for line in listed.splitlines():
            commit, _, ref = line.partition("\t")
            found[ref] = commit
        missing = [commit for commit in found.values() if not self.repository.resolve(commit)]
        if missing:
            self._fetch(missing)
        return found

    def tip(self, branch: str) -> str | None:
        return self.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def fork_point(self, one: str, other: str) -> str | None:
        """Find where two commits part, of which `one` is on the remote.

        A shallow clone is deepened until that shows.
        """
        for deeper in (*_DEEPER, None):
            found = self._git("merge-base", one, other, ok=(0, 1))
            if found or not deeper or not self.repository.is_shallow():
                break
            self._fetch([one], deeper)
        return found or None

    def deepen_to(self, commit: str, tip: str) -> None:
        """In a shallow clone, fetch the history of `tip` until it has `commit`, or is whole."""
        for deeper in _DEEPER:
            if self.repository.resolve(commit) or not self.repository.is_shallow():
                return
            self._fetch([tip], deeper)

    def fetch_whole_history(self, tip: str) -> None:
        if self.repository.is_shallow():
            self._fetch([tip], "--unshallow")

    def holds(self, tip: str, commit: str) -> bool:
        """Whether `commit` is in the history of `tip`."""
        if self.repository.resolve(commit) is None:
            return False
        return self.fork_point(tip, commit) == commit

    def push(
        self, branch: str, commit: str, seen: str | None, extra: str, options: Sequence[str] = ()
    ) -> str:
        """Move `branch`, if it is still at `seen`, together with the refspec `extra`.

        Returns what the remote said.
        """
        large_files = self.repository.common_dir / "lfs" / "objects"
        if shutil.which("git-lfs") and any(large_files.glob("*")):
            self._over_network("lfs", "push", self.name, commit)  # a hook would, but hooks are off
        ref = f"refs/heads/{branch}"
        flags = [
            "--atomic",
            "--no-follow-tags",
            "--recurse-submodules=no",
            *(f"--push-option={option}" for option in options),
            f"--force-with-lease={ref}:{seen or ''}",
        ]
        _, said = self._over_network("push", *flags, "--", self.name, f"{commit}:{ref}", extra)
        return said

    def _fetch(self, commits: Sequence[str], *flags: str) -> None:
        nothing_else = ("--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        self._over_network("fetch", *nothing_else, *flags, "--", self._location, *commits)

    def _over_network(self, *args: str) -> tuple[str, str]:
        """Run a git command that reaches the remote, and return its output and its errors."""
        try:
            stdout, stderr = self._git.streams(*args)
        except GitError as error:
            where = without_credentials(self._location)
            general = f"Check that `git ls-remote {where}` works, and that you may push there."
            advice = advice_for(error.stderr, _ADVICE) or general
            raise ImproveError(f"{without_credentials(str(error))}\n{advice}") from None
        return os.fsdecode(stdout), without_credentials(decode(stderr))


def _choose(known: list[str], wanted: str | None) -> str:
    if not known:
        raise ImproveError(
            "This repository has no remote to push to. Add one: `git remote add origin URL`."
        )
    if wanted and wanted not in known:
        raise UsageError(
            f"There is no remote '{without_credentials(wanted)}'. {suggest(wanted, known)}"
        )
    if not wanted and len(known) > 1 and "origin" not in known:
        raise UsageError(
            f"Say which remote is meant, with --remote or IMPROVE_REMOTE: {', '.join(known)}."
        )
    return wanted or ("origin" if "origin" in known else known[0])
