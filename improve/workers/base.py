"""What the loop and a worker know of each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from improve.checks.scope import Scope
from improve.process import Site
from improve.recipe.schema import Recipe
from improve.record.events import Iteration


class NoAttempt(Exception):
    """The call counts neither as an iteration nor toward a stall."""


class Busy(NoAttempt):
    """Rate-limited or overloaded: worth calling again."""


class Unavailable(NoAttempt):
    """Not installed, not logged in or out of credit. The message names the fix."""


class NotInstalled(Unavailable):
    pass


class Exhausted(NoAttempt):
    """There is nothing more that this worker can try."""


@dataclass(frozen=True)
class Job:
    site: Site  # the workspace, with the worker's keys
    untrusted: Site  # the same without them, for running the project's code
    root: Path  # of the workspace; `site.folder` may lie below it
    prompt_file: Path
    recipe: Recipe
    scope: Scope
    earlier: Sequence[Iteration]  # this worker's attempts
    budget: float | None  # US dollars left


@dataclass(frozen=True)
class Work:
    action: str
    output: str = ""
    crash: str | None = None  # the attempt fails, whatever it changed
    complaint: str | None = None  # the attempt fails if it changed nothing
    target: str | None = None
    notes: list[str] = field(default_factory=list)
    trim_to_scope: bool = False  # drop edits outside the scope, where another worker's would be rejected


class Worker(Protocol):
    name: str
    reports_cost: bool

    def edit(self, job: Job) -> Work: ...

    def cost(self, scratch: Path) -> float | None:
        """What the latest call spent, however it ended, from what it left in its site's scratch folder."""
