"""The metric over a run, as an SVG chart.

Positions are percentages, so that the chart fills any width while its text keeps its size.
"""

import math
from dataclasses import dataclass

from improve.record.events import Iteration
from improve.record.figures import best_so_far, comparable_values, has_pairs
from improve.record.history import History
from improve.report.html.markup import text
from improve.report.wording import headline, wording_for
from improve.text import quantity

_SHAPES = {
    "baseline": '<rect x="-4.5" y="-4.5" width="9" height="9"/>',
    "keep": '<circle r="5"/>',
    "revert": '<path d="M-4-4 4 4M-4 4 4-4"/>',
    "hold": '<path d="M0-6 6 0 0 6-6 0Z"/>',
    "above": '<path d="M0-5 5 4H-5Z"/>',
    "below": '<path d="M0 5 5-4H-5Z"/>',
    "unmeasured": '<circle r="4.5"/><path d="M-3 3 3-3"/>',
}
_NAMES = {"above": "above the scale", "below": "below the scale", "unmeasured": "no reading"}
_CROWDED = 30  # attempts
_UNITS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


@dataclass(frozen=True)
class _Scale:
    """Turns iterations and values into percentages of the chart's width and height."""

    low: float
    high: float
    last: int

    def x(self, iteration: float) -> float:
        return round(2 + 96 * iteration / self.last, 2)

    def y(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        clamped = min(1.05, max(-0.05, share))
        return round(94 - 88 * clamped, 2)


@dataclass(frozen=True)
class _Series:
    """What one chart shows."""

    metric: str
    target: float | None
    values: list[float | None]  # of each iteration
    best: list[float]


def figures(history: History) -> str:
    """Draw the goal's metric, and each guarded one."""
    if not wording_for(history).has_chart or not history.attempts:
        return ""
    recipe = history.recipe
    targets = {recipe.goal.metric: recipe.goal.target, **dict.fromkeys(recipe.guarded_metrics)}
    drawn = []
    for metric, target in targets.items():
        values = comparable_values(history, metric)
        drawn.append(
            _figure(history, _Series(metric, target, values, best_so_far(history, metric)))
        )
    return "".join(drawn)


def _figure(history: History, series: _Series) -> str:
    """Draw a chart with its legend. It is empty if there is nothing to draw."""
    scale = _scale(series)
    if scale is None:
        return ""
    drawing = _axes(series.metric, scale)
    if series.target is not None:
        drawing.append(_horizontal_line("goal", scale.y(series.target)))
    drawing.append(_best_line(series.best, scale))
    shapes = set()
    for it, value in zip(history.iterations, series.values, strict=True):
        shapes.add(_shape_of(it, value, scale))
        drawing.append(_marker(it, series.metric, value, scale))
    classes = "plot crowded" if scale.last > _CROWDED else "plot"
    is_the_goal = series.metric == history.recipe.goal.metric
    label = headline(history) if is_the_goal else series.metric
    return (
        f'<figure class="card"><svg class="{classes}" role="group" '
        f'aria-label="{text(label)}">{"".join(drawing)}</svg>'
        f"<figcaption>{_subject(history, series.metric)}{_legend(series, shapes)}</figcaption>"
        "</figure>"
    )


def _subject(history: History, metric: str) -> str:
    """Say what a chart shows, unless the page's heading does."""
    is_paired = has_pairs(history, metric)
    if not is_paired and not history.recipe.guarded_metrics:
        return ""
    how = ", from paired changes" if is_paired else ""
    return f"<span><b>{text(metric)}</b>{how}</span>"


def _best_line(best: list[float], scale: _Scale) -> str:
    steps = "".join(f"H{scale.x(number)}V{scale.y(value)}" for number, value in enumerate(best))
    return (
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<path class="best" d="M{scale.x(0)} {scale.y(best[0])}{steps}"/></svg>'
    )


def _legend(series: _Series, shapes: set[str]) -> str:
    symbols = {_NAMES.get(shape, shape): _mark(shape) for shape in _SHAPES if shape in shapes}
    symbols["best so far"] = '<path class="best" d="M-9 0H9"/>'
    if series.target is not None:
        goal = quantity(series.metric, series.target)
        symbols[f"goal: {goal}"] = '<path class="goal" d="M-9 0H9"/>'
    return "".join(
        f'<span><svg viewBox="-9 -9 18 18" aria-hidden="true">{symbol}</svg>{name}</span>'
        for name, symbol in symbols.items()
    )


def _scale(series: _Series) -> _Scale | None:
    """Choose a scale for the best values, the goal and near misses.

    A wild reading stays outside it, or it would flatten the rest.
    """
    core = series.best if series.target is None else [*series.best, series.target]
    low, high = min(core), max(core)
    reach = (high - low) or abs(low) or 1
    floor, ceiling = low - reach, high + reach
    for value in series.values:
        if value is not None and floor <= value <= ceiling:
            low, high = min(low, value), max(high, value)
    if low == high:
        low, high = low - reach / 2, high + reach / 2
    if not 1e-300 < high - low < 1e300:
        return None
    return _Scale(low, high, len(series.values) - 1)


def _ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    """List about six round numbers from `low` to `high`."""
    rough = max((high - low) / 6, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = min(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    first = math.ceil(low / step)
    last = math.floor(high / step + 1e-9)
    return [float(f"{n * step:.12g}") for n in range(first, last + 1)]


def _unit(scale: _Scale) -> tuple[float, str]:
    """Choose what the vertical axis counts in, such as thousands, and its suffix."""
    for size, suffix in _UNITS:
        if scale.high - scale.low >= 5 * size:
            return size, suffix
    return 1, ""


def _axes(metric: str, scale: _Scale) -> list[str]:
    drawn = []
    margin = (scale.high - scale.low) / 25
    size, suffix = _unit(scale)
    for value in _ticks(scale.low - margin, scale.high + margin):
        y = scale.y(value)
        label = quantity(metric, value / size) + suffix
        drawn.append(_horizontal_line("grid", y))
        drawn.append(f'<text class="y" x="-8" y="{y}%">{label}</text>')
    for number in _ticks(0, scale.last, least_step=1):
        drawn.append(f'<text x="{scale.x(number)}%" y="100%" dy="18">{number:.0f}</text>')
    drawn.append('<text x="50%" y="100%" dy="36">iteration</text>')
    return drawn


def _horizontal_line(css_class: str, y: float) -> str:
    return f'<line class="{css_class}" x2="100%" y1="{y}%" y2="{y}%"/>'


def _shape_of(it: Iteration, value: float | None, scale: _Scale) -> str:
    if value is None:
        return "unmeasured"
    if value > scale.high:
        return "above"
    if value < scale.low:
        return "below"
    return "revert" if it.is_lost else it.verdict


def _mark(shape: str) -> str:
    return f'<g class="mark {shape}">{_SHAPES[shape]}</g>'


def _marker(it: Iteration, metric: str, value: float | None, scale: _Scale) -> str:
    """Draw one iteration's point. An attempt's links to its fold."""
    shape = _shape_of(it, value, scale)
    shown = "-" if value is None else quantity(metric, value)
    y = 100 if value is None else scale.y(value)
    title = text(f"{it.iteration} · {it.fate} · {shown} · {it.action}")
    point = (
        f'<svg x="{scale.x(it.iteration)}%" y="{y}%"><title>{title}</title>'
        f'<circle class="reach" r="10"/>{_mark(shape)}</svg>'
    )
    if it.verdict == "baseline":
        return point
    return f'<a href="#attempt-{it.iteration}" tabindex="-1">{point}</a>'
