"""Runs a program that is built on unittest, such as Django's, and names each test as pytest would.

python -m improve_coverage.named_tests -m unittest discover
python -m improve_coverage.named_tests manage.py test
"""

from __future__ import annotations

import os
import re
import runpy
import sys
import time
import unittest
from collections.abc import Callable
from typing import Any

from .only_tests import chosen_files, chosen_tests, in_chosen_order, is_in_a_chosen_file
from .results import results_file, write_results

_UNIMPORTABLE = "_FailedTest"  # unittest makes one of these for a module that it cannot load
_FOLDER = os.getcwd()  # a test may change the working folder
_clock = time.perf_counter  # a test may replace it


class _Record:
    """The results of the outermost test runs. A test or a fixture may run a suite of its own."""

    def __init__(self) -> None:
        self.results: list[unittest.TestResult] = []
        self.started: list[str] = []
        self.names: dict[str, str] = {}  # by unittest's id
        self.running: unittest.TestResult | None = None  # of the test that is running
        self.outermost: unittest.TestResult | None = None  # of the suite that is running
        self.was_cut_short = False
        self.began = 0.0  # when the test that is running did
        self.seconds: dict[str, float] = {}  # by name

    def watch(self) -> None:
        self._watch_suites()
        self._watch_tests()

    def _watch_suites(self) -> None:
        suite_type: Any = unittest.TestSuite
        run = suite_type.run

        def run_suite(
            suite: unittest.TestSuite, result: unittest.TestResult, debug: bool = False
        ) -> Any:
            if self.outermost is not None or self.running is not None:
                return run(suite, result, debug)
            self.outermost = result
            _reorder(suite)
            try:
                if "IMPROVE_BUG_PLAN" in os.environ:
                    _try_bugs(suite)
                    return result
                return run(suite, result, debug)
            except SystemExit:  # unittest catches it in a test, but not in setUpClass
                self.was_cut_short = True
                raise
            finally:
                self.outermost = None

        suite_type.run = run_suite

    def _watch_tests(self) -> None:
        result_type: Any = unittest.TestResult
        start_run = result_type.startTestRun
        start = result_type.startTest
        stop = result_type.stopTest

        def start_test_run(result: unittest.TestResult) -> None:
            self._note(result)
            start_run(result)

        def start_test(result: unittest.TestResult, test: unittest.TestCase) -> None:
            if self._note(result):
                self.running = result
                self.started.append(self.names.setdefault(test.id(), _name(test)))
                self.began = _clock()
            start(result, test)

        def stop_test(result: unittest.TestResult, test: unittest.TestCase) -> None:
            stop(result, test)
            if result is self.running:
                self.running = None
                self.seconds[self.started[-1]] = _clock() - self.began

        result_type.startTestRun = start_test_run
        result_type.startTest = start_test
        result_type.stopTest = stop_test

    def _note(self, result: unittest.TestResult) -> bool:
        is_outermost = self.running is None and self.outermost in (None, result)
        if is_outermost and result not in self.results:
            self.results.append(result)
        return is_outermost

    def _named(self, test: Any) -> str:
        whole = test.test_case if _is_subtest(test) else test
        return self.names.get(whole.id(), whole.id())

    def slow_tests(self) -> list[str]:
        """Give a line for each test that took a second or more, as pytest's --durations does."""
        return [f"\n{took:.2f}s call {name}" for name, took in self.seconds.items() if took >= 1]

    def summary(self, results_path: str | None) -> list[str]:
        """Give the lines to print, and write the same results to that file."""
        failures = {}  # by name, the last line of each traceback
        skips = set()
        for result in self.results:
            unexpected = [(test, "Unexpected success") for test in result.unexpectedSuccesses]
            for test, traceback in [*result.failures, *result.errors, *unexpected]:
                failures[self._named(test)] = _message(traceback)
            for test, _ in [*result.skipped, *result.expectedFailures]:
                if not _is_subtest(test):  # a skipped subtest leaves its test passing
                    skips.add(self._named(test))
        passes = [name for name in self.started if name not in failures and name not in skips]
        if results_path:
            write_results(results_path, passes, list(failures))
        lines = ["", "=== tests by name ===", *(f"PASSED {name}" for name in passes)]
        lines += [f"{_outcome(name)} {name} - {message}" for name, message in failures.items()]
        if self.was_cut_short or any(result.shouldStop for result in self.results):
            lines.append("The tests were stopped early")
        lines.append(f"Tests: {len(passes)} passed, {len(failures)} failed, {len(skips)} skipped")
        return lines


def _try_bugs(suite: unittest.TestSuite) -> None:
    from .bug_trials import BugTrials
    from .unittest_bugs import UnittestBugs

    BugTrials(UnittestBugs(suite, _name)).run()


def _is_subtest(test: Any) -> bool:
    return type(test).__name__ == "_SubTest"


def _message(traceback: str) -> str:
    errors = re.findall(r"^[\w.]+(?:Error|Exception)\b.*", traceback, re.MULTILINE)
    return (errors or traceback.strip().splitlines() or [""])[-1][:200]


def _outcome(name: str) -> str:
    """Tell a test's failure from that of a module's import or of a fixture."""
    if "::" in name:
        return "FAILED"
    return "ERROR collecting" if name.endswith(".py") else "ERROR"


def _name(test: Any) -> str:
    kind = type(test)
    if kind.__name__ == _UNIMPORTABLE:
        return f"{test._testMethodName.replace('.', '/')}.py"
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__
    path = os.path.relpath(os.path.join(_FOLDER, file), _FOLDER)
    if path.startswith("..") or "/site-packages/" in path:  # as for a doctest
        path = kind.__module__
    own_id = test.id().split(f"{kind.__module__}.{kind.__qualname__}.")[-1]
    return f"{path}::{kind.__name__}::{own_id}"


def _reorder(suite: Any) -> None:
    """Put a suite's tests, and those of the suites in it, in the order that improve asks for."""
    if "IMPROVE_TEST_ORDER" not in os.environ:
        return
    suite._tests = in_chosen_order(suite._tests, _first_name)
    for part in suite._tests:
        if isinstance(part, unittest.BaseTestSuite):
            _reorder(part)


def _first_name(test: Any) -> str:
    if not isinstance(test, unittest.BaseTestSuite):
        return _name(test)
    return next(filter(None, map(_first_name, test)), "")


def _keep_only(is_chosen: Callable[[str], bool]) -> None:
    suite_type: Any = unittest.BaseTestSuite
    add = suite_type.addTest

    def add_test(suite: unittest.TestSuite, test: Any) -> None:
        is_a_test = isinstance(test, unittest.TestCase) and type(test).__name__ != _UNIMPORTABLE
        if not is_a_test or is_chosen(_name(test)):
            add(suite, test)

    suite_type.addTest = add_test


def _run(words: list[str]) -> None:
    """Do as `python` would with these words."""
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = words
        sys.path.insert(0, os.path.dirname(os.path.abspath(words[0])))
        runpy.run_path(os.path.abspath(words[0]), run_name="__main__")


def main() -> None:
    record = _Record()
    record.watch()
    only = chosen_tests()
    if only is not None:
        _keep_only(lambda name: name.partition("[")[0] in only)
    elif chosen_files():
        _keep_only(lambda name: is_in_a_chosen_file(os.path.join(_FOLDER, name.split("::")[0])))
    process = os.getpid()
    results_path = results_file()
    try:
        _run(sys.argv[1:])
    except SystemExit as ending:
        status: Any = ending.code
    else:
        status = 0
    if record.results and os.getpid() == process:  # a test may have forked
        timings = record.slow_tests() if only is not None else []
        print("\n".join([*timings, *record.summary(results_path)]), file=sys.__stdout__, flush=True)
        status = int(bool(status))  # some runners exit with the number of failures
    sys.exit(status)


if __name__ == "__main__":
    main()
