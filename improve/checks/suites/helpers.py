"""Finds out whether a test asserts through a function in another file of test code."""

from functools import cached_property

from improve.checks.diff import Version
from improve.checks.suites import suite_in
from improve.checks.suites.cases import Case
from improve.project.tests import is_test_code
from improve.source import language_of

_MOST_FILES = 2_000


class SharedHelpers:
    """The test code of one commit. It is read only for a test with no assertion of its own."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self._helpers: dict[str, frozenset[str]] = {}

    def lets_assert(self, test: Case) -> bool:
        if test.asserts:
            return True
        for path, content in self._test_code.items():
            if path != test.path and any(name.encode() in content for name in test.calls):
                if path not in self._helpers:
                    suite = suite_in(path, content)
                    self._helpers[path] = suite.helpers if suite else frozenset()
                if not self._helpers[path].isdisjoint(test.names - {test.title.own}):
                    return True
        return False

    @cached_property
    def _test_code(self) -> dict[str, bytes]:
        paths = [path for path in self._version.paths if language_of(path) and is_test_code(path)]
        # Helpers are seldom in the files that are named for their tests.
        paths.sort(key=lambda path: "test" in path.rpartition("/")[2].removeprefix("conftest"))
        return {path: self._version.read(path) or b"" for path in paths[:_MOST_FILES]}
