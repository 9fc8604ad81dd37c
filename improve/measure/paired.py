"""What measuring two commits in turn has shown of one metric, as it is stored and shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PairedChange:
    """A metric at two commits that were measured in turn, so that the machine was the same."""

    before: float
    after: float
    low: float  # the 95% interval of the change
    high: float
    is_relative: bool  # whether that interval is in per cent of `before`
    pairs: int
