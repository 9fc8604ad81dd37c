"""The journal's row for the baseline, and for an attempt that has its verdict. Pure."""

from dataclasses import replace

from improve import secrets
from improve.decide import Verdict
from improve.evaluate.evidence import Evaluation, Evidence
from improve.measure.merge import can_be_merged
from improve.measure.noise import interval
from improve.record.events import Iteration, Proposed
from improve.record.history import History
from improve.text import difference, listing, one_line, quantity


def baseline_row(history: History, evidence: Evidence, seconds: float) -> Iteration:
    row = Iteration(0, "(baseline)", "baseline", commit=evidence.commit, seconds=round(seconds, 3))
    row = replace(row, flaky=_newly_flaky(history, evidence.flaky_tests))
    row = replace(row, gates_not_run=evidence.gates_not_run, suite_seconds=evidence.suite_seconds)
    is_worth_merging = history.recipe.is_incremental(evidence.reading.seconds)
    row = replace(row, is_incremental=is_worth_merging and can_be_merged(evidence.reading))
    return _with_readings(row, evidence, history.recipe.goal.metric)


def whole_suite_row(
    history: History, evidence: Evidence, dropped: dict[int, str], blamed: set[str], seconds: float
) -> Iteration:
    """`dropped` says why each keep is taken back, and `blamed` are the tests that showed it."""
    metric = history.recipe.goal.metric
    drops = {number: one_line(secrets.redact(why), 300) for number, why in sorted(dropped.items())}
    without = f", without {listing([str(number) for number in drops], 5)}" if drops else ""
    reasons = [f"iteration {number} is dropped: {why}" for number, why in drops.items()]
    row = Iteration(
        iteration=len(history.iterations),
        action=f"(whole suite{without})",
        verdict="baseline",
        reason=one_line("; ".join(reasons), 500),
        commit=evidence.commit,
        delta=difference(evidence.reading.metrics[metric], history.value(history.best) or 0),
        seconds=round(seconds, 3),
        tip=None if drops else history.iterations[-1].tip,
        drops=drops,
        not_flaky=[one_line(secrets.redact(name)) for name in sorted(blamed)],
    )
    bare = Evidence(evidence.commit, evidence.reading, holdout=evidence.holdout)
    return _with_readings(row, bare, metric)


def attempt_row(
    history: History, attempt: Proposed, evaluation: Evaluation, verdict: Verdict, best: Evidence
) -> Iteration:
    """Make the next row, with whatever a second look has shown of best."""
    before = evaluation.against or best.reading
    decision = evaluation.decision
    metric = history.recipe.goal.metric
    metrics = evaluation.evidence.reading.metrics
    reason = one_line(secrets.redact(decision.reason), 500)
    if evaluation.overruled:
        reason = f"a person overruled the suggested {evaluation.overruled}; {reason}"
    cause = decision.cause
    if cause:
        cause = replace(cause, subject=secrets.redact(cause.subject))
    notes = [
        note for note in attempt.notes + evaluation.evidence.notes if note not in history.notes
    ]
    corrected = best.reading.metrics if best.reading.metrics != history.best.metrics else None
    if corrected and corrected[metric] != history.value(history.best):
        notes.append(
            f"Without what varies by chance, iteration {history.best.iteration} has "
            f"{metric} {quantity(metric, corrected[metric])}"
        )
    flaky = [*best.flaky_tests, *evaluation.evidence.flaky_tests, *evaluation.flaky_guards]

    row = Iteration(
        iteration=len(history.iterations),
        action=f"{attempt.action} (in part)" if evaluation.salvaged else attempt.action,
        verdict=verdict,
        outcome=decision.outcome,
        reason=reason,
        cause=cause,
        overruled=evaluation.overruled,
        commit=attempt.commit if attempt.changed else None,
        delta=difference(metrics[metric], before.metrics[metric]) if metrics else None,
        worker=attempt.worker,
        seconds=round(attempt.seconds + evaluation.seconds, 3),
        cost_usd=history.waiting[attempt.iteration].cost_usd,  # by now, with the judge's
        notes=[one_line(secrets.redact(note)) for note in notes],
        salvaged=evaluation.salvaged,
        suspects=evaluation.suspects,
        tree=attempt.tree,
        judgment=evaluation.judgment,
        launched=attempt.iteration if attempt.parallel else None,
        overtaken=attempt.start != history.tip,
        rung=attempt.worker_index,
        target=attempt.target,
        tip=_held_commit(history, attempt, evaluation, verdict),
        flaky=_newly_flaky(history, flaky),
        corrected_best=corrected,
        removed=[replace(it, path=one_line(secrets.redact(it.path))) for it in attempt.removed],
        bugs=attempt.bugs,
        mends=attempt.mends,
        replays=attempt.replays,
        paired=evaluation.paired,
        worker_notes=attempt.worker_notes,
        merged=evaluation.evidence.reading.is_merged,
    )
    return _with_readings(row, evaluation.evidence, metric)


def _newly_flaky(history: History, names: list[str]) -> list[str]:
    shown = dict.fromkeys(one_line(secrets.redact(name)) for name in names)
    return [name for name in shown if name not in history.flaky]


def _held_commit(
    history: History, attempt: Proposed, evaluation: Evaluation, verdict: Verdict
) -> str | None:
    """Give the held commit that the next attempt builds on, or None if it starts from best."""
    if verdict == "hold":
        return attempt.commit
    if verdict == "keep" or attempt.parallel or attempt.start == history.head:
        return None
    # It was built on held work. A faulty attempt costs only itself, but one more that was measured
    # and is not kept ends the whole chain.
    was_measured = evaluation.decision.outcome in ("improved", "regressed", "unchanged")
    return None if attempt.changed and was_measured else attempt.start


def _with_readings(row: Iteration, evidence: Evidence, metric: str) -> Iteration:
    return replace(
        row,
        metrics=evidence.reading.metrics or None,
        interval=interval(evidence.reading.samples.get(metric, [])),
        holdout=evidence.holdout.metrics.get(metric) if evidence.holdout else None,
        mutants=evidence.mutants,
        missed_bugs=[replace(it, change=secrets.redact(it.change)) for it in evidence.missed_bugs],
    )
