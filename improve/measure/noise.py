"""Telling a gain from luck: a sequential test on pairs of interleaved measurements. Pure.

Each pair measures best and the attempt back to back, so slow drift cancels. After each pair the mean gain is
compared with its standard error, and measuring stops as soon as the answer is clear either way. The boundaries were
chosen by simulation: see benchmarks/noise.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, median, variance

BASELINE_SAMPLES = 10
LEAST_PAIRS = 3  # before a gain is believed, so that one outlier cannot decide
MOST_PAIRS = 12
_LOOK_ALPHA = 0.0012  # the chance of a false gain that each look may add
_GIVE_UP = (
    0.85,
    1.9,
)  # stop when the summed gain, in standard deviations, is below slope * pairs - offset
_MOST_PRIOR = (
    30  # degrees of freedom granted to earlier measurements; the machine may have changed since
)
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
    relative = min(samples) > 0
    first, *rest = [math.log(value) if relative else value for value in samples]
    warms_up = variance(rest) > 0 and abs(first - median(rest)) > _COLD * math.sqrt(variance(rest))
    counted = rest if warms_up else [first, *rest]
    return Noise(variance(counted), len(counted) - 1, relative, warms_up)


def student_quantile(probability: float, freedom: int) -> float:
    """Exact up to two degrees of freedom; beyond, the series of Abramowitz and Stegun, 26.7.5."""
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
    """`gains` has one entry per pair, on the noise's scale, and positive where the attempt was ahead."""

    noise: Noise
    gains: tuple[float, ...]

    @property
    def pooled(self) -> Noise:
        """The noise as known after this comparison."""
        own, prior = len(self.gains) - 1, min(self.noise.freedom, _MOST_PRIOR)
        seen = variance(self.gains) / 2 if own else 0
        pooled = (prior * self.noise.variance + own * seen) / (prior + own)
        return Noise(pooled, prior + own, self.noise.relative, self.noise.warms_up)

    @property
    def mean(self) -> float:
        return fmean(self.gains)

    def margin(self, probability: float) -> float:
        noise = self.pooled
        return (
            student_quantile(probability, noise.freedom)
            * noise.spread
            * math.sqrt(2 / len(self.gains))
        )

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
        slope, offset = _GIVE_UP
        hopeless = sum(self.gains) <= (
            slope * len(self.gains) - offset
        ) * self.pooled.spread * math.sqrt(2)
        return self.is_gain or hopeless or len(self.gains) >= MOST_PAIRS

    def describe(self, rising: bool) -> str:
        """The interval of the metric's own change. `rising` says that a gain makes it larger."""
        ends = sorted(
            (self.mean + side * self.margin(0.975)) * (1 if rising else -1) for side in (-1, 1)
        )
        low, high = (
            f"{100 * math.expm1(min(end, 20)):+.1f}%" if self.noise.relative else f"{end:+.3g}"
            for end in ends
        )
        return f"{low} to {high} at 95%, from {len(self.gains)} pair{'s' * (len(self.gains) > 1)}"
