"""What a stage of an evaluation is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from improve.checks.diff import Diff, Objection
from improve.checks.run import inspect
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.sampler import Samplers
from improve.judge import Judge
from improve.recipe.schema import Recipe
from improve.workspace.base import Workspace


@dataclass
class Trial:
    """One commit that is being compared with best, and the means to do it."""

    commit: str
    best: Evidence
    diff: Diff
    recipe: Recipe
    workspace: Workspace
    samplers: Samplers
    judge: Judge | None  # without one, criteria in words are passed over
    step: Callable[[str], None]  # tells the user what is under way

    @cached_property
    def objections(self) -> list[Objection]:
        """What the checks find in the diff."""
        return inspect(self.diff)


# A stage takes the evaluation so far and adds to it. It turns the commit down by giving another
# outcome than "improved".
Stage = Callable[[Trial, Evaluation], Evaluation]
