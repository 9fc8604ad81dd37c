"""Workers that need no model. Each works through a finite list."""

from collections.abc import Callable

from improve.recipe.worker import WorkerSpec
from improve.workers.base import Worker
from improve.workers.fixers.biome import Biome
from improve.workers.fixers.doctest import Doctest
from improve.workers.fixers.eslint import ESLint
from improve.workers.fixers.ruff import Ruff

_FIXERS: dict[str, Callable[[WorkerSpec], Worker]] = {
    "ruff": Ruff,
    "biome": Biome,
    "eslint": ESLint,
    "doctest": Doctest,
}


def create(spec: WorkerSpec) -> Worker:
    return _FIXERS[spec.name](spec)
