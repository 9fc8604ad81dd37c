"""The `mutants` check: new tests must notice a small bug in the lines that they newly cover."""

import itertools
import json
import re
import time
from dataclasses import dataclass, replace

from improve.checks.diff import Diff
from improve.checks.mutations import Mutation, mutations
from improve.decide import Cause, Decision, worse_tests
from improve.evaluate.evidence import Evaluation
from improve.evaluate.trial import Trial
from improve.measure.command import take_reading
from improve.measure.reading import Reading
from improve.process import Site
from improve.recipe.measure import Measure
from improve.text import count
from improve.workspace.bytecode import drop_bytecode

PLANTED = 6
PLANTED_BEFORE_REFUSING = 16  # so that a test which notices one bug in five is rarely unlucky
_MOST_TRIED = 30


@dataclass(frozen=True)
class _NewTests:
    """The recipe's own command, narrowed by the improve_coverage plugin to some tests."""

    measure: Measure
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
            reading = take_reading(self.measure, self.site, ["fail"], self.control)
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
    covered = _newly_covered(trial.diff, trial.best.reading, reading)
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
                return _refused(evaluation, why, tests.control.output)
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


def _edited(diff: Diff) -> set[str]:
    return {change.path.removeprefix(diff.scope.prefix) for change in diff.changes}


def _newly_covered(diff: Diff, before: Reading, after: Reading) -> dict[str, set[int]]:
    if before.uncovered is None or after.uncovered is None:
        return {}
    edited = _edited(diff)  # their lines have moved
    covered = {}
    for path, lines in sorted(before.uncovered.items()):
        gained = set(lines) - set(after.uncovered.get(path, []))
        if gained and path not in edited:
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


def _names_of_new_tests(diff: Diff, before: Reading, after: Reading) -> list[str]:
    """Name the new tests or, where old files were edited, all the tests in the edited files."""
    new = [name for name in after.passed if name not in before.passed]
    only_adds_files = not any(change.path in diff.old for change in diff.changes)
    if new and only_adds_files:
        return new
    edited = _edited(diff)
    return [name for name in after.passed if name.partition("::")[0] in edited] or new


def _run_new_tests(trial: Trial, site: Site, whole: Reading) -> _NewTests:
    """Run the new tests alone or, if they pass only in the company of the others, with those."""
    measure = trial.recipe.measure.model_copy(update={"report": []})
    chosen = site.scratch / "tests.json"
    site = site.adding({"IMPROVE_ONLY_TESTS": str(chosen)})
    if "--cov" in measure.command:
        site = site.adding({"PYTEST_ADDOPTS": f"{site.env.get('PYTEST_ADDOPTS', '')} --no-cov"})

    everything = list(whole.passed)
    new = _names_of_new_tests(trial.diff, trial.best.reading, whole)
    for names in (new or everything, everything):
        chosen.write_text(json.dumps(names))
        began = time.monotonic()
        control = take_reading(measure, site, ["fail"], whole)
        timeout = 10 + 5 * (time.monotonic() - began)  # a bug that hangs a test has been noticed
        tests = _NewTests(measure.model_copy(update={"timeout": timeout}), site, control)
        if tests.all_pass:
            break
    return tests
