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
# "Always", "never", "from now on", "don't forget" and "I prefer", where no vocabulary has them.
_IN_OTHER_LANGUAGES = {
    "Dutch": "altijd|nooit|voortaan|vanaf nu|vergeet niet",
    "French": "toujours|jamais|dorénavant|désormais|à l'avenir|n'oublie pas|je préfère",
    "German": "vergiss nicht",
    "Italian": "sempre|d'ora in poi|ricordati|preferisco",
    "Korean": "항상|절대로?|앞으로는?",
    "Polish": "zawsze|nigdy|od teraz|pamiętaj|wolę",
    "Portuguese": "sempre|nunca|a partir de agora|lembre-se|prefiro",
    "Russian": "не забывай(?:те)?",
    "Spanish": "siempre|nunca|a partir de ahora|de ahora en adelante|recuerda|prefiero",
    "Turkish": "her zaman|asla|bundan sonra|unutma",
}
_OTHER_MARK = re.compile(rf"\b(?:{'|'.join(_IN_OTHER_LANGUAGES.values())})\b", re.IGNORECASE)
_VAGUE = ("i like", "over", "by default")  # cues that are mostly about the product
_BARE_NEGATIONS = ("not", "no")  # unlike "don't", these mostly report a fault


def likelihood(sentence: str) -> int:
    """From 0, for a sentence with no sign of a rule, up to just below CERTAIN."""
    words = language_of(sentence).words(sentence)
    telling = [word for word in words if sentence[word.start : word.end].lower() not in _VAGUE]
    roles = {role for word in telling for role in word.roles}
    if roles & {"standing", "always", "never", "prefer", "reminder"}:
        return _STRONG
    if any(sign.search(sentence) for sign in (_INSTRUCTION_FILE, _HABIT, _OTHER_MARK)):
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
