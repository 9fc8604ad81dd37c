"""Runs Codex in its own sandbox.

Its commands have no network, and can write only to the workspace and to temporary files.
"""

import re
from typing import Any

from improve.recipe.backends import BACKENDS
from improve.recipe.worker import WorkerSpec
from improve.workers.agents.agent import Agent
from improve.workers.agents.codex_sandbox import hidden_variables, sandbox_arguments
from improve.workers.agents.codex_settings import CodexSettings, kept_settings
from improve.workers.agents.program import (
    AgentCall,
    AgentOutput,
    Launch,
    Program,
    amount,
    dig,
    json_lines,
    of_type,
    status_by_words,
)
from improve.workers.agents.user_settings import project_folders, toml_value
from improve.workers.base import CHECK_COMMAND
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_RETRIES = 2  # the loop does the waiting
_FEATURES_OFF = (
    "apps",
    "plugins",
    "hooks",
    "multi_agent",
    "browser_use",
    "computer_use",
    "image_generation",
    "shell_snapshot",  # it would save the environment, keys included, for each command
    "unbounded_connection_retries",
)
_LIMITS = (
    "Your sandbox refuses sockets, even on loopback, .env files, and writing outside this folder "
    "and $TMPDIR, as to ~/.cache. Where a test fails for such a reason, "
    f"`{CHECK_COMMAND} [TEST]...` gives the real answer. It runs outside your sandbox, and may "
    "take minutes: wait for it."
)
# Its events do not name the model that it chose. This makes its log do so.
_LOG_THE_MODEL = {"RUST_LOG": "error,codex_exec=info"}
_CHOSEN_MODEL = re.compile(r'SessionConfiguredEvent .*? model: "([^"]+)"')
_STATUS_BY_WORDS = {
    r"usage limit|rate limit": 429,
    r"high demand|at capacity|overloaded": 503,
    r"not logged in|log in again|sign in again|missing environment variable": 401,
    r"error sending request|connection failed": UNREACHABLE,
    r"stream disconnected|timed out": 408,
}


def _launch(call: AgentCall) -> Launch:
    theirs = kept_settings(call)
    if call.job and theirs.denied:  # its own `rm` and `mv` obey these, where ours could not
        call.job.denials.append(lambda _: True)
    temporary = call.site.scratch / "codex-tmp"
    temporary.mkdir(exist_ok=True)
    env = theirs.env | {"TMPDIR": str(temporary)}
    if not call.spec.model and "RUST_LOG" not in call.site.env:
        env |= _LOG_THE_MODEL
        theirs.hidden_variables += _LOG_THE_MODEL
    arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config"]
    arguments += sandbox_arguments(call, theirs)
    for key, value in (theirs.config | _config(call, theirs)).items():
        arguments += ["-c", f"{key}={toml_value(value)}"]
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    message = f"{_LIMITS}\n\n{call.message}" if call.job else call.message
    return Launch(arguments, message, env)


def _config(call: AgentCall, theirs: CodexSettings) -> dict[str, Any]:
    config: dict[str, Any] = {
        "approval_policy": "never",
        "web_search": "disabled",
        "analytics.enabled": False,
        "allow_login_shell": False,  # a profile could export a key, or point PATH at the checkout
        "shell_environment_policy.exclude": hidden_variables(call, theirs),
    }
    if call.job and call.job.untrusted.sandbox:  # its own PATH then lacks the workspace's folders
        config["shell_environment_policy.set.PATH"] = call.job.shell_path
    if not any((folder / "AGENTS.override.md").exists() for folder in project_folders(call)):
        config["project_doc_max_bytes"] = 0  # the project's AGENTS.md is in the message
    for feature in _FEATURES_OFF:
        config[f"features.{feature}"] = False
    if call.spec.base_url:
        config["model_provider"] = "improve"
        config["model_providers.improve"] = _provider(call)
    return config


def _provider(call: AgentCall) -> dict[str, Any]:
    provider: dict[str, Any] = {
        "name": "improve",
        "base_url": call.spec.base_url,
        "wire_api": "responses",
        "request_max_retries": _RETRIES,
        "stream_max_retries": _RETRIES,
    }
    keys = [name for name in BACKENDS["codex"].key_variables if call.site.env.get(name)]
    if keys:  # a local server needs none
        provider["env_key"] = keys[0]
    return provider


def _read(stdout: str, stderr: str) -> AgentOutput:
    """Read its events. Events and items of the type `error` are only warnings and retries."""
    events = json_lines(stdout)
    endings = of_type(events, "turn.completed", "turn.failed")
    if not endings:
        return AgentOutput()
    ending = endings[-1]
    items = [event["item"] for event in events if dig(event, "item", "type") not in (None, "error")]
    if ending["type"] == "turn.failed":
        error = str(dig(ending, "error", "message") or "the turn failed")
        status = _status(error)
        refused_at_once = not items and status not in (None, 408)
        return AgentOutput(error=error, status=status, tokens=[] if refused_at_once else None)
    replies = [str(item.get("text") or "") for item in of_type(items, "agent_message")]
    usage = ending.get("usage")
    chosen = _CHOSEN_MODEL.search(stderr)
    model = chosen[1] if chosen else None
    tokens = [_tokens(usage, model)] if usage else None
    return AgentOutput(text=replies[-1] if replies else "", tokens=tokens)


def _tokens(usage: Any, model: str | None) -> Tokens:
    read = amount(usage, "cached_input_tokens")
    written = amount(usage, "cache_write_input_tokens")
    fresh = max(0, amount(usage, "input_tokens") - read - written)
    return Tokens(fresh, amount(usage, "output_tokens"), read, written, model=model)


def _status(error: str) -> int | None:
    if found := re.search(r"\bstatus:? (\d{3})\b", error):
        return int(found[1])
    return status_by_words(_STATUS_BY_WORDS, error, re.IGNORECASE)


_PROGRAM = Program(
    title="Codex",
    install="npm install -g @openai/codex",
    update="npm install -g @openai/codex@latest",
    log_in="Run `codex login`",
    launch=_launch,
    read=_read,
)


def create(spec: WorkerSpec) -> Agent:
    return Agent(_PROGRAM, spec)
