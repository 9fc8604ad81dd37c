"""Finds where a reading contradicts the diff, so that chance may be the cause. Pure."""

from dataclasses import dataclass, field
from typing import Literal

from improve.decide import lost_tests
from improve.measure.flaky import function_of
from improve.measure.reading import Reading

Side = Literal["attempt", "best"]


@dataclass(frozen=True)
class Doubt:
    """Something in two readings that one more of each may overturn."""

    side: Side  # whose reading would be the chance one
    tests: set[str] = field(default_factory=set)  # by function; none if it is about totals or lines


def failure(best: Reading, reading: Reading) -> Doubt | None:
    """A test that passes at best does not pass here."""
    if lost := lost_tests(best, reading):
        return Doubt("attempt", set(map(function_of, lost)))
    if not reading.failed and _failures(reading) > _failures(best):
        return Doubt("attempt")
    return None


def relapse(best: Reading, reading: Reading) -> Doubt | None:
    """A flaky test fails here. It must pass once, or a change could break it for good."""
    failing = set(reading.excused) - set(best.excused)
    return Doubt("attempt", set(map(function_of, failing))) if failing else None


def recovery(best: Reading, reading: Reading) -> Doubt | None:
    """A test that fails at best passes here."""
    mended = [
        name for name in best.failed if reading.passed.get(name, 0) > best.passed.get(name, 0)
    ]
    if mended:
        return Doubt("best", set(map(function_of, mended)))
    if not reading.passed and _failures(reading) < _failures(best):
        return Doubt("best")
    return None


def lost_coverage(best: Reading, reading: Reading) -> Doubt | None:
    """Less of the source ran than at best. That is a doubt where only tests were changed."""
    if best.uncovered is None or reading.uncovered is None:
        is_lost = reading.metrics.get("coverage", 0) < best.metrics.get("coverage", 0)
    else:
        now = reading.uncovered
        is_lost = any(set(now.get(path, [])) - set(old) for path, old in best.uncovered.items())
    return Doubt("attempt") if is_lost else None


def _failures(reading: Reading) -> float:
    return reading.metrics.get("fail", 0)
