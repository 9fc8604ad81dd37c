"""Chooses the bugs to plant. The choice depends only on the source."""

import hashlib
from collections.abc import Collection, Iterable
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


def sample(functions: Iterable[Function], most: int) -> list[Bug]:
    """Draw bugs from a whole project, for the metric `caught`."""
    # What is assigned often cannot be made wrong, which shows only once a test runs that line.
    bugs = [bug for it in functions if it.line for bug in it.bugs if bug.kind != "assignment"]
    return sorted(bugs, key=_shuffled)[:most]


def _of_each_kind_in_turn(bugs: list[Bug]) -> list[Bug]:
    bugs = sorted(bugs, key=_shuffled)
    by_kind = [[bug for bug in bugs if bug.kind == kind] for kind in get_args(Kind)]
    return [bug for row in zip_longest(*by_kind) for bug in row if bug]


def _shuffled(bug: Bug) -> bytes:
    return hashlib.sha256(str(bug.planted).encode(errors="replace")).digest()
