"""The figures that a run reports. A noisy metric's are from pairs, never from different moments."""

from improve.measure.paired_change import PairedChange, rounded
from improve.record.history import History


def confirmed_change(history: History, metric: str) -> PairedChange | None:
    """Give what measuring best in turn with the starting commit has shown, if that was done."""
    return history.confirmed.paired.get(metric) if history.confirmed else None


def has_pairs(history: History, metric: str) -> bool:
    """Whether any attempt was measured in turn with best for this metric."""
    return any(metric in row.paired for row in history.iterations)


def before_and_after(history: History) -> tuple[float, float]:
    """Give the goal's metric at the starting commit and at best."""
    metric = history.recipe.goal.metric
    if change := confirmed_change(history, metric):
        return rounded(change.before), rounded(change.after)
    baseline = (history.iterations[0].metrics or {})[metric]
    if metric in history.best.paired:
        return rounded(baseline), rounded(best_so_far(history, metric)[-1])
    return baseline, (history.best.metrics or {})[metric]


def comparable_values(history: History, metric: str) -> list[float | None]:
    """List each row's value. A paired one is as it would have been when the baseline was taken."""
    values: list[float | None] = []
    best = None
    for row in history.iterations:
        value = (row.metrics or {}).get(metric)
        if metric in row.paired and best is not None:
            value = row.paired[metric].applied_to(best)
        if value is not None and row.verdict in ("baseline", "keep"):
            best = value
        values.append(value)
    return values


def best_so_far(history: History, metric: str) -> list[float]:
    """List the best commit's value as it stood after each iteration."""
    bests: list[float] = []
    for row, value in zip(history.iterations, comparable_values(history, metric), strict=True):
        if value is not None and row.verdict in ("baseline", "keep"):
            bests.append(value)
        elif bests:
            bests.append(bests[-1])
    return bests
