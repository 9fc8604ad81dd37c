"""Gemini CLI, with tools for the workspace's files and no others."""

import json
import re
from typing import Any

from improve.workers.agents.program import UNREACHABLE, Call, Launch, Program, Report, amount, dig
from improve.workers.prices import Tokens

_READING = ["read_file", "list_directory", "glob", "grep_search"]
_WRITING = ["write_file", "replace"]
_ENV_FILE = r'_path":"\.env[."]|_path":"[^"]*/\.env[."]'  # it drops a rule whose pattern has an optional group
_NOT_LOGGED_IN = 41  # its exit code, which it gives in place of a status
_ESCAPED = "\n(A backslash was put before every at sign above. It is not in the files.)\n"


def _launch(call: Call) -> Launch:
    arguments = [
        *(
            "--output-format",
            "json",
            "--skip-trust",
            "--approval-mode",
            "auto_edit" if call.job else "default",
        ),
        *("--admin-policy", call.file("policy.toml", _policy(call))),
        *("--extensions", "none", "--allowed-mcp-server-names", "none"),
        *call.option("--include-directories", call.root != call.site.folder and call.root),
        *call.option("--model", call.spec.model),
    ]
    env = {"GOOGLE_GEMINI_BASE_URL": call.spec.base_url} if call.spec.base_url else {}
    if env and call.site.env.get("GEMINI_API_KEY"):
        env["GEMINI_CLI_AUTH_OVERRIDE"] = (
            "gemini-api-key"  # or the URL selects a login that it then calls invalid
        )
    # @path would attach that file, and no flag turns this off.
    message = call.message.replace("@", "\\@") + (_ESCAPED if "@" in call.message else "")
    return Launch(arguments, message, env)


def _policy(call: Call) -> str:
    """A later rule wins, and all of them outrank the user's own. Its settings folder can hold commands to run."""
    rules: list[dict[str, Any]] = [
        {"toolName": "*", "decision": "deny"},
        {"toolName": _READING + (_WRITING if call.job else []), "decision": "allow"},
        {"toolName": _READING + _WRITING, "decision": "deny", "argsPattern": _ENV_FILE},
        {
            "toolName": _WRITING,
            "decision": "deny",
            "argsPattern": r'"file_path":"[^"]*(\.gemini/|GEMINI\.md")',
        },
    ]
    return "".join(
        f"[[rule]]\npriority = {900 + rank}\n"
        + "".join(f"{k} = {json.dumps(v)}\n" for k, v in rule.items())
        for rank, rule in enumerate(rules)
    )


def _last_object(output: str) -> dict[str, Any]:
    """It prints an indented object, on standard error after stack traces."""
    for start in reversed(list(re.finditer(r"(?m)^(?:\[ERROR\] )?(\{)$", output))):
        try:
            return dict(json.JSONDecoder().raw_decode(output, start.start(1))[0])
        except ValueError:
            continue
    return {}


def _read(stdout: str, stderr: str) -> Report:
    result = _last_object(stdout) or _last_object(stderr)
    models = dig(result, "stats", "models")
    tokens = (
        [_tokens(name, dig(use, "tokens")) for name, use in models.items()]
        if isinstance(models, dict)
        else None
    )
    tokens = tokens and [used for used in tokens if used != Tokens(model=used.model)]
    if result.get("error"):
        error = str(dig(result, "error", "message") or result["error"])
        return Report(
            error=error, status=_status(amount(result, "error", "code"), error), tokens=tokens
        )
    if result.get("warnings") and not result.get("response"):  # such as a loop that it broke off
        return Report(error="; ".join(map(str, result["warnings"])), tokens=tokens)
    return Report(text=str(result["response"]) if "response" in result else None, tokens=tokens)


def _tokens(model: str, counts: Any) -> Tokens:
    cached = amount(counts, "cached")
    output = amount(counts, "candidates") + amount(counts, "thoughts")
    return Tokens(max(0, amount(counts, "prompt") - cached), output, cached, model=model)


def _status(code: int, error: str) -> int | None:
    if code == _NOT_LOGGED_IN or re.search(
        r"API key (not valid|expired)|API_KEY_INVALID", error
    ):  # sent with a 400
        return 401
    if "fetch failed" in error:
        return UNREACHABLE
    return code if code >= 400 else None


PROGRAM = Program(
    name="gemini",
    title="Gemini CLI",
    install="npm install -g @google/gemini-cli",
    update="npm install -g @google/gemini-cli@latest",
    log_in="Run `gemini` and log in, or set GEMINI_API_KEY",
    launch=_launch,
    read=_read,
    exits_with_status=True,
)
