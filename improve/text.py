"""Outside text made safe to show, and numbers made pleasant to read."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence

PERCENTAGES = ("coverage", "caught")  # metrics
_TAIL_LINES = 30

# These patterns are compiled on first use, because a hook imports this module.
_ESCAPE = (  # those of ECMA-48
    r"\x1b(?:"
    r"\[[0-?]*[ -/]*[@-~]"  # control sequences, such as colours
    r"|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # command strings, such as titles and links
    r"|[ -/]*[0-~]"  # short ones, such as ESC ( B
    r")"
)
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_SURROGATE = "[\ud800-\udfff]"


def decode(data: bytes, encoding: str = "utf-8-sig", *, strict: bool = False) -> str:
    """Turn bytes into text. What is not valid becomes U+FFFD or, if `strict`, raises."""
    return data.decode(encoding, "strict" if strict else "replace")


def encoding_of(data: bytes) -> str:
    """Name the Unicode encoding in which an editor or a spreadsheet saved a text file."""
    return json.detect_encoding(data)


def as_displayed(text: str) -> str:
    """Give what a terminal would show: no colour, and only the last state of a progress line."""
    if "\x1b" in text:
        text = re.sub(_ESCAPE, "", text)
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return text


def printable(text: str) -> str:
    """Remove what could drive a terminal or fail to encode. Newlines and tabs stay."""
    without_controls = re.sub(_CONTROL, "", as_displayed(text))
    return re.sub(_SURROGATE, "\ufffd", without_controls)


def one_line(text: str, limit: int = 300) -> str:
    """Make a printable line of at most `limit` characters."""
    line = " ".join(printable(text[: limit * 50]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def last_line(text: str) -> str:
    return printable(text).strip().rpartition("\n")[2].strip()


def clip(text: str, limit: int) -> str:
    """Leave out the middle of a long text. Tools end with a summary, so the end gets more room."""
    if len(text) <= limit:
        return text
    room = limit - 50
    head = text[: room // 3]
    tail = text[-(room - room // 3) :]
    # Cut between lines, where there are any.
    head = head.rpartition("\n")[0] or head
    tail = tail.partition("\n")[2] or tail
    return f"{head}\n[... the middle is left out ...]\n{tail}"


def indented_tail(text: str) -> str:
    """Set off the end of a command's output, for an error message."""
    shown = printable(text).strip("\n").splitlines()[-_TAIL_LINES:]
    return "\n".join(f"    {line[:600]}" for line in shown) or "    (no output)"


def paragraphs(parts: Iterable[str]) -> str:
    """Join the parts that are not empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)


def listing(items: Sequence[str], most: int = 3) -> str:
    """List the first few items, as in "a, b, c and 4 more"."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(one_line(item, 120) for item in items[:most]) + more


def line_ranges(lines: Iterable[int], most: int) -> str:
    """List line numbers as ranges, as in "3-5, 9"."""
    ranges = consecutive(lines)
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in ranges]
    return listing(shown, most)


def consecutive(lines: Iterable[int]) -> list[list[int]]:
    """Give the first and the last of each unbroken run of line numbers."""
    ranges: list[list[int]] = []
    for line in sorted(lines):
        if ranges and line == ranges[-1][1] + 1:
            ranges[-1][1] = line
        else:
            ranges.append([line, line])
    return ranges


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}{'' if amount == 1 else 's'}"


def plain(value: float) -> int | float:
    """Give 42 for 42.0, so that counts look like counts in JSON and logs."""
    return int(value) if value == int(value) and abs(value) < 1e15 else value


def number(value: float) -> str:
    return str(plain(value))


def difference(after: float, before: float) -> float:
    """Subtract the digits that a tool printed, so that 81.1 - 78.3 is exactly 2.8."""
    from decimal import Decimal

    return float(Decimal(repr(after)) - Decimal(repr(before)))


def quantity(metric: str, value: float) -> str:
    """Show a metric's value to six significant digits, or a percentage to two decimals."""
    if metric in PERCENTAGES and value > 1:
        value = math.floor(round(value * 100, 6)) / 100  # down, so that 100% is all
    elif abs(value) < 1e5:
        value = float(f"{value:.6g}")
    return _with_its_unit(metric, value)


def quantities(metric: str, before: float, after: float) -> tuple[str, str]:
    """Show two values of a metric, with all their digits if rounding would hide the change."""
    if quantity(metric, before) == quantity(metric, after):
        return _with_its_unit(metric, before), _with_its_unit(metric, after)
    return quantity(metric, before), quantity(metric, after)


def _with_its_unit(metric: str, value: float) -> str:
    return number(value) + ("%" if metric in PERCENTAGES else "")


def metrics_line(metrics: Mapping[str, float]) -> str:
    return " ".join(f"{name}={number(value)}" for name, value in metrics.items())


def duration(seconds: float) -> str:
    """Show a time in its two largest units, as in "2m 5s"."""
    if seconds < 60:
        return f"{number(round(seconds, 1))}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m")] if hours else [(minutes, "m"), (rest, "s")]
    return " ".join(f"{amount}{unit}" for amount, unit in parts if amount)


def slug(text: str, limit: int = 40) -> str:
    """Make a part of the name of a ref or a folder. It may be empty."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:limit].strip("-")


class TimedStep(str):
    """The name of a step that is about to begin, with the seconds that it took the last time."""

    seconds: float

    def __new__(cls, text: str, seconds: float) -> "TimedStep":
        step = super().__new__(cls, text)
        step.seconds = seconds
        return step
