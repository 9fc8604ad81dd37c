"""Edits valid JSON, and leaves the rest of its text as it was typed.

A path is a series of keys and indexes.
"""

import json
import re
from typing import NamedTuple

_GAP = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """A member of an object or an array, by its positions in the text."""

    key: str | int
    start: int
    value: int  # where the value starts, after any key
    end: int


def _skip(text: str, at: int) -> int:
    """The position of the next key, value or closing bracket."""
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _container(text: str, path: tuple[str | int, ...]) -> tuple[int, list[_Member], int]:
    """The opening bracket, the members and the closing bracket of the object or array at `path`."""
    opening = _skip(text, 0)
    if path:
        _, siblings, _ = _container(text, path[:-1])
        opening = siblings[_index(siblings, path[-1])].value
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        if text[opening] == "{":
            key, after_key = _DECODER.raw_decode(text, at)
            value = _skip(text, after_key)
        else:
            key = len(members)
            value = at
        _, end = _DECODER.raw_decode(text, value)
        members.append(_Member(key, at, value, end))
        at = _skip(text, end)
    return opening, members, at


def _index(members: list[_Member], key: str | int) -> int:
    """Which member has this key. Of two equal keys the last counts, as in JavaScript."""
    return max(index for index, member in enumerate(members) if member.key == key)


def _newline(text: str) -> str:
    for newline in ("\r\n", "\r"):
        if newline in text:
            return newline
    return "\n"


def _indent(text: str) -> str:
    found = re.search(r'[\r\n]([ \t]+)"', text)
    return found[1] if found else "  "


def append(text: str, path: tuple[str | int, ...], value: object, key: str | None = None) -> str:
    """Add a value to the array at `path` or, with a key, to the object there."""
    opening, members, closing = _container(text, path)
    indent = _indent(text)
    margin = _newline(text) + indent * len(path)
    item = json.dumps(value, indent=indent)
    if key:
        item = f'"{key}": {item}'
    item = margin + indent + item.replace("\n", margin + indent)
    if members:
        end = members[-1].end
        return f"{text[:end]},{item}{text[end:]}"
    return text[: opening + 1] + item + margin + text[closing:]


def remove(text: str, path: tuple[str | int, ...]) -> str:
    """Remove the member at `path`, with its comma."""
    opening, members, closing = _container(text, path[:-1])
    index = _index(members, path[-1])
    if index > 0:
        return text[: members[index - 1].end] + text[members[index].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    return text[: opening + 1] + text[closing:]
