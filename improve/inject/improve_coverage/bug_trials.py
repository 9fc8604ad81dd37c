"""Tries each planted bug on the tests that reach it, in a fork of a runner that has loaded them.

That takes milliseconds, where starting the runner again takes most of a second.
"""

from __future__ import annotations

import gc
import json
import os
import re
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from doctest import DocTestFailure
from typing import Protocol

from .python_tests import ONLY_CHECKS_A_TYPE, is_test_code

_ENOUGH_CATCHES = 2  # in a function. One earns its credit, and the other shows that it was no luck
_QUICK = 0.25  # seconds for the tests that reach a bug. Only then is it tried after enough catches
_MOST_CRASHES = 3  # of one bug, before no more tests are asked to catch it
_MOST_CHANCES = 10  # for a test that has caught nothing, on bugs that others have caught
_ALWAYS_FAILS = re.compile(r"assert (?:False|0)\b|self\.fail\(|raise AssertionError")


class LoadedTests(Protocol):
    """A runner's tests, by their numbers."""

    names: list[str]

    def run(self, test: int) -> list[BaseException | None]:
        """Give what made it fail. None stands for a failure with no exception."""

    def finish(self) -> None:
        """Tear down what the tests have set up."""


class BugTrials:
    """Makes the forks, and writes what became of each bug in the log."""

    def __init__(self, tests: LoadedTests) -> None:
        # A runner that one of the tests starts must not do all this again.
        self.plan = json.loads(os.environ.pop("IMPROVE_BUG_PLAN"))
        self.deadline = time.monotonic() + self.plan["seconds"]
        self.tests = tests
        self.switch = __import__("improve_bugs")
        self.folder = os.getcwd()
        self.log_read = 0
        self.reaching: dict[int, list[int]] = {}  # the tests, by bug
        self.seconds: dict[int, float] = {}  # of the tests that pass
        self.passes_alone: dict[int, bool] = {}
        self.tries: Counter[str] = Counter()  # by test function, as is the next
        self.catchers: set[str] = set()

    def run(self) -> None:
        for event, number, _ in self._new_events():
            if event == "reached":
                self.switch.note("outside", number)
        gc.freeze()  # or each fork would copy all the memory that the collector looks at
        self._find_the_tests_that_reach_each_bug()
        spare = []  # the verdict does not need these, but a reviewer wants to know of any miss
        for bugs in self.plan["functions"] or [[bug] for bug in sorted(self.reaching)]:
            if time.monotonic() > self.deadline:
                return
            caught = 0
            for bug in bugs:
                if bug not in self.reaching:
                    continue
                if caught < _ENOUGH_CATCHES:
                    caught += self._try(bug)
                else:
                    spare.append(bug)
        for bug in spare:
            seconds = sum(self.seconds[test] for test in self.reaching[bug])
            if seconds < _QUICK and time.monotonic() < self.deadline:
                self._try(bug)

    def _find_the_tests_that_reach_each_bug(self) -> None:
        """A cache or a shared fixture runs its code for only the first test that needs it.

        So the tests are run in both directions. Where the two differ, the first and the last of
        those that need the code are known, and any test between them may.
        """
        tests = list(range(len(self.tests.names)))
        forward, self.seconds = self._reach(tests)
        backward, _ = self._reach(tests[::-1]) if len(tests) > 1 and forward else (forward, {})
        for bug, reaching in forward.items():
            both = reaching | backward.get(bug, set())
            needing = both if reaching == backward.get(bug) else range(min(both), max(both) + 1)
            if passing := [test for test in sorted(needing) if test in self.seconds]:
                self.reaching[bug] = passing

    def _reach(self, tests: list[int]) -> tuple[dict[int, set[int]], dict[int, float]]:
        """Give the tests that reach each bug, and the seconds of each test that passes."""
        reaching: dict[int, set[int]] = {}
        seconds = {}
        test = 0
        for event, number, rest in self._in_a_fork(lambda: self._run_with_no_bug(tests)):
            if event == "begins":
                test = number
            elif event == "reached":
                reaching.setdefault(number, set()).add(test)
            elif event == "passes":
                seconds[number] = float(rest)
        return reaching, seconds

    def _run_with_no_bug(self, tests: list[int]) -> None:
        for test in tests:
            self.switch.turn_on(0)
            self.switch.note("begins", test)
            began = time.perf_counter()
            if not self.tests.run(test):
                self.switch.note("passes", test, str(time.perf_counter() - began))

    def _try(self, bug: int) -> bool:
        """Say whether it was caught."""
        while True:
            tests = [test for test in self.reaching[bug] if self.passes_alone.get(test, True)]
            fates = self._fates(bug, tests)
            failed = [test for test, fate in fates.items() if fate != "missed"]
            if not failed or self._passes_alone(failed[0]):
                break
        for test, fate in fates.items():
            self.switch.note(fate, bug, self.tests.names[test])
            self.tries[self._function(test)] += 1
            if fate == "caught":
                self.catchers.add(self._function(test))
        return "caught" in fates.values()

    def _passes_alone(self, test: int) -> bool:
        """A test that needs another to run before it would seem to catch any bug."""
        if test not in self.passes_alone:
            self.passes_alone[test] = self._fates(-1, [test]) == {test: "missed"}
        return self.passes_alone[test]

    def _fates(self, bug: int, tests: list[int]) -> dict[int, str]:
        fates = {}
        for event, test, rest in self._in_a_fork(lambda: self._run_with(bug, tests)):
            if event in ("begins", "ends"):
                fates[test] = rest or "crashed"  # if it never ends, it hung or ended the process
        return fates

    def _run_with(self, bug: int, tests: list[int]) -> None:
        self.switch.turn_on(bug)
        slowest = max(self.seconds.values())  # it may have set up what this one needs too
        seen: Counter[str] = Counter()
        for test in tests:
            if not self._is_worth_running(test, seen):
                continue
            limit = 0.3 + 3 * (self.seconds[test] + slowest)
            signal.setitimer(signal.ITIMER_PROF, limit)
            signal.setitimer(signal.ITIMER_REAL, 3 + 3 * limit)
            self.switch.note("begins", test)
            errors = self.tests.run(test)
            fate = "crashed" if errors else "missed"
            if any(map(self._is_failed_assertion, errors)):
                fate = "caught"
                self.catchers.add(self._function(test))
            self.switch.note("ends", test, fate)
            self.tries[self._function(test)] += 1
            seen[fate] += 1

    def _is_worth_running(self, test: int, seen: Counter[str]) -> bool:
        if not self.plan["for_credit"]:
            return not seen["caught"] and not seen["crashed"]
        if not seen["caught"]:
            return seen["crashed"] < _MOST_CRASHES
        function = self._function(test)
        return function not in self.catchers and self.tries[function] < _MOST_CHANCES

    def _function(self, test: int) -> str:
        return self.tests.names[test].partition("[")[0]

    def _is_failed_assertion(self, error: BaseException | None) -> bool:
        if error is None:
            return False
        several = getattr(error, "exceptions", None) or getattr(error, "failures", None)
        if isinstance(several, (list, tuple)):
            return any(map(self._is_failed_assertion, several))
        if isinstance(error, DocTestFailure):
            return True
        if type(error).__name__ == "Failed":  # pytest's, which may only report a crash or a hang
            return error.__context__ is None and not str(error).startswith("Timeout")
        if not isinstance(error, AssertionError):
            return False
        # The last line of the project's that ran, and not one of a library that asserts for it.
        frames = [it for it in traceback.extract_tb(error.__traceback__) if self._path_of(it)]
        if not frames:
            return True
        line = frames[-1].line or ""
        only_reports_a_crash = error.__context__ and _ALWAYS_FAILS.match(line)
        if only_reports_a_crash or re.match(ONLY_CHECKS_A_TYPE, line):
            return False
        path = self._path_of(frames[-1])
        holds_tests = any(name.startswith(f"{path}::") for name in self.tests.names)
        return holds_tests or is_test_code(path)  # not an `assert` in the source

    def _path_of(self, frame: traceback.FrameSummary) -> str:
        """Give it from the project's folder, or nothing for a file that is not the project's."""
        path = os.path.relpath(os.path.join(self.folder, frame.filename), self.folder)
        is_ours = not path.startswith(("..", "<")) and "/site-packages/" not in path
        return path if is_ours else ""

    def _in_a_fork(self, work: Callable[[], None]) -> list[tuple[str, int, str]]:
        child = os.fork()
        if not child:
            try:
                os.setpgid(0, 0)
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                work()
                self.tests.finish()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)  # a process that a test has started may hang too
        return self._new_events()

    def _new_events(self) -> list[tuple[str, int, str]]:
        with open(self.switch.LOG, encoding="utf-8", errors="replace") as log:
            log.seek(self.log_read)
            lines = log.read().splitlines()
            self.log_read = log.tell()
        events = [f"{line} ".split(" ", 2) for line in lines]
        return [(event, int(number), rest.strip()) for event, number, rest in events]
