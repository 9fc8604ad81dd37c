"""The built-in workers, one row each.

To add an agent, add its row here, and its module under `improve/workers/agents/`. This module
holds only data, so that it is cheap to import.
"""

from typing import Literal, NamedTuple

BackendKind = Literal["agent", "api", "fixer"]

INSTALL_CLAUDE = "npm install -g @anthropic-ai/claude-code"  # also the advice if there is no agent


class Backend(NamedTuple):
    """What the rest of the code needs to know about one built-in worker."""

    name: str  # in a recipe's `use`; also that of an agent's program, or of an API's SDK
    kind: BackendKind
    module: str  # below `improve.workers`, with a function `create(spec)`
    options: tuple[str, ...] = ()  # the keys of `WorkerSpec`, beyond `timeout` and `attempts`
    key_variables: tuple[str, ...] = ()  # the preferred one first
    small_model: str | None = None  # a judge's default; None if any vendor may be in use
    # An agent obeys these files and folders, so no worker may edit them. Settings can name
    # commands, which the agent's next call would run with its key.
    instruction_files: tuple[str, ...] = ()
    settings_files: tuple[str, ...] = ()
    # Only an API has these.
    default_model: str = ""
    url: str = ""
    url_variable: str = ""


# `auto` tries the agents in this order, and then the APIs.
_ROWS = (
    Backend(
        name="claude",
        kind="agent",
        module="agents.claude",
        options=("model", "base_url", "args", "max_turns"),
        key_variables=("ANTHROPIC_API_KEY",),
        small_model="haiku",
        instruction_files=("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
        settings_files=(".claude",),
    ),
    Backend(
        name="codex",
        kind="agent",
        module="agents.codex",
        options=("model", "base_url", "args", "prices"),
        key_variables=("CODEX_API_KEY", "OPENAI_API_KEY"),
        small_model="gpt-5.6-luna",  # ChatGPT logins no longer get gpt-5.4-mini; the API does
        instruction_files=("AGENTS.md", "AGENTS.override.md"),
        settings_files=(".codex", ".agents"),
    ),
    Backend(
        name="gemini",
        kind="agent",
        module="agents.gemini",
        options=("model", "base_url", "args", "prices"),
        key_variables=("GEMINI_API_KEY",),
        small_model="flash",  # Gemini CLI's own name for its current Flash model
        instruction_files=("GEMINI.md",),
        settings_files=(".gemini", ".geminiignore", ".env"),
    ),
    Backend(
        name="opencode",
        kind="agent",
        module="agents.opencode",
        options=("model", "args", "prices"),
        instruction_files=("AGENTS.md",),
        settings_files=(".opencode", "opencode.json", "opencode.jsonc"),
    ),
    Backend(
        name="aider",
        kind="agent",
        module="agents.aider",
        options=("model", "base_url", "args", "prices"),
        settings_files=(
            ".aider.conf.yml",
            ".aider.model.settings.yml",
            ".aider.model.metadata.json",
            ".aiderignore",
            ".env",
        ),
    ),
    Backend(
        name="anthropic",
        kind="api",
        module="api",
        options=("model", "base_url", "max_turns", "prices"),
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        small_model="claude-haiku-5-5",
        default_model="claude-sonnet-5-5",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
    ),
    Backend(
        name="openai",
        kind="api",
        module="api",
        options=("model", "base_url", "max_turns", "prices", "api"),
        key_variables=("OPENAI_API_KEY",),
        small_model="gpt-5.4-mini",
        default_model="gpt-5.5",
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
    ),
    Backend(name="ruff", kind="fixer", module="fixers.ruff", options=("unsafe", "batch")),
    Backend(name="biome", kind="fixer", module="fixers.biome", options=("unsafe", "batch")),
    Backend(name="eslint", kind="fixer", module="fixers.eslint", options=("batch",)),
    Backend(name="doctest", kind="fixer", module="fixers.doctest"),
)

BACKENDS = {backend.name: backend for backend in _ROWS}


def names_of(kind: BackendKind) -> tuple[str, ...]:
    return tuple(backend.name for backend in _ROWS if backend.kind == kind)


def agent_files() -> tuple[str, ...]:
    """The names of the files and folders that any agent obeys, each once."""
    names: list[str] = []
    for backend in _ROWS:
        names += backend.instruction_files + backend.settings_files
    return tuple(dict.fromkeys(names))
