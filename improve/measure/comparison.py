"""Telling a gain from luck: a sequential test on pairs of interleaved measurements. Pure.

Each pair measures two commits back to back, so slow drift cancels. After each pair the mean gain
is compared with its standard error, and measuring stops as soon as the answer is clear either way.
The boundaries were chosen by simulation: see benchmarks/noise.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, variance
from typing import Literal

from improve.measure.noise import MOST_SPIKES, Noise, highest_without_a_spike, student_quantile

Side = Literal["before", "after"]

LEAST_PAIRS = 3  # before a gain is believed
USUAL_MOST_PAIRS = 17
MOST_PAIRS = 200  # however fine a resolution is asked for
_SEEN = 2.2  # the gain, in spreads, that the usual pairs find over nine times in ten
_LOOK_ALPHA = 0.00112  # the chance of a false gain that each look may add
_MAJORITY = 0.15  # how far beyond half the share of pairs must be that agree on a gain
# Measuring stops when the summed gain, in standard deviations, is below slope * pairs - offset.
_GIVE_UP_SLOPE = 0.94
_GIVE_UP_OFFSET = 1.98
_MOST_PRIOR = 40  # degrees of freedom granted to earlier measurements, since the machine may change


@dataclass(frozen=True)
class Reach:
    """What a comparison is prepared to measure, and the gain that this lets it see."""

    most_pairs: int
    least_gain: float  # on the noise's scale

    @classmethod
    def of(cls, noise: Noise, resolution: float) -> "Reach":
        """A gain half as large takes four times the pairs. A resolution of 0 asks for nothing."""
        usual_gain = _SEEN * noise.spread
        fineness = usual_gain / resolution if resolution else 1
        wanted = USUAL_MOST_PAIRS * fineness * fineness
        pairs = math.ceil(min(max(wanted, USUAL_MOST_PAIRS), MOST_PAIRS))
        return cls(pairs, usual_gain * math.sqrt(USUAL_MOST_PAIRS / pairs))

    @property
    def fineness(self) -> float:
        """How many times smaller than the usual one the gain is."""
        return math.sqrt(self.most_pairs / USUAL_MOST_PAIRS)


@dataclass(frozen=True)
class Comparison:
    """The costs of the pairs that are measured so far, and whether they show `after` to be less."""

    noise: Noise
    before: Sequence[float]
    after: Sequence[float]
    resolution: float = 0  # on the noise's scale
    lasting: frozenset[int] = frozenset()  # the pairs whose spike came again with the same seed

    def reversed(self) -> "Comparison":
        """Give the comparison in which it is a loss that must be shown."""
        return replace(self, before=self.after, after=self.before)

    @property
    def pairs(self) -> int:
        return len(self.before)

    @cached_property
    def spikes(self) -> dict[int, Side]:
        """The pairs in which one side stands out and the other does not, if those are rare."""
        most_before = highest_without_a_spike(self.before, self.noise)
        most_after = highest_without_a_spike(self.after, self.noise)
        found: dict[int, Side] = {}
        for index, (old, new) in enumerate(zip(self.before, self.after, strict=True)):
            if (old > most_before) != (new > most_after):
                found[index] = "before" if old > most_before else "after"
        most = min(max(MOST_SPIKES, self.pairs // 3), self.pairs - 1)
        return found if len(found) <= most else {}

    @cached_property
    def steady(self) -> list[int]:
        """The indexes of the pairs that count."""
        passing = self.spikes.keys() - self.lasting
        return [index for index in range(self.pairs) if index not in passing]

    @cached_property
    def gains(self) -> list[float]:
        return [self.before[index] - self.after[index] for index in self.steady]

    @cached_property
    def pooled(self) -> Noise:
        """The noise as known after this comparison."""
        own = len(self.gains) - 1
        if not own:
            return self.noise
        prior = 0 if self.noise.by_seed else min(self.noise.freedom, _MOST_PRIOR)
        seen = variance(self.gains) / 2
        pooled = (prior * self.noise.variance + own * seen) / (prior + own)
        return replace(self.noise, variance=pooled, freedom=prior + own)

    @cached_property
    def reach(self) -> Reach:
        return Reach.of(self.pooled, self.resolution)

    @property
    def mean(self) -> float:
        return fmean(self.gains)

    def margin(self, probability: float) -> float:
        noise = self.pooled
        quantile = student_quantile(probability, noise.freedom)
        return quantile * noise.spread * math.sqrt(2 / len(self.gains))

    @property
    def is_gain(self) -> bool:
        fineness = self.reach.fineness
        # Pairs with a spike vote too, so a change that is often much slower cannot pass for a gain.
        ahead = sum(old > new for old, new in zip(self.before, self.after, strict=True))
        most_agree = ahead > (0.5 + _MAJORITY / fineness) * self.pairs
        # A finer test has more looks, so each may add less.
        is_clear = self.mean > self.margin(1 - _LOOK_ALPHA / fineness**1.5)
        return len(self.gains) >= LEAST_PAIRS and most_agree and is_clear

    @property
    def is_likely_a_gain(self) -> bool:
        """Whether the 95% interval lies above zero. That is too little to keep a change by."""
        return self.mean > self.margin(0.975)

    @property
    def is_likely_a_loss(self) -> bool:
        return -self.mean > self.margin(0.975)

    @property
    def is_loss(self) -> bool:
        """Measuring stops early where an attempt is behind, so this takes as much as a gain."""
        return -self.mean > self.margin(1 - _LOOK_ALPHA)

    @property
    def is_settled(self) -> bool:
        if self.pairs < 2:
            return False  # one pair cannot show whether it has a spike
        return self.is_gain or self._is_hopeless or self.pairs >= self.reach.most_pairs

    @property
    def _is_hopeless(self) -> bool:
        fineness = self.reach.fineness
        deviations = _GIVE_UP_SLOPE * len(self.gains) / fineness - _GIVE_UP_OFFSET * fineness
        return sum(self.gains) <= deviations * self.pooled.spread * math.sqrt(2)
