"""Which keys differ between two versions of a recipe, and which of those a run can take on."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from improve.recipe.fields import as_list

LIMIT_KEYS = ("max_iterations", "max_cost", "max_time", "max_changed_lines")
PROMPT_KEYS = ("prompt", "profile")
# These have no say in how an attempt is measured or judged. Any other key is taken to have one.
SAFE_KEYS = (*PROMPT_KEYS, "worker", *LIMIT_KEYS, "stall", "description")


def differing_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """List the keys that were changed, added or removed."""
    return [key for key in {**before, **after} if before.get(key) != after.get(key)]


def digests(data: Mapping[str, Any]) -> dict[str, str]:
    """Give a digest of each value, by keys such as `prompt` and `measure.timeout`.

    Unlike a value, a digest stays the same when a credential is masked in a journal.
    """
    found = {}
    for key, value in data.items():
        items = as_list(value)
        sections = [item if isinstance(item, dict) else {"": item} for item in items]
        for name in _names_in(sections):
            values = [section.get(name) for section in sections]
            found[f"{key}.{name}" if name else key] = _digest(values)
    return found


def top_key(key: str) -> str:
    """Give `measure` for `measure.timeout`."""
    return key.partition(".")[0]


def top_keys(keys: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(top_key, keys)))


def _names_in(sections: list[dict[str, Any]]) -> list[str]:
    names = [name for section in sections for name in section]
    return list(dict.fromkeys(names)) or [""]  # an empty list replaces an inherited one


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
