"""Runs Gemini CLI, with tools for the workspace's files and a few commands."""

import json
import re
from pathlib import Path
from typing import Any

from improve.recipe.worker import WorkerSpec
from improve.workers.agents import few_commands, gemini_home
from improve.workers.agents.agent import Agent
from improve.workers.agents.gemini_policy import GeminiPolicy
from improve.workers.agents.program import AgentCall, AgentOutput, Launch, Program, amount, dig
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_NOT_LOGGED_IN = 41  # its exit code, which it gives in place of a status
_ESCAPED = "\n(A backslash was put before every at sign above. It is not in the files.)\n"


def _launch(call: AgentCall) -> Launch:
    theirs = gemini_home.users_settings(call)
    policy = GeminiPolicy(call, theirs)
    home = gemini_home.make_home(call, theirs, policy.as_toml())
    arguments = ["--output-format", "json", "--skip-trust"]
    arguments += ["--approval-mode", "auto_edit" if call.job else "default"]
    arguments += ["--extensions", "none", "--allowed-mcp-server-names", "none"]
    if call.in_a_subfolder:
        arguments += ["--include-directories", str(call.root)]
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    message = few_commands.message_with(policy.commands, call.message)
    if "@" in message:  # @path would attach that file, and no flag turns this off
        message = message.replace("@", "\\@") + _ESCAPED
    return Launch(arguments, message, _env(call, home))


def _env(call: AgentCall, home: Path) -> dict[str, str]:
    env = {
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_SANDBOX": "false",  # a container would hide this home, and the commands
        # With either, it could trust the folder in time to load the project's settings whole.
        "GEMINI_CLI_TRUST_WORKSPACE": "",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH": "",
    }
    if call.spec.base_url:
        env["GOOGLE_GEMINI_BASE_URL"] = call.spec.base_url
        if call.site.env.get("GEMINI_API_KEY"):
            # Otherwise the URL selects a login that it then calls invalid.
            env["GEMINI_CLI_AUTH_OVERRIDE"] = "gemini-api-key"
    return env


def _last_object(output: str) -> dict[str, Any]:
    """The last indented JSON object. On standard error, it follows stack traces."""
    for start in reversed(list(re.finditer(r"(?m)^(?:\[ERROR\] )?(\{)$", output))):
        try:
            return dict(json.JSONDecoder().raw_decode(output, start.start(1))[0])
        except ValueError:
            continue
    return {}


def _read(stdout: str, stderr: str) -> AgentOutput:
    result = _last_object(stdout) or _last_object(stderr)
    tokens = _tokens_by_model(dig(result, "stats", "models"))
    if result.get("error"):
        error = str(dig(result, "error", "message") or result["error"])
        status = _status(amount(result, "error", "code"), error)
        return AgentOutput(error=error, status=status, tokens=tokens)
    if result.get("warnings") and not result.get("response"):  # such as a loop that it broke off
        return AgentOutput(error="; ".join(map(str, result["warnings"])), tokens=tokens)
    text = str(result["response"]) if "response" in result else None
    return AgentOutput(text=text, tokens=tokens)


def _tokens_by_model(models: Any) -> list[Tokens] | None:
    """The tokens of each model that used any. An unused one may have no price."""
    if not isinstance(models, dict):
        return None
    counted = [_tokens(model, dig(stats, "tokens")) for model, stats in models.items()]
    return [tokens for tokens in counted if tokens != Tokens(model=tokens.model)]


def _tokens(model: str, counts: Any) -> Tokens:
    cached = amount(counts, "cached")
    output = amount(counts, "candidates") + amount(counts, "thoughts")
    return Tokens(max(0, amount(counts, "prompt") - cached), output, cached, model=model)


def _status(code: int, error: str) -> int | None:
    bad_key = re.search(r"API key (not valid|expired)|API_KEY_INVALID", error)  # sent with a 400
    if code == _NOT_LOGGED_IN or bad_key:
        return 401
    if "fetch failed" in error:
        return UNREACHABLE
    return code if code >= 400 else None


_PROGRAM = Program(
    title="Gemini CLI",
    install="npm install -g @google/gemini-cli",
    update="npm install -g @google/gemini-cli@latest",
    log_in="It serves no personal Google login. Run `gemini` to set up Vertex AI or a work account",
    launch=_launch,
    read=_read,
    exits_with_status=True,
)


def create(spec: WorkerSpec) -> Agent:
    return Agent(_PROGRAM, spec)
