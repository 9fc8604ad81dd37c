"""Measures a run's kept work once more, and records whether it holds."""

from dataclasses import replace

from improve.evaluate import confirm
from improve.measure.reading import Reading
from improve.record.events import Confirmed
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

    def measure_again() -> Confirmed:
        found = evaluator.confirm(keeper.best, history.started.base, coverage=coverage)
        return confirm.as_event(found, history, is_noisy=keeper.best.reading.noise is not None)

    if not history.recipe.coverage:
        journal.append(measure_again())
        return

    from improve.evaluate import untested  # other recipes start sooner without it

    # The coverage run can stand for the guard's if it comes first. But it only gives a remark,
    # so it must not use up time that the result depends on.
    confirmed = measure_again() if history.recipe.max_time else None
    if confirmed and confirmed.work_fails:
        journal.append(confirmed)
        return
    edits = untested.in_run(keeper.repository, history, read_coverage)
    confirmed = confirmed or measure_again()
    if not confirmed.work_fails:
        confirmed = replace(confirmed, untested=edits.edits, coverage_problem=edits.problem)
    journal.append(confirmed)
