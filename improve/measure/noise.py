"""Telling a gain from luck: a sequential test on pairs of interleaved measurements. Pure.

Each pair measures best and the attempt back to back, so slow drift cancels. After each pair the
mean gain is compared with its standard error, and measuring stops as soon as the answer is clear
either way. The boundaries were chosen by simulation: see benchmarks/noise.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, median, variance

from improve.text import count

BASELINE_SAMPLES = 10
LEAST_PAIRS = 3  # before a gain is believed, so that one outlier cannot decide
MOST_PAIRS = 12
_LOOK_ALPHA = 0.0012  # the chance of a false gain that each look may add
# Measuring stops when the summed gain, in standard deviations, is below slope * pairs - offset.
_GIVE_UP_SLOPE = 0.85
_GIVE_UP_OFFSET = 1.9
_MOST_PRIOR = 30  # degrees of freedom granted to earlier measurements, since the machine may change
_COLD = 3  # standard deviations by which a first run must stand out to count as a warm-up


@dataclass(frozen=True)
class Noise:
    """How much one measurement varies."""

    variance: float
    freedom: int
    relative: bool  # it grows with the value, so the test works on logarithms
    warms_up: bool = False  # the first run after a change is slower, and is not counted

    @property
    def spread(self) -> float:
        return math.sqrt(self.variance)


def calibrate(samples: Sequence[float]) -> Noise:
    """Estimate the noise from repeated measurements of one commit."""
    relative = min(samples) > 0
    first, *rest = [math.log(value) if relative else value for value in samples]
    spread = math.sqrt(variance(rest))
    warms_up = spread > 0 and abs(first - median(rest)) > _COLD * spread
    counted = rest if warms_up else [first, *rest]
    return Noise(variance(counted), len(counted) - 1, relative, warms_up)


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


@dataclass(frozen=True)
class Comparison:
    """The pairs that are measured so far, and what they show."""

    noise: Noise
    gains: tuple[float, ...]  # on the noise's scale, and positive where the attempt was ahead

    @property
    def pooled(self) -> Noise:
        """The noise as known after this comparison."""
        own = len(self.gains) - 1
        prior = min(self.noise.freedom, _MOST_PRIOR)
        seen = variance(self.gains) / 2 if own else 0
        pooled = (prior * self.noise.variance + own * seen) / (prior + own)
        return Noise(pooled, prior + own, self.noise.relative, self.noise.warms_up)

    @property
    def mean(self) -> float:
        return fmean(self.gains)

    def margin(self, probability: float) -> float:
        noise = self.pooled
        quantile = student_quantile(probability, noise.freedom)
        return quantile * noise.spread * math.sqrt(2 / len(self.gains))

    @property
    def is_gain(self) -> bool:
        pairs = len(self.gains)
        # Timings have long tails, so most pairs must agree as well.
        steady = pairs >= LEAST_PAIRS and sum(gain > 0 for gain in self.gains) > 0.7 * pairs
        return steady and self.mean > self.margin(1 - _LOOK_ALPHA)

    @property
    def is_loss(self) -> bool:
        return -self.mean > self.margin(0.975)

    @property
    def is_settled(self) -> bool:
        pairs = len(self.gains)
        deviations = _GIVE_UP_SLOPE * pairs - _GIVE_UP_OFFSET
        hopeless = sum(self.gains) <= deviations * self.pooled.spread * math.sqrt(2)
        return self.is_gain or hopeless or pairs >= MOST_PAIRS

    def describe(self, rising: bool) -> str:
        """Give the interval of the metric's change. `rising` says that a gain makes it larger."""
        change = self.mean if rising else -self.mean
        margin = self.margin(0.975)
        low = self._shown(change - margin)
        high = self._shown(change + margin)
        return f"{low} to {high} at 95%, from {count(len(self.gains), 'pair')}"

    def _shown(self, change: float) -> str:
        if self.noise.relative:
            return f"{100 * math.expm1(min(change, 20)):+.1f}%"
        return f"{change:+.3g}"
