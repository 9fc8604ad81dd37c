"""The settings that opencode gets: its user's, with an agent of ours and nothing to start."""

import json
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from improve.files import remove
from improve.process import read_tail
from improve.project.settings import table_in, texts_in
from improve.recipe.backends import BACKENDS
from improve.text import decode, last_line
from improve.workers.agents import few_commands
from improve.workers.agents.program import ENV_FILES, AgentCall, dig
from improve.workers.agents.user_settings import merged, picked, project_folders, read_settings
from improve.workers.base import USAGE_BY_COMMAND
from improve.workers.failures import Unavailable

INLINE = "OPENCODE_CONFIG_CONTENT"
# The project's files could hold plugins and tools. Their safe keys are passed on inline.
WITHOUT_THE_PROJECT = {"OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
AGENT = "improve"

Rules = dict[str, str]  # from pattern to action. The last one that matches decides

_PROJECT_FILES = ("opencode.json", "opencode.jsonc")
_PROJECT_KEYS = ("provider", "model", "small_model", "enabled_providers", "disabled_providers")
_LISTING_SECONDS = 120


class OpencodeSettings:
    """The settings of one call."""

    def __init__(self, call: AgentCall) -> None:
        self._call = call
        self._inline = _inline_settings(call)
        self._project = _project_settings(call)
        self._users = _users_settings(call)
        has_file_rules = any("deny" in self._their_rules(it).values() for it in ("read", "edit"))
        self.commands = few_commands.commands_for(call, has_file_rules)

    def as_json(self, shell: str | None) -> str:
        ours: dict[str, Any] = {
            "autoupdate": False,
            "snapshot": False,
            "lsp": False,
            "formatter": False,
            "share": "disabled",
            "agent": {AGENT: self._agent()},
            "mcp": {name: {"enabled": False} for name in table_in(self._users.get("mcp"))},
        }
        if shell:
            ours["shell"] = shell
        project = picked(self._project, _PROJECT_KEYS)
        instructions = self._project_instructions() + texts_in(self._inline.get("instructions"))
        return json.dumps(merged(project, self._inline) | ours | {"instructions": instructions})

    def _agent(self) -> dict[str, Any]:
        usual = _usual_agent(merged(self._users, self._project))
        return picked(usual, ["model"]) | {"mode": "primary", "permission": self._permissions()}

    def _project_instructions(self) -> list[str]:
        """The files that the project names. opencode would now look in the user's folder."""
        paths = []
        for pattern in texts_in(self._project.get("instructions")):
            if pattern.startswith(("/", "~/", "http://", "https://")):
                paths.append(pattern)
                continue
            for folder in project_folders(self._call):
                paths += [str(path) for path in sorted(folder.glob(pattern))]
        return paths

    def _permissions(self) -> dict[str, Any]:
        """An agent's rules outrank the user's, so theirs are repeated here."""
        hidden = _denying(ENV_FILES)
        own = [".git", *BACKENDS["opencode"].settings_files]
        obeyed = _denying(own) | _denying(f"{name}/*" for name in own)
        permissions: dict[str, Any] = {"*": "deny"}
        for tool in ("glob", "grep", "list"):
            permissions[tool] = _in_order({"*": "allow"}, self._their_rules(tool))
        permissions["read"] = _in_order({"*": "allow"}, self._their_rules("read"), hidden)
        if self._call.job:
            theirs = self._their_rules("edit")
            permissions["edit"] = _in_order({"*": "allow"}, theirs, hidden, obeyed)
            permissions["bash"] = self._command_rules()
        return permissions

    def _command_rules(self) -> Rules:
        theirs = self._their_rules("bash")
        rules = {"*": "deny"}
        for command in self.commands:
            if _action_for(command, theirs) != "deny":
                rules[f"{command} *"] = "allow"
        ours = tuple(USAGE_BY_COMMAND)
        for pattern, action in theirs.items():
            if action == "deny" and pattern.startswith(ours):
                rules = _in_order(rules, {pattern: action})
        return rules

    def _their_rules(self, tool: str) -> Rules:
        """What the user and the project say of a tool, in general and for their usual agent.

        Nobody can be asked. Starting the run approves a tool, but not a case that is singled out.
        """
        layers = [self._users, self._project, _usual_agent(merged(self._users, self._project))]
        rules: Rules = {}
        for layer in layers:
            for name, actions in _permissions_in(layer).items():
                if fnmatchcase(tool, name):
                    rules = _in_order(rules, _as_table(actions))
        for pattern, action in rules.items():
            if action == "ask":
                rules[pattern] = "allow" if pattern == "*" else "deny"
        return rules


def _permissions_in(layer: dict[str, Any]) -> dict[str, Any]:
    """A layer's `permission`, after the tools that the older key `tools` turns off."""
    off = [tool for tool, is_on in table_in(layer.get("tools")).items() if not is_on]
    denied = {"edit" if tool in ("write", "patch") else tool: "deny" for tool in off}
    return denied | _as_table(layer.get("permission"))


def _as_table(setting: Any) -> dict[str, Any]:
    """A bare action stands for every tool, or for every use of one."""
    return {"*": setting} if isinstance(setting, str) else table_in(setting)


def _in_order(*layers: Rules) -> Rules:
    """Join rules. A pattern that comes again moves to its later place."""
    rules: Rules = {}
    for layer in layers:
        for pattern, action in layer.items():
            rules.pop(pattern, None)
            rules[pattern] = action
    return rules


def _denying(names: Iterable[str]) -> Rules:
    return {f"{folder}{name}": "deny" for name in names for folder in ("", "*/")}


def _action_for(command: str, rules: Rules) -> str:
    """What the rules say of a command that has no arguments."""
    for pattern, action in reversed(rules.items()):
        if fnmatchcase(command, pattern.removesuffix(" *")):
            return action
    return "allow"


def _usual_agent(settings: dict[str, Any]) -> dict[str, Any]:
    return table_in(dig(settings, "agent", str(settings.get("default_agent", "build"))))


def _inline_settings(call: AgentCall) -> dict[str, Any]:
    try:
        return dict(json.loads(call.site.env.get(INLINE) or "{}"))
    except (ValueError, TypeError):
        raise Unavailable(f"{INLINE} does not hold a JSON object. Mend it or unset it.") from None


def _project_settings(call: AgentCall) -> dict[str, Any]:
    folders = project_folders(call)
    folders += [folder / ".opencode" for folder in folders]
    files = [folder / name for folder in folders for name in _PROJECT_FILES]
    return merged(*map(read_settings, files))


def _users_settings(call: AgentCall) -> dict[str, Any]:
    """Ask opencode, which joins several files, variables and an organisation's settings."""
    site = replace(call.site, scratch=call.site.scratch / "settings").adding(WITHOUT_THE_PROJECT)
    try:
        ended = site.run(["opencode", "debug", "config", "--pure"], _LISTING_SECONDS, split=True)
        try:
            return dict(json.loads(decode(site.stdout.read_bytes())))
        except (ValueError, TypeError):
            said = last_line(read_tail(site.stderr))
            raise Unavailable(
                f"`opencode debug config` {ended} and gave no settings ({said}). "
                "Mend opencode's settings, or run `opencode upgrade`."
            ) from None
    finally:
        remove(site.scratch)  # they may hold keys
