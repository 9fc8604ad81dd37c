"""Outside text made safe to show, and numbers made pleasant to read."""

import json
import re
from collections.abc import Mapping, Sequence

# ECMA-48: control sequences, command strings (titles, links), then the short escapes such as ESC ( B.
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, encoding: str = "utf-8-sig", *, strict: bool = False) -> str:
    """Turn bytes into text. What is not valid becomes U+FFFD or, if `strict`, raises."""
    return data.decode(encoding, "strict" if strict else "replace")


def encoding_of(data: bytes) -> str:
    """Name the Unicode encoding in which an editor or a spreadsheet saved a text file."""
    return json.detect_encoding(data)


def as_displayed(text: str) -> str:
    """What a terminal would leave on the screen: no colour, and only the last state of a progress line."""
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return text


def printable(text: str) -> str:
    """Text that cannot drive a terminal or fail to encode. Newlines and tabs stay."""
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", as_displayed(text)))


def one_line(text: str, limit: int = 300) -> str:
    line = " ".join(printable(text[: limit * 50]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def last_line(text: str) -> str:
    return printable(text).strip().rpartition("\n")[2].strip()


def clip(text: str, limit: int) -> str:
    """At most `limit` characters. Tools end with their summary, so the end gets the larger share."""
    if len(text) <= limit:
        return text
    room = limit - 50
    head, tail = text[: room // 3], text[-(room - room // 3) :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[... the middle is left out ...]\n{tail}"


def indented_tail(text: str, lines: int = 30) -> str:
    """The end of a command's output, set off for an error message."""
    shown = printable(text).strip("\n").splitlines()[-lines:]
    return "\n".join(f"    {line[:600]}" for line in shown) or "    (no output)"


def listing(items: Sequence[str], most: int = 3) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(one_line(item, 120) for item in items[:most]) + more


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}{'' if amount == 1 else 's'}"


def plain(value: float) -> int | float:
    """42 for 42.0, so that counts look like counts in JSON and logs."""
    return int(value) if value == int(value) and abs(value) < 1e15 else value


def number(value: float) -> str:
    return str(plain(value))


def difference(after: float, before: float) -> float:
    """81.1 - 78.3 as 2.8: the arithmetic of the digits that the tool printed, without binary residue."""
    from decimal import Decimal

    return float(Decimal(repr(after)) - Decimal(repr(before)))


def quantity(metric: str, value: float) -> str:
    """A metric's value for people: six significant digits, and the unit where the name implies one."""
    short = value if abs(value) >= 1e5 else float(f"{value:.6g}")
    return number(short) + ("%" if metric == "coverage" else "")


def metrics_line(metrics: Mapping[str, float]) -> str:
    return " ".join(f"{name}={number(value)}" for name, value in metrics.items())


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{number(round(seconds, 1))}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (0 if hours else rest, "s")]
    return " ".join(f"{amount}{unit}" for amount, unit in parts if amount)


def slug(text: str, limit: int = 40) -> str:
    """For the name of a ref or a folder. It may be empty."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:limit].strip("-")
