"""Coding agents, run as programs."""

from improve.recipe.schema import WorkerSpec
from improve.workers.agents.claude import Claude
from improve.workers.base import Worker


def create(spec: WorkerSpec) -> Worker:
    return Claude(spec)
