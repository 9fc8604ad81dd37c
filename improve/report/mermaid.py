"""The best value over a run, as a chart that GitHub and GitLab draw by themselves."""

from decimal import Decimal

from improve.record.history import History
from improve.report.content.metric import best_so_far
from improve.text import quantity

_MOST_POINTS = 60  # under 2,000 characters in all; a forge refuses to draw a long text
_MOST_LABELS = 13
# Mermaid's own first colour is too pale to see. These two show on a light page and on a dark one.
_CONFIG = """---
config:
  xyChart: {height: 330}
  themeVariables: {xyChart: {plotColorPalette: "#2da44e, #8c959f"}}
---"""


def chart(history: History) -> str:
    """Empty where there is no progress to draw, or none that Mermaid's plain decimals can express."""
    goal, values = history.recipe.goal, best_so_far(history)
    ends = [*values, *([] if goal.target is None else [goal.target])]
    low, high, last = min(ends), max(ends), len(values) - 1
    if (
        history.task
        or last < 2
        or min(values) == max(values)
        or max(high, -low) >= 1e15
        or high - low < 1e-7
    ):
        return ""
    points = min(last + 1, _MOST_POINTS)
    sampled = [values[round(index * last / (points - 1))] for index in range(points)]
    margin, name = (
        (high - low) / 20,
        goal.metric[:40],
    )  # a metric's name is one word, and holds no quote
    floor = low - margin if low < 0 else max(0, low - margin)
    aim = "" if goal.target is None else f", and the goal of {quantity(goal.metric, goal.target)}"
    lines = [
        _CONFIG,
        "xychart-beta",
        f'  title "The best value so far{aim}"',
        '  x-axis "iteration" '
        + (str(list(range(points))) if points <= _MOST_LABELS else f"0 --> {last}"),
        f'  y-axis "{name}" {_plain(floor)} --> {_plain(high + margin)}',
        _line(sampled),
        *(
            []
            if goal.target is None
            else [_line([goal.target] * (points if points <= _MOST_LABELS else 2))]
        ),
    ]
    return "\n".join(["```mermaid", *lines, "```"])


def _line(values: list[float]) -> str:
    return f"  line [{', '.join(map(_plain, values))}]"


def _plain(value: float) -> str:
    return f"{Decimal(f'{round(value, 10):.15g}'):f}"
