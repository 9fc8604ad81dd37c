"""Workers make changes. Whether a change is any good is decided elsewhere."""

from collections.abc import Mapping
from importlib import import_module

from improve.recipe.worker import AGENTS, APIS, FIXERS, WorkerSpec
from improve.workers.auto import NoAgent, first_available
from improve.workers.base import Worker

# Each of these modules has a function `create(spec)`. They are imported on use, because the SDKs are extras.
_MODULES = {
    **dict.fromkeys(AGENTS, "agents"),
    **dict.fromkeys(APIS, "api"),
    **dict.fromkeys(FIXERS, "fixers"),
    "command": "command",
}


def worker_for(spec: WorkerSpec, env: Mapping[str, str]) -> Worker:
    if spec.use == "auto":
        if (name := first_available(env)) is None:
            return NoAgent(env)
        spec = spec.model_copy(update={"use": name})
    worker: Worker = import_module(f"improve.workers.{_MODULES[spec.name]}").create(spec)
    return worker
