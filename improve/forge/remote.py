"""A git remote: what its refs point at, fetching enough to compare them, and pushing without losing a commit."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import cached_property

from improve.errors import ImproveError, UsageError, suggest
from improve.git.command import Git, GitError
from improve.git.repository import Repository

_TIMEOUT = 600
_DEEPER = ("--deepen=50", "--deepen=1000", "--unshallow")
_ADVICE = {
    "stale info": "Somebody pushed to the branch just now, and nothing was overwritten. Run `improve pr` again.",
    "does not support push options": "This remote takes no push options. If it is on GitHub, use --forge github.",
    "refusing to allow": "A change to a workflow file needs a token with the workflows permission.",
    "denied|Authentication failed|could not read Username|not allowed to|error: 403": (
        "Check git's credentials for this remote. A GitHub Actions job needs `contents: write` in its permissions; "
        "a GitLab job needs a token with write_repository."
    ),
}


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


class Remote:
    def __init__(self, repository: Repository, name: str | None) -> None:
        self.repository = repository
        self.name = _choose(
            repository.git("remote").split(), name or os.environ.get("IMPROVE_REMOTE")
        )
        self._git = Git(repository.root, timeout=_TIMEOUT)

    @cached_property
    def addresses(self) -> list[str]:
        """As it is written, and as `insteadOf` rewrites it: either may be the one that names the forge."""
        written = self._git("config", "--get", f"remote.{self.name}.url", ok=(0, 1))
        return [
            without_credentials(url)
            for url in (written, self._git("remote", "get-url", "--", self.name))
        ]

    def default_branch(self) -> str | None:
        found = re.match(
            r"ref: refs/heads/(\S+)",
            self._talk("ls-remote", "--symref", "--", self.name, "HEAD")[0],
        )
        return found[1] if found else None

    def refs(self, *patterns: str) -> dict[str, str]:
        """The matching refs, with their commits fetched. No ref of the user's moves."""
        lines = self._talk("ls-remote", "--", self.name, *patterns)[0].splitlines()
        found = {ref: commit for commit, _, ref in (line.partition("\t") for line in lines)}
        if missing := [commit for commit in found.values() if not self.repository.resolve(commit)]:
            self._fetch(missing)
        return found

    def tip(self, branch: str) -> str | None:
        return self.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def fork_point(self, one: str, other: str) -> str | None:
        """Where two commits part. A shallow clone is deepened until that shows; `one` is on the remote."""
        for deeper in (*_DEEPER, None):
            found = self._git("merge-base", one, other, ok=(0, 1))
            if found or not deeper or self._git("rev-parse", "--is-shallow-repository") != "true":
                break
            self._fetch([one], deeper)
        return found or None

    def holds(self, tip: str, commit: str) -> bool:
        return (
            self.repository.resolve(commit) is not None and self.fork_point(tip, commit) == commit
        )

    def push(
        self, branch: str, commit: str, seen: str | None, extra: str, options: Sequence[str] = ()
    ) -> str:
        """Move `branch`, if it is still at `seen`, together with the refspec `extra`. Returns what the remote said."""
        if shutil.which("git-lfs") and any(
            (self.repository.common_dir / "lfs" / "objects").glob("*")
        ):
            self._talk("lfs", "push", self.name, commit)  # the work of a hook, and hooks are off
        flags = [
            "--atomic",
            "--no-follow-tags",
            "--recurse-submodules=no",
            *(f"--push-option={o}" for o in options),
        ]
        lease = f"--force-with-lease=refs/heads/{branch}:{seen or ''}"
        return self._talk(
            "push", *flags, lease, "--", self.name, f"{commit}:refs/heads/{branch}", extra
        )[1]

    def _fetch(self, commits: Sequence[str], *flags: str) -> None:
        self._talk(
            "fetch",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-auto-gc",
            *flags,
            "--",
            self.name,
            *commits,
        )

    def _talk(self, *args: str) -> tuple[str, str]:
        try:
            stdout, stderr = self._git.streams(*args)
        except GitError as error:
            advice = (text for sign, text in _ADVICE.items() if re.search(sign, error.stderr))
            fix = next(
                advice,
                f"Check that `git ls-remote {self.name}` works, and that you may push there.",
            )
            raise ImproveError(f"{without_credentials(str(error))}\n{fix}") from None
        return os.fsdecode(stdout), without_credentials(stderr.decode(errors="replace"))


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
