"""Reads what Claude Code printed: its reply, its error and what it used."""

import re
from typing import Any

from improve.workers.agents.program import AgentOutput, amount, dig, json_lines, of_type
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_SERVER_FAULTS = ("overloaded_error", "api_error", "timeout_error")
_OF_THE_CONNECTION = re.compile(r"connect|timed out", re.IGNORECASE)


def parse_result(stdout: str) -> dict[str, Any]:
    """The result object, also from the array that `--verbose` prints. Empty if there is none."""
    results = of_type(json_lines(stdout), "result")
    return results[-1] if results else {}


def read_output(stdout: str, stderr: str) -> AgentOutput:
    result = parse_result(stdout)
    if not result:
        return AgentOutput()
    errors = "; ".join(map(str, result.get("errors") or []))
    text = str(result.get("result") or errors)
    refused = [str(dig(denial, "tool_name")) for denial in result.get("permission_denials") or []]
    cost = result.get("total_cost_usd")
    models = result.get("modelUsage")  # `usage` leaves out side requests
    return AgentOutput(
        text=text,
        error=(text or str(result.get("subtype"))) if result.get("is_error") else None,
        status=_status(result, text) if result.get("terminal_reason") == "api_error" else None,
        response=_error_fields(result, stdout),
        tokens=[_tokens(usage) for usage in models.values()] if isinstance(models, dict) else None,
        cost=float(cost) if isinstance(cost, int | float) else None,
        note=f"Refused tool calls: {', '.join(refused)}" if refused else "",
    )


def _tokens(usage: Any) -> Tokens:
    return Tokens(
        input=amount(usage, "inputTokens"),
        output=amount(usage, "outputTokens"),
        cache_read=amount(usage, "cacheReadInputTokens"),
        cache_write=amount(usage, "cacheCreationInputTokens"),
    )


def _status(result: dict[str, Any], text: str) -> int | None:
    if result.get("api_error") == "no_credential" or "Not logged in" in text:
        return 401
    if status := amount(result, "api_error_status"):
        return status
    if result.get("api_error_type") in _SERVER_FAULTS:  # in the middle of a reply
        return 500
    was_answered = bool(result.get("modelUsage"))
    if was_answered and not _OF_THE_CONNECTION.search(f"{result.get('api_error')} {text}"):
        return None
    return UNREACHABLE


def _error_fields(result: dict[str, Any], stdout: str) -> str:
    """The error's name and, if `--verbose` has it printed, the second at which a limit resets."""
    name = str(result.get("api_error") or "")
    if name != "usage_limit_reached":
        return name
    for event in reversed(of_type(json_lines(stdout), "rate_limit_event")):
        resets_at = amount(event, "rate_limit_info", "resetsAt")
        if resets_at and dig(event, "rate_limit_info", "status") == "rejected":
            return f"{name} resetsAt: {resets_at}"
    return name
