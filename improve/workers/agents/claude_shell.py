"""Gives Claude Code a shell in its own sandbox, which shows what ours would show the project."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from improve import secrets
from improve.git.repository import Repository
from improve.process import read_tail
from improve.process.sandbox import Sandbox, home_folders
from improve.project.credentials import is_an_example
from improve.recipe.measure import REPORTS_VARIABLE
from improve.recipe.sandbox import SandboxSpec
from improve.text import last_line, one_line
from improve.workers.agents.claude_rules import DenyRules
from improve.workers.agents.claude_settings import config_folder
from improve.workers.base import Job
from improve.workspace.confinement import Confinement

_TRIAL = (
    *("bwrap", "--unshare-user", "--unshare-pid", "--unshare-net"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":"),
)
_TRIAL_TIMEOUT = 30
_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat"}
# An administrator's settings outrank ours, and may turn the sandbox off.
_ONLY_IN_THE_SANDBOX = (
    '[ "$SANDBOX_RUNTIME" = 1 ] || { echo "Commands run only in the sandbox, which is off." >&2; '
    "exit 126; }"
)


@dataclass(frozen=True)
class ConfinedShell:
    """How to confine the shell for one call."""

    settings: dict[str, Any]  # the `sandbox` section
    preamble: str  # shell text that runs before each command
    has_git: bool


def why_no_shell(job: Job) -> str | None:
    """Say why the sandbox cannot start, and the fix. None if it can."""
    for folder in (job.root, job.site.checkout, Path.home()):
        if re.search(r"[][*?\\]", str(folder)):
            return (
                f"its sandbox would take the path {folder} for a pattern. "
                "Use a folder whose path has none of [ ] * ? \\"
            )
    if job.site.scratch.is_relative_to("/dev"):
        return "its sandbox hides /dev, which holds the workspace. Set IMPROVE_CACHE_DIR elsewhere"
    if sys.platform == "darwin":
        return None
    path = job.site.env["PATH"]
    missing = [_PACKAGES[name] for name in _PACKAGES if not shutil.which(name, path=path)]
    if missing:
        return (
            f"its sandbox needs {' and '.join(missing)}. "
            f"Run `sudo apt-get install {' '.join(missing)}`, or your system's equivalent"
        )
    # Under the user's own PATH, on which no program is the workspace's.
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    site = replace(job.site, env=env, scratch=job.site.scratch / "sandbox-trial")
    if site.run(_TRIAL, _TRIAL_TIMEOUT).code:
        return (
            f"its sandbox cannot start ({one_line(last_line(read_tail(site.stdout)), 150)}). "
            "Allow user namespaces: start a container with `--privileged`, or on Ubuntu 24.04 run "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )
    return None


def confined_shell(
    job: Job, env: Mapping[str, str], denied: DenyRules, tracked: list[str]
) -> ConfinedShell:
    """`env` is the program's own environment, and `tracked` lists the files that git tracks."""
    assert job.site.checkout  # a worker's site is always a workspace's
    repository = Repository(job.site.checkout)
    ours = job.untrusted.sandbox or _as_if_confined(job, repository)
    given = _variables(job, ours, denied)
    withheld = [name for name in env if given.get(name) != env[name]]

    readable = [*ours.readable, job.programs]
    writable = [*ours.writable, job.mailbox, Path(job.untrusted.env[REPORTS_VARIABLE])]
    hidden = [*ours.hidden, *_private_places(job, repository, env)]
    hidden += _credential_files(env, withheld)
    has_git = not _git_holds_a_denied_file(job.root, denied, tracked)
    if not has_git:
        readable = [path for path in readable if not _is_of_git(path, job.root, repository)]
        hidden += [job.root / ".git", repository.common_dir]

    filesystem = {
        "denyRead": [*_existing(hidden), *denied.unreadable],
        "allowRead": _existing([*readable, *writable]),
        "allowWrite": _existing(writable),
        "denyWrite": _existing(it for it in readable if it.is_relative_to(job.root)),
    }
    filesystem["denyWrite"] += denied.unwritable
    settings = {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": filesystem,
        "network": {"allowedDomains": [], "strictAllowlist": True, "allowLocalBinding": True},
        "credentials": {
            "envVars": [{"name": name, "mode": "deny"} for name in withheld if _is_a_name(name)]
        },
    }
    exports = [
        f"export {name}={shlex.quote(value)}"
        for name, value in given.items()
        if _is_a_name(name) and (name == "PATH" or env.get(name) != value)
    ]
    return ConfinedShell(settings, "\n".join([_ONLY_IN_THE_SANDBOX, *exports, ""]), has_git)


def _as_if_confined(job: Job, repository: Repository) -> Sandbox:
    """Work out what `sandbox: true` would show the project's code."""
    confinement = Confinement.asking_python(SandboxSpec(), repository, job.root, job.untrusted)
    sandbox = confinement.confine(job.untrusted).sandbox
    assert sandbox
    return sandbox


def _variables(job: Job, ours: Sandbox, denied: DenyRules) -> dict[str, str]:
    """Those of the project's commands, less all credentials: no shell's output is masked."""
    given = {}
    for name, value in job.untrusted.env.items():
        is_a_credential = secrets.is_named_like_a_credential(name) or secrets.redact(value) != value
        is_allowed = job.untrusted.sandbox is None or ours.gets(name)
        if is_allowed and not is_a_credential and name not in denied.variables:
            given[name] = value
    given.pop("PWD", None)
    return {**given, **ours.variables, "PATH": job.shell_path}


def _private_places(job: Job, repository: Repository, env: Mapping[str, str]) -> list[Path]:
    """The home folder, the checkouts with the journal, and the other workspaces."""
    checkouts = [path for path in repository.checkouts() if path != job.root]
    workspaces = job.site.scratch.parent.parent
    return [*home_folders(), config_folder(env), *checkouts, repository.common_dir, workspaces]


def _credential_files(env: Mapping[str, str], withheld: list[str]) -> list[Path]:
    names = [
        name
        for name in withheld
        if secrets.is_named_like_a_credential(name.removesuffix("_FILE"))
        and os.path.isabs(env[name])
    ]
    return [Path(env[name]) for name in names if os.path.isfile(env[name])]


def _git_holds_a_denied_file(root: Path, denied: DenyRules, tracked: list[str]) -> bool:
    """`git show` would print it."""
    unreadable = denied.unreadable_among([root / path for path in tracked])
    return not all(path.name.startswith(".env") and is_an_example(path) for path in unreadable)


def _is_of_git(path: Path, root: Path, repository: Repository) -> bool:
    return path.is_relative_to(repository.common_dir) or path.is_relative_to(root / ".git")


def _existing(paths: Iterable[Path]) -> list[str]:
    return list(dict.fromkeys(str(path) for path in paths if path.exists()))


def _is_a_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()
