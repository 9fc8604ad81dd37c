"""Runs opencode, with tools for the workspace's files and a few commands.

By default it would run any command unasked.
"""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

from improve import inject
from improve.recipe.worker import WorkerSpec
from improve.workers.agents import few_commands
from improve.workers.agents.agent import Agent
from improve.workers.agents.opencode_settings import (
    AGENT,
    INLINE,
    WITHOUT_THE_PROJECT,
    OpencodeSettings,
)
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
from improve.workers.base import Job
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_STATUS_BY_WORDS = {
    r"ProviderAuthError|API key is missing": 401,
    r"ModelNotFound|Model not found": 404,
    r"Unable to connect|Cannot connect|ECONNREFUSED": UNREACHABLE,
}


def _launch(call: AgentCall) -> Launch:
    arguments = ["run", "--pure", "--format", "json", "--agent", AGENT]
    arguments += ["--title", "improve"]  # or it pays a model to write one
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    settings = OpencodeSettings(call)
    shell = _write_shell(call, call.job, settings.commands) if call.job else None
    env = {
        INLINE: settings.as_json(shell),
        "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": str(int(call.spec.timeout * 1000)),
        **WITHOUT_THE_PROJECT,
    }
    message = few_commands.message_with(settings.commands, call.message)
    # It leaves its id for the project in git's folder.
    leftovers = [folder / "opencode" for folder in _git_folders(call.root)]
    return Launch(arguments, message, env, leftovers)


def _write_shell(call: AgentCall, job: Job, commands: list[str]) -> str:
    """Write what it uses for a shell, and return its path.

    Its own rules look only at each command's text. They pass a redirection to any file.
    """
    script = Path(inject.__file__).with_name("one_command.py")
    words = [sys.executable, "-I", "-S", str(script), str(job.programs), " ".join(commands)]
    words.append(few_commands.described(commands))
    path = call.write_file("one-command", f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    os.chmod(path, 0o755)
    return path


def _git_folders(root: Path) -> list[Path]:
    """Git's folder for the workspace and, for a worktree, the one shared with the checkout."""
    dot_git = root / ".git"
    if not dot_git.is_file():
        return [dot_git]
    link = os.fsdecode(dot_git.read_bytes())
    own = root / link.removeprefix("gitdir: ").rstrip("\r\n")
    return [own, own.parent.parent] if own.parent.name == "worktrees" else [own]


def _read(stdout: str, stderr: str) -> AgentOutput:
    events = json_lines(stdout)
    steps = [event.get("part") for event in of_type(events, "step_finish")]
    replies = [str(dig(event, "part", "text") or "") for event in of_type(events, "text")]
    failures = [event.get("error") for event in of_type(events, "error")]
    tokens = [_tokens(dig(step, "tokens")) for step in steps] if steps or failures else None
    cost = _cost(steps)
    if failures:
        failure = failures[0]
        error = str(dig(failure, "data", "message") or dig(failure, "name"))
        body = str(dig(failure, "data", "responseBody") or "")
        status = _status(failure, f"{error} {body}")
        if asked := dig(failure, "data", "responseHeaders", "retry-after"):
            body += f" retry-after: {asked}"
        return AgentOutput(error=error, status=status, response=body, tokens=tokens, cost=cost)
    if not replies and not steps:
        return AgentOutput()
    return AgentOutput(text=replies[-1] if replies else "", tokens=tokens, cost=cost)


def _status(failure: Any, error: str) -> int | None:
    said = f"{dig(failure, 'name')} {error}"
    return amount(failure, "data", "statusCode") or status_by_words(_STATUS_BY_WORDS, said)


def _cost(steps: list[Any]) -> float | None:
    costs = [dig(step, "cost") for step in steps]
    total = sum(cost for cost in costs if isinstance(cost, int | float))
    return total or None  # it gives 0 for a model that it has no price for


def _tokens(counts: Any) -> Tokens:
    output = amount(counts, "output") + amount(counts, "reasoning")
    return Tokens(
        amount(counts, "input"),
        output,
        amount(counts, "cache", "read"),
        amount(counts, "cache", "write"),
    )


_PROGRAM = Program(
    title="opencode",
    install="npm install -g opencode-ai",
    update="opencode upgrade",
    log_in="Run `opencode auth login`, or set your provider's API key",
    launch=_launch,
    read=_read,
)


def create(spec: WorkerSpec) -> Agent:
    return Agent(_PROGRAM, spec)
