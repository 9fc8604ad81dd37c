"""Runs aider, which applies the edits in a model's reply, and runs only the check."""

import os
import re
from pathlib import Path

from improve.project.settings import texts_in
from improve.recipe.worker import WorkerSpec
from improve.text import decode, last_line
from improve.workers.agents import aider_files
from improve.workers.agents.agent import Agent
from improve.workers.agents.program import AgentCall, AgentOutput, Launch, Program, status_by_words
from improve.workers.agents.user_settings import home_of, path_from, project_folders, read_settings
from improve.workers.base import CHECK_COMMAND
from improve.workers.failures import Unavailable
from improve.workers.http_errors import UNREACHABLE
from improve.workers.prices import Tokens

_LOG_IN = "Set the API key of the model's provider, such as OPENAI_API_KEY or ANTHROPIC_API_KEY"
_FEATURES_OFF = (
    "auto-commits",
    "dirty-commits",
    "gitignore",
    "auto-lint",
    "notifications",
    "watch-files",
    "copy-paste",
    "gui",
    "suggest-shell-commands",
    "detect-urls",
    "analytics",
    "check-update",
    "show-release-notes",
    "show-model-warnings",
    "pretty",
    "stream",
    "fancy-input",
    "restore-chat-history",
)
_SETTINGS_FILES = (".aider.conf.yml", ".env", ".aider/oauth-keys.env")
_USAGE = re.compile(
    r"(?m)^Tokens: (.* sent.* received)\.(?:\sCost: \$[\d.]+ message, \$([\d.]+) session\.)?"
)
_PREAMBLE = re.compile(
    r"(?m)^(Repo-map: .*|Added .* to the chat.*|Cur working dir: .*|Git working dir: .*)$"
)
_FAILURE = re.compile(r"(?m)^litellm\.(\w+):.*")
_GAVE_UP = re.compile(r"(?m)^.*(has hit a token limit|Only \d+ reflections allowed).*")
_EDITED = re.compile(r"(?m)^Applied edit to ")
_STATUS_BY_EXCEPTION = {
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


def _launch(call: AgentCall) -> Launch:
    _require_a_model(call)
    arguments = ["--message-file", "/dev/stdin", "--yes-always", "--map-tokens", "0"]
    arguments += [f"--no-{feature}" for feature in _FEATURES_OFF]
    arguments += ["--chat-history-file", os.devnull, "--input-history-file", os.devnull]
    arguments += ["--aiderignore", _write_ignore_file(call)]
    arguments += ["--load", os.devnull]  # in place of the user's commands to run at the start
    if call.job:  # after each edit; the model is shown a refusal, and may mend it
        arguments += ["--auto-test", "--test-cmd", CHECK_COMMAND]
    else:
        arguments += ["--no-auto-test", "--edit-format", "ask", "--dry-run"]
    if call.spec.model:
        arguments += ["--model", call.spec.model]
    for path_of_theirs in _users_files(call, "read"):  # such as CONVENTIONS.md
        arguments += ["--read", str(path_of_theirs)]
    paths = aider_files.tracked(call)
    for path in aider_files.named(call, paths):
        flag = "--file" if call.may_edit(path) else "--read"
        arguments += [flag, str(call.root / path)]
    # In the message, every file's name would make aider add that file.
    notes = f"{call.instructions}\n\n{aider_files.listing(call, paths)}\n"
    arguments += ["--read", call.write_file("project-notes.md", notes)]
    if call.job and (patches := aider_files.reverted_patches(call.job)):
        arguments += ["--read", call.write_file("reverted-patches.md", patches)]
    return Launch(arguments, call.prompt, _env(call))


def _users_files(call: AgentCall, key: str) -> list[Path]:
    """The files that the user names for an option that we give too. Ours would replace them."""
    folder = project_folders(call)[-1]
    return [path_from(call, folder, name) for name in _users_setting(call, key)]


def _users_setting(call: AgentCall, key: str) -> list[str]:
    if value := call.site.env.get(f"AIDER_{key.upper()}"):
        is_a_list = value.startswith("[") and value.endswith("]")
        return [item.strip(" '\"") for item in value[1:-1].split(",")] if is_a_list else [value]
    folders = project_folders(call)
    for folder in (folders[-1], folders[0], home_of(call)):
        settings = read_settings(folder / ".aider.conf.yml")
        if key in settings:
            return [text for text in texts_in(settings[key]) if text]
    return []


def _require_a_model(call: AgentCall) -> None:
    """Raise if it has no model and no key. It would wait five minutes for a login in a browser."""
    if call.spec.model or call.spec.args:
        return
    env = call.site.env
    if env.get("AIDER_MODEL") or any(env[name] for name in env if name.endswith("_API_KEY")):
        return
    for folder in (home_of(call), call.root, call.site.folder):
        if any(os.path.exists(folder / name) for name in _SETTINGS_FILES):
            return
    raise Unavailable(f"aider has no model and no key. {_LOG_IN}.")


def _write_ignore_file(call: AgentCall) -> str:
    """Write the project's .aiderignore with our patterns added, and return its path."""
    named = _users_files(call, "aiderignore")
    own_file = named[0] if named else project_folders(call)[0] / ".aiderignore"
    own_patterns = decode(own_file.read_bytes()) if own_file.is_file() else ""
    return call.write_file("aiderignore", "\n".join([own_patterns, *aider_files.HIDDEN]))


def _env(call: AgentCall) -> dict[str, str]:
    env = {
        "COLUMNS": "100000",  # no wrapped lines
        "BROWSER": "true",  # no page is opened after an error
    }
    git_config = {
        # Where git has no identity, aider writes a made-up one into the repository's config.
        # This one is never used, since aider commits nothing here.
        "user.name": "improve",
        "user.email": "improve",
        # It edits no file that git ignores. Git's own settings can hold commands to run.
        "core.excludesFile": call.write_file("gitignore", ".[gG][iI][tT]\n"),
    }
    first = int(call.site.env.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(git_config.items(), first):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    env["GIT_CONFIG_COUNT"] = str(first + len(git_config))
    if call.spec.base_url:
        for name in ("OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_BASE", "GEMINI_API_BASE"):
            env[name] = call.spec.base_url
    return env


def _read(stdout: str, stderr: str) -> AgentOutput:
    """Read its output, in which a line of usage follows each reply.

    It exits 0 after any error, so an error counts if no reply came after it.
    """
    usages = list(_USAGE.finditer(stdout))
    tokens = [_tokens(usage[1]) for usage in usages]
    cost = float(usages[-1][2]) if usages and usages[-1][2] else None
    after_replies = stdout[usages[-1].end() :] if usages else stdout
    if failures := list(_FAILURE.finditer(after_replies)):
        error, exception = failures[-1].group(0, 1)
        return AgentOutput(error=error, status=_status(exception, error), tokens=tokens, cost=cost)
    gave_up = _GAVE_UP.search(after_replies)
    # If only the check was left unsatisfied, the model has finished, and its reply stands.
    if gave_up and not _EDITED.search(after_replies):
        return AgentOutput(error=gave_up[0], tokens=tokens or None, cost=cost, note=after_replies)
    if not usages:
        if stderr.strip():  # which then says why
            return AgentOutput(note=stdout)
        return AgentOutput(error=last_line(stdout) or None, note=stdout)
    return AgentOutput(
        text=_replies(stdout, usages), tokens=tokens, cost=cost, note=after_replies.strip()
    )


def _replies(stdout: str, usages: list[re.Match[str]]) -> str:
    """All the model's replies, without what aider and the check print before each."""
    replies = []
    start = 0
    for usage in usages:
        replies.append(_PREAMBLE.split(stdout[start : usage.start()])[-1].strip())
        start = usage.end()
    return "\n\n".join(replies)


def _status(exception: str, error: str) -> int | None:
    by_words = status_by_words(_STATUS_BY_WORDS, error)
    return _STATUS_BY_EXCEPTION.get(exception) if by_words is None else by_words


def _tokens(line: str) -> Tokens:
    """Read rounded counts, as in `1.0k sent, 50 received`."""
    counts = {}
    for number, thousands, kind in re.findall(r"([\d.]+)(k?) ([a-z ]+)", line):
        scale = 1000 if thousands else 1
        counts[kind] = round(float(number) * scale)
    read = counts.get("cache hit", 0)
    written = counts.get("cache write", 0)
    fresh = max(0, counts.get("sent", 0) - read - written)
    return Tokens(fresh, counts.get("received", 0), read, written)


_PROGRAM = Program(
    title="aider",
    install="uv tool install --python 3.12 aider-chat",
    update="uv tool upgrade aider-chat",
    log_in=_LOG_IN,
    launch=_launch,
    read=_read,
)


def create(spec: WorkerSpec) -> Agent:
    return Agent(_PROGRAM, spec)
