"""The `mutants` check: new tests must notice a small bug in the lines that they newly cover."""

import itertools
import re
from dataclasses import dataclass, replace

from improve.checks.diff import Diff
from improve.checks.mutations import Mutation, mutations
from improve.decide import CHANCE, Cause, Decision, worse_tests
from improve.evaluate.evidence import Evaluation
from improve.evaluate.some_tests import SomeTests
from improve.evaluate.trial import Trial
from improve.measure.reading import Reading
from improve.process import Site
from improve.text import count
from improve.workspace.bytecode import drop_bytecode

PLANTED = 6
PLANTED_BEFORE_REFUSING = 16  # so that a test which notices one bug in five is rarely unlucky
_MOST_TRIED = 30


@dataclass(frozen=True)
class _NewTests:
    """The tests that are to notice the bugs, and where they run."""

    tests: SomeTests
    site: Site
    control: Reading  # with no bug planted

    @property
    def all_pass(self) -> bool:
        control = self.control
        return not control.error and not control.metrics["fail"] and bool(control.passed)

    def notice(self, bug: Mutation) -> bool | None:
        """Run the tests with the bug. None if it breaks an import, which fails any test."""
        file = self.site.folder / bug.path
        original = file.read_bytes()
        try:
            file.write_bytes(bug.source)
            drop_bytecode(self.site.folder, [bug.path], self.site.scratch)
            # A bug that hangs a test has been noticed.
            reading = self.tests.run(self.site, timeout=10 + 5 * self.control.seconds)
        finally:
            file.write_bytes(original)
            drop_bytecode(self.site.folder, [bug.path], self.site.scratch)

        if re.search(r"ERROR collecting|while loading conftest", reading.output):
            return None
        a_test_failed = re.search(r"(?m)^(FAILED|ERROR) .*::", reading.output)
        if reading.error and not bug.in_function and not a_test_failed:
            return None  # the import hung or ended the process
        return bool(reading.error or worse_tests(self.control, reading))


def plant_bugs(trial: Trial, evaluation: Evaluation) -> Evaluation:
    """The stage that refuses new tests which notice none of the bugs planted for them."""
    if not trial.recipe.plants_bugs:
        return evaluation
    reading = evaluation.evidence.reading
    covered = _newly_covered(trial, reading)
    if not covered:
        return evaluation

    caught = 0
    missed: list[Mutation] = []
    if bugs := _bugs_in(trial.diff, covered):
        with trial.workspace.measuring(trial.commit) as (site, _):
            trial.step("Running the new tests by themselves")
            tests = _run_new_tests(trial, site, reading)
            if not tests.all_pass:
                why = "the passing tests did not pass when they were run again"
                refused = _refused(evaluation, why, tests.control.output)
                decision = replace(refused.decision, cause=CHANCE)
                return replace(refused, decision=decision, in_doubt=not trial.is_alone)
            caught, missed = _plant(trial, tests, bugs)
    return _scored(evaluation, caught, missed, trial.diff.scope.prefix)


def _plant(trial: Trial, tests: _NewTests, bugs: list[Mutation]) -> tuple[int, list[Mutation]]:
    """Return how many bugs were caught, and those that were missed."""
    caught = 0
    missed: list[Mutation] = []
    for bug in bugs[:_MOST_TRIED]:
        enough = PLANTED if caught else PLANTED_BEFORE_REFUSING
        if caught + len(missed) >= enough:
            break
        trial.step(f"Planting a bug at {bug.path}:{bug.line}")
        noticed = tests.notice(bug)
        if noticed:
            caught += 1
        elif noticed is not None:
            missed.append(bug)
    return caught, missed


def _scored(evaluation: Evaluation, caught: int, missed: list[Mutation], prefix: str) -> Evaluation:
    planted = caught + len(missed)
    if not planted:
        return evaluation.with_notes("mutants: the newly covered lines offer no place for a bug")
    if not caught:
        why = (
            f"{prefix}{missed[0].path}:{missed[0].line} the new tests noticed none of "
            f"{count(planted, 'bug')} planted in the lines that they newly cover. "
            "Call that code, and assert its exact results"
        )
        lines = [f"Not noticed: {bug.path}:{bug.line} {bug.summary}" for bug in missed]
        return _refused(evaluation, why, "\n".join(lines))

    if len(missed) > 2 * caught:
        note = f"mutants: the new tests noticed only {caught} of {planted} bugs"
        evaluation = evaluation.with_notes(note)
    return replace(evaluation, evidence=replace(evaluation.evidence, mutants=(caught, planted)))


def _refused(evaluation: Evaluation, why: str, output: str) -> Evaluation:
    decision = Decision("rejected", f"mutants: {why}", Cause("check", "mutants"))
    return replace(evaluation, decision=decision, output=output)


def _newly_covered(trial: Trial, after: Reading) -> dict[str, set[int]]:
    before = trial.best.reading
    if before.uncovered is None or after.uncovered is None:
        return {}
    covered = {}
    for path, lines in sorted(before.uncovered.items()):
        gained = set(lines) - set(after.uncovered.get(path, []))
        if gained and path not in trial.edited:  # where lines have moved
            covered[path] = gained
    return covered


def _bugs_in(diff: Diff, covered: dict[str, set[int]]) -> list[Mutation]:
    """List the bugs to plant, with the files taking turns."""
    by_file = []
    for path, lines in covered.items():
        source = diff.new.read(diff.scope.prefix + path) or b""
        by_file.append(mutations(path, source, lines))
    bugs = [bug for row in itertools.zip_longest(*by_file) for bug in row if bug]
    # Any import covers the lines that run at import, so those count only if no function's do.
    return [bug for bug in bugs if bug.in_function] or bugs


def _names_of_new_tests(trial: Trial, after: Reading) -> list[str]:
    """Name the new tests or, where old files were edited, all the tests in the edited files."""
    new = [name for name in after.passed if name not in trial.best.reading.passed]
    only_adds_files = not any(change.path in trial.diff.old for change in trial.diff.changes)
    if new and only_adds_files:
        return new
    return [name for name in after.passed if name.partition("::")[0] in trial.edited] or new


def _run_new_tests(trial: Trial, site: Site, whole: Reading) -> _NewTests:
    """Run the new tests alone or, if they pass only in the company of the others, with those."""
    site = site.adding({"IMPROVE_FIRST_FAILURE": "1"})
    everything = list(whole.passed)
    new = _names_of_new_tests(trial, whole)
    for names in (new or everything, everything):
        steady = [name for name in names if name not in whole.flaky]
        tests = SomeTests(trial.recipe.measure, whole, steady, files=[])
        found = _NewTests(tests, site, control=tests.run(site))
        if found.all_pass:
            break
    return found
