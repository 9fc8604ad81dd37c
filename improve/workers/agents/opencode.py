"""Runs opencode, with tools for the workspace's files and no others.

By default it would run any command unasked.
"""

import json
import os
from pathlib import Path
from typing import Any

from improve.recipe.worker import WorkerSpec
from improve.workers.agents.agent import Agent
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
    status_by_words,
)
from improve.workers.base import Unavailable
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_STATUS_BY_WORDS = {
    r"ProviderAuthError|API key is missing": 401,
    r"ModelNotFound|Model not found": 404,
    r"Unable to connect|Cannot connect|ECONNREFUSED": UNREACHABLE,
}


def _launch(call: AgentCall) -> Launch:
    arguments = ["run", "--pure", "--format", "json", "--agent", "improve"]
    arguments += ["--title", "improve"]  # or it pays a model to write one
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    env = {_CONFIG: json.dumps(_config(call)), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
    # It leaves its id for the project in git's folder.
    leftovers = [folder / "opencode" for folder in _git_folders(call.root)]
    return Launch(arguments, call.message, env, leftovers)


def _config(call: AgentCall) -> dict[str, Any]:
    """The user's inline settings, with an agent of ours, whose permissions outrank theirs."""
    try:
        theirs = dict(json.loads(call.site.env.get(_CONFIG) or "{}"))
    except (ValueError, TypeError):
        raise Unavailable(f"{_CONFIG} does not hold a JSON object. Mend it or unset it.") from None
    ours = {
        "autoupdate": False,
        "snapshot": False,
        "lsp": False,
        "formatter": False,
        "share": "disabled",
        "agent": {"improve": {"mode": "primary", "permission": _permissions(call)}},
    }
    return theirs | ours


def _permissions(call: AgentCall) -> dict[str, Any]:
    """The rules for each tool. The last one that matches decides."""
    readable = {"*": "allow"}
    for folder in ("", "*/"):
        readable |= {f"{folder}{name}": "deny" for name in ENV_FILES}
    editable = readable | {".git": "deny", ".git/*": "deny"}
    return {
        "*": "deny",
        "glob": "allow",
        "grep": "allow",
        "list": "allow",
        "read": readable,
        "edit": editable if call.job else "deny",
    }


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
