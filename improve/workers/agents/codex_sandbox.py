"""What the commands that Codex runs may read, write and see of the environment."""

import re
import shutil
from pathlib import Path
from typing import Any

from improve import secrets
from improve.process.sandbox import SYSTEM_FOLDERS, Sandbox
from improve.workers.agents.codex_settings import CodexSettings
from improve.workers.agents.program import ENV_FILES, AgentCall
from improve.workers.agents.user_settings import home_of, merged, toml_value
from improve.workers.base import Job

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/gh"),
    *(".aws", ".azure", ".config/gcloud", ".kube"),
)
_OLDER_KEY = re.compile(r"\bsandbox_(mode|workspace_write)\b")


def sandbox_arguments(call: AgentCall, theirs: CodexSettings) -> list[str]:
    """Give it a permission profile of ours.

    The user's rules are loaded for what they forbid. One that allows a command would take it out
    of the sandbox, but Codex does not do that under a profile that denies a path.
    """
    if any(_OLDER_KEY.search(argument) for argument in call.spec.args or ()):
        return _older_sandbox(call)
    profile = toml_value({"filesystem": _paths(call, theirs)})
    name = "improve" if call.job else "improve-read-only"
    return ["-c", f'default_permissions="{name}"', "-c", f"permissions.{name}={profile}"]


def hidden_variables(call: AgentCall, theirs: CodexSettings) -> list[str]:
    credentials = filter(secrets.is_named_like_a_credential, call.site.env)  # no output is masked
    hidden = {*credentials, *theirs.hidden_variables, *theirs.env}
    if call.job and call.job.untrusted.sandbox:
        sandbox = call.job.untrusted.sandbox
        hidden |= {name for name in call.site.env if not sandbox.gets(name)} - {"TMPDIR"}
    return sorted(hidden)


def _older_sandbox(call: AgentCall) -> list[str]:
    """The kind that a recipe's `args` adjust with the older keys. A profile would ignore them."""
    arguments = ["--ignore-rules", "--sandbox", "workspace-write" if call.job else "read-only"]
    arguments += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
    if call.job:
        arguments += ["--add-dir", str(call.job.mailbox)]
    return arguments


def _paths(call: AgentCall, theirs: CodexSettings) -> dict[str, Any]:
    """The access to each path. The most specific entry decides."""
    job = call.job
    paths: dict[str, Any] = {":root": "read"}
    if job and job.untrusted.sandbox:
        paths = _as_in_our_sandbox(call, job, job.untrusted.sandbox)
    workspace = {".": "write" if job else "read"}
    paths[":workspace_roots"] = workspace | {f"**/{name}": "deny" for name in ENV_FILES}
    if job:
        paths |= {":tmpdir": "write", str(job.mailbox): "write"}
    private = [home_of(call) / name for name in _CREDENTIALS]
    private += [theirs.folder / "auth.json", theirs.folder / "config.toml"]
    paths |= {str(path.resolve()): "deny" for path in private if path.exists()}
    paths[call.write_file("denied", "")] = "deny"  # so that there always is such a path
    return merged(paths, theirs.denied)


def _as_in_our_sandbox(call: AgentCall, job: Job, sandbox: Sandbox) -> dict[str, Any]:
    """Let it read only what the runner's own commands can."""
    readable = [*map(Path, SYSTEM_FOLDERS), *sandbox.readable, *sandbox.writable]
    readable += [job.programs, _installation(call)]
    paths = {":minimal": "read"}
    for path in readable:
        # An entry here would keep it from writing there.
        if path.exists() and not path.is_relative_to(call.site.folder):
            paths[str(path)] = "read"
    return paths | {str(path): "deny" for path in sandbox.hidden if path.exists()}


def _installation(call: AgentCall) -> Path:
    """The folder that holds Codex, which starts each command through its own program."""
    program = Path(shutil.which("codex", path=call.site.env["PATH"]) or "codex").resolve()
    packages = [folder for folder in program.parents if folder.name == "node_modules"]
    return packages[-1] if packages else program.parent
