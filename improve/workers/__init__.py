"""Workers make changes. Whether a change is any good is decided elsewhere.

`improve.recipe.backends` lists the built-in ones.
"""

from collections.abc import Mapping
from importlib import import_module

from improve.recipe.backends import BACKENDS
from improve.recipe.worker import WorkerSpec
from improve.workers.auto import NoAgent, first_available
from improve.workers.base import Worker


def worker_for(spec: WorkerSpec, env: Mapping[str, str]) -> Worker:
    """Build the worker that a recipe names. Its module is imported only now, to start quickly."""
    if spec.use == "auto":
        name = first_available(env)
        if name is None:
            return NoAgent(env)
        spec = spec.model_copy(update={"use": name})
    module = BACKENDS[spec.use].module if spec.use else "command"
    worker: Worker = import_module(f"improve.workers.{module}").create(spec)
    return worker
