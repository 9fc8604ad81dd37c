"""Numbers as tools print them. A capture gives a whole number or none, never a piece of one."""

import math
import re

_GROUPERS = ",_'’\u00a0\u2009\u202f"
_NUMBER = re.compile(
    rf"[-+−]?(?:(?:[1-9]\d{{0,2}}([{_GROUPERS}])\d{{3}}(?:\1\d{{3}})*|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?",
    re.ASCII,
)
# Everything that could be one number, valid or not. A dash after a word or a digit is a hyphen.
TOKEN = re.compile(
    rf"(?:(?<![\w.)\]%-])[-−])?(?:(?<![\w.])\.)?\d+(?:[.{_GROUPERS}]\d+)*(?:[eE][-+]?\d+)?",
    re.ASCII,
)
_REACH = 200  # no number is longer


class NotANumber(ValueError):
    pass


def parse_number(text: str) -> float | None:
    """The value of exactly one finite number, or None."""
    if not (match := _NUMBER.fullmatch(text)):
        return None
    value = float(text.replace(match[1] or ",", "").replace("−", "-"))
    return value + 0.0 if math.isfinite(value) else None


def number_at(text: str, start: int, end: int, *, comma_separated: bool = False) -> float:
    """The number that `text[start:end]` is, or is a piece of.

    `comma_separated` says that the pattern itself puts a comma beside its group, as for `10,20,30`.
    """
    captured = text[start : min(end, start + _REACH)]
    nearby = TOKEN.finditer(text, max(0, start - _REACH), min(len(text), start + 2 * _REACH))
    tokens = [token for token in nearby if token.start() < end and token.end() > start]
    if len(tokens) != 1 or start == end:
        raise NotANumber(f"'{captured[:40]}' is not a number")
    if len((token := tokens[0])[0]) >= _REACH - 1:
        raise NotANumber(f"'{captured[:40]}' is part of something too long to be a number")
    before, after = text[start : token.start()].strip(), text[token.end() : end].strip()
    if before.strip(".:=$") not in ("", "+", "-") or after.strip(".,;:%"):
        raise NotANumber(f"'{captured[:40]}' is not a plain number; capture the digits alone")
    whole = parse_number(token[0])
    if comma_separated and token[0] != captured and "," in token[0]:
        field = next((f for f in _fields(token) if f[0] < end and f[1] > start), None)
        whole = parse_number(text[field[0] : field[1]]) if field and whole is None else None
    if whole is None:
        raise NotANumber(f"'{token[0][:40]}' can be read in more than one way, or is out of range")
    return -abs(whole) if before.endswith("-") else whole


def _fields(token: re.Match[str]) -> list[tuple[int, int]]:
    offset = token.start()
    return [
        (offset + field.start(), offset + field.end()) for field in re.finditer("[^,]+", token[0])
    ]
