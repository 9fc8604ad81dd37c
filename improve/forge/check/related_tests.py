"""Chooses the tests on which to try planted bugs, where there is no time for the whole suite."""

from dataclasses import replace
from pathlib import PurePosixPath

from improve.bugs.find import Bug
from improve.bugs.plant import forms_for
from improve.checks.diff import Diff
from improve.checks.suites import changed_tests, suite_in
from improve.checks.suites.cases import Case
from improve.evaluate.new_findings import names_around
from improve.evaluate.some_tests import SomeTests
from improve.measure.titles import ReportedNames
from improve.project.tests import is_test_file

_PASSES = 3  # each test runs about so often, to find which bugs it reaches and to try them
_MOST_FILES = 30


def tests_that_fit(
    everything: SomeTests, bugs: list[Bug], diff: Diff, seconds: float
) -> SomeTests | None:
    """Give all the tests or, failing that, the widest choice that should end within `seconds`."""
    # Where bugs are built one by one, the first run's time was mostly that of a first build.
    are_tried_together = any(forms_for(bug.planted.path).has_switch for bug in bugs)
    whole_seconds = everything.whole.seconds * (_PASSES if are_tried_together else 1)
    if whole_seconds <= seconds:
        return everything
    if not everything.measure.only:
        return None

    matching = changed_tests(diff).matching
    changed = [*matching.added, *matching.edited]
    names = _changed_names(bugs, diff)
    modules = {PurePosixPath(bug.planted.path).stem.strip("_") for bug in bugs}
    nearby = _tests_in_files_that_mention(names | modules, diff)
    naming = [case for case in nearby if not names.isdisjoint(case.names)]
    of_modules = [
        it for it in nearby if any(name in PurePosixPath(it.path).name for name in modules)
    ]

    choices = [changed + naming + of_modules, changed + naming, changed]
    narrower = [_only(cases, everything, diff.scope.prefix) for cases in choices]
    narrower = [tests for tests in narrower if tests.names]
    for tests in narrower:
        if whole_seconds * len(tests.names) / len(everything.names) <= seconds:
            return tests
    return narrower[-1] if narrower else None


def _changed_names(bugs: list[Bug], diff: Diff) -> set[str]:
    """Name the functions and classes that hold the bugs."""
    lines: dict[str, set[int]] = {}
    for bug in bugs:
        lines.setdefault(diff.scope.prefix + bug.planted.path, set()).add(bug.planted.line)
    return {name for path in lines for name in names_around(diff.new, path, lines[path])}


def _tests_in_files_that_mention(words: set[str], diff: Diff) -> list[Case]:
    patterns = [part for word in sorted(filter(None, words)) for part in ("-e", word)]
    search = "grep", "-zlIwF", "--full-name", *patterns, diff.new.commit
    paths = [entry.partition(":")[2] for entry in diff.repository.git.fields(*search, ok=(0, 1))]
    paths = [path for path in paths if path.startswith(diff.scope.prefix) and is_test_file(path)]
    suites = [suite_in(path, diff.new.read(path)) for path in paths[:_MOST_FILES]]
    return [case for suite in suites if suite for case in suite.cases]


def _only(cases: list[Case], everything: SomeTests, prefix: str) -> SomeTests:
    passing = ReportedNames(everything.names)
    cases = [case for case in cases if case.path.startswith(prefix)]
    names = {name for case in cases for name in passing.of(case.title)}
    files = {f"./{case.path.removeprefix(prefix)}" for case in cases}
    return replace(everything, names=sorted(names), files=sorted(files))
