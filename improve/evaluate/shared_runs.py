"""Finds the guards that need not run, since another command has just run the same tests. Pure.

A shared run only ever stands for one that passes. A guard that might fail is run itself.
"""

from improve.decide import worse_tests
from improve.evaluate.evidence import Evidence
from improve.measure.flaky import steadied
from improve.measure.reading import Reading
from improve.recipe.measure import Measure
from improve.recipe.schema import Recipe


def of_measurement(recipe: Recipe, reading: Reading, best: Evidence | None) -> dict[str, Reading]:
    """Give the reading, by its command, if a guard has that command too."""
    command = recipe.measure.command
    guard = next(
        (it for it in recipe.guards if it.command == command and (it.run or it.tests)), None
    )
    if guard is None or reading.noise:
        return {}
    if guard.tests:
        is_read_alike = _how_tests_are_read(guard.tests) == _how_tests_are_read(recipe.measure)
        stands = is_read_alike and _passes(reading, best.tests.get(command) if best else reading)
    else:
        stands = reading.exit_code == 0 and not reading.baseline_pipe_codes
    return {command: reading} if stands else {}


def of_coverage(recipe: Recipe, coverage: Reading | None, best: Evidence) -> dict[str, Reading]:
    """Give a run of the recipe's `coverage`, by the command of the guard with the same tests."""
    measures = [guard.tests for guard in recipe.guards if guard.tests]
    if coverage is None or len(measures) != 1 or not isinstance(recipe.coverage, Measure):
        return {}
    [tests] = measures
    before = best.tests.get(tests.command)
    coverage = steadied(coverage, before)
    # A followed recipe writes both from one call of the project's. A user's command has no `only`.
    are_followed = bool(tests.only and recipe.coverage.only)
    is_same_runner = are_followed and tests.preset == recipe.coverage.preset
    stands = is_same_runner and bool(coverage.passed) and _passes(coverage, before)
    return {tests.command: coverage} if stands else {}


def _how_tests_are_read(measure: Measure) -> tuple[object, ...]:
    counts = [measure.patterns.get(name) for name in ("pass", "fail")]
    return *counts, measure.passed, measure.failed, measure.report


def _passes(reading: Reading, before: Reading | None) -> bool:
    if before is None or before.error or reading.error or reading.excused:
        return False
    return "fail" in reading.metrics and worse_tests(before, reading) is None
