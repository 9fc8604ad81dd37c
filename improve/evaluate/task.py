"""Evaluating an attempt at a task: the same checks, guards and judge, with nothing to measure before them."""

from dataclasses import replace

from improve.checks import measurement
from improve.checks.diff import Version
from improve.decide import Decision, Outcome
from improve.errors import command_failed
from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evaluation, Evidence
from improve.measure.reading import Reading
from improve.process import read_tail
from improve.recipe.schema import Recipe
from improve.recipe.task import METRIC, TaskRecipe
from improve.text import clip, last_line, listing, one_line
from improve.workspace.base import Workspace

_DONE, _NOT_DONE = Reading.of({METRIC: 1}), Reading.of({METRIC: 0})


class TaskEvaluator(Evaluator):
    partial: Outcome = "unchanged"  # which is held

    def baseline(self, commit: str) -> Evidence:
        """The checks may fail here. Their output shows the worker what is wanted."""
        outputs, failing = [], []
        for command in self.recipe.commands:
            self.step("Running the checks before any change")
            with self.workspace.measuring(commit) as (site, aftermath):
                ended = site.run(command, self.recipe.measure.timeout)
                output = read_tail(site.stdout)
            if aftermath.stray:
                raise command_failed(f"A check is void: {aftermath.stray}", command, output)
            outputs.append(f"$ {clip(command, 500)}\n{clip(output, 4000)}\n[It {ended}.]")
            if ended.code or ended.abnormal:
                failing.append(
                    f"Before any change, '{one_line(command, 80)}' {ended}: {one_line(last_line(output), 160)}"
                )
        return Evidence(
            commit,
            replace(_NOT_DONE, output="\n\n".join(outputs)),
            notes=self._warnings(commit, failing),
        )

    def _warnings(self, commit: str, failing: list[str]) -> list[str]:
        recipe, notes = self.recipe, [note.rstrip(": ") for note in failing]
        if not failing and not recipe.criteria:
            notes.append(
                "The checks pass already and there is no criterion, so any harmless change will pass."
            )
        locked = measurement.locked_scripts(
            recipe, Version(self.workspace.repository, commit), self.scope
        )
        if locked and "measurement" not in recipe.allow:
            notes.append(
                f"The checks run {listing(locked)}, which may not be edited. To permit it, allow measurement."
            )
        return notes

    def evaluate(self, commit: str, best: Evidence, every_step: bool = False) -> Evaluation:
        evaluation = super().evaluate(commit, best, every_step)
        if (judgment := evaluation.judgment) and judgment.verdict == "pass":
            return replace(
                evaluation, decision=Decision("improved", f"the judge says pass: {judgment.reason}")
            )
        if evaluation.decision.outcome == "improved" or not evaluation.evidence.reading.samples:
            return evaluation
        reading = Reading() if evaluation.decision.outcome == "broken" else _NOT_DONE
        return replace(
            evaluation, evidence=replace(evaluation.evidence, reading=reading), failed_a_guard=False
        )

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        return Evidence(commit, _DONE)

    def confirm(self, best: Evidence, base: str) -> tuple[Reading, str | None]:
        return super().confirm(best, base) if self.recipe.commands else (_DONE, None)

    def _measure(self, commit: str, best: Evidence) -> Evaluation:
        return Evaluation(Decision("improved", "the checks pass"), Evidence(commit, _DONE))

    def _hold_again(self, workspace: Workspace, best: Evidence) -> tuple[Reading, str | None]:
        why = self._failed_guard(workspace, best)
        return _NOT_DONE if why else _DONE, why

    def _runs_elsewhere(self, base: str, best: Evidence) -> bool:
        return not self.workspace.in_place  # the base cannot tell, since the checks may fail there


def evaluator_for(recipe: Recipe) -> type[Evaluator]:
    return TaskEvaluator if isinstance(recipe, TaskRecipe) else Evaluator
