"""The stages of an evaluation. The longer ones have modules of their own.

Planting bugs takes many modules, so they are imported only by a run that plants some.
"""

from dataclasses import replace

from improve.checks.suites import replaced_tests
from improve.decide import CUT_SHORT, Cause, Decision, decide
from improve.evaluate import guards, incremental, jitter, second_look, shared_runs
from improve.evaluate.evidence import Evaluation
from improve.evaluate.in_turn import InTurn, Place
from improve.evaluate.sampler import Sampler
from improve.evaluate.trial import Trial
from improve.judge import answer
from improve.judge.question import JudgedChange
from improve.measure.reading import Reading
from improve.text import quantity
from improve.workers.failures import NoAnswer

_MOST_REMARKS = 10


def check_diff(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Refuse a change that leaves its scope, or that games the measurement. Nothing is run."""
    trial.step("Checking the change")
    refusals = [objection for objection in trial.objections if objection.refuses]
    if not refusals:
        return evaluation

    first, *others = refusals
    reason = f"{first} (and {len(others)} more)" if others else str(first)
    decision = Decision("rejected", reason, Cause("check", first.check))
    return replace(evaluation, decision=decision, output="\n".join(map(str, refusals)))


def check_replaced(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Tell rewritten tests from deleted ones."""
    old_tests = [old for old, _ in replaced_tests(trial.diff)]
    if not old_tests:
        return evaluation
    from improve.evaluate.replaced import unless_a_catch_is_lost

    return unless_a_catch_is_lost(trial, evaluation, old_tests)


def measure(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Run the measure command, and compare its reading with best's."""
    sampler = trial.samplers.main
    reading = incremental.first_reading(trial)
    evaluation = evaluation.with_notes(*guards.restored_note("The measurement", sampler.edited))

    is_sure = True
    if second_look.doubts_measurement(trial, reading):
        if not trial.is_alone:
            return replace(evaluation, in_doubt=True)
        looked = second_look.at_measurement(trial, reading)
        reading, is_sure = looked.attempt, looked.is_sure
    decision = decide(trial.recipe, trial.best.reading, reading)
    if jitter.proves_to_vary(trial, reading, decision):
        decision = decide(trial.recipe, trial.best.reading, reading)
    decision = second_look.unless_sure(decision, is_sure)

    evaluation = replace(evaluation.with_reading(reading), decision=decision)
    if _needs_pairs(trial, decision):
        evaluation = _measured_in_turn(trial, evaluation)
    return replace(
        evaluation,
        output=evaluation.evidence.reading.output,
        may_salvage=evaluation.decision.outcome == "rejected",
    )


def _needs_pairs(trial: Trial, first: Decision) -> bool:
    best = trial.best.reading
    if best.noise:
        return first.outcome not in ("broken", "rejected")
    may_go_on = first.outcome == "improved" or (
        first.outcome == "unchanged" and trial.must_be_whole
    )
    return bool(best.guard_noise) and may_go_on


def _measured_in_turn(trial: Trial, evaluation: Evaluation) -> Evaluation:
    in_turn = _in_turn(trial, trial.samplers.main, trial.best.reading)
    compared = in_turn.for_a_gain(evaluation.evidence.reading)
    change = compared.changes.get(trial.recipe.goal.metric)
    decision = decide(trial.recipe, compared.before, compared.after, compared.comparison, change)
    if compared.refusal and decision.outcome not in ("broken", "rejected"):
        decision = compared.refusal
    evaluation = evaluation.with_reading(compared.after)
    return replace(evaluation, decision=decision, against=compared.before, paired=compared.changes)


def _in_turn(trial: Trial, sampler: Sampler, known: Reading) -> InTurn:
    attempt = Place(trial.workspace, trial.commit)
    best = Place(trial.samplers.workspace_for(trial.best.commit), trial.best.commit)
    return InTurn(sampler, attempt, best, known)


def run_guards(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Run the recipe's guard commands, and refuse the change at the first that fails."""
    evidence = evaluation.evidence
    outputs = {}
    shared = shared_runs.of_measurement(trial.recipe, evidence.reading, trial.best)
    for run in guards.run_each(
        trial.recipe, trial.workspace, trial.commit, trial.best, trial.step, shared=shared
    ):
        if trial.is_alone and second_look.doubts_guard(trial, run):
            run = second_look.at_guard(trial, run)
            if not run.refusal and run.guard.run:
                flaky = [*evaluation.flaky_guards, run.command]
                evaluation = replace(evaluation, flaky_guards=flaky)
        if run.refusal:
            return replace(
                evaluation,
                decision=run.refusal,
                evidence=replace(evaluation.evidence, tests={run.command: run.reading}),
                output=run.reading.output,
                may_salvage=True,
            )
        evidence = run.added_to(evidence, trial.best)
        outputs[run.command] = run.reading.output
    return replace(evaluation, evidence=evidence, guard_outputs=outputs)


def plant_bugs(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Have the new tests run against small bugs, if the recipe asks for that."""
    if not trial.recipe.plants_bugs:
        return evaluation
    from improve.evaluate.mutants import judged_by_planted_bugs

    return judged_by_planted_bugs(trial, evaluation)


def measure_holdout(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Refuse a gain that makes the holdout worse, and tell the worker nothing about it."""
    sampler = trial.samplers.holdout
    known = trial.best.holdout
    if not sampler or not known:
        return evaluation

    trial.step("Measuring the holdout")
    goal = trial.recipe.goal
    reading = sampler.read(trial.workspace, trial.commit, known)
    if reading.error:
        is_worse = True
    elif known.noise:
        compared, is_worse = _in_turn(trial, sampler, known).for_a_loss(reading)
        reading, known = compared.after, compared.before
    else:
        is_worse = goal.gain(known.metrics[goal.metric], reading.metrics[goal.metric]) < 0
    if not is_worse:
        return replace(evaluation, evidence=replace(evaluation.evidence, holdout=reading))

    values = (quantity(goal.metric, side.metrics[goal.metric]) for side in (known, reading))
    evaluation = evaluation.with_notes(f"The holdout: {reading.error or ' → '.join(values)}")
    reason = "the gain does not carry over beyond the cases that are measured here"
    return replace(evaluation, decision=Decision("rejected", reason), output="")


def note_remarks(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Pass on to the report what the checks found that may be honest, but deserves a look."""
    remarks = [str(objection) for objection in trial.objections if not objection.refuses]
    remarks += trial.remarks
    shown = remarks[:_MOST_REMARKS]
    if len(remarks) > _MOST_REMARKS:
        shown.append(f"and {len(remarks) - _MOST_REMARKS} more like these")
    return evaluation.with_notes(*shown)


def ask_judge(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """Have a model hold the change against the criteria in words.

    It comes last because it costs money, and so that it can overrule nothing.
    """
    recipe = trial.recipe
    if not trial.judge or not recipe.criteria:
        return evaluation

    outputs = evaluation.guard_outputs
    if evaluation.output:
        outputs = {recipe.measure.command: evaluation.output} | outputs
    change = JudgedChange(recipe.criteria, trial.best.commit, trial.commit, outputs)
    notes: list[str] = []
    try:
        judgment = trial.judge.judgment_of(change, trial.workspace, notes.append)
    except (NoAnswer, answer.Unusable) as problem:
        cause = CUT_SHORT if isinstance(problem, NoAnswer) and problem.cut_short else None
        decision = Decision("broken", f"the judge gave no usable answer: {problem}", cause)
        return replace(evaluation.with_notes(*notes), decision=decision, output="")

    evaluation = replace(evaluation.with_notes(*notes), judgment=judgment)
    if judgment.verdict == "pass":
        return evaluation
    decision = Decision("rejected", answer.in_a_line(judgment))
    return replace(evaluation, decision=decision, output=answer.feedback(judgment))
