"""What the readings of two commits, taken in turn, show of the goal and of the guards. Pure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from improve.measure.comparison import LEAST_PAIRS, Comparison, Reach, Side
from improve.measure.noise import SPIKE, Noise
from improve.measure.paired_change import PairedChange
from improve.measure.reading import Reading
from improve.recipe.goal import Goal, MetricGuard, MinDelta
from improve.text import quantity

_LARGEST_EXPONENT = 20
_LARGEST_SHARE = 0.99


Repeat = tuple[Side, int]  # one side of a pair, to be measured once more with that pair's seed


@dataclass(frozen=True)
class GuardTest:
    """What the pairs so far show of a guard on a noisy metric."""

    excess: Comparison  # a gain here is an attempt's clear excess over the bound
    far_beyond: list[int]  # the pairs in which it was far beyond, and not within at a repeat
    far_beyond_twice: list[int]

    @property
    def is_broken(self) -> bool:
        return bool(self.far_beyond_twice) or self.excess.is_gain

    @property
    def is_settled(self) -> bool:
        return self.excess.pairs >= LEAST_PAIRS and self.excess.is_settled


@dataclass(frozen=True)
class Pairs:
    """The readings so far. The two at one index were taken back to back, with one seed."""

    known: Reading  # of best, on record, with the noise of each metric
    before: Sequence[Reading]
    after: Sequence[Reading]
    repeats: Mapping[Repeat, Reading]  # these tell a busy machine from a slow input

    def of_goal(self, goal: Goal, resolution: MinDelta | None = None) -> Comparison:
        assert self.known.noise
        before, after = self._values(goal.metric)
        typical = self.known.metrics[goal.metric]
        noise = self.known.noise
        if goal.sign == "==":  # what counts is the distance from the target
            noise = noise.absolute(typical)
            before = [-goal.gain(typical, value) for value in before]
            after = [-goal.gain(typical, value) for value in after]
        comparison = _compared(noise, typical, before, after, goal.more_is_worse)
        scaled = _on_its_scale(resolution, comparison.noise, goal, typical)
        return replace(comparison, resolution=scaled, lasting=self._lasting(goal.metric))

    def of_guard(self, guard: MetricGuard, noise: Noise) -> GuardTest:
        metric = guard.metric
        bests, values = self._values(metric)
        bounds = [guard.bound(best, self.baseline_beside(metric, best)) for best in bests]
        repeated = [index for side, index in self.repeats if side == "after"]
        for index in repeated:  # of two tries, the better counts
            tries = values[index], self.repeats["after", index].metrics[metric]
            values[index] = min(tries) if guard.more_is_worse else max(tries)

        typical = self.known.metrics[metric]
        excess = _compared(noise, typical, bounds, values, guard.more_is_worse).reversed()
        far = SPIKE * math.sqrt(2) * excess.noise.spread
        costs = enumerate(zip(excess.before, excess.after, strict=True))
        far_beyond = [index for index, (value, bound) in costs if value - bound > far]
        return GuardTest(excess, far_beyond, [index for index in far_beyond if index in repeated])

    def _lasting(self, metric: str) -> frozenset[int]:
        """Find the pairs whose repeat is nearer to their own value than to the others'."""
        by_side = dict(zip(("before", "after"), self._values(metric), strict=True))
        lasting = set()
        for (side, index), repeat in self.repeats.items():
            values = by_side[side]
            usual = median(values[:index] + values[index + 1 :] or values)
            again = repeat.metrics[metric]
            if abs(again - values[index]) < abs(again - usual):
                lasting.add(index)
        return frozenset(lasting)

    def baseline_beside(self, metric: str, best: float) -> float:
        """Give the value that the baseline would have at a moment when best has this one."""
        recorded = self.known.metrics[metric]
        baseline = self.known.at_the_baseline[metric]
        if min(recorded, baseline, best) > 0:
            return baseline * best / recorded
        return baseline + best - recorded

    def of_metric(self, metric: str, noise: Noise, more_is_worse: bool) -> "SteadyValues":
        before, after = self._values(metric)
        typical = self.known.metrics[metric]
        comparison = _compared(noise, typical, before, after, more_is_worse)
        comparison = replace(comparison, lasting=self._lasting(metric))
        return SteadyValues(
            before=[before[index] for index in comparison.steady],
            after=[after[index] for index in comparison.steady],
            comparison=comparison,
            more_is_worse=more_is_worse,
        )

    def _values(self, metric: str) -> tuple[list[float], list[float]]:
        before = [reading.metrics[metric] for reading in self.before]
        after = [reading.metrics[metric] for reading in self.after]
        return before, after


@dataclass(frozen=True)
class SteadyValues:
    """One metric's values in the pairs that have no spike."""

    before: list[float]
    after: list[float]
    comparison: Comparison
    more_is_worse: bool

    @property
    def change(self) -> PairedChange:
        comparison = self.comparison
        is_relative = comparison.noise.relative
        rise = -comparison.mean if self.more_is_worse else comparison.mean
        margin = comparison.margin(0.975)
        before, after = fmean(self.before), fmean(self.after)
        change, low, high = after - before, rise - margin, rise + margin
        if is_relative:
            change, low, high = 100 * change / before, _percent(low), _percent(high)
        pairs = len(self.before)
        return PairedChange(
            before, after, change, low, high, is_relative, pairs, comparison.pairs - pairs
        )


def what_can_be_seen(goal: Goal, best: Reading, resolution: MinDelta | None) -> tuple[str, Reach]:
    """Word the least gain that a comparison with this noisy reading is likely to show."""
    assert best.noise
    typical = best.metrics[goal.metric]
    reach = Reach.of(best.noise, _on_its_scale(resolution, best.noise, goal, typical))
    gain = reach.least_gain
    if best.noise.relative:
        gain = abs(_percent(-gain if goal.more_is_worse else gain)) / 100
    return amount_of(gain, best.noise, goal.metric), reach


def amount_of(amount: float, noise: Noise, metric: str) -> str:
    """Word a share of a metric whose noise is relative, or else an amount in its unit."""
    if noise.relative:
        return f"{quantity('', float(f'{100 * amount:.2g}'))}%"
    return quantity(metric, float(f"{amount:.2g}"))


def _compared(
    noise: Noise, typical: float, before: list[float], after: list[float], more_is_worse: bool
) -> Comparison:
    if min(before + after) <= 0:  # where ratios mean nothing
        noise = noise.absolute(typical)
    costs_before = [noise.cost(value, more_is_worse) for value in before]
    costs_after = [noise.cost(value, more_is_worse) for value in after]
    return Comparison(noise, costs_before, costs_after)


def _on_its_scale(resolution: MinDelta | None, noise: Noise, goal: Goal, typical: float) -> float:
    if resolution is None:
        return 0
    amount = resolution.of(typical)
    if not noise.relative:
        return amount
    share = min(amount / typical, _LARGEST_SHARE)
    return abs(math.log1p(-share if goal.more_is_worse else share))


def _percent(logarithm: float) -> float:
    return 100 * math.expm1(min(logarithm, _LARGEST_EXPONENT))
