"""What Codex keeps of its user's config.toml: the login, the route to a model, and denied paths.

Codex is told to ignore that file, and gets these keys on its command line. So a key that is not
listed here, such as an MCP server or a writable folder, cannot widen its rights.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from improve import secrets
from improve.project.settings import table_in, texts_in
from improve.workers.agents.program import AgentCall, dig
from improve.workers.agents.user_settings import home_of, merged, path_from, picked, read_settings

_LOGIN = ("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id")
_ROUTE = ("model_provider", "openai_base_url", "chatgpt_base_url", "oss_provider")
_MODEL = (
    "model",
    "model_catalog_json",
    "model_context_window",
    "model_auto_compact_token_limit",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_supports_reasoning_summaries",
    "model_verbosity",
    "service_tier",
)
_INSTRUCTIONS = ("instructions", "developer_instructions", "model_instructions_file")
_FILE_KEYS = ("model_catalog_json", "model_instructions_file")
_DENIED = ("deny", "none")


@dataclass
class CodexSettings:
    """The kept keys. Tokens are in variables, since anybody can list a command line."""

    folder: Path
    config: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    hidden_variables: list[str] = field(default_factory=list)  # from its commands
    denied: dict[str, Any] = field(default_factory=dict)  # as in a profile's `filesystem`


def kept_settings(call: AgentCall) -> CodexSettings:
    folder = Path(call.site.env.get("CODEX_HOME") or home_of(call) / ".codex")
    theirs = read_settings(folder / "config.toml")
    theirs = merged(theirs, table_in(dig(theirs, "profiles", str(theirs.get("profile")))))
    kept = CodexSettings(folder, picked(theirs, _LOGIN + _ROUTE + _MODEL + _INSTRUCTIONS))
    for key in _FILE_KEYS:
        if key in kept.config:  # or it would be looked for in the workspace
            kept.config[key] = str(path_from(call, folder, str(kept.config[key])))
    providers = table_in(theirs.get("model_providers"))
    if providers:  # all of them, since `args` may choose another
        kept.config["model_providers"] = {
            name: _without_tokens(table_in(provider), kept) for name, provider in providers.items()
        }
    kept.hidden_variables += texts_in(dig(theirs, "shell_environment_policy", "exclude"))
    kept.denied = _denied_paths(theirs)
    return kept


def _without_tokens(theirs: dict[str, Any], kept: CodexSettings) -> dict[str, Any]:
    """A provider that names variables in place of its token and headers, which go to `kept`."""

    def variable_for(key: str, value: Any) -> str:
        secrets.declare_entries([(key.upper().replace("-", "_"), str(value))])
        name = f"IMPROVE_CODEX_TOKEN_{len(kept.env)}"
        kept.env[name] = str(value)
        return name

    provider = dict(theirs)
    if token := provider.pop("experimental_bearer_token", None):
        provider.setdefault("env_key", variable_for("bearer_token", token))
    headers = dict(table_in(provider.get("env_http_headers")))
    for header, value in table_in(provider.pop("http_headers", None)).items():
        headers.setdefault(header, variable_for(header, value))
    if headers:
        provider["env_http_headers"] = headers
    kept.hidden_variables += texts_in([provider.get("env_key"), *headers.values()])
    return provider


def _denied_paths(theirs: dict[str, Any]) -> dict[str, Any]:
    """The denials of the user's permission profile, and of those that it extends."""
    profiles = dict(table_in(theirs.get("permissions")))
    name = theirs.get("default_permissions")
    denied: dict[str, Any] = {}
    while profile := table_in(profiles.pop(str(name), None)):
        denied = merged(denied, _only_denials(table_in(profile.get("filesystem"))))
        name = profile.get("extends")
    return denied


def _only_denials(entries: dict[str, Any]) -> dict[str, Any]:
    denials: dict[str, Any] = {}
    for path, access in entries.items():
        if access in _DENIED:
            denials[path] = access
        elif below := _only_denials(table_in(access)):
            denials[path] = below
    return denials
