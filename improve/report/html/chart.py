"""The metric over a run, in SVG. Places are percentages, so that it fills any width while its text keeps its size."""

import math
from dataclasses import dataclass

from improve.record.events import Iteration
from improve.record.history import History
from improve.report.content.metric import best_so_far
from improve.report.html.markup import text
from improve.report.wording import headline, value_of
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
    low: float
    high: float
    last: int

    def x(self, iteration: float) -> float:
        return round(2 + 96 * iteration / self.last, 2)

    def y(self, value: float) -> float:
        return round(
            94 - 88 * min(1.05, max(-0.05, (value - self.low) / (self.high - self.low))), 2
        )


def figure(history: History) -> str:
    goal, best = history.recipe.goal, best_so_far(history)
    if history.task or not history.attempts or (scale := _scale(history, best)) is None:
        return ""
    kinds = [_kind(history, it, scale) for it in history.iterations]
    steps = "".join(f"H{scale.x(number)}V{scale.y(value)}" for number, value in enumerate(best))
    drawing = [
        *_axes(goal.metric, scale),
        "" if goal.target is None else _level("goal", scale.y(goal.target)),
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<path class="best" d="M{scale.x(0)} {scale.y(best[0])}{steps}"/></svg>',
        *(
            _marker(history, it, kind, scale)
            for it, kind in zip(history.iterations, kinds, strict=True)
        ),
    ]
    keys = [
        (f'<g class="mark {k}">{shape}</g>', _NAMES.get(k, k))
        for k, shape in _SHAPES.items()
        if k in kinds
    ]
    keys.append(('<path class="best" d="M-9 0H9"/>', "best so far"))
    if goal.target is not None:
        keys.append(
            ('<path class="goal" d="M-9 0H9"/>', f"goal: {quantity(goal.metric, goal.target)}")
        )
    legend = "".join(
        f'<span><svg viewBox="-9 -9 18 18" aria-hidden="true">{k}</svg>{name}</span>'
        for k, name in keys
    )
    return (
        f'<figure class="card"><svg class="plot{" crowded" * (scale.last > _CROWDED)}" role="group" '
        f'aria-label="{text(headline(history))}">{"".join(drawing)}</svg><figcaption>{legend}</figcaption></figure>'
    )


def _scale(history: History, best: list[float]) -> _Scale | None:
    """Wide enough for the goal and for near misses. One wild reading must not flatten the rest."""
    target = history.recipe.goal.target
    core = [*best, *([] if target is None else [target])]
    reach = (max(core) - min(core)) or abs(core[0]) or 1
    values = [value for it in history.attempts if (value := history.value(it)) is not None]
    core += [value for value in values if min(core) - reach <= value <= max(core) + reach]
    low, high = (
        (min(core), max(core))
        if min(core) < max(core)
        else (core[0] - reach / 2, core[0] + reach / 2)
    )
    return _Scale(low, high, len(history.attempts)) if 1e-300 < high - low < 1e300 else None


def _ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    rough = max((high - low) / 6, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [
        float(f"{n * step:.12g}")
        for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)
    ]


def _axes(metric: str, scale: _Scale) -> list[str]:
    drawn, margin = [], (scale.high - scale.low) / 25
    for value in _ticks(scale.low - margin, scale.high + margin):
        size, unit = next(
            (pair for pair in _UNITS if scale.high - scale.low >= 5 * pair[0]), (1, "")
        )
        label = f'<text class="y" x="-8" y="{scale.y(value)}%">{quantity(metric, value / size)}{unit}</text>'
        drawn.append(_level("grid", scale.y(value)) + label)
    drawn += [
        f'<text x="{scale.x(n)}%" y="100%" dy="18">{n:.0f}</text>' for n in _ticks(0, scale.last, 1)
    ]
    return [*drawn, '<text x="50%" y="100%" dy="36">iteration</text>']


def _level(kind: str, y: float) -> str:
    return f'<line class="{kind}" x2="100%" y1="{y}%" y2="{y}%"/>'


def _kind(history: History, it: Iteration, scale: _Scale) -> str:
    if (value := history.value(it)) is None:
        return "unmeasured"
    return "above" if value > scale.high else "below" if value < scale.low else it.verdict


def _marker(history: History, it: Iteration, kind: str, scale: _Scale) -> str:
    y = 100 if (value := history.value(it)) is None else scale.y(value)
    title = text(f"{it.iteration} · {it.verdict} · {value_of(history, it)} · {it.action}")
    mark = (
        f'<svg x="{scale.x(it.iteration)}%" y="{y}%"><title>{title}</title>'
        f'<circle class="reach" r="10"/><g class="mark {kind}">{_SHAPES[kind]}</g></svg>'
    )
    return f'<a href="#attempt-{it.iteration}" tabindex="-1">{mark}</a>' if it.iteration else mark
