"""Workers that need no model. Each works through a finite list."""

from improve.recipe.schema import WorkerSpec
from improve.workers.base import Worker
from improve.workers.fixers.ruff import Ruff


def create(spec: WorkerSpec) -> Worker:
    return Ruff(spec)
