"""Reads the tests in each changed file, before and after."""

from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from improve.checks.dialects import in_older_syntax
from improve.checks.diff import MAX_FILE, Diff, Objection
from improve.checks.suites.cases import Case, Suite, read_suite
from improve.checks.suites.matching import Matching, match, successors
from improve.project.tests import is_test_code
from improve.source import SOURCE_LANGUAGES, language_of
from improve.source.parsing import first_error


@dataclass(frozen=True)
class Sides:
    """One changed file. Where it does not exist, its suite is empty."""

    path: str
    old: Suite
    new: Suite


@dataclass(frozen=True)
class ChangedTests:
    """What a diff does to tests."""

    files: list[Sides]
    matching: Matching
    unparsed: list[str]  # left out, or all their tests would seem deleted or new

    @property
    def deleted(self) -> list[Case]:
        """The tests that are gone. Of two with one name, Python never ran the first."""
        left = {(case.path, case.name) for file in self.files for case in file.new.cases}
        gone = self.matching.gone
        return [it for it in gone if not (has_unique_names(it.path) and (it.path, it.name) in left)]


def has_unique_names(path: str) -> bool:
    """Say whether a name stands for only one test in this file."""
    language = language_of(path)
    return language is not None and SOURCE_LANGUAGES[language].tests.names_are_unique


_READ: WeakKeyDictionary[Diff, ChangedTests] = WeakKeyDictionary()


def changed_tests(diff: Diff) -> ChangedTests:
    if diff not in _READ:
        _READ[diff] = _read(diff)
    return _READ[diff]


def _read(diff: Diff) -> ChangedTests:
    files = []
    unparsed = []
    for file in diff.files:
        old = suite_in(file.path, file.old)
        # A link that takes a test file's place holds none of its tests.
        new = suite_in(file.path, None if file.is_link else file.new)
        if old is None or new is None:
            unparsed.append(file.path)
        else:
            files.append(Sides(file.path, old, new))
    matching = match([file.old for file in files], [file.new for file in files])
    return ChangedTests(files, matching, unparsed)


def replaced_tests(diff: Diff) -> list[tuple[Case, Case]]:
    """Pair each test that is gone with a new one, where planted bugs may show that nothing is lost.

    Give no pair at all if that is ruled out for any of them.
    """
    if not diff.recipe.plants_bugs or "tests" in diff.recipe.allow:
        return []
    if not all(is_test_code(change.path) for change in diff.changes):
        return []
    tests = changed_tests(diff)
    return successors(tests.deleted, tests.matching.added)


def suite_in(path: str, content: bytes | None) -> Suite | None:
    """Give None for test code that cannot be parsed, or is too large to."""
    language = language_of(path)
    if content is None or language is None:
        return Suite()
    if not is_test_code(path) and not SOURCE_LANGUAGES[language].tests.may_hold_tests(
        path, content
    ):
        return Suite()
    if len(content) > MAX_FILE:
        return None
    if first_error(content, language) is not None:
        content = in_older_syntax(content, language)
        if first_error(content, language) is not None:
            return None
    return read_suite(path, content, language)


def unparsed_files(diff: Diff) -> Iterator[Objection]:
    message = "could not be parsed before or after the change, so its tests were not checked"
    for path in changed_tests(diff).unparsed:
        yield Objection(path, None, message, refuses=False)


def are_too_many(weak: list[Case], diff: Diff) -> bool:
    """Say whether new tests that check nothing refuse a change. Real suites have a few.

    Where bugs are planted, those decide, unless there is no other new test to catch any.
    """
    matching = changed_tests(diff).matching
    if diff.recipe.plants_bugs:
        return len(weak) == len(matching.added) and not matching.edited
    return 2 * len(weak) >= len(matching.added)
