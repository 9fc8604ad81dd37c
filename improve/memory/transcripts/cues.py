"""Rates how likely a sentence is to state a rule. The net is wide, since a model decides."""

import re

from improve.memory.corrections.dictation import INSTRUCTION_FILE
from improve.memory.corrections.language import Word, language_of

CERTAIN = 4  # `corrections.preferences` finds a rule in it
_STRONG = 3
_FAIR = 2
_WEAK = 1
_INSTRUCTION_FILE = re.compile(INSTRUCTION_FILE, re.IGNORECASE)
# English signs that have no role of a cue in the vocabulary.
_HABIT = re.compile(r"\byou (?:always|never|keep)\b", re.IGNORECASE)
_COMPLAINT = re.compile(
    r"\b(?:instead|why (?:do|did|are|would) you|(?:bugs|bothers) me|annoy\w*)\b",
    re.IGNORECASE,
)
_VAGUE = ("i like", "over", "by default")  # cues that are mostly about the product
_BARE_NEGATIONS = ("not", "no")  # unlike "don't", these mostly report a fault


def likelihood(sentence: str) -> int:
    """From 0, for a sentence with no sign of a rule, up to just below CERTAIN."""
    words = language_of(sentence).words(sentence)
    telling = [word for word in words if sentence[word.start : word.end].lower() not in _VAGUE]
    roles = {role for word in telling for role in word.roles}
    if roles & {"standing", "always", "never", "prefer", "reminder"}:
        return _STRONG
    if _INSTRUCTION_FILE.search(sentence) or _HABIT.search(sentence):
        return _STRONG
    if roles & {"stop", "instead", "rather"} or _COMPLAINT.search(sentence):
        return _FAIR
    if "use" in roles and roles & {"we", "tool", "not"}:
        return _FAIR
    if any(_forbids(word) for word in words):
        return _FAIR if "topical" in roles else _WEAK
    if "topical" in roles and roles & {"not", "we", "must", "place"}:
        return _WEAK
    has_a_vague_cue = len(telling) < len(words)
    return _WEAK if has_a_vague_cue or "rebuke" in roles else 0


def _forbids(word: Word) -> bool:
    return word.has("not") and word.text not in _BARE_NEGATIONS
