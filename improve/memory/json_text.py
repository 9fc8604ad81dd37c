"""Edits to valid JSON that leave the rest of its text as it was typed. A path is a series of keys and indexes."""

import json
import re
from typing import NamedTuple

_GAP = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def _skip(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _container(text: str, path: tuple[str | int, ...]) -> tuple[int, list[_Member], int]:
    """Where its brackets are, and what lies between them. Of two equal keys the last counts, as in JavaScript."""
    opening = _skip(text, 0)
    if path:
        opening = {member.key: member.value for member in _container(text, path[:-1])[1]}[path[-1]]
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key, value = _DECODER.raw_decode(text, at) if text[opening] == "{" else (len(members), at)
        end = _DECODER.raw_decode(text, value := _skip(text, value))[1]
        members.append(_Member(key, at, value, end))
        at = _skip(text, end)
    return opening, members, at


def append(text: str, path: tuple[str | int, ...], value: object, key: str | None = None) -> str:
    opening, members, closing = _container(text, path)
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    step = found[1] if (found := re.search(r'[\r\n]([ \t]+)"', text)) else "  "
    margin = newline + step * len(path)
    item = (f'"{key}": ' if key else "") + json.dumps(value, indent=step)
    item = margin + step + item.replace("\n", margin + step)
    if members:
        return f"{text[: members[-1].end]},{item}{text[members[-1].end :]}"
    return text[: opening + 1] + item + margin + text[closing:]


def remove(text: str, path: tuple[str | int, ...]) -> str:
    opening, members, closing = _container(text, path[:-1])
    index = {member.key: index for index, member in enumerate(members)}[path[-1]]
    if index:
        return text[: members[index - 1].end] + text[members[index].end :]
    if members[1:]:
        return text[: members[0].start] + text[members[1].start :]
    return text[: opening + 1] + text[closing:]
