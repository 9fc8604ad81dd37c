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


def stable_branch(
    recipe: Recipe, folder: str, narrowed: Sequence[str], started_on: str | None = None
) -> str:
    """Name the branch that all runs of a recipe in one folder, scope and focus share.

    The target is left out, since it may be raised.
    """
    scope = _in_order(narrowed)
    name = recipe.label
    identity = [name, recipe.goal.metric, folder, _in_order(recipe.scope), scope]
    aim = _in_order(recipe.focus)
    if recipe.changed_since:  # each branch has changed lines of its own
        aim.append(f"changes {started_on or recipe.changed_since[:12]}")
    if aim:
        identity.append(aim)
    return _named([name, folder, " ".join(scope + aim)], identity)


def branch_of_a_plan(local_branch: str, goal: str, folder: str) -> str:
    return _named(["plan", goal, folder], [local_branch, folder])


def _named(texts: list[str], identity: object) -> str:
    """A name has words for people, and a digest for all that the words lose."""
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:6]
    return PREFIX + "-".join([*filter(None, map(_slug, texts)), digest])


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
