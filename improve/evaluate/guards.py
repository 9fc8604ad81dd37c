"""The recipe's guard commands."""

from collections.abc import Callable
from dataclasses import replace

from improve.decide import worse_tests
from improve.evaluate.evidence import Evidence, Refusal
from improve.measure.command import take_reading
from improve.measure.reading import Reading
from improve.process import Site, read_tail
from improve.project.tests import may_have_tests
from improve.recipe.schema import Guard, Recipe
from improve.recipe.task import TaskRecipe
from improve.text import listing, one_line
from improve.workspace.base import Workspace


def restored(who: str, edited: list[str]) -> list[str]:
    return [f"{who} edited tracked files, which were restored: {listing(edited)}"] if edited else []


def run_guards(
    recipe: Recipe,
    workspace: Workspace,
    evidence: Evidence,
    best: Evidence | None,
    step: Callable[[str], None],
    enforce: bool = True,
    outputs: dict[str, str] | None = None,
) -> Evidence:
    """Raises `Refusal` at the first that fails. Without `enforce`, only the readings of `tests` guards are taken."""
    noun = "check" if isinstance(recipe, TaskRecipe) else "guard"
    for guard in (guard for guard in recipe.guards if guard.tests or (guard.run and enforce)):
        command, before = str(guard), best.tests.get(str(guard)) if best else None
        step(f"{noun.title()}: {one_line(command, 60)}")
        with workspace.measuring(evidence.commit) as (site, aftermath):
            if guard.tests:
                reading, why = _run_tests(guard, site, before, workspace)
            else:
                ended = site.run(command, guard.timeout or recipe.measure.timeout)
                reading = Reading(output=read_tail(site.stdout))
                why = (
                    f"the {noun} '{one_line(command, 80)}' {ended}"
                    if ended.code or ended.abnormal
                    else None
                )
        if aftermath.stray:
            why = f"the {noun} '{one_line(command, 80)}' is void: {aftermath.stray}"
        if why and enforce:
            raise Refusal(why, command, reading.output, reading=reading)
        if outputs is not None:
            outputs[command] = reading.output
        tests = {command: before if before and reading.error else reading} if guard.tests else {}
        notes = evidence.notes + restored("A guard", aftermath.edited)
        evidence = replace(evidence, tests=evidence.tests | tests, notes=notes)
    return evidence


def _run_tests(
    guard: Guard, site: Site, before: Reading | None, workspace: Workspace
) -> tuple[Reading, str | None]:
    assert guard.tests
    if before and before.error:
        return before, None
    reading = take_reading(guard.tests, site, ["fail"], before.baseline_code if before else None)
    if not reading.error:
        return reading, worse_tests(before or reading, reading)
    if before is None and not may_have_tests(workspace.files):
        return reading, None  # a project with no tests needs no test runner
    return reading, f"the tests did not run: {reading.error}"
