"""How much a noisy metric varies, and which of its measurements are spikes. Pure.

A cost is a value on a scale where more is worse. A busy machine only ever adds to a cost, so a
spike is looked for on that side alone. The limits were chosen by simulation: see
benchmarks/noise.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean, variance

BASELINE_SAMPLES = 10
BASELINE_SEEDS = 5  # the samples after these have the same ones again
MOST_SPIKES = 2  # among so few measurements; where more stand out, that is the noise itself
# In standard deviations. Those of the baseline are known from few samples, so they need more.
SPIKE = 4.35
_SPIKE_AT_THE_BASELINE = 4.7
_BY_SEED = 8  # times less variance for one seed than over all, which shows that the seed matters


@dataclass(frozen=True)
class Noise:
    """How much one measurement varies."""

    variance: float
    freedom: int
    relative: bool  # it grows with the value, so the test works on logarithms
    warms_up: bool = False  # the first run after a change is slower, and is not counted
    # The value depends on the seed, and `variance` is that for one seed. How a change fares from
    # seed to seed is then known only from its own pairs.
    by_seed: bool = False

    @property
    def spread(self) -> float:
        return math.sqrt(self.variance)

    def cost(self, value: float, more_is_worse: bool) -> float:
        scaled = math.log(value) if self.relative else value
        return scaled if more_is_worse else -scaled

    def absolute(self, typical: float) -> "Noise":
        """Give the same noise in the metric's own unit."""
        if not self.relative:
            return self
        return replace(self, variance=self.variance * typical**2, relative=False)


def calibrate(samples: Sequence[float], more_is_worse: bool = True) -> tuple[Noise, list[float]]:
    """Estimate the noise from repeated measurements of one commit, and give those that count."""
    scale = Noise(0, 0, relative=min(samples) > 0)
    costs = [scale.cost(value, more_is_worse) for value in samples]
    first, *rest = costs
    rest.sort()
    counted = rest[:-MOST_SPIKES]
    for cost in rest[-MOST_SPIKES:]:
        if _stands_out(cost, counted):
            break
        counted.append(cost)
    warms_up = _stands_out(first, counted)
    if not warms_up:
        counted.append(first)

    noise = Noise(variance(counted), len(counted) - 1, scale.relative, warms_up)
    of_one_seed = zip(costs[:BASELINE_SEEDS], costs[BASELINE_SEEDS:], strict=False)
    repeats = [(one - other) ** 2 / 2 for one, other in of_one_seed if {one, other} <= set(counted)]
    if repeats and _BY_SEED * fmean(repeats) < noise.variance:
        noise = replace(noise, variance=fmean(repeats), freedom=len(repeats), by_seed=True)
    return noise, [value for value, cost in zip(samples, costs, strict=True) if cost in counted]


def _stands_out(cost: float, others: list[float]) -> bool:
    spread = math.sqrt(variance(others))  # none where a tool rounds coarsely, which tells nothing
    return spread > 0 and abs(cost - fmean(others)) > _SPIKE_AT_THE_BASELINE * spread


def highest_without_a_spike(costs: Sequence[float], noise: Noise) -> float:
    """Go up through one commit's costs, until one lies far above all those below it."""
    lowest, *others = sorted(costs)
    usual = [lowest]
    for cost in others:
        if noise.variance and cost - fmean(usual) > SPIKE * noise.spread:
            break
        usual.append(cost)
    return usual[-1]


def student_quantile(probability: float, freedom: int) -> float:
    """Give a quantile of Student's t.

    It is exact up to two degrees of freedom. Beyond, it is series 26.7.5 of Abramowitz and Stegun.
    """
    if freedom == 1:
        return math.tan(math.pi * (probability - 0.5))
    if freedom == 2:
        return (2 * probability - 1) / math.sqrt(2 * probability * (1 - probability))
    z = NormalDist().inv_cdf(probability)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / freedom ** (power + 1) for power, term in enumerate(terms))


def interval(samples: Sequence[float]) -> tuple[float, float] | None:
    """The 95% confidence interval of the mean."""
    if len(samples) < 2:
        return None
    margin = student_quantile(0.975, len(samples) - 1) * math.sqrt(variance(samples) / len(samples))
    return fmean(samples) - margin, fmean(samples) + margin
