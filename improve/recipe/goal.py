"""The small expressions of a recipe: goals, metric guards, least gains and durations."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

from improve.recipe.numbers import parse_number
from improve.text import difference, number

METRIC_NAME = r"[^\W\d][\w.-]*"
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_SPELLINGS = {
    "≥": ">=",
    "⩾": ">=",
    "=>": ">=",
    "≤": "<=",
    "⩽": "<=",
    "=<": "<=",
    "≠": "!=",
    "=": "==",
}
_COMPARISON = re.compile(rf"({METRIC_NAME})\s*([<>=!≥≤⩾⩽≠]+)\s*(.+)")
_OPEN_ENDED = re.compile(rf"(minimi[sz]e|maximi[sz]e)\s+({METRIC_NAME})", re.IGNORECASE)
_RELATIVE_LIMIT = re.compile(
    r"(?P<reading>best|baseline)(?:\s*(?P<direction>[-+−–])\s*(?P<amount>[\d.].*))?", re.IGNORECASE
)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(
    r"([\d.,]+)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?)\s*"
)
_LONGEST = 30 * 24 * 3600


def typed_number(text: str) -> float:
    """A number as a person types it, with or without a per cent sign."""
    value = parse_number(unicodedata.normalize("NFKC", text).strip().removesuffix("%").strip())
    if value is None:
        raise ValueError(f"'{text}' is not a number. Write it like 80, 0.5, 1,200 or 5%")
    return value


def _comparison(text: str) -> tuple[str, str, str] | None:
    """Splits `metric >= 80` into the metric, the sign and the right side."""
    match = _COMPARISON.fullmatch(unicodedata.normalize("NFKC", text).strip())
    if not match:
        return None
    metric, typed_sign, right = match.groups()
    sign = _SPELLINGS.get(typed_sign, typed_sign)
    return (metric, sign, right) if sign in _OPERATORS else None


@dataclass(frozen=True)
class Goal:
    """What a run aims for, such as `coverage >= 80` or `minimize seconds`."""

    metric: str
    sign: str  # a comparison, "minimize" or "maximize"
    target: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Goal":
        if match := _OPEN_ENDED.fullmatch(text.strip()):
            return cls(match[2], match[1].lower().replace("ise", "ize"))
        parts = _comparison(text)
        if parts is None or parts[1] == "!=":
            raise ValueError(
                f"'{text}' is not a goal. "
                "Write it like 'coverage >= 80', 'errors == 0' or 'minimize seconds'"
            )
        metric, sign, right = parts
        return cls(metric, sign, typed_number(right))

    def met(self, value: float) -> bool:
        return self.target is not None and _OPERATORS[self.sign](value, self.target)

    @property
    def more_is_worse(self) -> bool:
        return self.sign not in (">=", ">", "maximize")

    def gain(self, before: float, after: float) -> float:
        """How far `after` is ahead of `before`; negative when it is behind."""
        if self.sign == "==":
            assert self.target is not None
            distance_before = abs(difference(before, self.target))
            distance_after = abs(difference(after, self.target))
            return difference(distance_before, distance_after)
        return difference(before, after) if self.more_is_worse else difference(after, before)

    def __str__(self) -> str:
        if self.target is None:
            return f"{self.sign} {self.metric}"
        return f"{self.metric} {self.sign} {number(self.target)}"


@dataclass(frozen=True)
class MinDelta:
    """An amount, or a percentage of a value: a least gain, a resolution or a tolerance."""

    amount: float = 0
    relative: bool = False

    @classmethod
    def parse(cls, text: str) -> "MinDelta":
        amount = typed_number(text)
        if amount < 0:
            raise ValueError("it cannot be negative: the goal gives the direction")
        return cls(amount, text.strip().endswith(("%", "％")))

    def of(self, best: float) -> float:
        if not self.relative:
            return self.amount
        share = abs(best) * self.amount / 100
        return float(f"{share:.12g}")  # without the residue of binary arithmetic

    def __str__(self) -> str:
        return f"{number(self.amount)}%" if self.relative else number(self.amount)


@dataclass(frozen=True)
class MetricGuard:
    """A condition that every kept change must meet, such as `fail == 0` or `rss <= best + 5%`."""

    metric: str
    sign: str
    limit: float | None  # None where the limit comes from a reading
    against: str | None = None  # which reading: "best" or "baseline"
    tolerance: MinDelta = MinDelta()  # is added to that reading's value, and may be negative

    @classmethod
    def parse(cls, text: str) -> "MetricGuard":
        parts = _comparison(text)
        if parts is None:
            raise ValueError(
                f"'{text}' is not a guard. Write it like 'fail == 0' or 'pass >= best'; "
                "for a command, write 'run: COMMAND' or 'same_output: COMMAND'"
            )
        metric, sign, right = parts
        if not right[0].isalpha():
            return cls(metric, sign, typed_number(right))

        relative = _RELATIVE_LIMIT.fullmatch(right)
        if relative is None:
            raise ValueError(
                f"'{right}' is not a limit. Write a number, 'best' or 'baseline', "
                "with any tolerance as in 'best + 5%' or 'baseline - 3'"
            )
        tolerance = MinDelta.parse(relative["amount"] or "0")
        if tolerance.amount and sign in ("==", "!="):
            raise ValueError(
                f"'{sign}' takes no tolerance. Write one guard with <= and one with >="
            )
        if relative["direction"] != "+":
            tolerance = replace(tolerance, amount=-tolerance.amount)
        return cls(metric, sign, None, relative["reading"].lower(), tolerance)

    @property
    def more_is_worse(self) -> bool:
        return self.sign in ("<", "<=")

    @property
    def adds_up(self) -> bool:
        """Whether each keep may use up its tolerance anew, so that a whole branch can exceed it."""
        room = self.tolerance.amount if self.more_is_worse else -self.tolerance.amount
        return self.against == "best" and room > 0

    def bound(self, best: float, baseline: float) -> float:
        """Give the number that a value is compared with."""
        if self.limit is not None:
            return self.limit
        value = baseline if self.against == "baseline" else best
        return difference(value, -self.tolerance.of(value))

    def holds(self, value: float, best: float, baseline: float) -> bool:
        return _OPERATORS[self.sign](value, self.bound(best, baseline))

    def __str__(self) -> str:
        if self.limit is not None:
            return f"{self.metric} {self.sign} {number(self.limit)}"
        text = f"{self.metric} {self.sign} {self.against}"
        if not self.tolerance.amount:
            return text
        direction = "+" if self.tolerance.amount > 0 else "-"
        return f"{text} {direction} {str(self.tolerance).removeprefix('-')}"


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `10m` or `1h 30m`."""
    text = unicodedata.normalize("NFKC", text).strip().lower()
    seconds = parse_number(text)
    if seconds is None and text and not _DURATION_PART.sub("", text):
        parts = _DURATION_PART.findall(text)
        seconds = math.fsum(typed_number(amount) * _seconds_in(unit) for amount, unit in parts)
    if seconds is None or not 0 < seconds <= _LONGEST:
        raise ValueError(
            f"'{text}' is not a duration above zero and up to 720h. Write it like 90, 10m or 2h"
        )
    return seconds


def _seconds_in(unit: str) -> float:
    return _UNITS[unit if unit == "ms" else unit[0]]
