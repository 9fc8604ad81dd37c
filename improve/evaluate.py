"""The second half of an iteration: from a commit to a decision. No worker is involved."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from improve import decide
from improve.checks.diff import Diff
from improve.checks.run import inspect
from improve.checks.scope import Scope
from improve.decide import Decision, Verdict
from improve.errors import ImproveError, command_failed
from improve.measure import advice
from improve.measure.command import take_reading
from improve.measure.reading import Reading
from improve.process import Site, read_tail
from improve.recipe.schema import Guard, Recipe
from improve.text import listing, number, one_line
from improve.workspace.base import Aftermath, Workspace

_NAMES_A_TEST = re.compile(r"(?<![a-z])(?:test|spec)|Test", re.ASCII)
_NOTHING_LOADS = (
    "At the baseline no test file can be imported, so the tests would show nothing. "
    "Activate the project's environment, and install the project with `pip install -e .`"
)


@dataclass(frozen=True)
class Evidence:
    """All that was measured of one commit. For best, this is what an attempt is compared with."""

    commit: str
    reading: Reading = field(default_factory=Reading)
    tests: dict[str, Reading] = field(default_factory=dict)  # of the `tests` guards, by command
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Evaluation:
    decision: Decision
    evidence: Evidence
    output: str = ""  # of the command that settled it
    overruled: Verdict | None = None  # the suggested verdict, where a person chose another


@dataclass
class Evaluator:
    recipe: Recipe
    workspace: Workspace
    scope: Scope
    step: Callable[[str], None]

    def baseline(self, commit: str) -> Evidence:
        self.step("Measuring the baseline")
        evidence = self._measure(commit, None)
        reading, command = evidence.reading, self.recipe.measure.command
        if reading.error:
            hint = advice.on_a_miss(self.recipe, reading)
            raise self._no_start(f"The baseline cannot be measured: {reading.error}", command, reading.output, hint)
        if why := decide.failed_guard(self.recipe, reading, reading):
            remedy = "Mend that first, or compare with the best reading, as in 'fail <= best'"
            raise self._no_start(f"At the baseline {why}. {remedy}", command, reading.output)
        if self.recipe.goal.metric not in ("pass", "fail") and _nothing_loads(reading):
            raise self._no_start(_NOTHING_LOADS, command, reading.output)
        evidence, failure = self._guard(evidence, None)
        if failure:
            guard, why, output = failure
            raise self._no_start(f"At the baseline {why}. Mend that first, or change the guard", str(guard), output)
        notes = [*advice.at_the_baseline(self.recipe, reading), *evidence.notes]
        for command, tests in evidence.tests.items():
            if _nothing_loads(tests):
                raise self._no_start(_NOTHING_LOADS, command, tests.output)
            if tests.error or tests.metrics.get("pass") == 0:
                notes.append("No test passes at the baseline, so the tests guard protects nothing.")
            elif failing := tests.metrics["fail"]:
                notes.append(f"Tests that already fail: {number(failing)}. They may go on failing; no other may.")
        return replace(evidence, notes=notes)

    def evaluate(self, commit: str, best: Evidence) -> Evaluation:
        """Cheap steps come first: a forbidden change is not measured, and guards run only for a gain."""
        diff = Diff(self.workspace.repository, self.recipe, self.scope, best.commit, commit)
        if not diff.changes:
            return Evaluation(Decision("unchanged", "nothing differs from the best commit"), Evidence(commit))
        if (found := inspect(diff)).refusals:
            return Evaluation(Decision("rejected", found.refusals[0]), Evidence(commit), "\n".join(found.refusals))
        self.step("Measuring")
        evidence = self._measure(commit, best)
        decision = decide.decide(self.recipe, best.reading, evidence.reading)
        if decision.outcome == "improved":
            evidence, failure = self._guard(evidence, best)
            if failure:
                return Evaluation(Decision("rejected", failure[1]), evidence, failure[2])
        return Evaluation(decision, evidence, evidence.reading.output)

    def measure_whole(self, commit: str, best: Evidence) -> Evidence:
        """Every reading of a commit, whatever the checks and guards make of it."""
        evidence = self._measure(commit, best)
        for guard in (guard for guard in self.recipe.guards if guard.tests and not evidence.reading.error):
            with self.workspace.measuring(commit) as (site, _):
                reading = self._run_guard(guard, site, best)[0]
            tests = best.tests[str(guard)] if reading.error else reading
            evidence = replace(evidence, tests=evidence.tests | {str(guard): tests})
        return evidence

    def _measure(self, commit: str, best: Evidence | None) -> Evidence:
        code = best.reading.baseline_code if best else None
        with self.workspace.measuring(commit) as (site, aftermath):
            reading = take_reading(self.recipe.measure, site, self.recipe.needed, code)
        if aftermath.stray:
            reading = Reading(error=aftermath.stray, output=reading.output)
        return Evidence(commit, reading, notes=_edits("The measurement", aftermath))

    def _guard(self, evidence: Evidence, best: Evidence | None) -> tuple[Evidence, tuple[Guard, str, str] | None]:
        """Run the guard commands until one fails. With it come the reason and its output."""
        for guard in (guard for guard in self.recipe.guards if guard.command):
            self.step(f"Guard: {one_line(str(guard), 60)}")
            with self.workspace.measuring(evidence.commit) as (site, aftermath):
                reading, why = self._run_guard(guard, site, best)
            tests = evidence.tests | ({str(guard): reading} if guard.tests else {})
            evidence = replace(evidence, tests=tests, notes=evidence.notes + _edits("A guard", aftermath))
            if why := (aftermath.stray and f"the guard '{one_line(str(guard), 80)}' is void: {aftermath.stray}") or why:
                return evidence, (guard, why, reading.output)
        return evidence, None

    def _run_guard(self, guard: Guard, site: Site, best: Evidence | None) -> tuple[Reading, str | None]:
        if guard.tests:
            before = best.tests[str(guard)] if best else None
            if before and before.error:
                return before, None
            reading = take_reading(guard.tests, site, ["fail"], before.baseline_code if before else None)
            if reading.error:
                if best is None and not any(map(_NAMES_A_TEST.search, self.workspace.files)):
                    return reading, None  # a project with no tests needs no test runner
                return reading, f"the tests did not run: {reading.error}"
            return reading, decide.worse_tests(before or reading, reading)
        ended = site.run(str(guard), guard.timeout or self.recipe.measure.timeout)
        why = f"the guard '{one_line(str(guard), 80)}' {ended}" if ended.code or ended.abnormal else None
        return Reading(output=read_tail(site.stdout)), why

    def _no_start(self, why: str, command: str, output: str, hint: str = "") -> ImproveError:
        return command_failed(why, command, output, self.workspace.left_out(f"{command}\n{output[-4000:]}"), hint)


def _nothing_loads(reading: Reading) -> bool:
    """No test passes, and what fails is whole files."""
    files = [name for name in reading.failed if name.endswith(".py")]
    return reading.metrics.get("pass") == 0 and 0 < len(files) == len(reading.failed)


def _edits(who: str, aftermath: Aftermath) -> list[str]:
    return [f"{who} edited tracked files, which were restored: {listing(aftermath.edited)}"] if aftermath.edited else []
