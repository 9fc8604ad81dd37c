"""Reads numbers as tools print them. A capture gives all of a number or none, never a piece."""

import math
import re

_GROUPERS = ",_'’\u00a0\u2009\u202f"
_NUMBER = re.compile(
    r"[-+−]?"
    rf"(?:(?:[1-9]\d{{0,2}}([{_GROUPERS}])\d{{3}}(?:\1\d{{3}})*|\d+)(?:\.\d+)?|\.\d+)"
    r"(?:[eE][-+]?\d+)?",
    re.ASCII,
)
# Everything that could be one number, valid or not. A dash after a word or a digit is a hyphen.
TOKEN = re.compile(
    rf"(?:(?<![\w.)\]%-])[-−])?(?:(?<![\w.])\.)?\d+(?:[.{_GROUPERS}]\d+)*(?:[eE][-+]?\d+)?",
    re.ASCII,
)
_REACH = 200  # no number is longer


class NotANumber(ValueError):
    """What a pattern captured is not exactly one number. The message says why."""


def parse_number(text: str) -> float | None:
    """The value of exactly one finite number, or None."""
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    grouper = match[1] or ","
    value = float(text.replace(grouper, "").replace("−", "-"))
    if not math.isfinite(value):
        return None
    return value + 0.0  # turns -0.0 into 0.0


def number_at(text: str, start: int, end: int, *, comma_separated: bool = False) -> float:
    """The number that `text[start:end]` is, or is a piece of.

    `comma_separated` says that the pattern puts a comma beside its group, as for `10,20,30`.
    """
    captured = text[start : min(end, start + _REACH)]
    nearby = TOKEN.finditer(text, max(0, start - _REACH), min(len(text), start + 2 * _REACH))
    tokens = [token for token in nearby if token.start() < end and token.end() > start]
    if len(tokens) != 1 or start == end:
        raise NotANumber(f"'{captured[:40]}' is not a number")
    token = tokens[0]
    if len(token[0]) >= _REACH - 1:
        raise NotANumber(f"'{captured[:40]}' is part of something too long to be a number")
    before = text[start : token.start()].strip()
    after = text[token.end() : end].strip()
    if before.strip(".:=$") not in ("", "+", "-") or after.strip(".,;:%"):
        raise NotANumber(f"'{captured[:40]}' is not a plain number; capture the digits alone")
    whole = parse_number(token[0])
    if comma_separated and token[0] != captured and "," in token[0]:
        # `1,200` could be one number or two fields, while `10,20` can only be fields.
        whole = _field_at(token, start, end) if whole is None else None
    if whole is None:
        raise NotANumber(f"'{token[0][:40]}' can be read in more than one way, or is out of range")
    return -abs(whole) if before.endswith("-") else whole


def _field_at(token: re.Match[str], start: int, end: int) -> float | None:
    """The first of a token's comma-separated numbers that overlaps the capture."""
    offset = token.start()
    for field in re.finditer("[^,]+", token[0]):
        if offset + field.start() < end and offset + field.end() > start:
            return parse_number(field[0])
    return None
