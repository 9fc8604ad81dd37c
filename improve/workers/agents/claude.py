"""Runs Claude Code, which may read the workspace, edit what is in scope and measure."""

import signal
from typing import Any

from improve.recipe.backends import INSTALL_CLAUDE
from improve.recipe.worker import WorkerSpec
from improve.workers.agents.agent import Agent
from improve.workers.agents.claude_permissions import CHECK, edit_rules, settings, write_check
from improve.workers.agents.program import (
    ENV_FILES,
    AgentCall,
    AgentOutput,
    Launch,
    Program,
    amount,
    dig,
    json_lines,
    of_type,
)
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_DEFAULT_TURNS = 50
# Its own default is eleven requests over three minutes, even for a wrong key. The loop waits.
_RETRIES = "2"
_SMALLEST_BUDGET = 0.0001  # that four decimals can show
_ONLY_CHECK = (
    f"The only command you can run is `{CHECK}`, with no arguments. "
    "It runs the measurement and the guards."
)


def _launch(call: AgentCall) -> Launch:
    limits = _ONLY_CHECK if call.job else "You can only read files."
    instructions = call.write_file("instructions.md", f"{limits}\n\n{call.instructions}")
    arguments = ["-p", "--output-format", "json", "--no-session-persistence"]
    arguments += ["--restricted", "--strict-mcp-config", "--permission-mode", "dontAsk"]
    arguments += _permissions(call)
    arguments += ["--append-system-prompt-file", instructions]
    arguments += ["--max-turns", str(call.spec.max_turns or _DEFAULT_TURNS)]
    if call.in_a_subfolder:
        arguments += ["--add-dir", str(call.root)]
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    if call.budget is not None:
        arguments += ["--max-budget-usd", f"{max(call.budget, _SMALLEST_BUDGET):.4f}"]
    return Launch(arguments, call.prompt, _env(call))


def _permissions(call: AgentCall) -> list[str]:
    hidden = [f"Read(./**/{name})" for name in ENV_FILES]
    if not call.job:
        return ["--tools", "Read,Glob,Grep", "--disallowedTools", *hidden, "Read(./**/.improve/**)"]
    allowed, denied = edit_rules(call.job)
    arguments = ["--tools", "Read,Edit,Write,Glob,Grep,Bash"]
    arguments += ["--settings", call.write_file("settings.json", settings())]
    arguments += ["--allowedTools", *allowed, f"Bash({CHECK})"]
    arguments += ["--disallowedTools", *denied, *hidden]
    return arguments


def _env(call: AgentCall) -> dict[str, str]:
    env = dict(call.site.env)
    env.setdefault("CLAUDE_CODE_MAX_RETRIES", _RETRIES)
    # Otherwise an @/path in a tool's output would send that file.
    env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
    if call.job:
        recipe = call.job.recipe
        seconds = recipe.measure.timeout * max(1, len(recipe.commands))
        env.setdefault("BASH_DEFAULT_TIMEOUT_MS", str(int(seconds * 1000)))
        script = write_check(call.job)
        env["PATH"] = f"{script.parent}:{env['PATH']}"
    if call.spec.base_url:
        env["ANTHROPIC_BASE_URL"] = call.spec.base_url
    return env


def parse_result(stdout: str) -> dict[str, Any]:
    """The result object, also from the array that `--verbose` prints. Empty if there is none."""
    results = of_type(json_lines(stdout), "result")
    return results[-1] if results else {}


def _read(stdout: str, stderr: str) -> AgentOutput:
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


_PROGRAM = Program(
    title="Claude Code",
    install=INSTALL_CLAUDE,
    update="claude update",
    log_in="Run `claude` and log in",
    launch=_launch,
    read=_read,
    prices_all_models=True,
    stop_signal=signal.SIGINT,  # then it still prints what it has spent; after SIGTERM it does not
)


def create(spec: WorkerSpec) -> Agent:
    return Agent(_PROGRAM, spec)
