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
    """Name the branch that all runs of a recipe in one folder and scope share.

    It has words for people, and a digest for all that the words lose. The target is left out,
    since it may be raised.
    """
    scope = _in_order(narrowed)
    name = recipe.label
    identity = json.dumps([name, recipe.goal.metric, folder, _in_order(recipe.scope), scope])
    words = [_slug(name), _slug(folder), _slug(" ".join(scope))]
    digest = hashlib.sha256(identity.encode()).hexdigest()[:6]
    return PREFIX + "-".join([*filter(None, words), digest])


def series(stable: str) -> Iterator[str]:
    """Yield the stable name, then those to use while it holds somebody else's work."""
    yield stable
    for number in itertools.count(2):
        yield f"{stable}.{number}"


def in_series(name: str, stable: str) -> bool:
    return re.fullmatch(rf"{re.escape(stable)}(\.\d+)?", name) is not None


def _in_order(patterns: Sequence[str]) -> list[str]:
    """Sort patterns, unless their order matters because one undoes another."""
    if any(pattern.startswith("!") for pattern in patterns):
        return list(patterns)
    return sorted(set(patterns))


def _slug(text: str) -> str:
    accents_apart = unicodedata.normalize("NFKD", text)
    return slug("".join(filter(str.isascii, accents_apart)))
