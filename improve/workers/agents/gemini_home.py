"""Makes the home folder that Gemini CLI gets for one call.

No flag turns off its user's hooks, tool commands or extra folders. So it gets a home of its own,
with links to the user's login and instructions, and a settings file that has only the safe keys.
"""

import json
from pathlib import Path
from typing import Any

from improve.files import remove
from improve.project.settings import texts_in
from improve.workers.agents.program import AgentCall, dig
from improve.workers.agents.user_settings import (
    home_of,
    merged,
    picked,
    project_folders,
    read_settings,
)

_KEPT = (
    "security.auth",
    "billing",
    "model",
    "modelConfigs",
    "experimental.dynamicModelConfiguration",
    "general.maxAttempts",
    "general.retryFetchErrors",
    "advanced.dnsResolutionOrder",
    "advanced.excludedEnvVars",
    "advanced.ignoreLocalEnv",
    "privacy",
    "telemetry",
    "context.fileName",
    "context.importFormat",
    "context.fileFiltering",
)
_NOT_LINKED = (
    *("settings.json", "policies", "trustedFolders.json"),
    *("extensions", "agents", "commands", "skills"),
    *("tmp", "history", "projects.json"),  # its record of sessions and folders
)


def users_folder(call: AgentCall) -> Path:
    return Path(call.site.env.get("GEMINI_CLI_HOME") or home_of(call)) / ".gemini"


def users_settings(call: AgentCall) -> dict[str, Any]:
    """The user's settings and then the project's. The tools that either excludes stay excluded."""
    folders = (users_folder(call), project_folders(call)[-1] / ".gemini")
    layers = [read_settings(folder / "settings.json") for folder in folders]
    excluded = [tool for layer in layers for tool in texts_in(dig(layer, "tools", "exclude"))]
    return merged(*layers, {"tools": {"exclude": excluded}})


def make_home(call: AgentCall, theirs: dict[str, Any], policy: str) -> Path:
    home = call.site.scratch / "gemini-home"
    remove(home)
    folder = home / ".gemini"
    (folder / "policies").mkdir(parents=True)
    (folder / "policies" / "improve.toml").write_text(policy, encoding="utf-8")
    ours = {
        "general": {"enableAutoUpdate": False},
        "hooksConfig": {"enabled": False},
        # Otherwise it would load the project's settings whole, before it reads --skip-trust.
        "security": {"folderTrust": {"enabled": True}},
        "tools": {"shell": {"inactivityTimeout": call.spec.timeout}},  # a check prints at its end
    }
    settings = merged(picked(theirs, _KEPT), ours)
    (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    real = users_folder(call)
    for path in real.glob("*"):
        if path.name not in _NOT_LINKED:
            (folder / path.name).symlink_to(path)
    (home / ".env").symlink_to(real.parent / ".env")
    return home
