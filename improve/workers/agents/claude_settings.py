"""Picks from a user's Claude Code settings how it reaches its model, and what it is denied.

The program can load a settings file only whole, with its hooks and allow rules. So it loads none,
and is handed these parts.
"""

import json
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from improve import secrets
from improve.workers.agents.claude_rules import DenyRules
from improve.workers.agents.program import AgentCall
from improve.workers.agents.user_settings import folders_down_to, read_settings
from improve.workers.failures import Unavailable

# Commands that the program runs to log in, outside its sandbox.
_HELPERS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("proxyAuthHelper", "otelHeadersHelper"),
)
_CHOICES = (
    *("forceLoginMethod", "forceLoginOrgUUID", "forceLoginGatewayUrl"),
    *("model", "fallbackModel", "modelOverrides", "availableModels"),
    *("effortLevel", "alwaysThinkingEnabled"),
)
# Variables that would load code into the program, loosen its sandbox, or lead out of the workspace.
_UNWANTED_VARIABLE = re.compile(
    r"PATH|HOME|PWD|TMPDIR|SHELL|ENV|BASH_ENV|IMPROVE_\w+|CLAUDE_(CONFIG_DIR|ENV_FILE)"
    r"|CLAUDE_\w*(SANDBOX|SHELL|PLUGIN|MCP|HOOK|PERMISSION|SIMPLE|SAFE_MODE)\w*"
)
_SHARED = ".claude/settings.json"
_LOCAL = ".claude/settings.local.json"
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


@dataclass
class KeptSettings:
    """What one call keeps of the user's, the project's and the local settings."""

    denied: DenyRules
    routing: dict[str, Any] = field(default_factory=dict)  # as in a settings file
    env: dict[str, str] = field(default_factory=dict)
    excluded_instructions: list[str] = field(default_factory=list)  # globs of absolute paths


@dataclass(frozen=True)
class _SettingsFile:
    path: Path
    content: dict[str, Any]
    project_folder: str | None  # from the repository's root; None for the user's own file

    def get(self, key: str, kind: type) -> Any:
        """The value under a dotted key, or an empty one."""
        outer, _, name = key.rpartition(".")
        value = (self.get(outer, dict) if outer else self.content).get(name)
        if value is None:
            return kind()
        if not isinstance(value, kind):
            raise _unusable(self.path, f"'{key}' must be {_KINDS[kind]}")
        return value

    def texts(self, key: str) -> list[str]:
        return [item for item in self.get(key, list) if isinstance(item, str)]


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def declare_keys() -> None:
    """Make the keys in the usual files known before the first call, for the baseline's sake."""
    for path in (config_folder(os.environ) / "settings.json", Path(_SHARED), Path(_LOCAL)):
        with suppress(Unavailable):  # the first call reports it
            secrets.declare_entries(
                _variables(_SettingsFile(path, read_settings(path), None)).items()
            )


def kept_settings(call: AgentCall, tracked: list[str]) -> KeptSettings:
    """Merge the files as the program does: the later one wins, and lists of rules add up."""
    kept = KeptSettings(DenyRules(call.root, call.site.folder, call.site.checkout))
    for file in _files(call, tracked):
        kept.routing |= {key: file.content[key] for key in _CHOICES if key in file.content}
        for key in _HELPERS:
            if command := file.get(key, str):
                kept.routing[key] = _outside_the_workspace(command, call)
                kept.denied.protect_files_named_in(command)
        kept.env |= _variables(file)
        kept.excluded_instructions += file.texts("claudeMdExcludes")
        _add_denials(file, kept.denied, call)
    secrets.declare_entries(kept.env.items())
    return kept


def _files(call: AgentCall, tracked: list[str]) -> list[_SettingsFile]:
    """Read them from the checkout, since a worker can write to the workspace."""
    run = call.site.env.get("IMPROVE_RUN")
    path = config_folder(call.site.env) / "settings.json"
    files = [_SettingsFile(path, _read(path, run), None)]
    for name in (_SHARED, _LOCAL):
        for folder in folders_down_to(call):
            if found := _in_the_project(call, folder / name, tracked):
                files.append(_SettingsFile(found, _read(found, run), str(folder)))
    return files


def _in_the_project(call: AgentCall, path: Path, tracked: list[str]) -> Path | None:
    checkout = call.site.checkout
    if checkout and (checkout == call.root or (checkout / path).exists()):
        return checkout / path
    # A cluster's machine has only commits. No attempt that adds or edits this file is kept.
    return call.root / path if str(path) in tracked else None


def _read(path: Path, run: str | None) -> dict[str, Any]:
    """Read a file once for each run, because with --in-place the checkout is the workspace."""
    return _parse_once(path, run) if run else read_settings(path)


@cache
def _parse_once(path: Path, run: str) -> dict[str, Any]:
    return read_settings(path)


def _unusable(path: Path, why: str) -> Unavailable:
    return Unavailable(
        f"Claude Code's settings in {path} cannot be used ({why}). "
        "They may name a gateway or deny a file, so mend them and try again."
    )


def _variables(file: _SettingsFile) -> dict[str, str]:
    variables = {}
    for name, value in file.get("env", dict).items():
        text = value if isinstance(value, str) else json.dumps(value)
        if not name or "=" in name or "\0" in name + text:
            raise _unusable(file.path, f"{name!r} under 'env' cannot be set as a variable")
        if not _UNWANTED_VARIABLE.fullmatch(name):
            variables[name] = text
    return variables


def _outside_the_workspace(command: str, call: AgentCall) -> str:
    """Have a helper run where its user would run it, and load nothing that a worker can write."""
    checkout = call.site.checkout
    steps = []
    if checkout:
        folder = checkout / call.site.folder.relative_to(call.root)
        steps.append(f"cd {shlex.quote(str(folder))} || exit")
    workspace = (str(call.root), str(call.site.scratch.parent))
    for name, value in call.site.env.items():
        if name == "PWD" or not name.isidentifier() or not any(it in value for it in workspace):
            continue
        if name in os.environ:
            steps.append(f"export {name}={shlex.quote(os.environ[name])}")
        else:
            steps.append(f"unset {name}")
    return "; ".join([*steps, command])


def _add_denials(file: _SettingsFile, denied: DenyRules, call: AgentCall) -> None:
    base = file.path.parent if file.project_folder is None else call.root / file.project_folder
    # Nobody is there to be asked.
    asked_reads = [rule for rule in file.texts("permissions.ask") if rule.startswith("Read(")]
    for rule in [*file.texts("permissions.deny"), *asked_reads]:
        denied.add(rule, base)

    unreadable = file.texts("sandbox.filesystem.denyRead")
    for entry in file.get("sandbox.credentials.files", list):
        if isinstance(entry, dict) and isinstance(entry.get("path"), str):
            unreadable.append(entry["path"])
    for path in unreadable:
        denied.add_sandbox_path("Read", path, base)
    for path in file.texts("sandbox.filesystem.denyWrite"):
        denied.add_sandbox_path("Edit", path, base)
    for entry in file.get("sandbox.credentials.envVars", list):
        if isinstance(entry, dict) and isinstance(entry.get("name"), str):
            denied.variables.append(entry["name"])
