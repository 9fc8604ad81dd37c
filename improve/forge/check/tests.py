"""Runs the project's tests under coverage, for the broken tests and the uncovered lines."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from improve.checks.diff import Diff
from improve.checks.tests import check as tests_check
from improve.decide import vanished_tests
from improve.errors import command_failed
from improve.evaluate.evidence import Evidence
from improve.evaluate.renamed import with_renamed_tests
from improve.evaluate.sampler import Sampler
from improve.evaluate.some_tests import SomeTests
from improve.forge.check.result import ChangedLines, CheckResult
from improve.git.lines import changed_in_folder
from improve.measure.flaky import function_of
from improve.measure.narrow import narrowed_to
from improve.measure.plausible import implausible
from improve.measure.reading import Reading
from improve.project.documentation import is_documentation
from improve.report.content.attention import about_flaky
from improve.source import language_of
from improve.text import TimedStep, count, listing, number
from improve.workspace.base import Workspace

_SETTINGS_IN_CODE = re.compile(r"(?:conftest|\.config|rc)\.\w+$")
_RERUNS = 3  # of the failing tests alone


@dataclass
class SuiteComparison:
    """Compares the suite on a branch with the suite at its base, and adds to `result`."""

    workspace: Workspace
    diff: Diff
    step: Callable[[str], None]
    result: CheckResult
    _seconds: float = 0  # that the last whole run took
    _base_was_run: bool = False

    def run(self) -> Reading:
        """Return the branch's reading, narrowed to the changed lines."""
        head = self._read(self.result.head, "on the branch")
        if head.error:
            self._report_no_reading(head)
            return head
        if head.metrics.get("fail"):
            self._find_broken_tests(head)

        lines = changed_in_folder(self.diff.repository, self.result.base, self.result.head)
        changed = narrowed_to(head, lines)
        if changed.error:
            self.result.notes.append(f"Coverage is not known: {changed.error}.")
        else:
            self._count_changed_lines(changed)
        self._note_tests_that_are_gone(head)
        return changed

    @cached_property
    def _base(self) -> Reading:
        self._base_was_run = True
        base = self._read(self.result.base, "at the base")
        if base.error:
            self.result.notes.append(f"The base cannot be measured: {base.error.rstrip('.')}.")
        return base

    def _read(self, commit: str, where: str) -> Reading:
        recipe = self.diff.recipe
        self.step(TimedStep(f"Running the tests {where}", self._seconds))
        self.workspace.revert(commit)  # what one run has built must not help the next
        sampler = Sampler(recipe.measure, recipe.goal, ["coverage"], self.step, lists_covered=True)
        reading = sampler.run(self.workspace, commit, None)
        self._seconds = reading.seconds
        if why := implausible(recipe, recipe.measure, reading, self.workspace.folder):
            return replace(reading, error=why.partition(". ")[0])
        return reading

    def _report_no_reading(self, head: Reading) -> None:
        command = self.diff.recipe.measure.command
        if self._base.error:
            why = f"The tests cannot be measured, here or at the base: {head.error}"
            raise command_failed(
                why, command, head.output, self.workspace.sandbox_advice(head.output)
            )
        if broken := [name for name in head.failed if name in self._base.passed]:  # all of them
            self.result.broken_tests = broken
        else:
            self.result.add_failure(f"the tests no longer run: {head.error}", head.output)

    def _find_broken_tests(self, head: Reading) -> None:
        base = self._base
        failed_before = set(map(function_of, base.failed)) - set(map(function_of, base.passed))
        new = [it for it in head.failed if it not in base.failed]
        new = [it for it in new if function_of(it) not in failed_before]
        if old := [name for name in head.failed if name not in new]:
            self.result.notes.append(f"These tests fail at the base too: {listing(old)}.")
        if new:
            self.result.broken_tests = self._failing_steadily(new, head)
        elif not head.failed:
            self._compare_counts(base, head)

    def _failing_steadily(self, names: list[str], head: Reading) -> list[str]:
        """A test that passes alone may be flaky, or be disturbed by another. A whole run tells."""
        if not self._one_passes_alone(names, head):
            return names
        again = self._read(self.result.head, "on the branch again")
        if flaky := [name for name in names if name in again.passed and name not in again.failed]:
            self.result.notes.append(about_flaky(flaky))
        return [name for name in names if name not in flaky]

    def _one_passes_alone(self, names: list[str], head: Reading) -> bool:
        measure = self.diff.recipe.measure
        if not measure.only:
            return True  # only a whole run can tell
        tests = SomeTests(measure, head, names, files=[])
        self.step("Running the failing tests again")
        for _ in range(_RERUNS):
            with self.workspace.measuring(self.result.head) as (site, _):
                again = tests.run(site)
            if any(name in again.passed and name not in again.failed for name in names):
                return True
            if again.seconds > head.seconds / 10:
                break
        return False

    def _compare_counts(self, base: Reading, head: Reading) -> None:
        """For a runner that does not name its tests."""
        before = base.metrics.get("fail", 0)
        after = head.metrics["fail"]
        if after <= before:
            self.result.notes.append("Tests fail, and as many do at the base.")
            return
        again = self._read(self.result.head, "on the branch again")
        if again.metrics.get("fail", after) > before:
            why = f"failing tests went from {number(before)} to {number(after)}"
            self.result.add_failure(why, head.output)
        else:
            self.result.notes.append("A test failed once, and passed in a second run.")

    def _note_tests_that_are_gone(self, head: Reading) -> None:
        """An author may delete or skip a test for good reason, so this does not fail the check."""
        if not self._base_was_run and not self._may_run_fewer_tests():
            return
        base = with_renamed_tests(Evidence(self.result.base, self._base), self.diff).reading
        failing = set(map(function_of, head.failed))
        if gone := [name for name in vanished_tests(base, head) if name not in failing]:
            self.result.notes.append(f"No longer run: {count(len(gone), 'test')}, {listing(gone)}.")

    def _may_run_fewer_tests(self) -> bool:
        """Whether the branch takes something out of a test, or may change the runner's settings."""
        if any(objection.refuses for objection in tests_check(self.diff)):
            return True
        paths = [change.path for change in self.diff.changes if not is_documentation(change.path)]
        return any(not language_of(path) or _SETTINGS_IN_CODE.search(path) for path in paths)

    def _count_changed_lines(self, changed: Reading) -> None:
        result = self.result
        by_path = (changed.uncovered or {}).items()
        uncovered = {result.folder + path: lines for path, lines in by_path if lines}
        covered = sum(map(len, (changed.covered or {}).values()))
        result.changed_lines = ChangedLines(covered, uncovered)
        result.notes += changed.warnings
        if not uncovered or result.min_coverage is not None:
            return
        if self._base.error:
            result.notes.append("Without the base's figure, only --min-coverage requires coverage.")
        else:
            result.min_coverage = self._base.metrics["coverage"]
            result.minimum_is_the_bases = True
