"""Hands a suite of unittest's to `BugTrials`, in place of running it."""

from __future__ import annotations

import unittest
from collections.abc import Callable, Iterator
from typing import Any


class UnittestBugs:
    """unittest's tests, for planted bugs."""

    def __init__(self, suite: unittest.TestSuite, name_of: Callable[[Any], str]) -> None:
        self.tests = list(_tests_in(suite))
        self.names = [name_of(test) for test in self.tests]

    def run(self, test: int) -> list[BaseException | None]:
        result = _Errors()
        unittest.TestSuite([self.tests[test]]).run(result)  # with its class's fixtures
        return result.found

    def finish(self) -> None:
        """Each run has torn its own fixtures down."""


class _Errors(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[BaseException | None] = []

    def addError(self, test: Any, err: Any) -> None:
        self.found.append(err[1])

    def addFailure(self, test: Any, err: Any) -> None:
        self.found.append(err[1])

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.found.append(err[1])


def _tests_in(suite: Any) -> Iterator[Any]:
    for part in suite:
        if isinstance(part, unittest.BaseTestSuite):
            yield from _tests_in(part)
        else:
            yield part
