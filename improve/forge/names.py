"""The names of the branches that pull requests are made from."""

import hashlib
import itertools
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence

from improve.recipe.schema import Recipe
from improve.text import slug

PREFIX = "improve-pr/"  # apart from `improve/<run>`, and possible beside a branch named `improve`


def stable_branch(recipe: Recipe, folder: str, narrowed: Sequence[str]) -> str:
    """Words for people, and a digest for all that the words lose. The target is left out: it may be raised."""
    scope = _in_order(narrowed)
    name = recipe.label
    identity = json.dumps([name, recipe.goal.metric, folder, _in_order(recipe.scope), scope])
    words = [_slug(name), _slug(folder), _slug(" ".join(scope))]
    return PREFIX + "-".join(
        [*filter(None, words), hashlib.sha256(identity.encode()).hexdigest()[:6]]
    )


def series(stable: str) -> Iterator[str]:
    """The stable name, then those that stand in while it holds somebody else's work."""
    return (stable if n == 1 else f"{stable}.{n}" for n in itertools.count(1))


def in_series(name: str, stable: str) -> bool:
    return re.fullmatch(rf"{re.escape(stable)}(\.\d+)?", name) is not None


def _in_order(patterns: Sequence[str]) -> list[str]:
    """Order means something only where one pattern undoes another."""
    return (
        list(patterns)
        if any(pattern.startswith("!") for pattern in patterns)
        else sorted(set(patterns))
    )


def _slug(text: str) -> str:
    return slug(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())
