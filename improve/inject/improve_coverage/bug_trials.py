"""Tries each planted bug on the tests that reach it, in a fork of a runner that has loaded them.

That takes milliseconds, where starting the runner again takes most of a second.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from doctest import DocTestFailure
from typing import Any, Protocol

from .python_tests import is_test_code

_LEAST_BUGS = 3  # of a function. One catch earns its credit, and the rest show what is missed
_MOST_CRASHES = 3  # of one bug, before no more tests are asked to catch it
_MOST_CHANCES = 10  # for a test that has caught nothing, on bugs that others have caught


class LoadedTests(Protocol):
    """A runner's tests, by their numbers."""

    names: list[str]

    def run(self, test: int) -> list[BaseException | None]:
        """Give what made it fail. None stands for a failure with no exception."""

    def finish(self) -> None:
        """Tear down what the tests have set up."""


def set_up_is_over() -> None:
    """What a test has reached until now, later tests may depend on through a shared fixture."""
    _switch().note("set_up", 0)


def _switch() -> Any:
    return __import__("improve_bugs")


class BugTrials:
    """Makes the forks, and writes what became of each bug in the log."""

    def __init__(self, tests: LoadedTests) -> None:
        # A runner that one of the tests starts must not do all this again.
        self.plan = json.loads(os.environ.pop("IMPROVE_BUG_PLAN"))
        self.deadline = time.monotonic() + self.plan["seconds"]
        self.tests = tests
        self.switch = _switch()
        self.folder = os.getcwd()
        self.log_read = 0
        self.reaching: dict[int, list[int]] = {}  # the tests, by bug
        self.seconds: dict[int, float] = {}  # of the tests that pass
        self.passes_alone: dict[int, bool] = {}
        self.misses: Counter[str] = Counter()  # by test function, as is the next
        self.catchers: set[str] = set()

    def run(self) -> None:
        for event, number, _ in self._new_events():
            if event == "reached":
                self.switch.note("outside", number)
        gc.freeze()  # or each fork would copy all the memory that the collector looks at
        self._learn(self._in_a_fork(self._run_with_no_bug))
        for bugs in self.plan["functions"] or [[bug] for bug in sorted(self.reaching)]:
            if time.monotonic() > self.deadline:
                return
            fates: list[str] = []
            for bug in bugs:
                is_settled = "caught" in fates and len(fates) >= _LEAST_BUGS
                if bug in self.reaching and not is_settled:
                    fates.append(self._try(bug))

    def _run_with_no_bug(self) -> None:
        for test in range(len(self.tests.names)):
            self.switch.turn_on(0)
            self.switch.note("begins", test)
            began = time.perf_counter()
            if not self.tests.run(test):
                self.switch.note("passes", test, str(time.perf_counter() - began))

    def _learn(self, events: Iterable[tuple[str, int, str]]) -> None:
        reached: set[int] = set()
        in_set_up: dict[str, set[int]] = {}  # by file
        file = ""
        for event, number, rest in events:
            if event == "begins":
                file = self.tests.names[number].partition("::")[0]
                reached = set(in_set_up.setdefault(file, set()))
            elif event == "reached":
                reached.add(number)
            elif event == "set_up":
                in_set_up[file] |= reached
            elif event == "passes":
                self.seconds[number] = float(rest)
                for bug in reached:
                    self.reaching.setdefault(bug, []).append(number)

    def _try(self, bug: int) -> str:
        while True:
            tests = [test for test in self.reaching[bug] if self.passes_alone.get(test, True)]
            fates = self._fates(bug, tests)
            failed = [test for test, fate in fates.items() if fate != "missed"]
            if not failed or self._passes_alone(failed[0]):
                break
        for test, fate in fates.items():
            self.switch.note(fate, bug, self.tests.names[test])
            self.misses[self._function(test)] += 1
            if fate == "caught":
                self.catchers.add(self._function(test))
        return "caught" if "caught" in fates.values() else "not caught"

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
            self.misses[self._function(test)] += 1
            seen[fate] += 1

    def _is_worth_running(self, test: int, seen: Counter[str]) -> bool:
        if not self.plan["for_credit"]:
            return not seen["caught"] and not seen["crashed"]
        if not seen["caught"]:
            return seen["crashed"] < _MOST_CRASHES
        function = self._function(test)
        return function not in self.catchers and self.misses[function] < _MOST_CHANCES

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
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        path = os.path.relpath(frames[-1].f_code.co_filename, self.folder) if frames else ".."
        is_a_library = path.startswith("..") or "/site-packages/" in path
        holds_tests = any(name.startswith(f"{path}::") for name in self.tests.names)
        return is_a_library or holds_tests or is_test_code(path)  # not an `assert` in the source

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
        with open(os.environ["IMPROVE_BUG_LOG"], encoding="utf-8", errors="replace") as log:
            log.seek(self.log_read)
            lines = log.read().splitlines()
            self.log_read = log.tell()
        events = [f"{line} ".split(" ", 2) for line in lines]
        return [(event, int(number), rest.strip()) for event, number, rest in events]
