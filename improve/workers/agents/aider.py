"""aider, which applies the edits that a model writes into its reply, and runs nothing."""

import os
import re
from pathlib import Path

from improve.text import last_line
from improve.workers.agents import aider_files
from improve.workers.agents.program import (
    UNREACHABLE,
    Call,
    Launch,
    Program,
    Report,
    status_by_words,
)
from improve.workers.base import Unavailable
from improve.workers.prices import Tokens

_LOG_IN = "Set the API key of the model's provider, such as OPENAI_API_KEY or ANTHROPIC_API_KEY"
_OFF = (
    "auto-commits dirty-commits gitignore auto-lint auto-test suggest-shell-commands detect-urls analytics "
    "check-update show-release-notes show-model-warnings pretty stream fancy-input restore-chat-history"
)
_USAGE = re.compile(
    r"(?m)^Tokens: (.* sent.* received)\.(?:\sCost: \$[\d.]+ message, \$([\d.]+) session\.)?"
)
_PREAMBLE = re.compile(
    r"(?m)^(Repo-map: .*|Added .* to the chat.*|Cur working dir: .*|Git working dir: .*)$"
)
_FAILURE = re.compile(r"(?m)^litellm\.(\w+):.*")
_GAVE_UP = re.compile(r"(?m)^.*(has hit a token limit|Only \d+ reflections allowed).*")
_STATUS = {
    "AuthenticationError": 401,
    "PermissionDeniedError": 403,
    "NotFoundError": 404,
    "Timeout": 408,
    "RateLimitError": 429,
    "InternalServerError": 500,
    "BadGatewayError": 502,
    "ServiceUnavailableError": 503,
    "APIConnectionError": UNREACHABLE,
}
_STATUS_BY_WORDS = {
    "api_key client option must be set|API key not valid": 401,
    "exceeded your current quota.*openai": 402,
    "LLM Provider NOT provided": 404,
    "Connection error|Connection refused": UNREACHABLE,
}


def _launch(call: Call) -> Launch:
    _require_a_model(call)
    paths, theirs = aider_files.tracked(call), call.root / ".aiderignore"
    ignored = "\n".join(
        [theirs.read_text("utf-8", "replace") if theirs.is_file() else "", *aider_files.HIDDEN]
    )
    arguments = [
        *("--message-file", "/dev/stdin", "--yes-always", "--map-tokens", "0"),
        *(f"--no-{name}" for name in _OFF.split()),
        *("--chat-history-file", os.devnull, "--input-history-file", os.devnull),
        *("--aiderignore", call.file("aiderignore", ignored)),
        *(() if call.job else ("--edit-format", "ask", "--dry-run")),
        *call.option("--model", call.spec.model),
    ]
    for path in aider_files.named(call, paths):
        arguments += [
            "--file" if call.job and call.job.scope.allows(path) else "--read",
            str(call.root / path),
        ]
    # In the message, every file's name would make aider add that file.
    notes = f"{call.instructions}\n\n{aider_files.listing(call, paths)}\n"
    return Launch(
        [*arguments, "--read", call.file("project-notes.md", notes)], call.prompt, _env(call)
    )


def _require_a_model(call: Call) -> None:
    """With neither a model nor a key it would wait five minutes for a login in a browser."""
    env, folders = (
        call.site.env,
        (Path(call.site.env.get("HOME", "/")), call.root, call.site.folder),
    )
    files = (
        folder / name
        for folder in folders
        for name in (".aider.conf.yml", ".env", ".aider/oauth-keys.env")
    )
    variables = (
        value for name, value in env.items() if name == "AIDER_MODEL" or name.endswith("_API_KEY")
    )
    if not (call.spec.model or call.spec.args or any(variables) or any(map(os.path.exists, files))):
        raise Unavailable(f"aider has no model and no key. {_LOG_IN}.")


def _env(call: Call) -> dict[str, str]:
    env = {
        "COLUMNS": "100000",
        "BROWSER": "true",
    }  # no wrapped lines, and no page opened after an error
    # Where git has no identity, aider writes a made-up one into the repository's config. It commits nothing here.
    first = int(call.site.env.get("GIT_CONFIG_COUNT") or 0)
    for number, key in enumerate(("user.name", "user.email"), first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": "improve"}
    env["GIT_CONFIG_COUNT"] = str(first + 2)
    if url := call.spec.base_url:
        env |= dict.fromkeys(
            ("OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_BASE", "GEMINI_API_BASE"), url
        )
    return env


def _read(stdout: str, stderr: str) -> Report:
    """A line of usage follows each reply. It exits 0 on any error, so one counts if no reply came after it."""
    usages = list(_USAGE.finditer(stdout))
    tokens = [_tokens(usage[1]) for usage in usages]
    cost = float(usages[-1][2]) if usages and usages[-1][2] else None
    rest = stdout[usages[-1].end() :] if usages else stdout
    if failures := list(_FAILURE.finditer(rest)):
        error = failures[-1][0]
        by_words = status_by_words(_STATUS_BY_WORDS, error)
        status = _STATUS.get(failures[-1][1]) if by_words is None else by_words
        return Report(error=error, status=status, tokens=tokens, cost=cost)
    if gave_up := _GAVE_UP.search(rest):
        return Report(error=gave_up[0], tokens=tokens or None, cost=cost, note=rest)
    if not usages:
        return Report(error=None if stderr.strip() else last_line(stdout) or None, note=stdout)
    reply = stdout[usages[-2].end() if len(usages) > 1 else 0 : usages[-1].start()]
    return Report(
        text=_PREAMBLE.split(reply)[-1].strip(), tokens=tokens, cost=cost, note=rest.strip()
    )


def _tokens(line: str) -> Tokens:
    """It rounds, as in `1.0k sent, 50 received`."""
    counts = {
        kind: round(float(n) * (1000 if k else 1))
        for n, k, kind in re.findall(r"([\d.]+)(k?) ([a-z ]+)", line)
    }
    read, written = counts.get("cache hit", 0), counts.get("cache write", 0)
    return Tokens(
        max(0, counts.get("sent", 0) - read - written), counts.get("received", 0), read, written
    )


PROGRAM = Program(
    name="aider",
    title="aider",
    install="uv tool install --python 3.12 aider-chat",
    update="uv tool upgrade aider-chat",
    log_in=_LOG_IN,
    launch=_launch,
    read=_read,
)
