"""What every prompt says of the project. It is read from the commit that a run works on."""

from dataclasses import dataclass
from pathlib import Path

from improve.project.instructions import project_instructions
from improve.project.runtimes import oldest_runtimes


@dataclass(frozen=True)
class Guidance:
    """What a worker should know of the project that it works on."""

    runtimes: list[str]  # the oldest that it supports, such as "Python 3.9"
    instructions: list[str]  # the texts of CLAUDE.md and AGENTS.md


def read_guidance(root: Path, prefix: str) -> Guidance:
    """Read the project in the folder `prefix` of the repository at `root`."""
    return Guidance(oldest_runtimes(root / prefix, root), project_instructions(root, prefix))
