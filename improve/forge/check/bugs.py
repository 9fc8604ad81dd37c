"""Plants bugs in the changed lines that tests run, for as long as there is time."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

from improve import secrets
from improve.bugs.choose import in_new_lines
from improve.bugs.credit import Fate
from improve.bugs.find import Bug, functions_of
from improve.checks.diff import Diff
from improve.errors import ImproveError
from improve.evaluate.bug_runs import BugRuns, bug_runs
from improve.evaluate.some_tests import SomeTests
from improve.forge.check.related_tests import tests_that_fit
from improve.forge.check.result import CheckResult
from improve.git.lines import changed_in_folder
from improve.measure.reading import Reading
from improve.text import count
from improve.workspace.base import Workspace

MOST_BUGS = 60
_LEAST_SECONDS = 2


def plant_in_changed_lines(
    workspace: Workspace,
    diff: Diff,
    reading: Reading,
    deadline: float,
    step: Callable[[str], None],
    result: CheckResult,
) -> None:
    """`reading` is narrowed to the changed lines, and `deadline` is on the monotonic clock."""
    if reading.error or result.broken_tests or result.other_failures:
        return  # the test that would catch a bug may be one that fails
    bugs = _bugs_in(diff, reading)
    if not bugs:
        return
    seconds = deadline - time.monotonic()
    everything = SomeTests.all_of(diff.recipe.measure, reading)
    tests = tests_that_fit(everything, bugs, diff, seconds)
    if tests is None or seconds < _LEAST_SECONDS:
        result.notes.append("No bugs were planted, since the suite takes too long.")
        return

    workspace.revert(result.head)
    try:
        with bug_runs(workspace, result.head, tests, bugs, step) as runs:
            fates = _try_until(deadline, runs, bugs)
    except ImproveError as error:
        problem = str(error).partition("\n")[0].rstrip(".")
        result.notes.append(f"No bugs could be planted: {problem}.")
        return
    _record(bugs, fates, result)
    if result.missed_bugs and tests is not everything:
        result.notes.append(
            f"The suite is slow, so bugs were tried on {count(len(tests.names), 'related test')}. "
            "Another test may catch those that they missed."
        )


def _bugs_in(diff: Diff, reading: Reading) -> list[Bug]:
    """Take one from each function in turn, so that a large change is sampled evenly."""
    changed = changed_in_folder(diff.repository, diff.old.commit, diff.new.commit)
    by_function = []
    for path, uncovered in (reading.uncovered or {}).items():
        lines = changed[path].difference(uncovered)
        functions = functions_of(diff.new, diff.scope.prefix, path)
        for function in functions:
            function.bugs = [bug for bug in function.bugs if bug.planted.line in lines]
            function.bugs = [bug for bug in function.bugs if bug.statement_line not in uncovered]
        by_function += [function.bugs for function in in_new_lines(functions, lines)]
    return [bug for row in zip_longest(*by_function) for bug in row if bug][:MOST_BUGS]


def _try_until(deadline: float, runs: BugRuns, bugs: list[Bug]) -> dict[Bug, Fate]:
    runs.try_together(deadline - time.monotonic(), must_end=True)

    def has_time_for(seconds: float) -> bool:
        return time.monotonic() + seconds < deadline

    left = [bug for bug in bugs if bug not in runs.fates]
    if left and has_time_for(2 * runs.seconds_together):  # first comes a run with no bug
        for bug in left:
            if has_time_for(runs.control.reading.seconds):
                runs.try_alone(bug, for_credit=False)
    return runs.fates


def _record(bugs: list[Bug], fates: dict[Bug, Fate], result: CheckResult) -> None:
    result.caught_bugs = sum(fates.get(bug) in ("caught", "crashed") for bug in bugs)
    missed = [bug for bug in bugs if fates.get(bug) == "missed"]
    result.misses_a_wrong_value = any(bug.kind in ("result", "assignment") for bug in missed)
    result.missed_bugs = [
        replace(bug, path=result.folder + bug.path, change=secrets.redact(bug.change))
        for bug in sorted(it.planted for it in missed)
    ]
    if untried := len(set(bugs) - set(fates)):
        result.notes.append(f"There was no time to try {count(untried, 'more planted bug')}.")
