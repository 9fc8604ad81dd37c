"""What new tests have earned by the bugs that they caught. Pure.

A function's newly covered lines are credited if a failed assertion catches one bug in them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from improve.bugs.find import Bug, Function
from improve.measure.reading import PlantedBug

Fate = Literal[
    "caught",  # an assertion failed, and not one that only checks a type
    "crashed",  # a test failed in another way, or hung, or the code did not compile
    "missed",
    "not_run",  # no test ran its line
    "unknown",  # it changed nothing, or was not tried
]

# Honest tests run some code only on their way to what they check, so few earn all of their lines.
LEAST_SHARE = 0.3
GOOD_SHARE = 0.6
SIZEABLE = 10  # lines


@dataclass(frozen=True)
class Credit:
    """The lines of the functions that could be judged, and how many of them were earned."""

    lines: int
    earned: int
    caught: list[PlantedBug]
    missed: list[PlantedBug]  # those of the functions that earned nothing come first

    @property
    def is_too_low(self) -> bool:
        is_little = self.lines >= SIZEABLE and self.earned < LEAST_SHARE * self.lines
        return is_little or (self.lines > 0 and self.earned == 0)

    @property
    def is_good(self) -> bool:
        return self.earned >= GOOD_SHARE * self.lines


def only_looks_covered(function: Function, fates: Mapping[Bug, Fate]) -> bool:
    """Say whether its lines count as covered, though none of these tests runs them."""
    is_not_run = {fates.get(bug) for bug in function.bugs} == {"not_run"}
    return is_not_run and function.has_lines_below_its_header


def _is_enough_to_tell(function: Function, missed: list[PlantedBug]) -> bool:
    """One missed bug may have made no difference, unless it was a wrong result or constant."""
    results = {bug.planted for bug in function.bugs if bug.kind == "result" or not function.line}
    return len(missed) > 1 or not results.isdisjoint(missed)


def credit_for(functions: Iterable[Function], fates: Mapping[Bug, Fate]) -> Credit:
    lines = earned = 0
    caught: list[PlantedBug] = []
    serious: list[PlantedBug] = []
    others: list[PlantedBug] = []
    for function in functions:
        by_fate: dict[Fate, list[PlantedBug]] = {}
        for bug in function.bugs:
            by_fate.setdefault(fates.get(bug, "unknown"), []).append(bug.planted)
        missed = by_fate.get("missed", [])
        if only_looks_covered(function, fates):
            missed = by_fate["not_run"]

        if "caught" in by_fate:
            lines += len(function.lines)
            earned += len(function.lines)
            caught += by_fate["caught"]
            others += missed
        elif _is_enough_to_tell(function, missed):
            lines += len(function.lines)
            serious += missed
        else:
            others += missed
    return Credit(lines, earned, caught, sorted(serious) + sorted(others))
