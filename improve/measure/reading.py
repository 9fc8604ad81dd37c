"""What one measurement found."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from statistics import fmean

from improve.measure.noise import Noise
from improve.measure.titles import Title
from improve.recipe.report_formats import ReportedFinding

A_WRONG_VALUE = 'A wrong value is n + 1, text + "x", the other boolean, or a container of those.'


@dataclass(frozen=True, order=True)
class PlantedBug:
    """A small change to the source, which a test ought to notice."""

    path: str
    line: int
    change: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line} {self.change}"


@dataclass(frozen=True)
class BugTally:
    """What became of the bugs behind the metric `caught`. Paths are from the command's folder."""

    tree: str  # that they were planted in
    caught: list[PlantedBug]  # by an assertion
    crashed: list[PlantedBug]  # these count as caught too
    missed: list[PlantedBug]


@dataclass(frozen=True)
class Reading:
    """The metrics of one measurement, or the reason that there are none."""

    samples: dict[str, list[float]] = field(default_factory=dict)  # an exact metric has one
    error: str | None = None
    passed: dict[str, int] = field(default_factory=dict)  # by test name; a name may recur
    failed: dict[str, int] = field(default_factory=dict)
    exit_code: int | None = None
    baseline_code: int | None = None  # without `exit_codes`, no later reading may exit higher
    # The same for each stage before a pipe, by its text. One that is left out exited with 0.
    baseline_pipe_codes: dict[str, int] | None = None
    output: str = ""  # bounded, and safe to show
    sources: dict[str, str] = field(default_factory=dict)  # the line or file behind each metric
    reports: list[str] = field(default_factory=list)  # the paths of those that were written
    warnings: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # needed metrics that nothing matched
    uncovered: dict[str, list[int]] | None = None  # lines by file, where the tool gives them
    covered: dict[str, list[int]] | None = None  # likewise, if they were asked for
    statements: dict[str, int] = field(default_factory=dict)  # how many each of those files has
    is_merged: bool = False  # from runs of some test files; see merge.py
    findings: list[ReportedFinding] | None = None  # if they were asked for, and all are shown
    noise: Noise | None = None  # of the goal's metric
    guard_noise: dict[str, Noise] = field(default_factory=dict)  # of the guarded metrics that vary
    # The baseline's metrics. Noisy ones are as they would have been when this reading was taken.
    baseline_metrics: dict[str, float] = field(default_factory=dict, compare=False)
    seed: int | None = field(default=None, compare=False)  # if it was not the usual one
    cut_short: bool = False  # the error is that the command timed out or was killed
    seconds: float = field(default=0, compare=False)  # that the command took
    # What has been seen to vary by chance. flaky.py says what that does to the numbers.
    flaky: dict[str, int] = field(default_factory=dict)  # counted like `passed`
    excused: list[str] = field(default_factory=list)  # those of them that failed in this reading
    unsteady_lines: dict[str, list[int]] = field(default_factory=dict)
    # In best's reading, as one attempt is compared with it: what that calls its passing tests.
    renamed: dict[str, Title] = field(default_factory=dict, compare=False)
    bugs: BugTally | None = None  # if the measure plants any

    @classmethod
    def of(cls, metrics: dict[str, float]) -> "Reading":
        return cls({name: [value] for name, value in metrics.items()})

    @classmethod
    def merged(cls, readings: "Sequence[Reading]") -> "Reading":
        """Join measurements of one commit. A test has passed only if it passed in all of them."""
        samples: dict[str, list[float]] = {name: [] for name in readings[0].samples}
        for reading in readings:
            for name, values in samples.items():
                values += reading.samples.get(name, [])
        passed = reduce(operator.and_, (Counter(reading.passed) for reading in readings))
        failed = reduce(operator.or_, (Counter(reading.failed) for reading in readings))
        return replace(readings[0], samples=samples, passed=dict(passed), failed=dict(failed))

    @property
    def metrics(self) -> dict[str, float]:
        """Each metric's value, which for several samples is their mean."""
        return {name: _mean(values) for name, values in self.samples.items()}

    @property
    def at_the_baseline(self) -> dict[str, float]:
        return self.baseline_metrics or self.metrics

    @property
    def is_noisy(self) -> bool:
        """Whether the goal's metric or a guarded one varies."""
        return bool(self.noise or self.guard_noise)


def _mean(values: list[float]) -> float:
    if len(set(values)) == 1:
        return values[0]
    return float(f"{fmean(values):.9g}")
