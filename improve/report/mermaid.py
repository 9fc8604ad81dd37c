"""The best value over a run, as a chart that GitHub and GitLab draw by themselves."""

from decimal import Decimal

from improve.record.figures import best_so_far
from improve.record.history import History
from improve.report.content.metric import chart_title
from improve.report.wording import wording_for
from improve.text import paragraphs, quantity

_MOST_POINTS = 60  # under 2,000 characters in all; a forge refuses to draw a long text
_MOST_LABELS = 13
_FEWEST_POINTS = 3
_MOST_GUARDED = 3
_LONGEST_NAME = 40
# Mermaid reads plain decimals only.
_LARGEST_VALUE = 1e15
_SMALLEST_RANGE = 1e-7
# Mermaid's own first colour is too pale to see. These two show on a light page and on a dark one.
_CONFIG = """---
config:
  xyChart: {height: 330}
  themeVariables: {xyChart: {plotColorPalette: "#2da44e, #8c959f"}}
---"""


def charts(history: History) -> str:
    """Draw the goal's metric, and each guarded one."""
    if not wording_for(history).has_chart:
        return ""
    recipe = history.recipe
    drawn = [_chart(history, recipe.goal.metric, recipe.goal.target)]
    drawn += [_chart(history, metric, None) for metric in recipe.guarded_metrics[:_MOST_GUARDED]]
    return paragraphs(drawn)


def _chart(history: History, metric: str, target: float | None) -> str:
    """It is empty if the metric has not moved, or not so that Mermaid can express it."""
    values = best_so_far(history, metric)
    if len(values) < _FEWEST_POINTS or min(values) == max(values):
        return ""
    drawn = values if target is None else [*values, target]
    low, high = min(drawn), max(drawn)
    if max(high, -low) >= _LARGEST_VALUE or high - low < _SMALLEST_RANGE:
        return ""

    points = _sampled(values)
    labels_each_point = len(points) <= _MOST_LABELS
    x_axis = str(list(range(len(points)))) if labels_each_point else f"0 --> {len(values) - 1}"
    title = chart_title(history, metric)
    lines = [_line(points)]
    if target is not None:
        title += f", and the goal of {quantity(metric, target)}"
        length = len(points) if labels_each_point else 2
        lines.append(_line([target] * length))
    name = metric[:_LONGEST_NAME]  # a metric's name is one word, and holds no quote
    return "\n".join(
        [
            "```mermaid",
            _CONFIG,
            "xychart-beta",
            f'  title "{title}"',
            f'  x-axis "iteration" {x_axis}',
            f'  y-axis "{name}" {_y_range(low, high)}',
            *lines,
            "```",
        ]
    )


def _sampled(values: list[float]) -> list[float]:
    """Choose evenly spaced values, the first and the last among them."""
    points = min(len(values), _MOST_POINTS)
    last = len(values) - 1
    return [values[round(index * last / (points - 1))] for index in range(points)]


def _y_range(low: float, high: float) -> str:
    margin = (high - low) / 20
    floor = low - margin if low < 0 else max(0, low - margin)
    return f"{_plain(floor)} --> {_plain(high + margin)}"


def _line(values: list[float]) -> str:
    return f"  line [{', '.join(map(_plain, values))}]"


def _plain(value: float) -> str:
    """Write a number without an exponent."""
    digits = f"{round(value, 10):.15g}"
    return f"{Decimal(digits):f}"
