"""opencode, with tools for the workspace's files and no others. By default it would run any command unasked."""

import json
from pathlib import Path
from typing import Any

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
    status_by_words,
)
from improve.workers.base import Unavailable
from improve.workers.prices import Tokens

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_STATUS_BY_WORDS = {
    r"ProviderAuthError|API key is missing": 401,
    r"ModelNotFound|Model not found": 404,
    r"Unable to connect|Cannot connect|ECONNREFUSED": UNREACHABLE,
}


def _launch(call: Call) -> Launch:
    arguments = ["run", "--pure", "--format", "json", "--agent", "improve"]
    arguments += [
        "--title",
        "improve",
        *call.option("--model", call.spec.model),
    ]  # or it pays for a title
    env = {_CONFIG: json.dumps(_config(call)), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
    return Launch(
        arguments,
        call.message,
        env,
        litter=[folder / "opencode" for folder in _git_folders(call.root)],
    )


def _config(call: Call) -> dict[str, Any]:
    """An agent's permissions outrank the user's general ones, and the last rule that matches decides."""
    try:
        theirs = dict(json.loads(call.site.env.get(_CONFIG) or "{}"))
    except (ValueError, TypeError):
        raise Unavailable(f"{_CONFIG} does not hold a JSON object. Mend it or unset it.") from None
    files = {"*": "allow"} | {
        f"{folder}{name}": "deny" for folder in ("", "*/") for name in ENV_FILES
    }
    edit = files | {".git": "deny", ".git/*": "deny"} if call.job else "deny"
    permission = {
        "*": "deny",
        "glob": "allow",
        "grep": "allow",
        "list": "allow",
        "read": files,
        "edit": edit,
    }
    off = {
        "autoupdate": False,
        "snapshot": False,
        "lsp": False,
        "formatter": False,
        "share": "disabled",
    }
    return theirs | off | {"agent": {"improve": {"mode": "primary", "permission": permission}}}


def _git_folders(root: Path) -> list[Path]:
    """It leaves its id for the project in the repository's folder, which a worktree shares with the checkout."""
    if not (link := root / ".git").is_file():
        return [link]
    own = root / link.read_text("utf-8", "surrogateescape").removeprefix("gitdir: ").rstrip("\n")
    return [own, own.parent.parent] if own.parent.name == "worktrees" else [own]


def _read(stdout: str, stderr: str) -> Report:
    events = json_lines(stdout)
    steps = [event.get("part") for event in events if event.get("type") == "step_finish"]
    replies = [
        str(dig(event, "part", "text") or "") for event in events if event.get("type") == "text"
    ]
    failures = [event.get("error") for event in events if event.get("type") == "error"]
    tokens = [_tokens(dig(step, "tokens")) for step in steps] if steps or failures else None
    cost = (
        sum(c for step in steps if isinstance(c := dig(step, "cost"), int | float)) or None
    )  # 0: it has no price
    if failures:
        name, data = dig(failures[0], "name"), dig(failures[0], "data")
        error = str(dig(data, "message") or name)
        said = f"{name} {error} {dig(data, 'responseBody')}"
        by_words = status_by_words(_STATUS_BY_WORDS, said)
        status = 402 if "insufficient_quota" in said else amount(data, "statusCode") or by_words
        return Report(error=error, status=status, tokens=tokens, cost=cost)
    return Report(text=replies[-1] if replies else "" if steps else None, tokens=tokens, cost=cost)


def _tokens(counts: Any) -> Tokens:
    output = amount(counts, "output") + amount(counts, "reasoning")
    return Tokens(
        amount(counts, "input"),
        output,
        amount(counts, "cache", "read"),
        amount(counts, "cache", "write"),
    )


PROGRAM = Program(
    name="opencode",
    title="opencode",
    install="npm install -g opencode-ai",
    update="opencode upgrade",
    log_in="Run `opencode auth login`, or set your provider's API key",
    launch=_launch,
    read=_read,
)
