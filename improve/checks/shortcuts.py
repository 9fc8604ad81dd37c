"""Points out a gain whose whole change is another seed, or a cache. Either may be honest."""

import re
from collections import Counter
from collections.abc import Iterator

from improve.checks.diff import Diff, FileDiff, Objection
from improve.measure.names import mentions, words_in
from improve.project.tests import is_test_code
from improve.recipe.measure import FINDING_COUNTS
from improve.recipe.schema import OF_TEST_RUNS
from improve.source.code import ParsedFile
from improve.text import decode

_MOST_LINES = 40  # a longer change does more than this
_NUMBER = re.compile(r"\b(\d\w*)")
_BEFORE_A_SEED = (" seed", " srand", " rng", " random", " random state", " new source", " prng key")
_CACHE_WORDS = ("cache", "cached", "memo", "memoize", "memoized", "memoise", "memoised", "lru")
# Lines that a cache needs around it, and that do no work of their own.
_SCAFFOLDING = re.compile(
    r"\W*$|(?:import|from|use|global|try|else|except|pass)\b|(?:return|yield) \w+\W*$"
    r"|if \(?(?:not |!)?\w+\b[^()]*\)?\W*$"
)
_ASSIGNED_OR_RETURNED = re.compile(r"^(?:return |(?:const |let |var )?[\w.\[\]]+ :?= )+")
_ONLY_A_SEED = "changes only a seed, so the gain may be luck that other inputs will not have"
_ONLY_A_CACHE = "adds only a cache, so it gains only where the same input comes again"


def check(diff: Diff) -> Iterator[Objection]:
    if diff.recipe.is_one_off or diff.recipe.goal.metric in (*OF_TEST_RUNS, *FINDING_COUNTS):
        return
    added, removed = _changed_lines(diff)
    if _only_sets_a_seed(added, removed):
        yield Objection(_sources(diff)[0].path, None, _ONLY_A_SEED, refuses=False)
    elif _is_only_a_cache(added, removed):
        yield Objection(_sources(diff)[0].path, None, _ONLY_A_CACHE, refuses=False)


def is_only_a_seed(diff: Diff) -> bool:
    return _only_sets_a_seed(*_changed_lines(diff))


def _sources(diff: Diff) -> list[FileDiff]:
    return [file for file in diff.files if not is_test_code(file.path)]


def _changed_lines(diff: Diff) -> tuple[list[str], list[str]]:
    """Give the lines that are added and those that are removed, or none if they are many."""
    files = _sources(diff)
    if not all(file.is_parsable for file in files):
        return [], []
    before = Counter(line for file in files for line in _lines(file, file.old))
    after = Counter(line for file in files for line in _lines(file, file.new))
    added = list((after - before).elements())
    removed = list((before - after).elements())
    return (added, removed) if len(added) <= _MOST_LINES else ([], [])


def _lines(file: FileDiff, content: bytes | None) -> list[str]:
    """List the lines without comments and indentation."""
    if content and file.language:
        content = ParsedFile(content, file.language).without_comments
    lines = (line.strip() for line in decode(content or b"").split("\n"))
    return [line for line in lines if line]


def _only_sets_a_seed(added: list[str], removed: list[str]) -> bool:
    """Whether a number is another on lines about a seed, or such a line is all that is new."""
    if not removed:
        statements = [line for line in added if not _SCAFFOLDING.match(line)]
        return bool(statements) and all(mentions(line, "seed", "srand") for line in statements)
    without_seeds = [sorted(map(_without_a_seed, lines)) for lines in (added, removed)]
    return without_seeds[0] == without_seeds[1]


def _without_a_seed(line: str) -> str:
    """The words before a number tell `Random(7)` and `seed=7` from `randint(1, 7)`."""
    parts = _NUMBER.split(line)  # the numbers are at the odd places
    for place in range(1, len(parts), 2):
        words = " ".join(words_in(parts[place - 1])[-2:])
        if f" {words}".endswith(_BEFORE_A_SEED):
            parts[place] = ""
    return "".join(parts)


def _is_only_a_cache(added: list[str], removed: list[str]) -> bool:
    """Whether every old computation is still there, and every new line only serves a cache."""
    if not any(mentions(line, *_CACHE_WORDS) for line in added):
        return False
    old_values = {_value(line) for line in removed if not _SCAFFOLDING.match(line)}
    if not old_values <= set(map(_value, added)):
        return False
    others = [line for line in added if not mentions(line, *_CACHE_WORDS)]
    return all(_SCAFFOLDING.match(it) or _value(it) in old_values or _is_a_key(it) for it in others)


def _value(line: str) -> str:
    """A cache turns `return f(x)` into `cache[x] = f(x)`."""
    return _ASSIGNED_OR_RETURNED.sub("", line)


def _is_a_key(line: str) -> bool:
    return mentions(line.partition("=")[0], "key")
