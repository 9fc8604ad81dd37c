"""Running a commit through the stages of an evaluation, and confirming a run's result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from improve.checks.diff import Diff
from improve.checks.scope import Scope
from improve.decide import Decision
from improve.errors import ImproveError
from improve.evaluate import guards
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.sampler import Samplers
from improve.evaluate.trial import Stage, Trial
from improve.judge import Judge
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe
from improve.workspace.base import OpenClean, Workspace


class Evaluator(ABC):
    """Evaluates commits in one workspace. A subclass gives the stages and the baseline."""

    stages: ClassVar[Sequence[Stage]]

    def __init__(
        self,
        recipe: Recipe,
        workspace: Workspace,
        scope: Scope,
        step: Callable[[str], None],
        open_clean: OpenClean,
    ) -> None:
        self.recipe = recipe
        self.workspace = workspace
        self.scope = scope
        self.step = step
        self.open_clean = open_clean
        self.samplers = Samplers(recipe, workspace, open_clean, step)

    def close(self) -> None:
        self.samplers.close()

    def evaluate(
        self, commit: str, best: Evidence, judge: Judge | None = None, need_gain: bool = True
    ) -> Evaluation:
        """Run the stages in order, until one turns the commit down.

        Without `need_gain`, a commit that gains nothing goes through the later stages too.
        """
        diff = self.diff(best.commit, commit)
        if not diff.changes:
            nothing = Decision("unchanged", "nothing differs from the best commit")
            return Evaluation(nothing, Evidence(commit))

        trial = Trial(
            commit, best, diff, self.recipe, self.workspace, self.samplers, judge, self.step
        )
        goes_on = {"improved"} if need_gain else {"improved", "unchanged"}
        evaluation = Evaluation(Decision("improved", "nothing speaks against it"), Evidence(commit))
        for stage in self.stages:
            evaluation = stage(trial, evaluation)
            if evaluation.decision.outcome not in goes_on:
                break
        return evaluation

    def confirm(self, best: Evidence, base: str) -> tuple[Reading, str | None]:
        """Measure best where no attempt has been. Return the reading, and any reason it fails."""
        self.step("Confirming the result in a clean workspace")
        # A project that runs only at its own path can be confirmed only in the user's checkout.
        may_stay_here = self.workspace.is_checkout
        try:
            with self.open_clean(best.commit) as clean:
                reading, problem = self._measure_again(clean, best)
        except ImproveError as error:
            if not may_stay_here and not self._runs_elsewhere(base, best):
                raise  # not the work's fault, so a resume may try again
            reading = Reading()
            problem = str(error).partition("\n")[0].rstrip(".")
        if problem and may_stay_here and not self._runs_elsewhere(base, best):
            return self._measure_again(self.workspace, best)
        return reading, problem

    def diff(self, old: str, new: str) -> Diff:
        return Diff(self.workspace.repository, self.recipe, self.scope, old, new)

    def _failed_guard(self, workspace: Workspace, commit: str, best: Evidence | None) -> str | None:
        runs = guards.run_each(self.recipe, workspace, commit, best, self.step)
        refusal = guards.first_refusal(runs)
        return refusal.reason if refusal else None

    @abstractmethod
    def baseline(self, commit: str) -> Evidence:
        """Measure the commit that the run starts from. Raise if no run can start there."""

    @abstractmethod
    def salvage(
        self, whole: Evaluation, best: Evidence, judge: Judge, divisible: bool
    ) -> Evaluation:
        """Look for a part worth keeping in an attempt that failed a guard."""

    @abstractmethod
    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        """Take every reading of a commit, whatever the checks and guards make of it."""

    @abstractmethod
    def _measure_again(self, workspace: Workspace, best: Evidence) -> tuple[Reading, str | None]:
        """Return a new reading of best, and any reason that the goal does not hold for it."""

    @abstractmethod
    def _runs_elsewhere(self, base: str, best: Evidence) -> bool:
        """Find whether the project runs at all in a clean workspace."""
