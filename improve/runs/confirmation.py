"""Measures a run's kept work once more, and records whether it holds."""

from dataclasses import replace

from improve.evaluate import confirm
from improve.measure.reading import Reading
from improve.record.journal import Journal
from improve.runs.executor import MeasuresCommits
from improve.runs.keep import Keeper


def confirm_run(journal: Journal, evaluator: MeasuresCommits, keeper: Keeper) -> None:
    history = journal.history
    coverage: Reading | None = None

    def read_coverage() -> Reading:
        nonlocal coverage
        coverage = evaluator.read_coverage(history.head)
        return coverage

    edits = None
    if history.recipe.coverage:  # first, since its test run can stand for the guard's
        from improve.evaluate import untested  # other recipes start sooner without it

        edits = untested.in_run(keeper.repository, history, read_coverage)

    found = evaluator.confirm(keeper.best, history.started.base, coverage=coverage)
    confirmed = confirm.as_event(found, history, is_noisy=keeper.best.reading.noise is not None)
    if edits and not confirmed.work_fails:
        confirmed = replace(confirmed, untested=edits.edits, coverage_problem=edits.problem)
    journal.append(confirmed)
