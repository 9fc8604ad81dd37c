"""Reads a rule that a person asks to have written into the agent's instruction file."""

from __future__ import annotations

import re

INSTRUCTION_FILE = r"(?:claude|agents)(?:\.local)?\.md"
# It must open the sentence: "don't add to CLAUDE.md that ..." asks for the opposite.
_REQUEST = (
    r"(?i)(?:(?:please|also|and|ok|now|then),? )*(?:put|add|note|write|save|record) "
    r"(?:(?:it|this|that|as|a|rule|note|learning|lesson) )*(?:to|in|into) "
    rf"(?:(?:my|our|your|the|global) )*\S*{INSTRUCTION_FILE}(?: file)?(?P<colon>:| -)? "
    r"(?:(?:saying|to say) )?(?:that |to )?"
    r"(?P<duty>(?:claude|the agent|you|we) (?:should|must) (?P<negation>not )?)?"
)
_OPENINGS = ("always ", "never ", "don't ", "do not ")


def dictated(sentence: str) -> str:
    """What the sentence wants written, as an order, or an empty string.

    "Add to CLAUDE.md that you should ask first" gives "from now on, ask first".
    """
    if ".md" not in sentence.lower():
        return ""  # which spares a hook the pattern's compiling
    found = re.match(_REQUEST, sentence)
    if not found:
        return ""
    rule = sentence[found.end() :]
    if found["negation"]:
        return f"from now on, do not {rule}"
    is_a_rule = found["colon"] or found["duty"] or rule.lower().startswith(_OPENINGS)
    return f"from now on, {rule}" if is_a_rule else ""
