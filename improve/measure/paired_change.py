"""What measuring two commits in turn has shown of one metric, as it is stored and shown."""

from dataclasses import dataclass

from improve.text import count, quantity


@dataclass(frozen=True)
class PairedChange:
    """A metric at two commits that were measured in turn, so that the machine was the same."""

    before: float
    after: float
    change: float
    low: float  # the 95% interval of the change
    high: float
    is_relative: bool  # whether those three are in per cent of `before`
    pairs: int
    spikes: int = 0  # further pairs, which were left out

    def applied_to(self, value: float) -> float:
        """Move a value from another moment by as much as the metric moved here."""
        if self.is_relative:
            return value * self.after / self.before
        return value + self.after - self.before

    @property
    def shown(self) -> str:
        return self._signed(self.change)

    @property
    def shown_interval(self) -> str:
        return f"{self._signed(self.low)} to {self._signed(self.high)}"

    @property
    def certainty(self) -> str:
        left_out = f", without {count(self.spikes, 'spike')}" if self.spikes else ""
        return f"{self.shown_interval} at 95%, from {count(self.pairs, 'pair')}{left_out}"

    def describe(self, metric: str) -> str:
        values = f"{roughly(metric, self.before)} → {roughly(metric, self.after)}"
        return f"{metric} {values} ({self.certainty})"

    def _signed(self, change: float) -> str:
        if not self.is_relative:
            return f"{change:+.3g}"
        return f"{change:+.1f}%" if abs(change) >= 0.1 else f"{change:+.1g}%"


def rounded(value: float) -> float:
    """Drop the digits of a noisy value that mean nothing."""
    return float(f"{value:.4g}")


def roughly(metric: str, value: float) -> str:
    return quantity(metric, rounded(value))
