"""Coding agents, run as programs."""

from improve.recipe.worker import WorkerSpec
from improve.workers.agents import aider, claude, codex, gemini, opencode
from improve.workers.agents.agent import Agent

PROGRAMS = {
    module.PROGRAM.name: module.PROGRAM for module in (claude, codex, gemini, opencode, aider)
}


def create(spec: WorkerSpec) -> Agent:
    return Agent(PROGRAMS[spec.name], spec)
