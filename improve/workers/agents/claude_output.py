"""Reads what Claude Code printed: its reply, its error and what it used."""

from typing import Any

from improve.workers.agents.program import AgentOutput, amount, dig, json_lines, of_type
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens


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


def _status(result: dict[str, Any], text: str) -> int:
    if result.get("api_error") == "no_credential" or "Not logged in" in text:
        return 401
    if status := amount(result, "api_error_status"):
        return status
    if "ECONNREFUSED" in text:
        return UNREACHABLE
    return 408  # the connection broke or timed out, which may pass
