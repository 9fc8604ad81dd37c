"""The metric `caught`: the share of a fixed set of planted bugs that make a test fail."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from improve.bugs.choose import sample
from improve.bugs.credit import Fate
from improve.bugs.find import Bug, Function, functions_of
from improve.bugs.plant import forms_for
from improve.checks.diff import Version
from improve.checks.suites import suite_in
from improve.errors import ImproveError
from improve.evaluate.bug_runs import NotPlanted, bug_runs
from improve.evaluate.some_tests import SomeTests
from improve.git.repository import Repository
from improve.measure.reading import BugTally, PlantedBug, Reading
from improve.project.tests import is_test_file
from improve.recipe.measure import CAUGHT, Measure
from improve.source import language_of
from improve.text import duration
from improve.workspace.base import Workspace

MOST_FILES = 500  # of a larger project, bugs are drawn from a sample of the files


class TooSlow(NotPlanted):
    """The bugs cannot all be tried within the measure's time limit."""


@dataclass(frozen=True)
class CaughtBugs:
    """Adds `caught` to readings. The first one fixes the set of bugs, and hands it on."""

    measure: Measure
    repository: Repository
    scratch_copy: Callable[[str], Workspace]
    step: Callable[[str], None]

    def added_to(self, reading: Reading, commit: str, earlier: BugTally | None) -> Reading:
        try:
            tally = self._tally(reading, commit, earlier)
        except ImproveError as error:
            why = f"no bug could be planted: {error}"
            if isinstance(error, TooSlow):
                why += ". Lower `measure.bugs`, or raise `measure.timeout`"
            return Reading(error=why, output=reading.output)
        caught = len(tally.caught) + len(tally.crashed)
        total = caught + len(tally.missed)
        share = math.floor(10_000 * caught / total) / 100
        return replace(
            reading,
            bugs=tally,
            samples=reading.samples | {CAUGHT: [share]},
            sources=reading.sources | {CAUGHT: f"{caught} of {total} planted bugs"},
        )

    def _tally(self, reading: Reading, commit: str, earlier: BugTally | None) -> BugTally:
        tree = self.repository.tree_of(commit)
        version = Version(self.repository, commit)
        tests = SomeTests.all_of(self.measure, reading)
        if earlier is None:
            bugs = self.drawn(version, reading)
            fates = self.fates(bugs, commit, tests)
            # One that changes nothing could never be caught.
            fates = {bug: fate for bug, fate in fates.items() if fate != "unknown"}
            if not fates:
                raise NotPlanted("the tests load none of the source in which bugs were planted")
            return _tallied(tree, fates)

        fates = dict.fromkeys(earlier.missed, "missed")
        fates |= dict.fromkeys(earlier.caught, "caught")
        fates |= dict.fromkeys(earlier.crashed, "crashed")
        files = self._files_that_only_grew(earlier.tree, tree)
        if files == []:
            return earlier
        to_try = set(earlier.missed if files else fates)
        if files:
            tests = tests.in_files(files)
        paths = sorted({bug.path for bug in to_try})
        found = [bug for it in self._functions(version, paths) for bug in it.bugs]
        bugs = [bug for bug in found if bug.planted in to_try]
        # A bug whose code is gone stays in the set, so that deleting code gains nothing.
        fates |= dict.fromkeys(to_try, "missed")
        return _tallied(tree, fates | self.fates(bugs, commit, tests))

    def drawn(self, version: Version, reading: Reading) -> list[Bug]:
        """Choose bugs from the files that a reading's coverage counts."""
        assert self.measure.bugs
        if reading.uncovered is None:
            raise NotPlanted("the command gives no coverage by line, which names the source files")
        paths = [path for path in sorted(reading.uncovered) if language_of(path)]
        if not all(forms_for(path).has_switch for path in paths):
            raise NotPlanted("`measure.bugs` is for Python, JavaScript and TypeScript")
        every_nth = math.ceil(len(paths) / MOST_FILES) or 1
        functions = self._functions(version, paths[::every_nth])
        if reading.covered is not None:  # only the changed lines count
            functions = (_in_counted_lines(function, reading) for function in functions)
        bugs = sample(functions, reading.uncovered, self.measure.bugs)
        if not bugs:
            raise NotPlanted("the files that coverage counts have no function with room for one")
        return bugs

    def _functions(self, version: Version, paths: list[str]) -> Iterator[Function]:
        for path in paths:
            yield from functions_of(version, self.repository.prefix, path)

    def _files_that_only_grew(self, before: str, after: str) -> list[str] | None:
        """Name the changed files, if all are test files that lost no line.

        Then what was caught still is, and only those files can catch more.
        """
        if not before:
            return None
        files = []
        for entry in self.repository.git.fields(
            "diff-tree", "-r", "-z", "--numstat", before, after
        ):
            _, removed, path = entry.split("\t", 2)
            if removed != "0" or not is_test_file(path) or not self._has_tests(path, after):
                return None
            files.append(path.removeprefix(self.repository.prefix))
        return files

    def _has_tests(self, path: str, tree: str) -> bool:
        suite = suite_in(path, self.repository.git.raw("cat-file", "blob", f"{tree}:{path}"))
        return bool(suite and suite.cases)

    def fates(
        self, bugs: list[Bug], commit: str, tests: SomeTests, may_stop: bool = False
    ) -> dict[PlantedBug, Fate]:
        """Try the bugs. Where time is too short, raise, or with `may_stop` leave the rest out."""
        if not bugs or not tests.whole.metrics.get("pass"):
            return {bug.planted: "not_run" for bug in bugs}
        limit = self.measure.timeout
        deadline = time.monotonic() + limit
        with bug_runs(self.scratch_copy(commit), commit, tests, bugs, self.step) as runs:
            runs.try_together(limit)
            left = [bug for bug in bugs if bug not in runs.fates]
            if not {"caught", "crashed", "missed"}.intersection(runs.fates.values()):
                _require_most_to_pass(runs.control.reading)
            needed = len(left) * runs.control.reading.seconds if left and not may_stop else 0
            if needed > max(0, deadline - time.monotonic()):
                raise TooSlow(f"trying them would take over {duration(limit)}")
            for bug in left:
                if not may_stop or time.monotonic() < deadline:
                    runs.try_alone(bug, for_credit=False)
        uncovered = tests.whole.uncovered or {}
        fates = {bug.planted: fate for bug, fate in runs.fates.items()}
        never_run = [it for it in fates if it.line in uncovered.get(it.path, ())]
        return fates | {bug: "not_run" for bug in never_run if fates[bug] == "unknown"}


def _in_counted_lines(function: Function, reading: Reading) -> Function:
    sides = (reading.covered or {}, reading.uncovered or {})
    lines = {line for side in sides for line in side.get(function.path, ())}
    return replace(function, bugs=[bug for bug in function.bugs if bug.statement_line in lines])


def _require_most_to_pass(control: Reading) -> None:
    if control.metrics["fail"] >= control.metrics.get("pass", 0):
        raise NotPlanted("most tests fail in the scratch copy, with no bug turned on")


def _tallied(tree: str, fates: dict[PlantedBug, Fate]) -> BugTally:
    caught = sorted(bug for bug, fate in fates.items() if fate == "caught")
    crashed = sorted(bug for bug, fate in fates.items() if fate == "crashed")
    return BugTally(tree, caught, crashed, missed=sorted(fates.keys() - {*caught, *crashed}))
