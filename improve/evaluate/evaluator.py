"""Running a commit through the stages of an evaluation, and confirming a run's result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

from improve.checks.diff import Diff
from improve.checks.scope import Scope
from improve.decide import Decision
from improve.errors import ImproveError
from improve.evaluate import guards, shared_runs
from improve.evaluate.baseline_files import path_of, without_pruning
from improve.evaluate.confirm import Confirmation, with_second_looks
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.renamed import with_renamed_tests
from improve.evaluate.repeats import without_repeats
from improve.evaluate.sampler import Samplers
from improve.evaluate.trial import Learned, Stage, Trial
from improve.judge import Judge
from improve.measure.command import take_reading
from improve.measure.profile import hot_spots_in
from improve.measure.reading import Reading
from improve.process import read_tail
from improve.recipe.measure import Measure
from improve.recipe.schema import Recipe
from improve.text import TimedStep, last_line, listing
from improve.workspace.base import OpenClean, Workspace

_PROFILE_BYTES = 20_000_000  # that are read; many, since a profile has its hot spots at the top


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
        self.learned = Learned()

    def close(self) -> None:
        self.samplers.close()

    def evaluate_attempt(
        self, commit: str, best: Evidence, judge: Judge | None, divisible: bool, is_alone: bool
    ) -> Evaluation:
        """Evaluate a worker's change, and salvage a part of it if it fails a guard.

        While other attempts run, a failing command proves nothing: one of them may hold its port.
        """
        self.learned.looked_at.clear()
        notes: list[str] = []
        if self.recipe.plants_bugs:
            commit, notes = without_repeats(self.diff(best.commit, commit), commit)
        evaluation = self.format_and_evaluate(commit, best, judge, is_alone)
        if not is_alone and (evaluation.may_salvage or evaluation.evidence.reading.error):
            return replace(evaluation, in_doubt=True)
        if evaluation.may_salvage:
            evaluation = self.salvage(evaluation, evaluation.best or best, judge, divisible)
        return evaluation.with_notes(*notes)

    def format_and_evaluate(
        self, commit: str, best: Evidence, judge: Judge | None, is_alone: bool = True
    ) -> Evaluation:
        """Evaluate a change as it would be kept: formatted, and with baseline files pruned."""
        prefix = self.scope.prefix
        files = [path_of(measure, prefix) for measure in self.recipe.with_baseline_files]
        if not self.recipe.format and self.workspace.files.keys().isdisjoint(files):
            return self.evaluate(commit, best, judge, is_alone=is_alone)
        from improve.evaluate.prepare import Preparation

        preparation = Preparation(self.workspace, self.scope, best, self.learned, self.step)
        prepared = preparation.of(commit)
        if isinstance(prepared, Evaluation):
            return prepared
        return self.evaluate(prepared, best, judge, is_alone=is_alone)

    def evaluate(
        self,
        commit: str,
        best: Evidence,
        judge: Judge | None = None,
        need_gain: bool = True,
        is_alone: bool = True,
    ) -> Evaluation:
        """Run the stages in order, until one turns the commit down.

        Without `need_gain`, a commit that gains nothing goes through the later stages too, and
        is measured whole.
        """
        diff = self.diff(best.commit, commit)
        if not diff.changes:
            nothing = Decision("unchanged", "nothing differs from the best commit")
            return Evaluation(nothing, Evidence(commit))

        best = with_renamed_tests(best, diff)
        trial = Trial(
            commit=commit,
            best=best,
            diff=diff,
            recipe=self.recipe,
            workspace=self.workspace,
            samplers=self.samplers,
            judge=judge,
            step=self.step,
            learned=self.learned,
            is_alone=is_alone,
            must_be_whole=not need_gain,
        )
        goes_on = {"improved"} if need_gain else {"improved", "unchanged"}
        evaluation = Evaluation(Decision("improved", "nothing speaks against it"), Evidence(commit))
        for stage in self.stages:
            evaluation = stage(trial, evaluation)
            if evaluation.decision.outcome not in goes_on or evaluation.in_doubt:
                break
        return evaluation if trial.best is best else replace(evaluation, best=trial.best)

    def measure_clean(self, best: Evidence, base: str) -> Confirmation:
        """Measure a commit once, where no attempt has been."""
        self.step(TimedStep("Running the whole suite in a clean workspace", best.seconds))
        try:
            with self.open_clean(best.commit) as clean:
                return self._measure_again(clean, best, base, None)
        except ImproveError as error:
            return Confirmation(Reading(), Decision("broken", str(error).partition("\n")[0]))

    def confirm(
        self,
        best: Evidence,
        base: str,
        first: Confirmation | None = None,
        coverage: Reading | None = None,
    ) -> Confirmation:
        """Measure best where no attempt has been.

        `first` is what `measure_clean` has found already, and `coverage` a test run made there.
        """
        is_noisy = best.reading.noise is not None

        def in_a_clean_workspace() -> Confirmation:
            self.step(TimedStep("Confirming the result in a clean workspace", best.seconds))
            with self.open_clean(best.commit) as clean:
                return self._measure_again(clean, best, base, coverage)

        try:
            found = with_second_looks(in_a_clean_workspace, is_noisy, first)
        except ImproveError as error:
            if not self.workspace.is_checkout and not self._runs_elsewhere(base, best, []):
                raise  # not the work's fault, so a resume may try again
            problem = str(error).partition("\n")[0].rstrip(".")
            found = Confirmation(Reading(), Decision("broken", problem))
        if not found.refusal:
            if found.excused and self._runs_elsewhere(base, best, found.excused):
                reason = f"{listing(found.excused, 2)}, which was flaky, failed at every try"
                return replace(found, refusal=Decision("rejected", reason))
            return found
        if self._runs_elsewhere(base, best, found.failing):
            return found
        if self.workspace.is_checkout:  # a project that runs only at its own path
            return with_second_looks(
                lambda: self._measure_again(self.workspace, best, base, None), is_noisy
            )
        return replace(found, base_fails_too=True)

    def read_coverage(self, commit: str) -> Reading:
        """Run the recipe's `coverage`, in a workspace that no verdict depends on."""
        assert isinstance(self.recipe.coverage, Measure)
        self.step("Finding out which changed lines the tests run")
        with self.open_clean(commit) as clean, clean.measuring(commit) as (site, side_effects):
            reading = take_reading(self.recipe.coverage, site.adding({"IMPROVE_ALL_LINES": "1"}))
        return Reading(error=side_effects.wrong_copy) if side_effects.wrong_copy else reading

    def profile(self, best: Evidence) -> Reading:
        """Run the recipe's `profile` at best. The reading has its hot spots, and no metric."""
        assert self.recipe.profile
        self.step("Profiling the best commit")
        with self.workspace.measuring(best.commit) as (site, _):
            ended = site.run(self.recipe.profile, self.recipe.measure.timeout)
        output = read_tail(site.stdout, _PROFILE_BYTES).replace(f"{site.folder}/", "")
        self.workspace.revert(best.commit)
        if ended.code or ended.abnormal:
            return Reading(output=last_line(output), error=str(ended))
        return Reading(output=hot_spots_in(output))

    def diff(self, old: str, new: str) -> Diff:
        return without_pruning(Diff(self.workspace.repository, self.recipe, self.scope, old, new))

    def _with_guards(
        self,
        workspace: Workspace,
        best: Evidence,
        reading: Reading,
        coverage: Reading | None = None,
    ) -> Confirmation:
        """Run the guards on best, to go with a new reading of it."""
        excused = list(reading.excused)
        tests = {}
        shared = shared_runs.of_measurement(self.recipe, reading, best)
        shared |= shared_runs.of_coverage(self.recipe, coverage, best)
        for run in guards.run_each(
            self.recipe, workspace, best.commit, best, self.step, shared=shared
        ):
            if run.refusal:
                return Confirmation.refused_by(run, reading, best)
            excused += run.reading.excused
            if run.guard.tests:
                tests[run.command] = run.reading
        return Confirmation(reading, excused=excused, tests=tests)

    @abstractmethod
    def baseline(self, commit: str) -> Evidence:
        """Measure the commit that the run starts from. Raise if no run can start there."""

    @abstractmethod
    def salvage(
        self, whole: Evaluation, best: Evidence, judge: Judge | None, divisible: bool
    ) -> Evaluation:
        """Look for a part worth keeping in an attempt that failed a guard."""

    @abstractmethod
    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        """Take every reading of a commit, whatever the checks and guards make of it."""

    @abstractmethod
    def _measure_again(
        self, workspace: Workspace, best: Evidence, base: str, coverage: Reading | None
    ) -> Confirmation:
        """Take a new reading of best, and run its guards."""

    @abstractmethod
    def _runs_elsewhere(self, base: str, best: Evidence, tests: list[str]) -> bool:
        """Find whether the starting commit runs in a clean workspace, and passes these tests."""
