"""Loads the languages' data files, and splits a sentence into words with roles and meanings."""

from __future__ import annotations

import json
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CUES = (
    "standing",
    "always",
    "never",
    "not",
    "stop",
    "prefer",
    "we",
    "instead",
    "rather",
    "place",
    "rebuke",
    "reminder",
)
_CUES_ALONE = ("use", "when")  # too common to look into, except in a prompt of a few words
_BLANKED = ",.!?:;()\n—*"
_NONE: frozenset[str] = frozenset()


def _read(*path: str) -> Any:
    with open(os.path.join(os.path.dirname(__file__), *path), "rb") as file:
        return json.loads(file.read())


_SHARED = _read("shared.json")
_TOPIC = {it: topic for topic, meanings in _SHARED["topics"].items() for it in meanings.split()}
HABITS = frozenset(_SHARED["habits"].split())
_EXTENSIONS = frozenset(_SHARED["extensions"].split())
FAMILY: dict[str, dict[str, str]] = {
    it: family for family in _SHARED["rivals"] for it in family["names"].split()
}
_TOPIC.update({it: family["topic"] for it, family in FAMILY.items()})
_loaded: dict[str, Language] = {}


def topic_among(meanings: list[str]) -> str:
    """The topic of these meanings, or an empty string.

    The order in the data file settles a tie: "run the tests before a commit" is testing.
    """
    found = {_TOPIC.get(it) for it in meanings}
    return next((topic for topic in _SHARED["topics"] if topic in found), "")


class Word:
    """A word or a known phrase, with its place in the sentence."""

    def __init__(
        self, text: str, start: int, end: int, roles: frozenset[str], meaning: str
    ) -> None:
        self.text = text
        self.start = start
        self.end = end
        self.roles = roles
        # The same in every language where the data knows it, and empty for a word of grammar.
        self.meaning = meaning

    def has(self, *roles: str) -> bool:
        return not self.roles.isdisjoint(roles)


class Language:
    """One language's vocabulary and word order, from its data file."""

    def __init__(self, name: str) -> None:
        self._data = data = _read("languages", f"{name}.json")
        self.spaced: bool = data["spaced"]
        self.verb_first: bool = data.get("verb_first", False)
        # Whether a condition comes before the word that marks it.
        self.condition_first: bool = data.get("condition_first", False)
        self.negation_last: bool = data.get("negation_last", False)
        # The first and the last of a range of letters. The default range is empty.
        self._grammar: str = data.get("grammar_letters", "10")
        self._endings = data.get("endings", "").split()
        self._orders = tuple(data.get("verb_endings", "").split())
        self._roles: dict[str, frozenset[str]] = {}
        self._meanings: dict[str, str] = {}

    def has_cue(self, text: str, alone: bool) -> bool:
        roles = self._data["roles"]
        gap = " " if self.spaced else ""
        wanted = CUES + _CUES_ALONE if alone else CUES
        cues = "|".join(roles[role] for role in wanted if role in roles).split("|")
        text = f" {text.lower()} "
        for mark in _BLANKED:
            text = text.replace(mark, " ")
        return any(f"{gap}{cue}{gap}" in text for cue in cues)

    def introduces_paste(self, sentence: str) -> bool:
        if sentence.endswith(":") and any(word.has("must") for word in self.words(sentence)):
            return True  # a list of requirements follows
        before, colon, _ = f"{sentence.lower()} ".partition(": " if self.spaced else ":")
        return bool(colon) and any(it in before for it in self._data["introductions"].split("|"))

    def _learn(self) -> None:
        for role, phrases in self._data["roles"].items():
            one = frozenset((role,))
            for it in _joined(phrases):
                self._roles[it] = self._roles[it] | one if it in self._roles else one
        for meanings in (_SHARED["meanings"], self._data["meanings"]):
            for meaning, phrases in meanings.items():
                self._meanings.update(dict.fromkeys(_joined(phrases), meaning))

    def words(self, sentence: str) -> list[Word]:
        """Split a sentence into words.

        The longest known phrase wins. Without spaces, each character is a piece.
        """
        if not self._roles:
            self._learn()
        pieces = list(
            re.finditer(r"\.?\w+(?:['./+]\w+)*/?|\S", sentence, 0 if self.spaced else re.ASCII)
        )
        pieces = [
            it for it in pieces if it[0] != "-" or sentence[it.start() - 1 : it.end() + 1] == " - "
        ]
        texts = [it[0].lower().replace("ё", "е") for it in pieces]
        found, at = [], 0
        while at < len(pieces):
            size, text, phrase = 1, texts[at], ""
            for n, piece in enumerate(texts[at : at + (6 if self.spaced else 10)], 1):
                phrase += piece
                if phrase in self._roles or phrase in self._meanings:
                    size, text = n, phrase
            found.append(
                self._word(text, pieces[at].start(), pieces[at + size - 1].end(), size == 1)
            )
            at += size
        return found

    def _word(self, text: str, start: int, end: int, whole: bool) -> Word:
        if text in ",;:—–、-()":
            return Word(text, start, end, frozenset(("break",)), "")
        path, text = text.endswith("/"), text.rstrip("/")
        roles, meaning = self._roles.get(text, _NONE), self._meanings.get(text, "")
        # Phrases are looked up without spaces, but unittest is not "unit test".
        if whole and text in FAMILY:
            meaning = text
        stems = [f"{text[:n]}*" for n in range(min(len(text), 16), 2, -1)]
        roles = roles or next((self._roles[it] for it in stems if it in self._roles), _NONE)
        if not roles and self._orders and text.endswith(self._orders):
            roles = frozenset(("verb",))
        if (
            not meaning
            and roles <= {"verb", "program", "behaves", "fact", "once", "pointer"}
            and any(map(str.isalnum, text))
        ):
            meaning = next(
                (self._meanings[it] for it in stems if it in self._meanings), ""
            ) or self._stem(text)
        if "place" in roles:
            meaning = "place"
        elif len(text) == 1 and self._grammar[0] <= text <= self._grammar[1]:
            meaning = ""
        kinds = {
            "tool": meaning in FAMILY,
            "habit": meaning in HABITS,
            "topical": meaning in _TOPIC,
        }
        kinds["file"] = path or ("." in text and text.rpartition(".")[2] in _EXTENSIONS)
        roles = roles.union(kind for kind, holds in kinds.items() if holds)
        return Word(text, start, end, roles, "" if meaning == "-" else meaning)

    def _stem(self, text: str) -> str:
        if text in _TOPIC or not text.isalpha():
            return text
        stems = [
            text[: -len(it)]
            for it in self._endings
            if text.endswith(it) and len(text) > len(it) + 2
        ]
        for stem in stems:
            for it in (stem, f"{stem}e", stem[:-1] if stem[-1] == stem[-2] else stem):
                if it in self._meanings or it in _TOPIC:
                    return self._meanings.get(it, it)
        return stems[0] if stems else text


def _joined(phrases: str) -> list[str]:
    return phrases.replace(" ", "").split("|")


def language_of(text: str) -> Language:
    """The first language in the data file whose letters or common words occur, or else the last."""
    lower = f" {text.lower()} ".replace(",", " ").replace(".", " ").replace("\n", " ")
    letters = () if text.isascii() else set(lower)
    for name, signs in _SHARED["languages"].items():  # noqa: B007
        low, high = signs.get("letters", "10")
        if any(low <= it <= high for it in letters) or any(
            f" {it} " in lower for it in signs.get("words", "").split()
        ):
            break
    return _loaded.get(name) or _loaded.setdefault(name, Language(name))
