"""Reads a rule that a person asks to have written into the agent's instruction file."""

from __future__ import annotations

import re

_FILES = ("claude.md", "agents.md")
_BEFORE_THE_RULE = (
    r"(?i)(?:claude|agents)\.md(?: file)?(?P<colon>:| -)? "
    r"(?:(?:saying|to say|to note) )?(?:that |to )?"
    r"(?P<duty>(?:claude|the agent|you|we) (?:should|must) (?P<negation>not )?)?"
)
_OPENINGS = ("always ", "never ", "don't ", "do not ")
_ASKS_TO_WRITE = r"(?i)\b(?:put|add|note|write|save|record)\b"


def dictated(sentence: str) -> str:
    """What the sentence wants written, as an order, or an empty string.

    "Add to CLAUDE.md that you should ask first" gives "from now on, ask first".
    """
    if not any(name in sentence.lower() for name in _FILES):
        return ""
    found = re.search(_BEFORE_THE_RULE, sentence)
    if not found or not re.search(_ASKS_TO_WRITE, sentence[: found.start()]):
        return ""
    rule = sentence[found.end() :]
    if found["negation"]:
        return f"from now on, do not {rule}"
    is_a_rule = found["colon"] or found["duty"] or rule.lower().startswith(_OPENINGS)
    return f"from now on, {rule}" if is_a_rule else ""
