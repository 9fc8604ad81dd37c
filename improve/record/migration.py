"""Gives the events of older journals the fields that they lack.

Their only record of an attempt's cause is the sentence in `reason` or `failure`. The patterns below
match the wording of those releases, and do not change when today's messages do.
"""

import re
from typing import Any

_SENTENCE_FIELDS = {"iteration": "reason", "proposed": "failure"}
_CHECKS = "scope|secrets|syntax|measurement|suppressions|tests|assertions|mutants"
_CAUSES = {
    "machine_lost": r"its machine was lost: ()",
    "check": rf"({_CHECKS}): ",
    "lost_test": r"\d+ tests? no longer pass(?:es)?: ([^,]+)",
    "new_test_fails": r"\d+ new tests? fail()",
    "guard_exit": r"the (?:guard|check) '(.*)' exited with ",
    "cut_short": r".*(?:timed out after|was killed by)()",
}


def upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """Give a stored event as it would be written today."""
    sentence_field = _SENTENCE_FIELDS.get(fields["event"])
    if sentence_field is None or "cause" in fields or fields.get("verdict") == "keep":
        return fields
    if fields["event"] == "proposed" and _is_a_batch(fields):
        fields = fields | {"divisible": False}
    for kind, pattern in _CAUSES.items():
        if found := re.match(pattern, fields.get(sentence_field) or ""):
            return fields | {"cause": {"kind": kind, "subject": found[1]}}
    return fields


def _is_a_batch(attempt: dict[str, Any]) -> bool:
    """Whether a linter's fixes of several rules made it. Its target lists them."""
    is_a_linters = attempt.get("worker") in ("ruff", "biome", "eslint")
    return is_a_linters and " " in (attempt.get("target") or "")
