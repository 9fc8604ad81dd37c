"""A run as programs see it: `improve.run()` returns this, and `--json` prints it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from improve.decide import Result, Stop, result_of
from improve.errors import ImproveError
from improve.measure.paired_change import PairedChange
from improve.record.events import Ended, Iteration, Proposed
from improve.record.history import History, Usage, cost_by_role
from improve.text import plain

JSON_VERSION = 1
_UNFINISHED = Ended("interrupted", "The run has not ended: it is still going, or it was killed.")
# Fields of a row that only we need.
_PRIVATE = (
    "rung",
    "target",
    "tip",
    "tree",
    "cause",
    "corrected_best",
    "removed",
    "gates_not_run",
    "suite_seconds",
    "is_incremental",
    "drops",
    "not_flaky",
)


@dataclass(frozen=True)
class Run:
    """The record of a run: its result, its best commit, and a row for each iteration."""

    run: str
    result: Result
    stop: Stop
    reason: str
    goal: str
    base: str
    head: str
    branch: str | None
    baseline: dict[str, float]
    best: dict[str, float]
    cost_usd: float | None
    iterations: list[Iteration]
    notes: list[str]
    usage: dict[str, Usage]  # by worker
    version: int = JSON_VERSION
    cost_by_role: dict[str, float | None] = field(default_factory=dict)
    flaky: list[str] = field(default_factory=list)  # tests, and guards' commands
    bugs: list[str] = field(default_factory=list)  # the workers' claims, unverified
    steering: list[str] = field(default_factory=list)  # from `improve steer`, the oldest first
    # By noisy metric: `base` and `head`, as they were measured in turn at the end.
    paired: dict[str, PairedChange] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        fields: dict[str, Any] = {"version": self.version} | vars(self)
        fields["baseline"] = as_json(self.baseline)
        fields["best"] = as_json(self.best)
        fields["iterations"] = [_row_as_json(row) for row in self.iterations]
        fields["usage"] = {worker: asdict(usage) for worker, usage in self.usage.items()}
        fields["paired"] = {metric: asdict(change) for metric, change in self.paired.items()}
        return fields


def _row_as_json(row: Iteration) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(row).items() if name not in _PRIVATE}
    return fields | {"metrics": as_json(row.metrics)}


def as_json(metrics: Mapping[str, float] | None) -> dict[str, float] | None:
    return None if metrics is None else {name: plain(value) for name, value in metrics.items()}


def claimed_bugs(*histories: History) -> list[str]:
    """List each bug that a worker says it has found once, whatever became of its attempt."""
    distinct: dict[str, str] = {}
    for history in histories:
        attempts: list[Iteration | Proposed] = [*history.attempts, *history.waiting.values()]
        for attempt in attempts:
            for bug in attempt.bugs:
                distinct.setdefault(bug.casefold().replace("`", "").rstrip("."), bug)
    return list(distinct.values())


def steering_of(history: History) -> list[str]:
    return [steered.text for steered in history.steering]


def run_of(history: History) -> Run:
    if not history.iterations:
        raise ImproveError(
            f"The run {history.run} has no baseline yet. Continue it with `improve resume`."
        )
    ended = history.ended or _UNFINISHED
    return Run(
        run=history.run,
        result=result_of(ended.stop, history.recipe.goal, kept=bool(history.keeps)),
        stop=ended.stop,
        reason=ended.reason,
        goal=history.goal,
        base=history.started.base,
        head=history.head,
        branch=ended.branch,
        baseline=history.iterations[0].metrics or {},
        best=history.best.metrics or {},
        cost_usd=history.cost_usd,
        iterations=list(history.iterations),
        notes=list(history.notes),
        usage=dict(history.usage),
        cost_by_role=cost_by_role(history.usage),
        flaky=list(history.flaky),
        bugs=claimed_bugs(history),
        steering=steering_of(history),
        paired=dict(history.confirmed.paired) if history.confirmed else {},
    )
