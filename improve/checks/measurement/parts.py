"""Reads one tool's part of a file that several share."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from improve.project.settings import UnreadableSettings, parse_settings
from improve.text import decode

Key = tuple[str, ...]


def select(path: str, content: bytes | None, keys: list[Key]) -> dict[Key, Any]:
    """Give every value at or below these keys, which may hold wildcards."""
    data = {} if content is None else parse_settings(path, decode(content))
    try:
        return {key: value for key, value in _leaves(data, ()) if _is_below(key, keys)}
    except RecursionError as error:
        raise UnreadableSettings from error


def _is_below(key: Key, keys: list[Key]) -> bool:
    return any(len(key) >= len(outer) and all(map(fnmatchcase, key, outer)) for outer in keys)


def _leaves(data: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """Yield each value with its whole key.

    An empty table is a value: a bare [tool.ruff] cuts its folder off from the settings above.
    """
    if isinstance(data, dict) and data:
        for name, value in data.items():
            yield from _leaves(value, (*key, name))
    elif isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        for number, item in enumerate(data):
            for inner, value in _leaves(item, key):
                # The place in the list goes last, so that `bin.test` finds it.
                yield (*inner, f"#{number}"), value
    else:
        yield key, data


def line_of(content: bytes, key: Key) -> int:
    """Find the line that names the most of the key, each word after the one before."""
    text = decode(content)
    at = 0
    for word in key:
        name = re.compile(rf"""(?:^|[\[."'{{,])[ \t]*{re.escape(word)}(?![\w-])""", re.MULTILINE)
        if found := name.search(text, at):
            at = found.end()
    return text.count("\n", 0, at) + 1
