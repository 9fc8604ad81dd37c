"""Reads a worker's answer, and keeps the rules that the candidates support."""

import re
from dataclasses import dataclass
from typing import Any

from improve.memory.sighting import LONGEST_RULE
from improve.memory.transcripts import rows
from improve.memory.transcripts.candidates import REMOVED, Candidate, single_spaced
from improve.workers.replies import objects_with

MOST_RULES = 40
_SHORTEST_QUOTE = 10  # bytes, so that a few Chinese characters count as much as a few English words
_COPIED = 5  # words in a row that a rule may not share with an error


@dataclass(frozen=True)
class Citation:
    """A quote, and a candidate that holds it."""

    candidate: Candidate
    quote: str


def rules_in(reply: str, shown: list[Candidate], known: set[str]) -> dict[str, list[Citation]]:
    """Each rule with its citations, which are all of people's words or all of errors.

    A rule that the candidates do not support has none.
    `known` has the texts of the store's lessons. Raises ValueError if the reply is no answer.
    """
    answers = list(objects_with("lessons", reply))
    lessons = answers[-1]["lessons"] if answers else None
    if not isinstance(lessons, list):
        raise ValueError("it holds no JSON object with a list of lessons")
    cited: dict[str, list[Citation]] = {}
    for lesson in lessons:
        rule = _text(lesson, "rule")
        if len(rule) <= LONGEST_RULE and any(map(str.isalnum, rule)):
            cited.setdefault(rule, []).extend(_citations(lesson, shown))
    found = {}
    for rule, citations in list(cited.items())[:MOST_RULES]:
        of_people = [it for it in citations if not it.candidate.is_error]
        if of_people and rule in known:  # its words are not the worker's, so need no check
            found[rule] = of_people
        elif citations and not _from_outside(rule, citations, shown):
            found[rule] = of_people or citations
        else:
            found[rule] = []
    return found


def mistaken_in(reply: str, shown: list[Candidate]) -> list[Candidate]:
    """The candidates in which a usable answer says that a lesson was recognised wrongly."""
    *_, last = objects_with("lessons", reply)
    ids = last.get("mistaken")
    named = set(map(str, ids)) if isinstance(ids, list) else set()
    return [it for number, it in enumerate(shown, 1) if str(number) in named]


def _text(lesson: object, name: str) -> str:
    value = lesson.get(name) if isinstance(lesson, dict) else None
    return single_spaced(rows.storable(value)) if isinstance(value, str) else ""


def _citations(lesson: dict[str, Any], shown: list[Candidate]) -> list[Citation]:
    """The candidate that the lesson names if it holds the quote, or else all that do."""
    quote = _text(lesson, "quote")
    size = len(quote.replace(REMOVED, "").encode())
    holders = {str(number): it for number, it in enumerate(shown, 1) if quote in it.text}
    named = holders.get(str(lesson.get("id")))
    if named and size:
        return [Citation(named, quote)]
    is_telling = size >= _SHORTEST_QUOTE
    return [Citation(candidate, quote) for candidate in holders.values() if is_telling]


def _from_outside(rule: str, citations: list[Citation], shown: list[Candidate]) -> bool:
    """Whether the rule repeats an error's words, or names a command or address that nobody used.

    Only what was typed or run in the cited conversations counts as used.
    """
    conversations = {it.candidate.source["conversation"] for it in citations}
    trusted = " ".join(_used(it) for it in shown if it.source["conversation"] in conversations)
    named = re.findall(r"`[^`]+`|\w+://[^\s`]+", rule)
    if any(name.strip("`.,") not in trusted for name in named):
        return True
    in_errors = {phrase for it in shown if it.is_error for phrase in _phrases(it.text)}
    only_in_errors = in_errors - _phrases(trusted)
    return bool(_phrases(rule) & only_in_errors)


def _used(candidate: Candidate) -> str:
    others = candidate.then_worked if candidate.is_error else [candidate.text]
    return " ".join([candidate.call, *others])


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Every series of _COPIED words in the text."""
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + _COPIED]) for start in range(len(words) - _COPIED + 1)}
