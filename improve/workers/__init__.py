"""Workers make changes. Whether a change is any good is decided elsewhere."""

from collections.abc import Callable

from improve.recipe.schema import WorkerSpec
from improve.workers.base import Worker
from improve.workers.claude import Claude
from improve.workers.command import CommandWorker
from improve.workers.ruff import Ruff

_BACK_ENDS: dict[str, Callable[[WorkerSpec], Worker]] = {
    "auto": Claude,
    "claude": Claude,
    "command": CommandWorker,
    "ruff": Ruff,
}


def worker_for(spec: WorkerSpec) -> Worker:
    return _BACK_ENDS[spec.name](spec)
