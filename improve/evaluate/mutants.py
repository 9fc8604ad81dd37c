"""The `mutants` check: new tests must notice a small bug in the lines that they newly cover."""

import itertools
import json
import re
import time
from collections.abc import Callable
from dataclasses import replace

from improve import decide
from improve.checks.diff import Diff
from improve.checks.mutations import Mutation, mutations
from improve.evaluate.evidence import Evidence, Refusal
from improve.measure.command import take_reading
from improve.measure.reading import Reading
from improve.process import Site
from improve.text import count
from improve.workspace.base import Workspace
from improve.workspace.generated import drop_bytecode

PLANTED = 6
PLANTED_BEFORE_REFUSING = (
    16  # so that an honest test which notices one bug in five is rarely unlucky
)
_MOST_TRIED = 30


def plant(
    diff: Diff,
    workspace: Workspace,
    evidence: Evidence,
    best: Evidence,
    step: Callable[[str], None],
) -> Evidence:
    """Raises `Refusal` when no bug is noticed."""
    if not (covered := _newly_covered(diff, best.reading, evidence.reading)):
        return evidence
    prefix = diff.scope.prefix
    by_file = {
        path: mutations(path, diff.new.read(prefix + path) or b"", lines)
        for path, lines in covered.items()
    }
    bugs, caught, missed = _choose(by_file), 0, list[Mutation]()
    if bugs:
        with workspace.measuring(evidence.commit) as (site, _):
            step("Running the new tests by themselves")
            trial = _Trial(
                diff, site, _new_tests(diff, best.reading, evidence.reading), evidence.reading
            )
            for bug in bugs[:_MOST_TRIED]:
                if caught + len(missed) >= (PLANTED if caught else PLANTED_BEFORE_REFUSING):
                    break
                step(f"Planting a bug at {bug.path}:{bug.line}")
                noticed = trial.notices(bug)
                if noticed:
                    caught += 1
                elif noticed is not None:
                    missed.append(bug)
    if not caught and not missed:
        return replace(
            evidence,
            notes=[*evidence.notes, "mutants: the newly covered lines offer no place for a bug"],
        )
    if not caught:
        where = f"{prefix}{missed[0].path}:{missed[0].line}"
        raise Refusal(
            f"mutants: {where} the new tests noticed none of {count(len(missed), 'bug')} planted in the lines that "
            "they newly cover. Call that code, and assert its exact results",
            output="\n".join(f"Not noticed: {bug.path}:{bug.line} {bug.summary}" for bug in missed),
        )
    weak = [f"mutants: the new tests noticed only {caught} of {caught + len(missed)} bugs"] * (
        len(missed) > 2 * caught
    )
    return replace(evidence, mutants=(caught, caught + len(missed)), notes=evidence.notes + weak)


def _newly_covered(diff: Diff, before: Reading, after: Reading) -> dict[str, set[int]]:
    if before.uncovered is None or after.uncovered is None:
        return {}
    edited = {
        change.path.removeprefix(diff.scope.prefix) for change in diff.changes
    }  # their lines have moved
    found = {
        path: set(lines) - set(after.uncovered.get(path, []))
        for path, lines in before.uncovered.items()
        if path not in edited
    }
    return {path: lines for path, lines in sorted(found.items()) if lines}


def _choose(by_file: dict[str, list[Mutation]]) -> list[Mutation]:
    """Files take turns. Lines that run at import count only if no function's do: any import covers them."""
    turns = [bug for row in itertools.zip_longest(*by_file.values()) for bug in row if bug]
    return [bug for bug in turns if bug.in_function] or turns


def _new_tests(diff: Diff, before: Reading, after: Reading) -> list[str]:
    """New tests; failing those, the tests in edited files; failing those, none, which stands for all."""
    edited = {change.path.removeprefix(diff.scope.prefix) for change in diff.changes}
    known = set(before.passed)
    in_edited = [name for name in after.passed if name.partition("::")[0] in edited]
    new = [name for name in after.passed if name not in known]
    return new if new and not any(c.path in diff.old for c in diff.changes) else in_edited or new


class _Trial:
    """The recipe's own command, narrowed by the improve_coverage plugin to some tests."""

    def __init__(self, diff: Diff, site: Site, tests: list[str], whole: Reading) -> None:
        self.measure = diff.recipe.measure.model_copy(update={"report": []})
        # Tests that pass only in the company of others are run in it.
        for chosen in (tests, list(whole.passed)):
            (listing := site.scratch / "tests.json").write_text(
                json.dumps(chosen or list(whole.passed))
            )
            options = f"{site.env.get('PYTEST_ADDOPTS', '')} --no-cov"
            self.site = site.adding({"IMPROVE_ONLY_TESTS": str(listing), "PYTEST_ADDOPTS": options})
            began = time.monotonic()
            self.control = take_reading(self.measure, self.site, ["fail"], whole.baseline_code)
            if not self.control.error and not self.control.metrics["fail"] and self.control.passed:
                break
        else:
            raise Refusal(
                "mutants: the passing tests did not pass when they were run again",
                output=self.control.output,
            )
        # A bug that makes a test run for ever has been noticed.
        self.measure = self.measure.model_copy(
            update={"timeout": 10 + 5 * (time.monotonic() - began)}
        )

    def notices(self, bug: Mutation) -> bool | None:
        """None for a bug that breaks an import, which any test would fail on, whatever it asserts."""
        file = self.site.folder / bug.path
        original = file.read_bytes()
        try:
            file.write_bytes(bug.source)
            drop_bytecode(self.site.folder, [bug.path])
            reading = take_reading(self.measure, self.site, ["fail"], self.control.baseline_code)
        finally:
            file.write_bytes(original)
            drop_bytecode(self.site.folder, [bug.path])
        if re.search(r"ERROR collecting|while loading conftest", reading.output):
            return None
        if (
            reading.error
            and not bug.in_function
            and not re.search(r"(?m)^(FAILED|ERROR) .*::", reading.output)
        ):
            return None  # the import hung or ended the process
        return bool(reading.error or decide.worse_tests(self.control, reading))
