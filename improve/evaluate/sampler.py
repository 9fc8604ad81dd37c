"""Readings of commits: one for an exact metric, and as many as it takes for a noisy one."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from improve.measure.command import take_reading
from improve.measure.noise import BASELINE_SAMPLES, Comparison, Noise, calibrate
from improve.measure.reading import Reading
from improve.recipe.goal import Goal
from improve.recipe.measure import Measure
from improve.workspace.base import Workspace

_TIME_LIKE = re.compile(r"sec|time|duration|elapsed|latency|^[mun]?s$|_[mun]?s$", re.IGNORECASE)


def is_timed(metric: str, best: Reading) -> bool:
    """Whether other work on the machine could move it."""
    return bool(best.noise or _TIME_LIKE.search(metric))


@dataclass(frozen=True)
class Paired:
    attempt: Reading
    best: Reading
    comparison: Comparison | None  # None when a measurement failed


@dataclass
class Sampler:
    """For one measure: the recipe's own, or its holdout."""

    measure: Measure
    goal: Goal
    needed: Sequence[str]
    step: Callable[[str], None]
    edited: list[str] = field(
        default_factory=list
    )  # tracked files that the latest measurement changed
    _noise: Noise | None = None  # as refined by the comparisons so far
    _warm: str | None = None  # the commit that was last measured beside an attempt

    def read(self, workspace: Workspace, commit: str, earlier: Reading | None) -> Reading:
        with workspace.measuring(commit) as (site, aftermath):
            reading = take_reading(
                self.measure, site, self.needed, earlier.baseline_code if earlier else None
            )
        self.edited = aftermath.edited
        return Reading(error=aftermath.stray, output=reading.output) if aftermath.stray else reading

    def baseline(self, workspace: Workspace, commit: str) -> Reading:
        """A first reading, with its noise if it has any."""
        metric, mode = self.goal.metric, self.measure.noise
        # A coarsely rounded time can repeat itself by chance.
        to_trust = {"none": 1, "sample": BASELINE_SAMPLES}.get(
            mode, 5 if _TIME_LIKE.search(metric) else 3
        )
        readings = [self.read(workspace, commit, None)]
        while not readings[-1].error:
            values = [reading.metrics[metric] for reading in readings]
            if len(set(values)) == 1 and len(values) >= to_trust and mode != "sample":
                return readings[0]
            if len(values) >= BASELINE_SAMPLES:
                noise = calibrate(values)
                return replace(Reading.merged(readings[noise.warms_up :]), noise=noise)
            self.step(
                f"Measuring the baseline again, to learn how much {metric} varies ({len(values) + 1})"
            )
            readings.append(self.read(workspace, commit, readings[0]))
        return readings[-1]

    def repeated(self, workspace: Workspace, commit: str, earlier: Reading) -> Reading:
        """A reading that stands by itself, with no best beside it."""
        wanted = 1 if earlier.noise is None else BASELINE_SAMPLES
        readings: list[Reading] = []
        while len(readings) < wanted:
            readings.append(self.read(workspace, commit, earlier))
            if readings[-1].error:
                return readings[-1]
        return Reading.merged(readings[bool(earlier.noise and earlier.noise.warms_up) :])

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
        """Measure the attempt and best in turn until a gain is shown or hopeless. With `sign` -1, a loss.

        Best is measured afresh each time, so a lucky sample of it never becomes the score to beat.
        """
        assert known.noise
        noise = self._noise or known.noise
        attempts, bests = [] if noise.warms_up else [first], list[Reading]()
        if noise.warms_up and self._warm != best:
            self.read(beside, best, known)
        self._warm = best
        comparison = Comparison(noise, ())
        while not comparison.gains or not comparison.is_settled:
            pair = len(comparison.gains)
            self.step(f"Measuring the attempt against best, pair {pair + 1}")
            sides = [(attempts, here, commit), (bests, beside, best)]
            for readings, workspace, version in sides[
                :: -1 if pair % 2 else 1
            ]:  # AB BA cancels steady drift
                if len(readings) == pair:
                    readings.append(reading := self.read(workspace, version, known))
                    if reading.error:
                        blame = (
                            ""
                            if version == commit
                            else "the best commit could not be measured again: "
                        )
                        return Paired(replace(reading, error=blame + reading.error), known, None)
            comparison = self._comparison(noise, known, bests, attempts, sign)
        self._noise = comparison.pooled
        return Paired(
            replace(Reading.merged(attempts), noise=self._noise), Reading.merged(bests), comparison
        )

    def _comparison(
        self, noise: Noise, known: Reading, bests: list[Reading], attempts: list[Reading], sign: int
    ) -> Comparison:
        goal = self.goal
        pairs = [
            (b.metrics[goal.metric], a.metrics[goal.metric])
            for b, a in zip(bests, attempts, strict=True)
        ]
        # Ratios mean nothing at or below zero, or for a distance from a target.
        if noise.relative and (goal.sign == "==" or min(map(min, pairs)) <= 0):
            noise = replace(
                noise, variance=noise.variance * known.metrics[goal.metric] ** 2, relative=False
            )
        gains = [
            goal.gain(*map(math.log, pair)) if noise.relative else goal.gain(*pair)
            for pair in pairs
        ]
        return Comparison(noise, tuple(sign * gain for gain in gains))
