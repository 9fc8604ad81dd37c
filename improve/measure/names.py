"""Finds whole words in the name of a metric, or in a pattern that reads one."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ENDINGS = ("", "s", "es", "ed", "ing", "ings", "ure", "ures")


def words_in(text: str) -> list[str]:
    """Split `numFailedTests`, `failed_tests` or a pattern into words, in lower case."""
    without_escapes = re.sub(r"\\.", " ", text)  # the b of `\bfailed` is no letter
    return [word.lower() for word in _WORD.findall(without_escapes)]


def mentions(text: str, *words: str) -> bool:
    """Say whether text holds one of these words in any form: `failures`, but not `failover`."""
    forms = {word + ending for word in words for ending in _ENDINGS}
    return not forms.isdisjoint(words_in(text))
