"""Chooses the bugs to plant. The same source and lines give the same choice."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import get_args

from improve.bugs.find import Bug, Function, Kind

BUGS_PER_FUNCTION = 6
BUGS_AT_TOP_LEVEL = 12  # which may be a long list of constants, of which a test reads a few


def in_new_lines(functions: Iterable[Function], lines: Collection[int]) -> list[Function]:
    """Give each function that has any of these lines, with only those and a few bugs in them."""
    chosen = []
    for function in functions:
        own = function.lines.intersection(lines)
        if not own:
            continue
        bugs = [bug for bug in function.bugs if own & {bug.planted.line, bug.statement_line}]
        most = BUGS_PER_FUNCTION if function.line else BUGS_AT_TOP_LEVEL
        chosen.append(replace(function, lines=own, bugs=_of_each_kind_in_turn(bugs)[:most]))
    return chosen


def sample(
    functions: Iterable[Function], uncovered: Mapping[str, Collection[int]], most: int
) -> list[Bug]:
    """Draw bugs from a whole project, for the metric `caught`."""

    def may_change_nothing(bug: Bug) -> bool:
        """Not every value can be made wrong, and that shows only where a test runs the line."""
        is_uncovered = bug.statement_line in uncovered.get(bug.planted.path, ())
        return bug.kind == "assignment" or (bug.kind == "result" and is_uncovered)

    bugs = [bug for it in functions if it.line for bug in it.bugs if not may_change_nothing(bug)]
    return sorted(bugs, key=_shuffled)[:most]


def _of_each_kind_in_turn(bugs: list[Bug]) -> list[Bug]:
    bugs = sorted(bugs, key=_shuffled)
    by_kind = [[bug for bug in bugs if bug.kind == kind] for kind in get_args(Kind)]
    return [bug for row in zip_longest(*by_kind) for bug in row if bug]


def _shuffled(bug: Bug) -> bytes:
    return hashlib.sha256(str(bug.planted).encode(errors="replace")).digest()
