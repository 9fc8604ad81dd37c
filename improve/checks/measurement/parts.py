"""One tool's part of a file that several share."""

import configparser
import json
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Key = tuple[str, ...]


class Unreadable(Exception):
    pass


def select(path: str, content: bytes | None, keys: list[Key]) -> dict[Key, Any]:
    """Every value at or below these keys, which may hold wildcards. Layout and comments do not count."""
    try:
        data = _load(path, content.decode("utf-8-sig", "replace")) if content is not None else {}
        return {
            key: value
            for key, value in _leaves(data, ())
            if any(
                len(key) >= len(wanted) and all(map(fnmatchcase, key, wanted)) for wanted in keys
            )
        }
    except (ValueError, configparser.Error, RecursionError) as error:
        raise Unreadable from error


def _load(path: str, text: str) -> Any:
    if path.endswith(".toml"):
        return tomllib.loads(text)
    if path.endswith(".json"):
        return json.loads(text)
    if path.endswith(".mod"):
        directives = re.findall(
            r"^[ \t]*(\w+)[ \t]*(\([^)]*\)|.*)", re.sub(r"//.*", "", text), re.MULTILINE
        )
        return {
            name: [rest.split() for other, rest in directives if other == name]
            for name in dict(directives)
        }
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _leaves(data: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """An empty table is a value: a bare [tool.ruff] cuts its folder off from the settings above."""
    if isinstance(data, dict) and data:
        for name, value in data.items():
            yield from _leaves(value, (*key, name))
    elif isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        for number, item in enumerate(
            data
        ):  # the place in the list goes last, so that `bin.test` finds it
            yield from (((*inner, f"#{number}"), value) for inner, value in _leaves(item, key))
    else:
        yield key, data


def line_of(content: bytes, key: Key) -> int:
    """The line that names the most of the key, each word after the one before."""
    text, at = content.decode("utf-8", "replace"), 0
    for word in key:
        if found := re.compile(
            rf"""(?:^|[\[."'{{,])[ \t]*({re.escape(word)})(?![\w-])""", re.MULTILINE
        ).search(text, at):
            at = found.end()
    return text.count("\n", 0, at) + 1
