"""Evaluating attempts at a task, whose one metric is whether it is done."""

from dataclasses import replace

from improve.checks import measurement
from improve.checks.diff import Version
from improve.decide import Decision
from improve.errors import command_failed
from improve.evaluate import gates, guards
from improve.evaluate.confirm import Confirmation
from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.stages import ask_judge, check_diff, note_remarks, run_guards
from improve.evaluate.suppressions import check_suppressions
from improve.evaluate.trial import Trial
from improve.judge import Judge, answer
from improve.measure.reading import Reading
from improve.recipe.task import METRIC
from improve.text import clip, last_line, listing, one_line
from improve.workspace.base import Workspace

_DONE = Reading.of({METRIC: 1})
_NOT_DONE = Reading.of({METRIC: 0})


def run_commands(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Run the task's check commands, which are its recipe's guards."""
    return run_guards(trial, evaluation.with_reading(_NOT_DONE))


def judge_task(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Count the task as done, unless the judge finds otherwise."""
    evaluation = ask_judge(trial, evaluation)
    if evaluation.decision.outcome == "broken":
        return evaluation.with_reading(Reading())

    judgment = evaluation.judgment
    if judgment is None or judgment.verdict == "pass":
        reason = answer.in_a_line(judgment) if judgment else "the checks pass"
        return replace(evaluation.with_reading(_DONE), decision=Decision("improved", reason))
    if judgment.verdict == "partial":  # this outcome is held, for the next attempt to finish
        return replace(evaluation, decision=Decision("unchanged", answer.in_a_line(judgment)))
    return evaluation


class TaskEvaluator(Evaluator):
    """Keeps a change once the task's commands and its judge pass it."""

    stages = (
        check_diff,
        run_commands,
        gates.check_findings,
        check_suppressions,
        note_remarks,
        judge_task,
    )

    def baseline(self, commit: str) -> Evidence:
        """Run the commands once. They may fail, which shows the worker what is wanted."""

        def step(_: str) -> None:
            self.step("Running the checks before any change")

        outputs = []
        notes = []
        passing = []
        for run in guards.run_each(self.recipe, self.workspace, commit, None, step):
            output = run.reading.output
            if void := run.side_effects.wrong_copy:
                raise command_failed(f"A check is void: {void}", run.command, output)
            outputs.append(f"$ {clip(run.command, 500)}\n{clip(output, 4000)}\n[It {run.ended}.]")
            if run.refusal:
                note = f"Before any change, '{one_line(run.command, 80)}' {run.ended}"
                said = one_line(last_line(output), 160)
                notes.append(f"{note}: {said}".rstrip(": "))
            else:
                passing.append(run.command)

        if not notes and not self.recipe.criteria:
            notes.append(
                "The checks pass already and there is no criterion, "
                "so any harmless change will pass."
            )
        if locked := self._locked_scripts(commit):
            notes.append(
                f"The checks run {listing(locked)}, which may not be edited. "
                "To permit it, allow measurement."
            )
        reading = replace(_NOT_DONE, output="\n\n".join(outputs))
        evidence = Evidence(commit, reading, notes=notes, passing_checks=passing)
        return gates.at_the_baseline(self.recipe, self.workspace, evidence, self.step)

    def salvage(
        self, whole: Evaluation, best: Evidence, judge: Judge | None, divisible: bool
    ) -> Evaluation:
        return whole  # part of a task is not the task

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        return Evidence(commit, _DONE)

    def confirm(
        self,
        best: Evidence,
        base: str,
        first: Confirmation | None = None,
        coverage: Reading | None = None,
    ) -> Confirmation:
        if not self.recipe.all_commands:
            return Confirmation(_DONE)
        return super().confirm(best, base)

    def _measure_again(
        self, workspace: Workspace, best: Evidence, base: str, coverage: Reading | None
    ) -> Confirmation:
        found = self._with_guards(workspace, best, _DONE)
        if found.refusal:
            return replace(found, reading=_NOT_DONE)
        refusal, findings = gates.confirm(self.diff, workspace, best, base, self.step)
        if refusal:
            return Confirmation(_NOT_DONE, refusal)
        return replace(found, findings=findings)

    def _runs_elsewhere(self, base: str, best: Evidence, tests: list[str]) -> bool:
        # The base cannot tell, since the commands may fail there. They have passed in here.
        return not self.workspace.is_checkout

    def _locked_scripts(self, commit: str) -> list[str]:
        if "measurement" in self.recipe.allow:
            return []
        version = Version(self.workspace.repository, commit)
        return measurement.locked_scripts(self.recipe, version, self.scope)
