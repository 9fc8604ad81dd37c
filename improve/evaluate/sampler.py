"""Readings of commits: one for an exact metric, and as many as it takes for a noisy one."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from improve.evaluate.rewritten import rewritten_source
from improve.git.lines import changed_in_folder
from improve.measure import merge
from improve.measure.command import take_reading
from improve.measure.flaky import steadied, steadied_together
from improve.measure.names import is_time
from improve.measure.narrow import narrowed_to
from improve.measure.noise import BASELINE_SAMPLES, Comparison, Noise, calibrate
from improve.measure.reading import Reading
from improve.recipe.goal import Goal
from improve.recipe.measure import FILES_VARIABLE, Measure
from improve.recipe.schema import Recipe
from improve.workspace.base import OpenClean, Workspace

if TYPE_CHECKING:
    from improve.evaluate.caught import CaughtBugs

# So many equal readings at the baseline show that a metric is exact.
_EQUAL_READINGS = 3
_EQUAL_TIMES = 5  # a coarsely rounded time can repeat itself by chance


@dataclass(frozen=True)
class Paired:
    """The readings of an attempt and of best, taken in turn."""

    attempt: Reading
    best: Reading
    comparison: Comparison | None  # None when a measurement failed


@dataclass(frozen=True)
class Increment:
    """The test files that a change touches, with best's readings of the suite and of those."""

    files: list[str]  # from the run's folder
    whole: Reading
    before: Reading

    def merged_with(self, part: Reading) -> Reading | None:
        return part if part.error else merge.merged(self.whole, self.before, part)


@dataclass
class Sampler:
    """Takes readings with one measure: the recipe's own, or its holdout."""

    measure: Measure
    goal: Goal
    needed: Sequence[str]
    step: Callable[[str], None]
    caught_bugs: "CaughtBugs | None" = None  # for a measure that plants bugs
    lists_covered: bool = False
    edited: list[str] = field(default_factory=list)  # tracked files that the last reading changed
    _noise: Noise | None = None  # as refined by the comparisons so far
    _warmed_up: str | None = None  # the commit that was last measured beside an attempt

    def read(
        self,
        workspace: Workspace,
        commit: str,
        earlier: Reading | None,
        increment: Increment | None = None,
    ) -> Reading:
        """Take one reading: from some test files where an increment can, or else whole."""
        reading = None
        if increment:
            reading = increment.merged_with(self.run(workspace, commit, earlier, increment.files))
        return self.completed(reading or self.run(workspace, commit, earlier), commit, earlier)

    def run(
        self, workspace: Workspace, commit: str, earlier: Reading | None, files: Sequence[str] = ()
    ) -> Reading:
        """Run the command once. With `files`, it runs only their tests."""
        is_the_holdout = self.measure is workspace.recipe.holdout
        since = None if is_the_holdout else workspace.recipe.changed_since
        with workspace.measuring(commit) as (site, side_effects):
            if files:
                site = site.adding({FILES_VARIABLE: " ".join(f"./{path}" for path in files)})
            sandbox = workspace.recipe.sandbox
            if sandbox and is_the_holdout:
                site = site.also_reading(sandbox.paths("holdout"))
            itemise = workspace.recipe.gates_its_measure
            list_covered = self.lists_covered or bool(since)
            reading = take_reading(
                self.measure, site, self.needed, earlier, itemise=itemise, list_covered=list_covered
            )
        self.edited = side_effects.edited
        if side_effects.wrong_copy:
            return Reading(error=side_effects.wrong_copy, output=reading.output)
        prefix = workspace.repository.prefix
        rewrote = rewritten_source(workspace.recipe, prefix, self.edited, earlier is None)
        if rewrote and not reading.error:
            return Reading(error=rewrote, output=reading.output)
        if since:
            return narrowed_to(reading, changed_in_folder(workspace.repository, since, commit))
        return reading

    def completed(self, reading: Reading, commit: str, earlier: Reading | None) -> Reading:
        """Take out what is known to vary, and add the metric that the command does not give."""
        reading = steadied(reading, earlier)
        if self.caught_bugs and not reading.error:
            return self.caught_bugs.added_to(reading, commit, earlier.bugs if earlier else None)
        return reading

    def baseline(self, workspace: Workspace, commit: str) -> Reading:
        """Measure until the metric proves exact, or until its noise is known."""
        metric = self.goal.metric
        readings = [self.read(workspace, commit, None)]
        while not readings[-1].error:
            readings, _ = steadied_together(readings)
            values = [reading.metrics[metric] for reading in readings]
            if self._proves_exact(values):
                return readings[0]
            if len(values) >= BASELINE_SAMPLES:
                noise = calibrate(values)
                return replace(_merged(readings, noise), noise=noise)
            purpose = f"to learn how much {metric} varies"
            self.step(f"Measuring the baseline again, {purpose} ({len(values) + 1})")
            readings.append(self.read(workspace, commit, readings[0]))
        return readings[-1]

    def repeated(self, workspace: Workspace, commit: str, earlier: Reading) -> Reading:
        """Take a reading that stands by itself, with no best beside it."""
        wanted = BASELINE_SAMPLES if earlier.noise else 1
        if earlier.bugs:  # the same bugs, with nothing known of them
            earlier = replace(earlier, bugs=replace(earlier.bugs, tree=""))
        readings = []
        for _ in range(wanted):
            reading = self.read(workspace, commit, earlier)
            if reading.error:
                return reading
            readings.append(reading)
        _, readings = steadied_together([earlier], readings)
        return _merged(readings, earlier.noise)

    def compare(
        self,
        here: Workspace,
        commit: str,
        first: Reading,
        beside: Workspace,
        best: str,
        known: Reading,
        sign: int = 1,
    ) -> Paired:
        """Measure the attempt and best in turn, until a gain is shown or hopeless.

        `first` is the attempt's first reading, and `known` is best's on record. With `sign` -1 it
        is a loss that must be shown. Best is measured afresh each time, so that a lucky sample
        never becomes the score to beat.
        """
        assert known.noise
        noise = self._noise or known.noise
        attempts = [] if noise.warms_up else [first]
        bests: list[Reading] = []
        if noise.warms_up and self._warmed_up != best:
            self.read(beside, best, known)
        self._warmed_up = best

        comparison = Comparison(noise, ())
        while not comparison.gains or not comparison.is_settled:
            pair = len(comparison.gains)
            self.step(f"Measuring the attempt against best, pair {pair + 1}")
            sides = [(attempts, here, commit), (bests, beside, best)]
            if pair % 2:
                sides.reverse()  # the order AB BA cancels a steady drift
            for readings, workspace, version in sides:
                if len(readings) > pair:
                    continue  # `first` serves for the first pair
                reading = self.read(workspace, version, known)
                if reading.error:
                    if version != commit:
                        error = f"the best commit could not be measured again: {reading.error}"
                        reading = replace(reading, error=error)
                    return Paired(reading, known, None)
                readings.append(reading)
            comparison = self._comparison(noise, known, bests, attempts, sign)

        self._noise = comparison.pooled
        (_, *bests), attempts = steadied_together([known, *bests], attempts)
        attempt = replace(Reading.merged(attempts), noise=self._noise)
        return Paired(attempt, Reading.merged(bests), comparison)

    def _proves_exact(self, values: list[float]) -> bool:
        if self.measure.noise != "auto":
            return self.measure.noise == "none"
        enough = _EQUAL_TIMES if is_time(self.goal.metric) else _EQUAL_READINGS
        return len(values) >= enough and len(set(values)) == 1

    def _comparison(
        self, noise: Noise, known: Reading, bests: list[Reading], attempts: list[Reading], sign: int
    ) -> Comparison:
        goal = self.goal
        before = [reading.metrics[goal.metric] for reading in bests]
        after = [reading.metrics[goal.metric] for reading in attempts]
        # Ratios mean nothing at or below zero, or for a distance from a target.
        if noise.relative and (goal.sign == "==" or min(before + after) <= 0):
            variance = noise.variance * known.metrics[goal.metric] ** 2
            noise = replace(noise, variance=variance, relative=False)
        if noise.relative:
            before = [math.log(value) for value in before]
            after = [math.log(value) for value in after]
        gains = [sign * goal.gain(old, new) for old, new in zip(before, after, strict=True)]
        return Comparison(noise, tuple(gains))


class Samplers:
    """A recipe's samplers, and the workspace in which they measure best beside an attempt."""

    def __init__(
        self,
        recipe: Recipe,
        workspace: Workspace,
        open_clean: OpenClean,
        step: Callable[[str], None],
    ) -> None:
        self.main = Sampler(recipe.measure, recipe.goal, recipe.needed, step)
        if recipe.measure.bugs:
            from improve.evaluate.caught import CaughtBugs

            repository = workspace.repository
            self.main.caught_bugs = CaughtBugs(recipe.measure, repository, self.scratch_copy, step)
        self.holdout: Sampler | None = None
        if recipe.holdout:
            self.holdout = Sampler(recipe.holdout, recipe.goal, [recipe.goal.metric], step)
        self._workspace = workspace
        self._open_clean = open_clean
        self._second: Workspace | None = None
        self._scratch: Workspace | None = None
        self._stack = ExitStack()

    def workspace_for(self, best: str) -> Workspace:
        """Open the second workspace on first use. It stays until `close`."""
        if self._second is None:
            second = self._workspace.second_workspace(best, self._open_clean)
            self._second = self._stack.enter_context(second)
        return self._second

    def scratch_copy(self, commit: str) -> Workspace:
        """Give a workspace in which bugs may be planted, which the user's checkout never is."""
        if not self._workspace.is_checkout:
            return self.workspace_for(commit)
        if self._scratch is None:
            self._scratch = self._stack.enter_context(self._open_clean(commit))
        return self._scratch

    def close(self) -> None:
        self._stack.close()


def _merged(readings: list[Reading], noise: Noise | None) -> Reading:
    has_warm_up = noise is not None and noise.warms_up
    return Reading.merged(readings[1:] if has_warm_up else readings)
