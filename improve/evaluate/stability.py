"""The `stability` check: a new test must pass wherever, whenever and however often it is run."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from improve.checks.suites import changed_tests
from improve.decide import Cause, Decision
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.slow_tests import slow_test_remarks, timings_in
from improve.evaluate.some_tests import SomeTests
from improve.evaluate.trial import Trial
from improve.measure.command import take_reading
from improve.measure.flaky import by_function, function_of
from improve.measure.reading import Reading
from improve.process import Site, read_tail
from improve.project.tests import is_test_file
from improve.text import listing, one_line
from improve.workspace.base import Workspace

MOST_RUNS = 20
MOST_SECONDS = 60  # no repeat starts after this
_A_YEAR = 366 * 24 * 3600
_ORDER = "IMPROVE_TEST_ORDER"  # a seed. With 1, our own plugins reverse the order


@dataclass(frozen=True)
class Variation:
    """One way to run the new tests."""

    where: str  # ends the sentence "it fails ..."
    variables: dict[str, str] = field(default_factory=dict)
    in_another_folder: bool = False
    may_fail_any_test: bool = False  # it may be the project that cannot be run like this
    may_be_refused: bool = False  # an older runner has no option for it


_ALONE = Variation("without the older tests")
_VARIATIONS = (
    # In CI, a test runner fails on a missing snapshot instead of writing it.
    Variation("with CI=true", {"CI": "true"}, may_fail_any_test=True),
    Variation("in another folder", in_another_folder=True, may_fail_any_test=True),
    Variation("in another order", {_ORDER: "1"}, may_be_refused=True),
    Variation("a year from now", {"IMPROVE_CLOCK_AHEAD": str(_A_YEAR)}, may_fail_any_test=True),
)


def check_stability(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """The stage that runs the new tests again, and refuses a change with any that then fail."""
    if "stability" in trial.recipe.allow:
        return evaluation
    for tests in _new_tests(trial, evaluation.evidence):
        runs = _Runs(trial, tests)
        runs.make_all()
        if runs.unstable:
            return _refused(evaluation, runs)
        slow = slow_test_remarks(runs.timings, tests.whole)
        evaluation = evaluation.with_notes(*runs.notes, *slow)
    return evaluation


def _new_tests(trial: Trial, evidence: Evidence) -> Iterator[SomeTests]:
    """Yield the new tests of the measure command, and those of each `tests` guard."""
    best = trial.best
    runs = [(trial.recipe.measure, best.reading, evidence.reading)]
    for guard in trial.recipe.guards:
        if guard.tests and guard.tests.command in evidence.tests:
            command = guard.tests.command
            runs.append((guard.tests, best.tests.get(command, Reading()), evidence.tests[command]))

    for measure, before, after in runs:
        known = by_function(before.passed) + by_function(before.failed)
        new = by_function(after.passed) - known
        names = [name for name in after.passed if function_of(name) in new]
        if not names or "fail" not in measure.metrics:
            continue
        if files := _files_with_new_tests(trial, has_new_cases=not known.keys().isdisjoint(new)):
            yield SomeTests(measure, after, names, files)


def _files_with_new_tests(trial: Trial, has_new_cases: bool) -> list[str]:
    """A test that was only renamed has a new name too, and is in none of these."""
    diff = trial.diff
    matching = changed_tests(diff).matching
    paths = {test.path for test in matching.added}
    # A row may have been added to a table of cases, which some runners name like a test.
    paths |= {new.path for old, new in matching.kept if len(new.header) > len(old.header)}
    for file in diff.files:  # we may not know the language, or the tests are made as the file loads
        if file.new is not None and is_test_file(file.path) and (file.old is None or has_new_cases):
            paths.add(file.path)
    return sorted(f"./{path.removeprefix(diff.scope.prefix)}" for path in paths)


class _Runs:
    """Runs the new tests of one command. Those that fail are left out of the later runs."""

    def __init__(self, trial: Trial, tests: SomeTests) -> None:
        self.trial = trial
        self.tests = tests
        self.unstable: dict[str, str] = {}  # where each one fails
        self.outputs: list[str] = []
        self.notes: list[str] = []
        self.timings: dict[str, float] = {}  # the shortest of each test
        self._made = 0
        self._can_choose = True
        self._can_reorder = True

    def make_all(self) -> None:
        deadline = time.monotonic() + MOST_SECONDS
        if self.tests.measure.only or self.tests.whole.seconds <= MOST_SECONDS:
            self._run_alone()
        else:
            self._can_choose = False

        not_tried = []
        for variation in _VARIATIONS:
            # Each run is of the whole suite then, which may take long.
            if not self._can_choose and time.monotonic() + self.tests.whole.seconds > deadline:
                not_tried.append(variation.where)
            elif self.tests.names:
                self._try(variation)
        if not_tried:
            self.notes.append(
                f"stability: the new tests were not run {listing(not_tried, 4)}, because the suite "
                "is slow and its command cannot run only some tests. Give it `measure.only`"
            )
            return

        while self.tests.names and self._made < MOST_RUNS and time.monotonic() < deadline:
            order = {_ORDER: str(self._made)} if self._can_reorder else {}
            self._try(Variation("in another order" if order else "when repeated", order))

    def _run_alone(self) -> None:
        reading = self._read(_ALONE)
        ran = by_function(reading.passed) + by_function(reading.failed)
        any_passed = any(function_of(name) in ran for name in self.tests.names)
        if reading.error or not (any_passed or self._failing(reading)):
            # They were not found, so nothing is known of them. The whole command does find them.
            whole = self.tests.measure.model_copy(update={"only": None})
            self.tests = replace(self.tests, measure=whole)
            self._can_choose = False
            if reading.error:
                self.notes.append(f"stability: the new tests could not run alone: {reading.error}")
            return
        older = by_function(self.tests.whole.passed) - by_function(
            dict.fromkeys(self.tests.names, 1)
        )
        self._can_choose = bool(self.tests.measure.only) or not older or bool(older - ran)
        self._judge(_ALONE, reading)

    def _try(self, variation: Variation) -> None:
        if variation.in_another_folder and self.trial.workspace.is_checkout:
            return  # such a project may run only where it is
        reading = self._read(variation)
        if reading.error and variation.may_be_refused:
            self._can_reorder = False
            return
        self._judge(variation, reading)

    def _judge(self, variation: Variation, reading: Reading) -> None:
        failing = self._failing(reading)
        if not failing:
            return
        all_fail = len(failing) == len(self.tests.names)
        if all_fail and variation.may_fail_any_test and not self._suite_bears(variation):
            self.notes.append(
                f"stability: the new tests were not run {variation.where}, "
                "since the older ones fail then too"
            )
            return

        again = failing if reading.cut_short else self._failing(self._read(variation))
        for name in failing:
            self.unstable[name] = variation.where if name in again else "in some runs"
        self.outputs.append(reading.output)
        self.tests = self.tests.without(failing)

    def _failing(self, reading: Reading) -> list[str]:
        if reading.error:
            return list(self.tests.names)
        failed = by_function(reading.failed) - by_function(self.tests.whole.failed)
        # A file that does not load fails under its own name.
        return [
            name
            for name in self.tests.names
            if function_of(name) in failed or name.partition("::")[0] in failed
        ]

    def _read(self, variation: Variation) -> Reading:
        self._made += 1
        trial = self.trial
        trial.step(f"Running the new tests again ({self._made} of at most {MOST_RUNS})")
        # A hang must not cost the measure's whole time limit. A new folder may need a long build.
        timeout = min(self.tests.measure.timeout, 60 + 10 * self.tests.whole.seconds)
        with self._workspace_for(variation).measuring(trial.commit) as (site, _):
            site = _varied(site, variation)
            reading = self.tests.run(site, None if variation.in_another_folder else timeout)
            for name, seconds in timings_in(read_tail(site.stdout), self.tests.names).items():
                self.timings[name] = min(seconds, self.timings.get(name, seconds))
        if variation.in_another_folder:
            self._workspace_for(variation).revert(trial.best.commit)
        return reading

    def _workspace_for(self, variation: Variation) -> Workspace:
        if variation.in_another_folder:
            return self.trial.samplers.workspace_for(self.trial.best.commit)
        return self.trial.workspace

    def _suite_bears(self, variation: Variation) -> bool:
        """Find whether most of the older tests pass under a variation."""
        known = self.trial.learned.suite_bears
        if variation.where not in known:
            self.trial.step(f"Running the older tests {variation.where}")
            measure = self.tests.measure
            with self._workspace_for(variation).measuring(self.trial.best.commit) as (site, _):
                reading = take_reading(
                    measure, _varied(site, variation), ["fail"], self.tests.whole
                )
            newly_failing = by_function(reading.failed) - by_function(self.tests.whole.failed)
            most_pass = newly_failing.total() <= sum(reading.passed.values())
            known[variation.where] = not reading.error and most_pass
        return known[variation.where]


def _varied(site: Site, variation: Variation) -> Site:
    site = site.adding(variation.variables)
    if "IMPROVE_CLOCK_AHEAD" not in variation.variables:
        return site
    option = f'--require="{site.env["IMPROVE_INJECTED"]}/clock_ahead.cjs"'
    return site.adding({"NODE_OPTIONS": f"{site.env.get('NODE_OPTIONS', '')} {option}"})


def _refused(evaluation: Evaluation, runs: _Runs) -> Evaluation:
    unstable = {
        name: f"{one_line(name, 120)} fails {where}" for name, where in runs.unstable.items()
    }
    reason = f"stability: {listing(list(unstable.values()))}"
    return replace(
        evaluation,
        decision=Decision("rejected", reason, Cause("check", "stability")),
        evidence=replace(evaluation.evidence, to_leave_out=unstable),
        output="\n".join(runs.outputs),
        may_salvage=True,
    )
