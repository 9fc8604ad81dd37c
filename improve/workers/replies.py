"""Finds JSON in a model's reply, which may wrap it in prose or a code fence."""

import json
import re
from collections.abc import Iterator
from typing import Any

_MOST_STARTS = 2_000  # each costs a pass over the rest of the text
_OBJECT_START = re.compile(r'\{\s*"')


class DuplicateKey(ValueError):
    """A JSON object has the same key twice."""


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object for `json`, refusing a repeated key, of which it would take the last."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise DuplicateKey(key)
        found[key] = value
    return found


def objects_with(key: str, text: str) -> Iterator[dict[str, Any]]:
    """Yield the outermost objects that have this key.

    Raises `ValueError` at the end if the key also stands in text that does not parse.
    """
    decoder = json.JSONDecoder(object_pairs_hook=unique_keys, strict=False)
    position = 0
    unparsed = []
    for _ in range(_MOST_STARTS):
        start = _OBJECT_START.search(text, position)
        if not start:
            break
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            first_quote = start.end() - 1
            unparsed.append(text[position:first_quote])
            position = first_quote
            continue
        unparsed.append(text[position : start.start()])
        position = end
        if key in value:
            yield value
    unparsed.append(text[position:])
    if re.search(rf"""["']{re.escape(key)}["']\s*:""", "".join(unparsed)):
        raise ValueError("its JSON is not valid")
