"""JSON in a model's reply, which may wrap it in prose or a code fence."""

import json
import re
from collections.abc import Iterator
from typing import Any

_MOST_STARTS = 2_000  # each costs a pass over the rest of the text


class DuplicateKey(ValueError):
    pass


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A hook for `json`, which would silently take the last of two."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise DuplicateKey(key)
        found[key] = value
    return found


def objects_with(key: str, text: str) -> Iterator[dict[str, Any]]:
    """The outermost objects that have this key. One that has it, but does not parse, raises `ValueError`."""
    decoder, position = json.JSONDecoder(object_pairs_hook=unique_keys, strict=False), 0
    start, unread = re.compile(r'\{\s*"'), []
    for _ in range(_MOST_STARTS):
        if not (found := start.search(text, position)):
            break
        try:
            value, end = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            value, end = {}, found.end() - 1
            unread.append(text[position:end])
        else:
            unread.append(text[position : found.start()])
        position = end
        if key in value:
            yield value
    if re.search(rf"""["']{re.escape(key)}["']\s*:""", "".join([*unread, text[position:]])):
        raise ValueError("its JSON is not valid")
