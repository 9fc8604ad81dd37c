"""`worker: auto`: the first agent that is installed, and else the first API key that is set."""

import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from improve.recipe.worker import AGENTS
from improve.workers.base import Bill, Job, NotInstalled, Question, Work

_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}


def first_available(env: Mapping[str, str]) -> str | None:
    programs = (name for name in AGENTS if shutil.which(name, path=env.get("PATH")))
    apis = (name for name, key in _KEYS.items() if env.get(key) and find_spec(name))
    return next(programs, None) or next(apis, None)


class NoAgent:
    name = "auto"
    reports_cost = True

    def __init__(self, env: Mapping[str, str]) -> None:
        self.advice = (
            f"No agent is installed ({', '.join(AGENTS)}), and neither {' nor '.join(_KEYS.values())} is set. "
            "Install one, as with `npm install -g @anthropic-ai/claude-code`, or pass --worker-command."
        )
        if sdk := next((name for name, key in _KEYS.items() if env.get(key)), None):
            self.advice = (
                f"{_KEYS[sdk]} is set, but its SDK is missing. Install the {sdk} package beside improve "
                f"(`pipx inject improve-loop {sdk}`), or install an agent ({', '.join(AGENTS)})."
            )

    def edit(self, job: Job) -> Work:
        raise NotInstalled(self.advice)

    def ask(self, question: Question) -> str:
        raise NotInstalled(self.advice)

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)
