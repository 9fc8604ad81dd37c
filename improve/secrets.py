"""Model keys and forge tokens: which variables hold them, and keeping their values out of what we write."""

import json
import os
import re
from collections.abc import Mapping
from functools import cache

_FORGE = re.compile(
    r"(GH|GITHUB|GITLAB|GL|GLAB|GITEA|FORGEJO|BITBUCKET)_(\w+_)?(TOKEN|PAT|PASSWORD|PRIVATE_KEY)"
    r"|ACTIONS_\w+_TOKEN|CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|\w+_PASSWORD)|SYSTEM_ACCESSTOKEN"
)
_MODEL = re.compile(
    r"(AIDER_)?(ANTHROPIC|CLAUDE|OPENAI|CODEX|AZURE|GEMINI|GOOGLE|OPENROUTER|OPENCODE|MISTRAL|GROQ|DEEPSEEK"
    r"|XAI|COHERE|TOGETHER|FIREWORKS|PERPLEXITY|LITELLM|HF)_(\w+_)?(API_KEY|TOKEN)"
    r"|ANTHROPIC_CUSTOM_HEADERS|AWS_BEARER_TOKEN_BEDROCK|AIDER_API_KEY"
)
# Patterns as text, to be compiled on first use: a hook imports this module.
KEY_SHAPE = (
    r"\b(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|AIza|hf_|xox[abp]-|npm_|pypi-)(?=[\w-]{0,200}\d)[\w-]{20,}"
    r"|\bAKIA[A-Z\d]{16}\b"
)
_CREDENTIAL = (
    r"(?i)://[^\s/@]*:[^\s/@]+@|-----BEGIN |\bbearer\s+\S{12}|(?=[a-z]*\d)(?=\d*[a-z])\b[a-z\d]{24,}"
    r"|(?:pass(?:word|wd|phrase)|secret|token|api.?key|passwort|пароль|密码|パスワード)"
    r"\w*(?:\s*[=:：]\s*\S{4}|(?: is| ist)? \S*\d)"
)
_SHORTEST = 8  # a shorter value is a placeholder, and masking it would garble ordinary text
_declared: dict[str, str] = {}


def is_forge_token(name: str) -> bool:
    return _FORGE.fullmatch(name) is not None


@cache
def is_secret(name: str) -> bool:
    return is_forge_token(name) or _MODEL.fullmatch(name) is not None


def declare(variables: Mapping[str, str]) -> None:
    """Treat as secret, for the rest of this process, the keys that a recipe's `env` spells out."""
    _declared.update(
        {name: value for name, value in variables.items() if is_secret(name) and "$" not in value}
    )


def known() -> list[tuple[str, str]]:
    """Names and values, longest value first so that masking one never leaves part of another."""
    found = [
        *((name, os.environ[name].strip()) for name in os.environ if is_secret(name)),
        *_declared.items(),
    ]
    return sorted(
        (item for item in found if len(item[1]) >= _SHORTEST), key=lambda item: -len(item[1])
    )


def restore(json_text: str) -> str:
    """Undo `redact` from today's environment, for a stored recipe whose commands held a key."""
    for name, value in known():
        json_text = json_text.replace(f"[{name}]", json.dumps(value)[1:-1])
    return json_text


def redact(text: str) -> str:
    for name, value in known():
        text = text.replace(value, f"[{name}]")
    return text


def holds_a_secret(text: str) -> bool:
    """Errs toward yes, for text that is worth less than the risk."""
    return redact(text) != text or any(
        re.search(pattern, text) for pattern in (KEY_SHAPE, _CREDENTIAL)
    )


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not is_secret(name)}
