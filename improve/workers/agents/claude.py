"""Runs Claude Code, which may read the workspace, edit what is in scope and run commands."""

import json
import signal
from dataclasses import dataclass, field, replace
from typing import Any

from improve import secrets
from improve.project.paths import as_pattern
from improve.recipe.backends import INSTALL_CLAUDE
from improve.recipe.worker import WorkerSpec
from improve.record.run_folders import STATE
from improve.workers.agents.agent import Agent
from improve.workers.agents.claude_instructions import further_instructions
from improve.workers.agents.claude_output import read_output
from improve.workers.agents.claude_permissions import edit_rules, only_our_commands
from improve.workers.agents.claude_rules import DenyRules
from improve.workers.agents.claude_settings import (
    KeptSettings,
    declare_keys,
    kept_settings,
)
from improve.workers.agents.claude_shell import confined_shell, why_no_shell
from improve.workers.agents.few_commands import described
from improve.workers.agents.program import ENV_FILES, AgentCall, Launch, Program, tracked_files
from improve.workers.agents.user_settings import folders_down_to
from improve.workers.base import USAGE_BY_COMMAND, Job

_DEFAULT_TURNS = 50
# These take about nine seconds. Its own ten take three minutes, even for a wrong key.
_RETRIES = "4"
_SMALLEST_BUDGET = 0.0001  # that four decimals can show
_WITH_A_SHELL = (
    "Your shell is in a sandbox, with no network, credentials or .env files. "
    "If a test fails only for that reason, run it with `improve-check TEST`."
)
_WITHOUT_GIT = "It cannot use git."


@dataclass(frozen=True)
class _Rights:
    """What the model may do, and how the program is told."""

    description: str  # for the model
    arguments: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)


def _launch(call: AgentCall) -> Launch:
    without_keys = secrets.without_secrets(call.site.env)
    tracked = tracked_files(replace(call.site, folder=call.root, env=without_keys))
    kept = kept_settings(call, tracked)
    _hide_private_files(call, kept.denied)
    env = _env(call, kept)
    if call.job:
        rights = _to_edit(call, call.job, env, kept.denied, tracked)
    else:
        rights = _Rights("You can only read files.", ["--tools", "Read,Glob,Grep"])
    settings = {
        **kept.routing,
        **rights.settings,
        "permissions": {"deny": kept.denied.rules},
        "claudeMdExcludes": kept.excluded_instructions,
    }
    instructions = "\n\n".join([rights.description, *further_instructions(call, kept, tracked)])

    arguments = ["-p", "--output-format", "json", "--no-session-persistence"]
    arguments += ["--restricted", "--strict-mcp-config", "--permission-mode", "dontAsk"]
    arguments += rights.arguments
    arguments += ["--add-dir", *(str(call.root / folder) for folder in folders_down_to(call))]
    arguments += ["--settings", call.write_file("settings.json", json.dumps(settings))]
    arguments += ["--append-system-prompt-file", call.write_file("instructions.md", instructions)]
    arguments += ["--max-turns", str(call.spec.max_turns or _DEFAULT_TURNS)]
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    if call.budget is not None:
        arguments += ["--max-budget-usd", f"{max(call.budget, _SMALLEST_BUDGET):.4f}"]
    return Launch(arguments, call.prompt, env | rights.env)


def _hide_private_files(call: AgentCall, denied: DenyRules) -> None:
    for name in ENV_FILES:
        denied.hide(name)
    denied.hide(f"{STATE}/**")
    if call.job and call.job.recipe.holdout:
        for path in call.job.scope.recipe_files:  # they name the holdout
            denied.hide(as_pattern(path))


def _to_edit(
    call: AgentCall, job: Job, env: dict[str, str], denied: DenyRules, tracked: list[str]
) -> _Rights:
    job.denials.append(denied.covers)
    editable, protected = edit_rules(job, tracked)
    arguments = ["--tools", "Read,Edit,Write,Glob,Grep,Bash", "--disallowedTools", *protected]
    arguments += ["--allowedTools", *editable]
    if why := why_no_shell(job):
        commands = list(USAGE_BY_COMMAND)
        job.say(f"Claude Code gets no shell, only {', '.join(commands)}, because {why}.")
        arguments += [f"Bash({command}:*)" for command in commands]
        return _Rights(described(commands), arguments, {"hooks": only_our_commands(commands)})

    shell = confined_shell(job, env, denied, tracked)
    return _Rights(
        _WITH_A_SHELL if shell.has_git else f"{_WITH_A_SHELL} {_WITHOUT_GIT}",
        [*arguments, "Bash"],
        {"sandbox": shell.settings},
        {"CLAUDE_ENV_FILE": call.write_file("preamble.sh", shell.preamble)},
    )


def _env(call: AgentCall, kept: KeptSettings) -> dict[str, str]:
    env = {**call.site.env, **kept.env}
    env.setdefault("CLAUDE_CODE_MAX_RETRIES", _RETRIES)
    # Otherwise an @/path in a tool's output would send that file.
    env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
    # It then loads the instructions of each --add-dir, although its settings are off.
    env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
    if call.job:
        # A check runs all the stages of an evaluation, so only the call's own limit is long enough.
        for name in ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"):
            env.setdefault(name, str(int(call.spec.timeout * 1000)))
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
    declare_keys()
    return Agent(_PROGRAM, spec)
