"""Running the recipe's guard commands."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from improve.decide import CHANCE, CUT_SHORT, Cause, Decision, worse_tests
from improve.evaluate.evidence import Evidence
from improve.measure.command import take_reading
from improve.measure.flaky import steadied
from improve.measure.pipes import first_failure, highest_codes, run_watching_pipes
from improve.measure.reading import Reading
from improve.measure.reports import with_reports_folder
from improve.process import Exit, Site, read_tail
from improve.project.tests import may_have_tests
from improve.recipe.measure import Measure
from improve.recipe.schema import Guard, Recipe
from improve.text import listing, one_line
from improve.workspace.base import SideEffects, Workspace


@dataclass(frozen=True)
class GuardRun:
    """What one guard's command showed."""

    guard: Guard
    reading: Reading  # of a `run` guard, only the output and what concerns its pipes
    refusal: Decision | None
    side_effects: SideEffects
    ended: Exit | None = None  # of a `run` guard

    @property
    def command(self) -> str:
        return str(self.guard)

    def added_to(self, evidence: Evidence, best: Evidence | None) -> Evidence:
        notes = evidence.notes + restored_note("A guard", self.side_effects.edited)
        if not self.guard.tests:
            codes = {self.command: self.reading.baseline_pipe_codes or {}}
            notes += self.reading.warnings
            return replace(evidence, pipe_codes=evidence.pipe_codes | codes, notes=notes)
        # Where the tests did not run, later attempts are still held to those that passed before.
        before = best.tests.get(self.command) if best else None
        reading = before if before and self.reading.error else self.reading
        return replace(evidence, tests=evidence.tests | {self.command: reading}, notes=notes)


def restored_note(who: str, edited: list[str]) -> list[str]:
    """Give the note for a command that edited tracked files, or none."""
    if not edited:
        return []
    return [f"{who} edited tracked files, which were restored: {listing(edited)}"]


def run_each(
    recipe: Recipe,
    workspace: Workspace,
    commit: str,
    best: Evidence | None,
    step: Callable[[str], None],
    only: Sequence[Guard] | None = None,
    shared: Mapping[str, Reading] | None = None,
) -> Iterator[GuardRun]:
    """Run the guards that have a command, each when it is asked for. A baseline has no `best`.

    `findings` and `same_output` guards have modules of their own. `shared` has, by command,
    readings that were taken already, and that stand for a run which passes.
    """
    for guard in recipe.guards if only is None else only:
        if not guard.command or guard.findings or guard.same_output:
            continue
        if shared and guard.command in shared:
            yield GuardRun(guard, shared[guard.command], None, SideEffects())
            continue
        step(f"{recipe.guard_noun.title()}: {one_line(guard.command, 60)}")
        yield run_one(guard, recipe, workspace, commit, best)


def run_one(
    guard: Guard, recipe: Recipe, workspace: Workspace, commit: str, best: Evidence | None
) -> GuardRun:
    command = str(guard)
    name = _name(guard, recipe)
    ended = None
    with workspace.measuring(commit) as (site, side_effects):
        if guard.tests:
            before = best.tests.get(command) if best else None
            reading, refusal = _run_tests(guard.tests, site, before, workspace)
        else:
            reading, refusal, ended = _run_command(guard, recipe, site, best)
    if side_effects.wrong_copy:
        refusal = Decision("rejected", f"{name} is void: {side_effects.wrong_copy}")
    return GuardRun(guard, reading, refusal, side_effects, ended)


def _name(guard: Guard, recipe: Recipe) -> str:
    return f"the {recipe.guard_noun} '{one_line(str(guard), 80)}'"


def _run_command(
    guard: Guard, recipe: Recipe, site: Site, best: Evidence | None
) -> tuple[Reading, Decision | None, Exit]:
    command = str(guard)
    name = _name(guard, recipe)
    with with_reports_folder(site) as site:
        ended, hidden = run_watching_pipes(site, command, guard.timeout or recipe.measure.timeout)

    usual = best.pipe_codes.get(command) if best else None
    warnings = []
    if not recipe.guards_hold_at_baseline:
        # The baseline cannot say what is usual. `tool --bad | grep -q usage` expects a failure.
        usual = highest_codes([stage for stage in hidden if stage.is_examined])
    elif usual is None:
        usual = highest_codes(hidden)
        warnings = [
            f"In {name}, {stage}. It may go on doing so, so that failure guards nothing."
            for stage in hidden
            if not stage.is_examined
        ]
    reading = Reading(output=read_tail(site.stdout), baseline_pipe_codes=usual, warnings=warnings)
    reading = replace(reading, seconds=ended.seconds)

    cause = Cause("guard_exit", one_line(command, 80))
    if ended.abnormal:
        return reading, Decision("rejected", f"{name} {ended}", CUT_SHORT), ended
    if ended.code:
        return reading, Decision("rejected", f"{name} {ended}", cause), ended
    if failure := first_failure(hidden, usual):
        refusal = Decision("rejected", f"in {name}, {failure}", cause)
        return reading, refusal, replace(ended, code=failure.code)
    return reading, None, ended


def _run_tests(
    tests: Measure, site: Site, before: Reading | None, workspace: Workspace
) -> tuple[Reading, Decision | None]:
    if before and before.error:
        return before, None  # the baseline had no tests to run
    reading = steadied(take_reading(tests, site, ["fail"], before), before)
    if not reading.error:
        return reading, worse_tests(before or reading, reading)
    if before is None and not may_have_tests(workspace.files):
        return reading, None  # a project with no tests needs no test runner
    cause = CUT_SHORT if reading.cut_short else CHANCE
    return reading, Decision("rejected", f"the tests did not run: {reading.error}", cause)
