"""Runs Claude Code, which may read the workspace, edit what is in scope and measure."""

import signal

from improve.recipe.backends import INSTALL_CLAUDE
from improve.recipe.worker import WorkerSpec
from improve.workers.agents.agent import Agent
from improve.workers.agents.claude_output import read_output
from improve.workers.agents.claude_permissions import CHECK, edit_rules, settings, write_check
from improve.workers.agents.program import ENV_FILES, AgentCall, Launch, Program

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


_PROGRAM = Program(
    title="Claude Code",
    install=INSTALL_CLAUDE,
    update="claude update",
    log_in="Run `claude` and log in",
    launch=_launch,
    read=read_output,
    prices_all_models=True,
    stop_signal=signal.SIGINT,  # then it still prints what it has spent; after SIGTERM it does not
)


def create(spec: WorkerSpec) -> Agent:
    return Agent(_PROGRAM, spec)
