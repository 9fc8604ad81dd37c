"""Plants bugs in a scratch copy of a commit, and runs some tests against them.

Python and JavaScript get all their bugs at once, behind a switch. The first test run then shows
which are reached and, under the runners that `inject/` knows, judges most of them too. Each of the
others gets a run of its own, as every bug does in Go and Rust.
"""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from improve.bugs.credit import Fate
from improve.bugs.find import Bug, Function
from improve.bugs.log import BugLog
from improve.bugs.plant import forms_for, that_parse, with_bugs, with_header
from improve.checks.suites import suite_in
from improve.errors import ImproveError
from improve.evaluate.some_tests import SomeTests
from improve.measure.flaky import by_function
from improve.measure.reading import Reading
from improve.process import Site, read_tail
from improve.project.tests import SCRIPT_SUFFIXES, is_test_file
from improve.text import count
from improve.workspace.base import Workspace
from improve.workspace.bytecode import drop_bytecode

_MOST_RESTARTS = 5
_WATCH = "globalThis.process.improveBugs.watch({runner}, {file}, {{ scope: globalThis{more} }});"
_FOR_VITEST = 'import { beforeEach as _improveBefore, afterEach as _improveAfter } from "vitest";'
# By preset: the code for the top of each test file, which hands its tests to bug_runners.cjs.
_WATCHERS = {
    "jest": ("", ""),
    "mocha": ("", ""),
    "vitest": (_FOR_VITEST, ", beforeEach: _improveBefore, afterEach: _improveAfter"),
}


class NotPlanted(ImproveError):
    """The tests do not pass in the scratch copy even with no bug on, so nothing can be learned."""


@dataclass(frozen=True)
class Control:
    """A test run with no bug on."""

    reading: Reading
    output: str


@contextmanager
def bug_runs(
    workspace: Workspace,
    commit: str,
    tests: SomeTests,
    bugs: Sequence[Bug],
    step: Callable[[str], None],
) -> Iterator["BugRuns"]:
    """Plant the bugs in a workspace that is not the user's checkout, and take them out again."""
    assert not workspace.is_checkout
    problem = None
    with workspace.measuring(commit, rewrites=True) as (site, side_effects):
        try:
            yield BugRuns(site, tests, bugs, step, _test_files(workspace, commit, tests))
        except NotPlanted as error:
            problem = error
    workspace.revert(commit)  # a build may hold the bugs
    if side_effects.wrong_copy:
        raise NotPlanted(side_effects.wrong_copy)
    if problem:
        raise problem


def _is_final(fate: Fate, path: str) -> bool:
    """Whether tests that never ran could not change it. Only Python tries bugs one by one."""
    return fate in ("caught", "crashed") or (fate == "missed" and path.endswith(".py"))


def _test_files(workspace: Workspace, commit: str, tests: SomeTests) -> list[str]:
    if tests.files:
        return [path.removeprefix("./") for path in tests.files]
    prefix = workspace.repository.prefix
    paths = [path for path in workspace.repository.files(commit) if path.startswith(prefix)]
    return [path.removeprefix(prefix) for path in paths if is_test_file(path)]


class BugRuns:
    """The test runs for one set of bugs, and what became of each bug."""

    def __init__(
        self,
        site: Site,
        tests: SomeTests,
        bugs: Sequence[Bug],
        step: Callable[[str], None],
        test_files: Sequence[str],
    ) -> None:
        self.fates: dict[Bug, Fate] = {}  # a bug that is not in here needs `try_alone`
        self.catchers: set[str] = set()  # the tests with an assertion that failed
        self.seconds_together = 0.0  # that `try_together` took for its last test run
        self._tests = tests
        self._test_files = test_files
        self._step = step
        self._numbers = {bug: number for number, bug in enumerate(bugs, 1)}
        self._folder = site.env["IMPROVE_INJECTED"]  # the switch finds these two files beside it
        self._log = Path(self._folder, "bugs.log")
        self._log.write_bytes(b"")
        self._active = Path(self._folder, "active-bug")
        self._active.write_text("0")
        option = f'--require="{self._folder}/planted_bugs.cjs"'
        self._site = site.adding({"NODE_OPTIONS": f"{site.env.get('NODE_OPTIONS', '')} {option}"})
        self._switched: dict[str, dict[int, Bug]] = {}  # by path
        for bug, number in self._numbers.items():
            if forms_for(bug.planted.path).has_switch:
                self._switched.setdefault(bug.planted.path, {})[number] = bug

    def try_together(
        self, seconds: float, for_credit: Sequence[Function] = (), must_end: bool = False
    ) -> None:
        """Judge what one test run can.

        Any failure settles a bug, unless its function is to earn credit. Then a failed assertion
        is sought, and each test gets a chance to catch something. With `must_end`, the run is
        ended after `seconds`. Otherwise it only starts no more bugs then.
        """
        if not self._switched:
            return
        self._step(f"Planting {count(len(self._numbers), 'bug')}")
        self._plant_behind_the_switch()
        until = time.time() + seconds
        hangs = 0
        for _ in range(_MOST_RESTARTS):
            plan = {
                "seconds": until - time.time(),
                "until": 1000 * until,
                "for_credit": bool(for_credit),
                "functions": [[self._numbers[bug] for bug in it.bugs] for it in for_credit],
                "bugs": len(self._numbers),
                "files": list(self._switched),
            }
            site = self._site.adding({"IMPROVE_BUG_PLAN": json.dumps(plan)})
            patience = seconds + 30 + 10 * self._tests.whole.seconds
            reading = self._tests.run(site, max(until - time.time(), 1) if must_end else patience)
            self.seconds_together = reading.seconds
            self._active.write_text("0")  # a run that is cut short may leave one on
            log = BugLog.read(self._log)
            hangs, earlier = log.hangs, hangs
            if hangs == earlier:
                break

        ran_out_of_time = must_end and time.time() >= until
        for path, bugs in self._switched.items():
            is_another_copy = forms_for(path).may_run_as_built and not log.of("loaded", min(bugs))
            for number, bug in bugs.items():
                self.catchers.update(log.of("caught", number))
                fate = "unknown" if is_another_copy else log.fate_of(number)
                if fate and (not ran_out_of_time or _is_final(fate, path)):
                    self.fates[bug] = fate

    def try_alone(self, bug: Bug, for_credit: bool) -> None:
        """Run the tests with one bug."""
        control = self.control.reading
        self._step(f"Planting a bug at {bug.planted.path}:{bug.planted.line}")
        site = self._site
        if not for_credit and not control.failed:
            site = site.adding({"IMPROVE_FIRST_FAILURE": "1"})
        with self._turned_on(bug):
            reading = self._tests.run(site, timeout=10 + 5 * control.seconds)
        failed = by_function(reading.failed) - by_function(control.failed)
        more_fail = reading.metrics.get("fail", 0) - control.metrics["fail"]
        output = read_tail(site.stdout)

        def new_matches(pattern: str) -> int:
            found = re.compile(pattern, re.MULTILINE).findall
            return len(found(output)) - len(found(self.control.output))

        forms = forms_for(bug.planted.path)
        failures = max(failed.total(), more_fail)
        fate: Fate = "crashed" if reading.error or failures else "missed"
        of_values = failures - new_matches(forms.failed_type_check)
        if failures and of_values > 0 and new_matches(forms.failed_assertion) > 0:
            fate = "caught"
            self.catchers.update(failed)
        self.fates[bug] = fate

    @cached_property
    def control(self) -> Control:
        self._step("Running the tests with no bug")
        reading = self._tests.run(self._site)
        if reading.error:
            raise NotPlanted(reading.error)
        return Control(reading, read_tail(self._site.stdout))

    def _plant_behind_the_switch(self) -> None:
        folder = self._site.folder
        for path, bugs in list(self._switched.items()):
            content = (folder / path).read_bytes()
            self._switched[path] = valid = that_parse(path, content, bugs)
            self.fates |= {bug: "unknown" for number, bug in bugs.items() if number not in valid}
            if valid:
                (folder / path).write_bytes(with_bugs(path, content, valid, self._folder))
            else:
                del self._switched[path]
        drop_bytecode(folder, self._switched, self._site.scratch)

        runner = self._tests.measure.preset
        if runner not in _WATCHERS:
            return
        imports, more = _WATCHERS[runner]
        for path in self._test_files:
            file = folder / path
            if not path.endswith(SCRIPT_SUFFIXES) or file.is_symlink() or not file.is_file():
                continue
            content = file.read_bytes()
            suite = suite_in(path, content)
            if suite and suite.cases:
                watch = _WATCH.format(runner=json.dumps(runner), file=json.dumps(path), more=more)
                file.write_bytes(with_header(path, content, f";{imports}{watch}"))

    @contextmanager
    def _turned_on(self, bug: Bug) -> Iterator[None]:
        path = bug.planted.path
        if path in self._switched:
            self._active.write_text(str(self._numbers[bug]))
            yield
            self._active.write_text("0")
            return
        file = self._site.folder / path
        original = file.read_bytes()
        file.write_bytes(with_bugs(path, original, {1: bug}))
        yield
        file.write_bytes(original)
