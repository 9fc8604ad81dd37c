"""Takes chance out of readings: tests that flip, and lines that only sometimes run. Pure.

A reading carries what is known to vary, and hands it on to the next. A flaky test counts as passed,
and an unsteady line as uncovered, so neither can move a metric.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from improve.measure.reading import Reading
from improve.recipe.report_formats.coverage import Covered

# When more tests than this fail in one run and pass in the next, the machine is the likelier cause.
MOST_FLIPS = 10
_ROUNDING = 0.011  # tools print coverage to at least two decimals
_Place = tuple[str, int]  # a path and a line


def steadied(reading: Reading, known: Reading | None) -> Reading:
    """Apply to a reading what an earlier one by the same command knows to vary."""
    if reading.error or known is None or not (known.flaky or known.unsteady_lines):
        return reading
    reading = replace(reading, flaky=known.flaky, unsteady_lines=known.unsteady_lines)
    return _with_unsteady_lines_uncovered(_with_flaky_tests_passed(reading))


def steadied_together(
    bests: Sequence[Reading], attempts: Sequence[Reading] = ()
) -> tuple[list[Reading], list[Reading]]:
    """Learn what varies from the readings of best, the recorded one first, and of an attempt.

    Only what best has been seen to do is excused. A new test that flips is simply a failing test.
    """
    flaky = bests[0].flaky | _flips(bests)
    for name, times in _flips(attempts).items():
        if any(best.passed.get(name, 0) >= times for best in bests):
            flaky[name] = times

    never_ran = _in_all(bests)
    lines = _places(bests[0].unsteady_lines)
    lines |= _in_some(bests) - never_ran
    lines |= _in_some(attempts) - _in_all(attempts) - never_ran

    known = Reading(flaky=flaky, unsteady_lines=_by_file(lines))
    return [steadied(it, known) for it in bests], [steadied(it, known) for it in attempts]


def undisturbed(readings: Sequence[Reading]) -> list[Reading]:
    """Leave out those readings of a commit in which the machine, not the commit, went wrong."""
    whole = [reading for reading in readings if not reading.error]
    fewest = min((len(reading.failed) for reading in whole), default=0)
    return [reading for reading in whole if len(reading.failed) <= fewest + MOST_FLIPS]


def most_cautious(readings: Sequence[Reading]) -> Reading:
    """Choose the reading that stands for several steadied ones of a commit.

    That is the one that names the most failures. Where tests have no names, one pass is enough.
    A flaky test stays `excused` only if it failed in them all.
    """

    def rank(reading: Reading) -> tuple[float, float, float]:
        metrics = reading.metrics
        return -sum(reading.failed.values()), metrics.get("fail", 0), metrics.get("coverage", 0)

    never_passed = [
        name for name in readings[0].excused if all(name in it.excused for it in readings)
    ]
    return replace(min(readings, key=rank), excused=never_passed)


def with_failures(reading: Reading, names: Collection[str]) -> Reading:
    """Take back the excuse of flaky tests, whose failure has turned out to be the commit's."""
    samples = dict(reading.samples)
    for metric, shift in (("pass", -len(names)), ("fail", len(names))):
        if metric in samples:
            samples[metric] = [value + shift for value in samples[metric]]
    return replace(
        reading,
        samples=samples,
        passed=dict(Counter(reading.passed) - Counter(names)),
        failed=dict(Counter(reading.failed) + Counter(names)),
        flaky={name: times for name, times in reading.flaky.items() if name not in names},
        excused=[name for name in reading.excused if name not in names],
    )


def without_lines_of(reading: Reading, edited: Collection[str]) -> Reading:
    """Forget the unsteady lines of files in which lines may have moved."""
    lines = {path: it for path, it in reading.unsteady_lines.items() if path not in edited}
    return replace(reading, unsteady_lines=lines)


def worth_aiming_at(reading: Reading) -> Reading:
    """Leave the unsteady lines out of the uncovered ones, since no test can earn them."""
    if not reading.unsteady_lines or reading.uncovered is None:
        return reading
    steady = _places(reading.uncovered) - _places(reading.unsteady_lines)
    return replace(reading, uncovered=_by_file(steady))


def by_function(cases: Mapping[str, int]) -> Counter[str]:
    """Count tests without their [parameters], which may hold addresses or random values."""
    totals: Counter[str] = Counter()
    for name, times in cases.items():
        totals[function_of(name)] += times
    return totals


def function_of(test: str) -> str:
    return test.partition("[")[0]


def _flips(readings: Sequence[Reading]) -> dict[str, int]:
    """Give the tests that passed in only some readings of a commit, with their most passes."""
    functions = [by_function(reading.passed) for reading in readings]
    failed = {name for reading in readings for name in reading.failed}
    flips = {}
    for name in {name for reading in readings for name in reading.passed}:
        passes = {reading.passed.get(name, 0) for reading in readings}
        if len(passes) == 1:
            continue
        is_only_renamed = len({counts[function_of(name)] for counts in functions}) == 1
        if name in failed or not is_only_renamed:
            flips[name] = max(passes)
    return dict(sorted(flips.items()))


def _with_flaky_tests_passed(reading: Reading) -> Reading:
    not_passed = Counter(reading.flaky) - Counter(reading.passed)
    failed = not_passed & Counter(reading.failed)
    shifts = {
        "pass": not_passed.total(),
        "fail": -failed.total(),
        "skipped": failed.total() - not_passed.total(),
    }
    samples = {}
    for name, values in reading.samples.items():
        if shifts.get(name):
            values = [max(0.0, value + shifts[name]) for value in values]
        samples[name] = values
    return replace(
        reading,
        samples=samples,
        passed=dict(Counter(reading.passed) + not_passed),
        failed=dict(Counter(reading.failed) - failed),
        excused=sorted({*reading.excused, *failed}),
    )


def _with_unsteady_lines_uncovered(reading: Reading) -> Reading:
    if not reading.unsteady_lines or not reading.uncovered:
        return reading
    missed = _places(reading.uncovered)
    unsteady = {place for place in _places(reading.unsteady_lines) if place[0] in reading.uncovered}
    uncovered = reading.uncovered | _by_file(missed | unsteady)

    total = reading.metrics.get("statements")
    printed = reading.metrics.get("coverage")
    if not total or printed is None or abs(_percent(len(missed), total) - printed) > _ROUNDING:
        return replace(reading, uncovered=uncovered)  # its figure is not one of lines, as in Go
    samples = reading.samples | {"coverage": [_percent(len(missed | unsteady), total)]}
    return replace(reading, samples=samples, uncovered=uncovered)


def _percent(missed: int, total: float) -> float:
    return Covered(int(total) - missed, int(total)).percentage


def _places(lines: Mapping[str, Sequence[int]] | None) -> set[_Place]:
    return {(path, line) for path, numbers in (lines or {}).items() for line in numbers}


def _by_file(places: Collection[_Place]) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for path, line in sorted(places):
        lines.setdefault(path, []).append(line)
    return lines


def _in_some(readings: Sequence[Reading]) -> set[_Place]:
    """Give the lines that any of the readings has as uncovered."""
    return {place for reading in readings for place in _places(reading.uncovered)}


def _in_all(readings: Sequence[Reading]) -> set[_Place]:
    return _in_some(readings).intersection(*(_places(reading.uncovered) for reading in readings))
