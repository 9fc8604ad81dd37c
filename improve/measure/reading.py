"""What one measurement found."""

from dataclasses import dataclass, field
from statistics import fmean


@dataclass(frozen=True)
class Reading:
    """The metrics of one measurement, or the reason that there are none."""

    samples: dict[str, list[float]] = field(default_factory=dict)  # an exact metric has one
    error: str | None = None
    passed: dict[str, int] = field(default_factory=dict)  # by test name; a name may recur
    failed: dict[str, int] = field(default_factory=dict)
    exit_code: int | None = None
    baseline_code: int | None = None  # without `exit_codes`, no later reading may exit above this
    output: str = ""  # bounded, and safe to show
    sources: dict[str, str] = field(default_factory=dict)  # the line or file that each metric came from
    warnings: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # needed metrics that nothing matched

    @classmethod
    def of(cls, metrics: dict[str, float]) -> "Reading":
        return cls({name: [value] for name, value in metrics.items()})

    @property
    def metrics(self) -> dict[str, float]:
        return {name: fmean(values) for name, values in self.samples.items()}
