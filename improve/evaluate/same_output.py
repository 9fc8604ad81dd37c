"""`same_output` guards: a change may not alter what a command prints for a new seed."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from improve.decide import CHANCE, CUT_SHORT, Cause, Decision
from improve.errors import command_failed
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.in_turn import Place
from improve.evaluate.sampler import Sampler, new_seed
from improve.evaluate.trial import Trial
from improve.measure.pipes import first_failure, run_watching_pipes
from improve.measure.printed import Printed, first_differences
from improve.process import read_tail
from improve.recipe.measure import SEED_VARIABLE
from improve.recipe.schema import Guard, Recipe
from improve.text import last_line, one_line

_NEW_SEEDS = 8  # for one comparison, since a fault may show on few inputs
_ENOUGH_SECONDS = 20  # after these, no further new seed is tried
_TELLING_SEEDS = 4
_MOST_PROBLEMS = 3  # seeds with which best fails, or differs from itself

Refusal = tuple[Decision, str]  # with the output that shows it


def check_same_output(trial: Trial, evaluation: Evaluation) -> Evaluation:
    guards = _in_force(trial.recipe, trial.best)
    if not guards:
        return evaluation
    best = Place(trial.samplers.workspace_for(trial.best.commit), trial.best.commit)
    attempt = Place(trial.workspace, trial.commit)
    for guard in guards:
        with _runs_of(guard, trial.samplers.main, trial.best) as runs:
            if refusal := runs.compare(best, attempt, "best", trial.learned.telling_seeds):
                decision, output = refusal
                return replace(evaluation, decision=decision, output=output, may_salvage=True)
    return evaluation


def confirm(sampler: Sampler, best: Evidence, here: Place, base: Place) -> Decision | None:
    """Hold all of a run's work against the commit that it started from."""
    for guard in _in_force(here.workspace.recipe, best):
        with _runs_of(guard, sampler, best) as runs:
            if refusal := runs.compare(base, here, "the starting commit", telling=[]):
                decision, _ = refusal
                return decision
    return None


def is_in_force(recipe: Recipe, best: Evidence) -> bool:
    return bool(_in_force(recipe, best))


def at_the_baseline(sampler: Sampler, evidence: Evidence, place: Place) -> Evidence:
    """Try each of these guards. One that cannot work stops the run, unless it is optional."""
    for guard in _in_force(place.workspace.recipe, evidence):
        with _runs_of(guard, sampler, evidence) as runs:
            seed = new_seed()
            first = runs.run(place, seed)
            problem, output = runs.problem_of(place, first, seed)
            ignores_the_seed = not problem and runs.run(place, new_seed()).is_like(first)
        if problem and not guard.optional:
            why = f"At the baseline a same_output command {problem}"
            raise command_failed(why, str(guard), output)
        if problem:
            note = f"No change is held to the same output, since that command {problem}."
            not_run = [*evidence.gates_not_run, guard.title]
            evidence = replace(evidence, gates_not_run=not_run, notes=[*evidence.notes, note])
        elif ignores_the_seed:
            note = (
                f"'{guard.title}' printed the same for two seeds, so a change that is right only "
                f"for its inputs would pass. Have it make them from {SEED_VARIABLE}."
            )
            evidence = replace(evidence, notes=[*evidence.notes, note])
    return evidence


def _in_force(recipe: Recipe, best: Evidence) -> list[Guard]:
    return [it for it in recipe.guards if it.same_output and it.title not in best.gates_not_run]


def _seeds(telling: list[int]) -> Iterator[int]:
    began = time.monotonic()
    yield from list(dict.fromkeys(telling))[-_TELLING_SEEDS:]
    for _ in range(_NEW_SEEDS):
        yield new_seed()
        if time.monotonic() - began > _ENOUGH_SECONDS:
            return


@dataclass
class _Runs:
    """Runs one guard's command, and keeps what each run printed until the comparison is over."""

    guard: Guard
    sampler: Sampler
    best: Evidence
    folder: Path
    _runs: int = 0

    def compare(self, old: Place, new: Place, old_name: str, telling: list[int]) -> Refusal | None:
        """`telling` has the seeds that showed a difference before. One that does is added."""
        name = f"the same_output guard '{self.guard.title}'"
        problems = []
        has_compared = False
        for seed in _seeds(telling):
            expected = self.run(old, seed)
            if not expected.failure:
                found = self.run(new, seed)
                if found.is_like(expected):
                    has_compared = True
                    continue
                if self.run(old, seed).is_like(expected):  # so the change is why
                    telling.append(seed)
                    return self._refusal(name, expected, found, seed, old_name)
            problems.append(expected.failure or "prints something else each time")
            if len(problems) == _MOST_PROBLEMS:
                break
        if has_compared:
            return None
        reason = f"{name} cannot be used, since at {old_name} it {problems[-1]}"
        return Decision("rejected", reason, CHANCE), expected.errors

    def problem_of(self, place: Place, first: Printed, seed: int) -> tuple[str, str]:
        """Say why the command cannot be compared with itself, if so, and give what shows it."""
        if first.failure:
            said = one_line(last_line(first.errors), 200)
            return f"{first.failure}: {said}" if said else first.failure, first.errors
        if first.is_empty:
            return "printed nothing. Have it print its results to standard output", first.errors
        second = self.run(place, seed)
        if second.is_like(first):
            return "", ""
        problem = (
            f"printed something else when it ran again with the same {SEED_VARIABLE}. "
            "Leave times, addresses and unordered sets out of its standard output"
        )
        return problem, first_differences(first, second, "first", "second")

    def run(self, place: Place, seed: int) -> Printed:
        workspace = place.workspace
        self.sampler.build(workspace, place.commit, self.best.reading)
        self.sampler.step(f"Comparing the output of {one_line(str(self.guard), 60)}")
        timeout = self.guard.timeout or workspace.recipe.measure.timeout
        with workspace.measuring(place.commit) as (site, side_effects):
            site = site.adding({SEED_VARIABLE: str(seed)})
            ended, hidden = run_watching_pipes(site, str(self.guard), timeout, split=True)
        failure = f"is void: {side_effects.wrong_copy}" if side_effects.wrong_copy else ""
        if ended.code or ended.abnormal:
            failure = str(ended)
        elif before_a_pipe := first_failure(hidden, {}):
            failure = f"failed before a pipe: {before_a_pipe}"
        self._runs += 1
        printed = Printed.saved(site.stdout, self.folder / str(self._runs), workspace.tree.root)
        errors = read_tail(site.stderr)
        return replace(printed, failure=failure, errors=errors, cut_short=bool(ended.abnormal))

    def _refusal(
        self, name: str, expected: Printed, found: Printed, seed: int, old_name: str
    ) -> Refusal:
        seeded = f"with {SEED_VARIABLE}={seed}"
        cause = CUT_SHORT if found.cut_short else Cause("other_output", self.guard.title)
        if found.failure:
            return Decision("rejected", f"{name} {found.failure}, {seeded}", cause), found.errors
        reason = f"{name} prints something else than at {old_name}, {seeded}"
        differences = first_differences(expected, found, old_name, "this change")
        return Decision("rejected", reason, cause), differences


@contextmanager
def _runs_of(guard: Guard, sampler: Sampler, best: Evidence) -> Iterator[_Runs]:
    with tempfile.TemporaryDirectory(prefix="improve-") as folder:
        yield _Runs(guard, sampler, best, Path(folder))
