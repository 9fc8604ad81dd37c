"""Claude Code, headless, allowed to read the workspace, edit what is in scope and run the measurement."""

import signal
from typing import Any

from improve.workers.agents.claude_permissions import CHECK, edit_rules, settings, write_check
from improve.workers.agents.program import (
    ENV_FILES,
    UNREACHABLE,
    Call,
    Launch,
    Program,
    Report,
    amount,
    dig,
    json_lines,
)
from improve.workers.prices import Tokens

_DEFAULT_TURNS = 50
# Its own default is eleven requests over three minutes, for a wrong key too. The loop does the waiting.
_RETRIES = "2"
_ONLY_CHECK = f"The only command you can run is `{CHECK}`, with no arguments. It runs the measurement and the guards."
_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def _launch(call: Call) -> Launch:
    spec, job = call.spec, call.job
    instructions = f"{_ONLY_CHECK if job else 'You can only read files.'}\n\n{call.instructions}"
    arguments = [
        *("-p", "--output-format", "json", "--no-session-persistence"),
        *("--restricted", "--strict-mcp-config", "--permission-mode", "dontAsk"),
        *_permissions(call),
        *("--append-system-prompt-file", call.file("instructions.md", instructions)),
        *("--max-turns", str(spec.max_turns or _DEFAULT_TURNS)),
        *call.option("--add-dir", call.root != call.site.folder and call.root),
        *call.option("--model", spec.model),
        *call.option(
            "--max-budget-usd", call.budget is not None and f"{max(call.budget, 0.0001):.4f}"
        ),
    ]
    return Launch(arguments, call.prompt, _env(call))


def _permissions(call: Call) -> list[str]:
    hidden = [f"Read(./**/{name})" for name in ENV_FILES]
    if not call.job:
        return ["--tools", "Read,Glob,Grep", "--disallowedTools", *hidden, "Read(./**/.improve/**)"]
    allowed, denied = edit_rules(call.job)
    return [
        *(
            "--tools",
            "Read,Edit,Write,Glob,Grep,Bash",
            "--settings",
            call.file("settings.json", settings()),
        ),
        *("--allowedTools", *allowed, f"Bash({CHECK})"),
        *("--disallowedTools", *denied, *hidden),
    ]


def _env(call: Call) -> dict[str, str]:
    env = {"CLAUDE_CODE_MAX_RETRIES": _RETRIES}
    if job := call.job:
        env["BASH_DEFAULT_TIMEOUT_MS"] = str(
            int(job.recipe.measure.timeout * max(1, len(job.recipe.commands)) * 1000)
        )
    env |= call.site.env
    env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = (
        "1"  # or an @/path in a tool's output would send that file
    )
    if job:
        env["PATH"] = f"{write_check(job).parent}:{env['PATH']}"
    if call.spec.base_url:
        env["ANTHROPIC_BASE_URL"] = call.spec.base_url
    return env


def parse_result(stdout: str) -> dict[str, Any]:
    """The result object, also from the array that `--verbose` prints. Empty if there is none."""
    return next(
        (event for event in reversed(json_lines(stdout)) if event.get("type") == "result"), {}
    )


def _read(stdout: str, stderr: str) -> Report:
    if not (result := parse_result(stdout)):
        return Report()
    text = str(result.get("result") or "; ".join(map(str, result.get("errors") or [])))
    refused = [str(dig(denial, "tool_name")) for denial in result.get("permission_denials") or []]
    cost, models = (
        result.get("total_cost_usd"),
        result.get("modelUsage"),
    )  # `usage` leaves out side requests
    return Report(
        text=text,
        error=(text or str(result.get("subtype"))) if result.get("is_error") else None,
        status=_status(result, text) if result.get("terminal_reason") == "api_error" else None,
        tokens=[_tokens(usage) for usage in models.values()] if isinstance(models, dict) else None,
        cost=float(cost) if isinstance(cost, int | float) else None,
        note=f"Refused tool calls: {', '.join(refused)}" if refused else "",
    )


def _tokens(usage: Any) -> Tokens:
    sent, received, read, written = (amount(usage, key) for key in _TOKENS)
    return Tokens(sent, received, read, written)


def _status(result: dict[str, Any], text: str) -> int:
    if result.get("api_error") == "no_credential" or "Not logged in" in text:
        return 401
    # With no status the connection broke or timed out, which may pass.
    return amount(result, "api_error_status") or (UNREACHABLE if "ECONNREFUSED" in text else 408)


PROGRAM = Program(
    name="claude",
    title="Claude Code",
    install="npm install -g @anthropic-ai/claude-code",
    update="claude update",
    log_in="Run `claude` and log in, or set ANTHROPIC_API_KEY",
    launch=_launch,
    read=_read,
    prices_all_models=True,
    stop_signal=signal.SIGINT,  # then it still prints what it has spent; after SIGTERM it does not
)
