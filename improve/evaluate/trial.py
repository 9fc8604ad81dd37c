"""What a stage of an evaluation is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from improve.checks.diff import Diff, Objection
from improve.checks.run import inspect
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.sampler import Increment, Samplers
from improve.judge import Judge
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe
from improve.workspace.base import Workspace


@dataclass
class Learned:
    """What earlier trials have shown, so that no time is spent on showing it again."""

    steady_tests: set[str] = field(default_factory=set)  # they once failed at every look
    # The tests and commands that have had their second look in this attempt, or in a part of it.
    looked_at: set[str] = field(default_factory=set)
    suite_bears: dict[str, bool] = field(default_factory=dict)  # by variation of stability.py
    findings_read_twice: set[tuple[str, str]] = field(default_factory=set)  # command and commit
    # Whether a formatter leaves a file as it is, by its command, the path and the blob.
    is_formatted: dict[tuple[str, str, str], bool] = field(default_factory=dict)
    telling_seeds: list[int] = field(default_factory=list)  # they showed another output
    # The readings of some test files, by the best commit and then those files.
    parts_of_best: dict[tuple[str, ...], Reading] = field(default_factory=dict)


@dataclass
class Trial:
    """One commit that is being compared with best, and the means to do it."""

    commit: str
    best: Evidence  # a second look may correct it
    diff: Diff
    recipe: Recipe
    workspace: Workspace
    samplers: Samplers
    judge: Judge | None  # without one, criteria in words are passed over
    step: Callable[[str], None]  # tells the user what is under way
    learned: Learned
    is_alone: bool  # no other attempt is using the machine
    must_be_whole: bool  # its reading is a result, and is not confirmed later
    first_reading: Reading | None = None
    increment: Increment | None = None  # if it was measured by some test files
    remarks: list[str] = field(default_factory=list)  # of earlier stages, for the report

    @cached_property
    def objections(self) -> list[Objection]:
        """What the checks find in the diff."""
        return inspect(self.diff)

    @cached_property
    def edited(self) -> set[str]:
        """The changed paths, from the run's folder."""
        return {change.path.removeprefix(self.diff.scope.prefix) for change in self.diff.changes}


# A stage takes the evaluation so far and adds to it. It turns the commit down by giving another
# outcome than "improved".
Stage = Callable[[Trial, Evaluation], Evaluation]
