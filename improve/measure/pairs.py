"""What the readings of two commits, taken in turn, show of the goal and of the guards. Pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from improve.measure.comparison import Comparison, Reach
from improve.measure.noise import Noise
from improve.measure.paired import PairedChange
from improve.measure.reading import Reading
from improve.recipe.goal import Goal, MetricGuard, MinDelta
from improve.text import quantity

_LARGEST_EXPONENT = 20
_LARGEST_SHARE = 0.99


@dataclass(frozen=True)
class Pairs:
    """The readings so far. The two at one index were taken back to back, with one seed."""

    known: Reading  # of best, on record, with the noise of each metric
    before: Sequence[Reading]
    after: Sequence[Reading]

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
        return replace(comparison, resolution=scaled)

    def breaks(self, guard: MetricGuard, noise: Noise) -> Comparison:
        """Give the comparison in which a gain means that the guard is clearly broken."""
        before, after = self._values(guard.metric)
        limits = [guard.bound(best, self.baseline_beside(guard.metric, best)) for best in before]
        typical = self.known.metrics[guard.metric]
        return _compared(noise, typical, limits, after, guard.more_is_worse).reversed()

    def baseline_beside(self, metric: str, best: float) -> float:
        """Give the value that the baseline would have at a moment when best has this one."""
        recorded = self.known.metrics[metric]
        baseline = self.known.at_the_baseline[metric]
        if min(recorded, baseline, best) > 0:
            return baseline * best / recorded
        return baseline + best - recorded

    def of_metric(self, metric: str, noise: Noise, more_is_worse: bool) -> "MetricPairs":
        before, after = self._values(metric)
        typical = self.known.metrics[metric]
        comparison = _compared(noise, typical, before, after, more_is_worse)
        return MetricPairs(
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
class MetricPairs:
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
        change, low, high = (
            _percent(it) if is_relative else it for it in (rise, rise - margin, rise + margin)
        )
        before, after = fmean(self.before), fmean(self.after)
        return PairedChange(before, after, change, low, high, is_relative, len(self.before))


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
