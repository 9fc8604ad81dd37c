"""Evaluating attempts at a goal with a metric."""

from dataclasses import replace

from improve.decide import refuse_reading
from improve.errors import ImproveError
from improve.evaluate import guards, salvage
from improve.evaluate.baseline import take_baseline
from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.mutants import plant_bugs
from improve.evaluate.stages import (
    ask_judge,
    check_diff,
    measure,
    measure_holdout,
    note_remarks,
    run_guards,
)
from improve.judge import Judge
from improve.measure.reading import Reading
from improve.text import quantity
from improve.workspace.base import Workspace


class MetricEvaluator(Evaluator):
    """Keeps a change for its gain. Cheap stages come first, and only a gain gets to the rest."""

    stages = (
        check_diff,
        measure,
        run_guards,
        plant_bugs,
        measure_holdout,
        note_remarks,
        ask_judge,
    )

    def baseline(self, commit: str) -> Evidence:
        self.step("Measuring the baseline")
        return take_baseline(self.recipe, self.workspace, self.samplers, commit, self.step)

    def salvage(
        self, whole: Evaluation, best: Evidence, judge: Judge, divisible: bool
    ) -> Evaluation:
        diff = self.diff(best.commit, whole.evidence.commit)
        failing = salvage.failing_new_tests(diff, whole.evidence, best)

        def evaluate_part(commit: str) -> Evaluation:
            self.workspace.revert(best.commit)
            return self.evaluate(commit, best, judge)

        part = None
        # With a noisy metric, each further trial would be one more chance for luck.
        if self.recipe.salvage and divisible and not best.reading.noise:
            part = salvage.best_part(diff, best, whole, failing, evaluate_part)
            self.workspace.revert(best.commit)
        return replace(part or whole, suspects=failing.suspects)

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        reading = self.samplers.main.repeated(self.workspace, commit, best.reading)
        reading = replace(reading, noise=best.reading.noise)
        evidence = Evidence(commit, reading, holdout=best.holdout, pipe_codes=best.pipe_codes)
        if reading.error:
            return evidence

        if self.samplers.holdout and best.holdout:
            holdout = self.samplers.holdout.repeated(self.workspace, commit, best.holdout)
            if holdout.error:
                return Evidence(commit, Reading(error=f"the holdout: {holdout.error}"))
            evidence = replace(evidence, holdout=replace(holdout, noise=best.holdout.noise))

        tests = [guard for guard in self.recipe.guards if guard.tests]
        for run in guards.run_each(self.recipe, self.workspace, commit, best, self.step, tests):
            evidence = run.added_to(evidence, best)
        return evidence

    def _measure_again(self, workspace: Workspace, best: Evidence) -> tuple[Reading, str | None]:
        goal = self.recipe.goal
        reading = self.samplers.main.repeated(workspace, best.commit, best.reading)
        if refusal := refuse_reading(self.recipe, best.reading, reading, again=True):
            return reading, refusal.reason
        value = reading.metrics[goal.metric]
        if not goal.met(value):
            return reading, f"{goal.metric} was {quantity(goal.metric, value)}"
        return reading, self._failed_guard(workspace, best.commit, best)

    def _runs_elsewhere(self, base: str, best: Evidence) -> bool:
        try:
            with self.open_clean(base) as clean:
                if self._failed_guard(clean, base, None):
                    return False
                return self.samplers.main.read(clean, base, best.reading).error is None
        except ImproveError:
            return False
