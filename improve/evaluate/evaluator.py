"""The order of an evaluation: checks, the measurement, then the steps that only a gain is worth."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace

from improve import decide
from improve.checks.diff import Diff
from improve.checks.run import inspect
from improve.checks.scope import Scope
from improve.decide import Decision, Outcome
from improve.errors import ImproveError, command_failed
from improve.evaluate import baseline, mutants, salvage
from improve.evaluate.evidence import Evaluation, Evidence, Refusal
from improve.evaluate.guards import restored, run_guards
from improve.evaluate.sampler import Sampler
from improve.judge import Judge, answer
from improve.judge.question import Case
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe
from improve.text import quantity
from improve.workspace.base import Workspace

Fresh = Callable[[str], AbstractContextManager[Workspace]]  # a new separate workspace at a commit
_MOST_FLAGS = 10


class Evaluator:
    partial: Outcome = "rejected"  # what the judge's `partial` comes to

    def __init__(
        self,
        recipe: Recipe,
        workspace: Workspace,
        scope: Scope,
        step: Callable[[str], None],
        fresh: Fresh,
        judge: Judge | None = None,
    ) -> None:
        """Without a `judge`, criteria in words are passed over."""
        self._judge = judge
        self.recipe, self.workspace, self.scope, self.step, self._fresh = (
            recipe,
            workspace,
            scope,
            step,
            fresh,
        )
        self._main = Sampler(recipe.measure, recipe.goal, recipe.needed, step)
        self._holdout = recipe.holdout and Sampler(
            recipe.holdout, recipe.goal, [recipe.goal.metric], step
        )
        self._stack = ExitStack()
        self._second: Workspace | None = None

    def close(self) -> None:
        self._stack.close()

    def baseline(self, commit: str) -> Evidence:
        self.step("Measuring the baseline")
        try:
            reading = self._main.baseline(self.workspace, commit)
            baseline.vet_reading(self.recipe, reading)
            evidence = Evidence(
                commit, reading, notes=restored("The measurement", self._main.edited)
            )
            try:
                evidence = run_guards(self.recipe, self.workspace, evidence, None, self.step)
            except Refusal as no:
                why = f"At the baseline {no.reason}. Mend that first, or change the guard"
                raise Refusal(why, no.command, no.output) from None
            if self._holdout:
                evidence = replace(evidence, holdout=self._holdout.baseline(self.workspace, commit))
            return replace(evidence, notes=baseline.vet_the_rest(self.recipe, evidence))
        except Refusal as no:
            hint = self.workspace.left_out(f"{no.command}\n{no.output[-4000:]}")
            raise command_failed(no.reason, no.command, no.output, hint, no.note) from None

    def assess(self, commit: str, best: Evidence, divisible: bool = True) -> Evaluation:
        """Evaluate an attempt and, if it fails a guard, look for a part of it that does not."""
        whole = self.evaluate(commit, best)
        if not whole.failed_a_guard:
            return whole
        diff = Diff(self.workspace.repository, self.recipe, self.scope, best.commit, commit)
        failing = salvage.failing_new_tests(diff, whole.evidence, best)

        def attempt(part: str) -> Evaluation:
            self.workspace.revert(best.commit)
            return self.evaluate(part, best)

        # With a noisy metric, each further trial would be one more chance for luck.
        if self.recipe.salvage and not best.reading.noise and divisible:
            kept = salvage.salvage(diff, best, whole, failing, attempt)
            self.workspace.revert(best.commit)
            whole = kept or whole
        return replace(whole, suspects=failing.suspects)

    def evaluate(self, commit: str, best: Evidence, every_step: bool = False) -> Evaluation:
        """With `every_step`, a change that gains nothing must pass the guards too."""
        diff = Diff(self.workspace.repository, self.recipe, self.scope, best.commit, commit)
        if not diff.changes:
            return Evaluation(
                Decision("unchanged", "nothing differs from the best commit"), Evidence(commit)
            )
        self.step("Checking the change")
        objections = inspect(diff)
        flags = [str(it) for it in objections if not it.refuses]
        if refusals := [str(it) for it in objections if it.refuses]:
            reason = refusals[0] + (f" (and {len(refusals) - 1} more)" if refusals[1:] else "")
            return Evaluation(Decision("rejected", reason), Evidence(commit), "\n".join(refusals))
        evaluation = self._measure(commit, best)
        if evaluation.decision.outcome not in (
            ("improved", "unchanged") if every_step else ("improved",)
        ):
            return evaluation
        return self._scrutinize(evaluation, diff, best, flags)

    def _scrutinize(
        self, evaluation: Evaluation, diff: Diff, best: Evidence, flags: list[str]
    ) -> Evaluation:
        """The steps that only a gain is worth: guards, mutants, the holdout and the judge."""
        evidence = evaluation.evidence
        outputs = {self.recipe.measure.command: evaluation.output} if evaluation.output else {}
        try:
            evidence = run_guards(
                self.recipe, self.workspace, evidence, best, self.step, outputs=outputs
            )
        except Refusal as no:
            evidence = replace(evidence, tests={no.command: no.reading})
            return Evaluation(
                Decision("rejected", no.reason),
                evidence,
                no.output,
                evaluation.against,
                failed_a_guard=True,
            )
        try:
            if self.recipe.mutants and "mutants" not in self.recipe.allow:
                evidence = mutants.plant(diff, self.workspace, evidence, best, self.step)
            evidence = self._hold_out(evidence, best)
        except Refusal as no:
            evidence = replace(evidence, notes=[*evidence.notes, *filter(None, [no.note])])
            return replace(
                evaluation,
                decision=Decision("rejected", no.reason),
                evidence=evidence,
                output=no.output,
            )
        more = [f"and {len(flags) - _MOST_FLAGS} more like these"] if flags[_MOST_FLAGS:] else []
        evidence = replace(evidence, notes=evidence.notes + flags[:_MOST_FLAGS] + more)
        case = Case(self.recipe.criteria, best.commit, evidence.commit, outputs)
        return self._judged(replace(evaluation, evidence=evidence), case)

    def _judged(self, evaluation: Evaluation, case: Case) -> Evaluation:
        """Last, because it costs money, and so that it can overrule nothing."""
        if not (self._judge and case.criteria):
            return evaluation
        ruling = self._judge.rule(case, self.workspace)
        evidence = replace(evaluation.evidence, notes=evaluation.evidence.notes + ruling.notes)
        evaluation = replace(evaluation, evidence=evidence, judgment=ruling.judgment)
        if not (judgment := ruling.judgment):
            unusable = Decision("broken", f"the judge gave no usable answer: {ruling.problem}")
            return replace(evaluation, decision=unusable, output="")
        if judgment.verdict == "pass":
            return evaluation
        outcome = self.partial if judgment.verdict == "partial" else "rejected"
        decision = Decision(outcome, f"the judge says {judgment.verdict}: {judgment.reason}")
        return replace(evaluation, decision=decision, output=answer.feedback(judgment))

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        """Every reading of a commit, whatever the checks and guards make of it."""
        reading = replace(
            self._main.repeated(self.workspace, commit, best.reading), noise=best.reading.noise
        )
        evidence = Evidence(commit, reading, holdout=best.holdout)
        if self._holdout and best.holdout and not reading.error:
            holdout = self._holdout.repeated(self.workspace, commit, best.holdout)
            if holdout.error:
                return Evidence(commit, Reading(error=f"the holdout: {holdout.error}"))
            evidence = replace(evidence, holdout=replace(holdout, noise=best.holdout.noise))
        if reading.error:
            return evidence
        return run_guards(self.recipe, self.workspace, evidence, best, self.step, enforce=False)

    def confirm(self, best: Evidence, base: str) -> tuple[Reading, str | None]:
        """Measure best where no attempt has been. With the reading comes the reason that it does not hold."""
        self.step("Confirming the result in a clean workspace")
        try:
            with self._fresh(best.commit) as clean:
                reading, why = self._hold_again(clean, best)
        except ImproveError as error:
            if not self.workspace.in_place and not self._runs_elsewhere(base, best):
                raise  # not the work's fault, so a resume may try again
            reading, why = Reading(), str(error).partition("\n")[0].rstrip(".")
        if why and self.workspace.in_place and not self._runs_elsewhere(base, best):
            return self._hold_again(self.workspace, best)
        return reading, why

    def _hold_again(self, workspace: Workspace, best: Evidence) -> tuple[Reading, str | None]:
        goal, reading = self.recipe.goal, self._main.repeated(workspace, best.commit, best.reading)
        if objection := decide.objection(self.recipe, best.reading, reading, again=True):
            return reading, objection.reason
        if not goal.met(value := reading.metrics[goal.metric]):
            return reading, f"{goal.metric} was {quantity(goal.metric, value)}"
        return reading, self._failed_guard(workspace, best)

    def _failed_guard(self, workspace: Workspace, best: Evidence) -> str | None:
        try:
            run_guards(self.recipe, workspace, Evidence(best.commit), best, self.step)
        except Refusal as no:
            return no.reason
        return None

    def _runs_elsewhere(self, base: str, best: Evidence) -> bool:
        """False for a project that is tied to its path, of which not even the base can be measured elsewhere."""
        try:
            with self._fresh(base) as clean:
                run_guards(self.recipe, clean, Evidence(base), None, self.step)
                return self._main.read(clean, base, best.reading).error is None
        except (ImproveError, Refusal):
            return False

    def _measure(self, commit: str, best: Evidence) -> Evaluation:
        self.step("Measuring")
        reading, against = self._main.read(self.workspace, commit, best.reading), None
        notes = restored("The measurement", self._main.edited)
        decision = decide.decide(self.recipe, best.reading, reading)
        if best.reading.noise and decision.outcome not in ("broken", "rejected"):
            paired = self._main.compare(
                self.workspace, commit, reading, self._beside(best), best.commit, best.reading
            )
            reading, against = paired.attempt, paired.best
            decision = decide.decide(self.recipe, against, reading, paired.comparison)
        return Evaluation(
            decision,
            Evidence(commit, reading, notes=notes),
            reading.output,
            against,
            decision.outcome == "rejected",
        )

    def _hold_out(self, evidence: Evidence, best: Evidence) -> Evidence:
        """Neither the reason nor the output of a refusal may tell a worker anything about the holdout."""
        if not self._holdout or not (known := best.holdout):
            return evidence
        self.step("Measuring the holdout")
        goal, commit = self.recipe.goal, evidence.commit
        reading = self._holdout.read(self.workspace, commit, known)
        worse = (
            not reading.error
            and goal.gain(known.metrics[goal.metric], reading.metrics[goal.metric]) < 0
        )
        if known.noise and not reading.error:
            paired = self._holdout.compare(
                self.workspace, commit, reading, self._beside(best), best.commit, known, -1
            )
            reading, known, worse = (
                paired.attempt,
                paired.best,
                bool(paired.comparison and paired.comparison.is_gain),
            )
        if worse or reading.error:
            values = (quantity(goal.metric, r.metrics[goal.metric]) for r in (known, reading))
            note = f"The holdout: {reading.error or ' → '.join(values)}"
            raise Refusal(
                "the gain does not carry over beyond the cases that are measured here", note=note
            )
        return replace(evidence, holdout=reading)

    def _beside(self, best: Evidence) -> Workspace:
        """Where best is measured during a comparison. In place, the one checkout goes back and forth."""
        if self.workspace.in_place:
            return self.workspace
        if self._second is None:
            self._second = self._stack.enter_context(self._fresh(best.commit))
        return self._second
