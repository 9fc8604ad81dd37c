"""Chooses for `worker: auto`: the first agent that is installed, or else an API with a key."""

import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from improve.recipe.backends import BACKENDS, INSTALL_CLAUDE, names_of
from improve.record.events import Role
from improve.workers.base import Bill, Job, Question, Work
from improve.workers.failures import NotInstalled

_API_KEYS = {name: BACKENDS[name].key_variables[0] for name in names_of("api")}


def first_available(env: Mapping[str, str]) -> str | None:
    for agent in names_of("agent"):
        if shutil.which(agent, path=env.get("PATH")):
            return agent
    for api in _apis_with_a_key(env):
        if find_spec(api):
            return api
    return None


def _apis_with_a_key(env: Mapping[str, str]) -> list[str]:
    return [api for api, variable in _API_KEYS.items() if env.get(variable)]


class NoAgent:
    """Stands in when `auto` finds nothing. Each call fails, and says what to install."""

    name = "auto"
    reports_cost = True

    def __init__(self, env: Mapping[str, str]) -> None:
        self._missing_sdks = _apis_with_a_key(env)

    def edit(self, job: Job) -> Work:
        raise NotInstalled(self._advice("worker"))

    def ask(self, question: Question) -> str:
        raise NotInstalled(self._advice(question.role))

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)

    def _advice(self, role: Role) -> str:
        agents = ", ".join(names_of("agent"))
        if self._missing_sdks:
            sdk = self._missing_sdks[0]
            return (
                f"{_API_KEYS[sdk]} is set, but its SDK is missing. "
                f"Install the {sdk} package beside improve (`pipx inject improve-loop {sdk}`), "
                f"or install an agent ({agents})."
            )
        keys = " nor ".join(_API_KEYS.values())
        return (
            f"No agent is installed ({agents}), and neither {keys} is set. "
            f"Install one, as with `{INSTALL_CLAUDE}`, or pass --{role}-command."
        )
