"""Codex, whose commands run in its own sandbox: no network, and writes only to the workspace and temporary files."""

import json
import re
from typing import Any

from improve import secrets
from improve.workers.agents.program import (
    UNREACHABLE,
    Call,
    Launch,
    Program,
    Report,
    amount,
    dig,
    json_lines,
    status_by_words,
)
from improve.workers.prices import Tokens

_RETRIES = 2  # the loop does the waiting
_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_FEATURES_OFF = (
    *("apps", "plugins", "hooks", "multi_agent", "browser_use", "computer_use", "image_generation"),
    "shell_snapshot",  # it would save the environment, keys included, and restore it for each command
    "unbounded_connection_retries",
)
_STATUS_BY_WORDS = {
    r"usage limit|rate limit": 429,
    r"high demand|at capacity|overloaded": 503,
    r"not logged in|log in again|sign in again|missing environment variable": 401,
    r"error sending request|connection failed": UNREACHABLE,
    r"stream disconnected|timed out": 408,
}


def _launch(call: Call) -> Launch:
    config = {
        "approval_policy": "never",
        "web_search": "disabled",
        "analytics.enabled": False,  # the user's own choice is in the file that is ignored
        "allow_login_shell": False,  # a profile could export a key, or point PATH back at the checkout
        "shell_environment_policy.exclude": sorted(filter(secrets.is_secret, call.site.env)),
        "sandbox_workspace_write.exclude_slash_tmp": True,  # it gets a temporary folder of its own
        "project_doc_max_bytes": 0,  # AGENTS.md is in the message
        **{f"features.{name}": False for name in _FEATURES_OFF},
        **_provider(call),
    }
    arguments = [
        *(
            "exec",
            "--json",
            "--ephemeral",
            "--skip-git-repo-check",
            "--ignore-user-config",
            "--ignore-rules",
        ),
        *("--sandbox", "workspace-write" if call.job else "read-only"),
        *(part for key, value in config.items() for part in ("-c", f"{key}={json.dumps(value)}")),
        *call.option("--model", call.spec.model),
    ]
    (temporary := call.site.scratch / "codex-tmp").mkdir(exist_ok=True)
    return Launch(arguments, call.message, {"TMPDIR": str(temporary)})


def _provider(call: Call) -> dict[str, Any]:
    if not call.spec.base_url:
        return {}
    provider = {
        "name": "improve",
        "base_url": call.spec.base_url,
        "wire_api": "responses",
        "env_key": next(filter(call.site.env.get, _KEYS), None),  # a local server needs none
        "request_max_retries": _RETRIES,
        "stream_max_retries": _RETRIES,
    }
    return {"model_provider": "improve"} | {
        f"model_providers.improve.{k}": v for k, v in provider.items() if v
    }


def _read(stdout: str, stderr: str) -> Report:
    """Events and items of the type `error` are warnings and retries. Only `turn.failed` is a failure."""
    events = json_lines(stdout)
    items = [event["item"] for event in events if dig(event, "item", "type") not in (None, "error")]
    replies = [str(item.get("text") or "") for item in items if item["type"] == "agent_message"]
    end = next(
        (
            event
            for event in reversed(events)
            if event.get("type") in ("turn.completed", "turn.failed")
        ),
        None,
    )
    if end is None:
        return Report()
    if end["type"] == "turn.failed":
        error = str(dig(end, "error", "message") or "the turn failed")
        status = _status(error)
        return Report(
            error=error, status=status, tokens=None if items or status in (None, 408) else []
        )
    read, written = (
        amount(end, "usage", key) for key in ("cached_input_tokens", "cache_write_input_tokens")
    )
    fresh = max(0, amount(end, "usage", "input_tokens") - read - written)
    tokens = (
        [Tokens(fresh, amount(end, "usage", "output_tokens"), read, written)]
        if end.get("usage")
        else None
    )
    return Report(text=replies[-1] if replies else "", tokens=tokens)


def _status(error: str) -> int | None:
    if found := re.search(r"\bstatus:? (\d{3})\b", error):
        return int(found[1])
    return status_by_words(_STATUS_BY_WORDS, error, re.IGNORECASE)


PROGRAM = Program(
    name="codex",
    title="Codex",
    install="npm install -g @openai/codex",
    update="npm install -g @openai/codex@latest",
    log_in="Run `codex login`, or set CODEX_API_KEY",
    launch=_launch,
    read=_read,
)
