"""The rules for Gemini CLI's tools: ours, narrowed by its user's."""

import re
from pathlib import Path
from typing import Any

from improve.project.settings import list_in, table_in, texts_in
from improve.recipe.backends import BACKENDS
from improve.workers.agents import few_commands
from improve.workers.agents.gemini_home import users_folder
from improve.workers.agents.program import AgentCall, amount, dig
from improve.workers.agents.user_settings import (
    path_from,
    project_folders,
    read_settings,
    toml_value,
)

Rule = dict[str, Any]

_READING = ["read_file", "list_directory", "glob", "grep_search"]
_WRITING = ["write_file", "replace"]
_SHELL = "run_shell_command"
# Two alternatives, because it drops a rule whose pattern has an optional group.
_ENV_FILE = r'_path":"\.env[."]|_path":"[^"]*/\.env[."]'
# Nothing that joins commands, redirects or expands. This is matched against JSON, in which a double
# quote or a line break in the command has a backslash before it.
_ARGUMENTS = r'[^"\\$`<>;&|]*'
_CONDITIONS = ("argsPattern", "commandPrefix", "commandRegex")
# Of the rules that match a call, the one with the highest priority decides.
_DENY_ALL, _OUR_ALLOW, _LOWEST_OF_THEIRS, _OUR_DENY = 0, 1, 2, 999


class GeminiPolicy:
    """What the model may do in one call."""

    def __init__(self, call: AgentCall, settings: dict[str, Any]) -> None:
        offered = [*_READING, *_WRITING, _SHELL] if call.job else _READING
        core = texts_in(dig(settings, "tools", "core")) or offered
        excluded = texts_in(dig(settings, "tools", "exclude"))
        tools = [tool for tool in offered if tool in core and tool not in excluded]
        self._file_tools = [tool for tool in tools if tool != _SHELL]
        self._theirs = self._narrowing(_users_rules(call, settings))
        has_file_rules = self._denies_files() or _ignores_files(call, settings)
        self.commands = few_commands.commands_for(call, has_file_rules) if _SHELL in tools else []

    def as_toml(self) -> str:
        lines = []
        for rule in [*self._ours(), *self._theirs]:
            lines.append("[[rule]]")
            lines += [f"{toml_value(key)} = {toml_value(value)}" for key, value in rule.items()]
        return "\n".join(lines) + "\n"

    def _ours(self) -> list[Rule]:
        allow = {"decision": "allow", "priority": _OUR_ALLOW}
        deny = {"decision": "deny", "priority": _OUR_DENY}
        rules: list[Rule] = [
            {"toolName": "*", "decision": "deny", "priority": _DENY_ALL},
            {"toolName": _READING + _WRITING, "argsPattern": _ENV_FILE, **deny},
            {"toolName": _WRITING, "argsPattern": _own_files(), **deny},
        ]
        rules += [{"toolName": tool, **allow} for tool in self._file_tools]
        if self.commands:
            rules[0]["denyMessage"] = few_commands.described(self.commands)
        for command in self.commands:
            pattern = f'{command}"|{command} {_ARGUMENTS}"'
            rules.append({"toolName": _SHELL, "commandRegex": pattern, **allow})
        return rules

    def _narrowing(self, rules: list[Rule]) -> list[Rule]:
        """Keep the user's denials, and their exceptions for tools that we allow anyway.

        Nobody can be asked. Starting the run approves a tool, but not a case that is singled out.
        """
        kept = []
        for rule in rules:
            priority = min(amount(rule, "priority") + _LOWEST_OF_THEIRS, _OUR_DENY - 1)
            rule = rule | {"priority": priority}
            has_condition = any(key in rule for key in _CONDITIONS)
            if rule.get("decision") == "allow":
                kept += [rule | {"toolName": tool} for tool in self._file_tools_of(rule)]
            elif rule.get("decision") == "deny" or has_condition:
                kept.append(rule | {"decision": "deny"})
        return kept

    def _file_tools_of(self, rule: Rule) -> list[str]:
        names = texts_in(rule.get("toolName"))
        if "mcpName" in rule or "commandPrefix" in rule or "commandRegex" in rule:
            return []
        return [tool for tool in self._file_tools if tool in names or "*" in names]

    def _denies_files(self) -> bool:
        denials = [rule for rule in self._theirs if rule["decision"] == "deny"]
        return any(self._file_tools_of(rule) for rule in denials)


def _users_rules(call: AgentCall, settings: dict[str, Any]) -> list[Rule]:
    places = _places(call, settings.get("policyPaths")) or [users_folder(call) / "policies"]
    places += _places(call, settings.get("adminPolicyPaths"))
    rules = []
    for place in places:
        for file in sorted(place.glob("*.toml")) if place.is_dir() else [place]:
            rules += [table_in(rule) for rule in list_in(read_settings(file).get("rule"))]
    return rules


def _places(call: AgentCall, setting: Any) -> list[Path]:
    folder = project_folders(call)[-1]
    return [path_from(call, folder, text) for text in texts_in(setting)]


def _ignores_files(call: AgentCall, settings: dict[str, Any]) -> bool:
    more_files = dig(settings, "context", "fileFiltering", "customIgnoreFilePaths")
    return bool(more_files) or (call.site.folder / ".geminiignore").exists()


def _own_files() -> str:
    """A pattern for the files that it obeys, and for git's, which can hold commands to run."""
    backend = BACKENDS["gemini"]
    names = [".git", *backend.settings_files, *backend.instruction_files]
    any_name = "|".join(map(re.escape, names))
    return f'(?i)"file_path":"({any_name})["/]|"file_path":"[^"]*/({any_name})["/]'
