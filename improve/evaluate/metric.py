"""Evaluating attempts at a goal with a metric."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from improve.decide import Decision, lost_tests, refuse_reading
from improve.errors import ImproveError
from improve.evaluate import gates, guards, salvage, same_output
from improve.evaluate.baseline import take_baseline
from improve.evaluate.confirm import Confirmation
from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.in_turn import Compared, InTurn, Place
from improve.evaluate.stability import check_stability
from improve.evaluate.stages import (
    ask_judge,
    check_diff,
    check_replaced,
    measure,
    measure_holdout,
    note_remarks,
    plant_bugs,
    run_guards,
)
from improve.evaluate.suppressions import check_suppressions
from improve.judge import Judge
from improve.measure.reading import Reading
from improve.recipe.goal import Goal
from improve.text import quantity
from improve.workspace.base import Workspace


class MetricEvaluator(Evaluator):
    """Keeps a change for its gain. Cheap stages come first, and only a gain gets to the rest."""

    stages = (
        check_diff,
        check_replaced,
        measure,
        gates.check_findings,
        run_guards,
        same_output.check_same_output,
        check_suppressions,
        check_stability,
        plant_bugs,
        measure_holdout,
        note_remarks,
        ask_judge,
    )

    def baseline(self, commit: str) -> Evidence:
        self.step("Measuring the baseline")
        return take_baseline(self.recipe, self.workspace, self.samplers, commit, self.step)

    def salvage(
        self, whole: Evaluation, best: Evidence, judge: Judge | None, divisible: bool
    ) -> Evaluation:
        def evaluate_part(commit: str, best: Evidence) -> Evaluation:
            self.workspace.revert(best.commit)
            return self.format_and_evaluate(commit, best, judge)

        diff = self.diff(best.commit, whole.evidence.commit)
        # With a noisy metric, each further trial would be one more chance for luck.
        if not self.recipe.salvage or not divisible or best.reading.is_noisy:
            return salvage.with_suspects(diff, best, whole)
        evaluation = salvage.best_part(diff, best, whole, evaluate_part)
        self.workspace.revert(best.commit)
        return evaluation

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        reading = self.samplers.main.repeated(self.workspace, commit, best.reading)
        reading = replace(reading, noise=best.reading.noise)
        evidence = Evidence(commit, reading, holdout=best.holdout, pipe_codes=best.pipe_codes)
        if reading.error:
            return evidence
        evidence = gates.with_all_readings(self.recipe, self.workspace, evidence, best)

        if self.samplers.holdout and best.holdout:
            holdout = self.samplers.holdout.repeated(self.workspace, commit, best.holdout)
            if holdout.error:
                return Evidence(commit, Reading(error=f"the holdout: {holdout.error}"))
            evidence = replace(evidence, holdout=replace(holdout, noise=best.holdout.noise))

        tests = [guard for guard in self.recipe.guards if guard.tests]
        for run in guards.run_each(self.recipe, self.workspace, commit, best, self.step, tests):
            evidence = run.added_to(evidence, best)
        return evidence

    def _measure_again(
        self, workspace: Workspace, best: Evidence, base: str, coverage: Reading | None
    ) -> Confirmation:
        with self._place_of_base(workspace, best, base) as at_base:
            return self._measure_beside(Place(workspace, best.commit), at_base, best, coverage)

    @contextmanager
    def _place_of_base(self, workspace: Workspace, best: Evidence, base: str) -> Iterator[Place]:
        """Open a second workspace only if the starting commit is to be run beside best."""
        if not best.reading.noise and not same_output.is_in_force(self.recipe, best):
            yield Place(workspace, base)
            return
        with workspace.second_workspace(base, self.open_clean) as beside:
            yield Place(beside, base)

    def _measure_beside(
        self, here: Place, base: Place, best: Evidence, coverage: Reading | None
    ) -> Confirmation:
        sampler = self.samplers.main
        workspace = here.workspace
        compared = self._read_again(here, base, best.reading)
        reading = compared.after
        if refusal := refuse_reading(self.recipe, best.reading, reading, again=True):
            lost = [] if reading.error else lost_tests(best.reading, reading)
            return Confirmation(reading, refusal, lost)
        if refusal := compared.refusal or same_output.confirm(sampler, best, here, base):
            return Confirmation(reading, refusal, paired=compared.changes)
        found = self._with_guards(workspace, best, reading, coverage)
        if found.refusal:
            return found
        refusal, findings = gates.confirm(self.diff, workspace, best, base.commit, self.step)
        if refusal:
            return Confirmation(reading, refusal)

        found = replace(found, findings=findings, paired=compared.changes)
        if shortfall := _shortfall(self.recipe.goal, best.reading, compared):
            return replace(found, refusal=shortfall, excused=[])
        return found

    def _read_again(self, here: Place, base: Place, known: Reading) -> Compared:
        """Numbers from different moments cannot be compared, so a noisy one takes the base too."""
        sampler = self.samplers.main
        if known.noise:
            compared = InTurn(sampler, here, base, known).against_the_baseline()
            if not compared.earlier_commit_failed:  # which says nothing against the work
                return compared
        return Compared(sampler.repeated(here.workspace, here.commit, known), known)

    def _runs_elsewhere(self, base: str, best: Evidence, tests: list[str]) -> bool:
        try:
            with self.open_clean(base) as clean:
                readings = [self.samplers.main.read(clean, base, best.reading)]
                for run in guards.run_each(self.recipe, clean, base, None, self.step):
                    if run.refusal:
                        return False
                    readings.append(run.reading)
        except ImproveError:
            return False
        failed = {name for reading in readings for name in reading.failed}
        if self.recipe.mends_tests:  # so their failing at its start says nothing
            failed &= set(best.flaky_tests)
        failed.update(readings[0].excused)
        fail_there_too = bool(tests) and failed.issuperset(tests)
        return readings[0].error is None and not fail_there_too


def _shortfall(goal: Goal, best: Reading, again: Compared) -> Decision | None:
    """Find how the goal's metric, measured again, falls short of what the run has claimed."""
    if again.comparison and not again.comparison.is_likely_a_gain:
        change = again.changes[goal.metric].describe(goal.metric)
        if again.comparison.is_likely_a_loss:
            return Decision("rejected", f"{change} was worse")
        return Decision("regressed", f"{change} was too small to tell")

    claimed = best.metrics[goal.metric]
    value = again.after.metrics[goal.metric]
    misses_the_goal = goal.met(claimed) and not goal.met(value)
    is_worse = best.noise is None and goal.gain(claimed, value) < 0
    if misses_the_goal or is_worse:
        return Decision("regressed", f"{goal.metric} was {quantity(goal.metric, value)}")
    return None
