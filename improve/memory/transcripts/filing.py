"""Stores a worker's rule as evidence, so that each statement counts for one lesson only."""

import time
from copy import copy

from improve.memory import corrections, curate, lessons
from improve.memory.lessons import OBSOLETE, REJECTED, Lesson
from improve.memory.sighting import ERROR, PREFERENCE, Sighting
from improve.memory.store import Store
from improve.memory.transcripts.answer import Citation
from improve.memory.transcripts.candidates import Candidate
from improve.memory.transcripts.question import meanings


def file_rule(store: Store, rule: str, citations: list[Citation]) -> int:
    """Store the citations as evidence for one lesson, and return how many were new."""
    stored = lessons.read(store, time.time())
    known = {lesson.key: lesson for lesson in stored if lesson.status != OBSOLETE}
    if _was_rejected(rule, citations, known):
        return 0
    target = _lesson_for(rule, citations, known)
    if citations[0].candidate.is_error:
        return _file_errors(store, target, citations, known)
    added = 0
    for citation in citations:
        recognised = _recognised(citation)
        if not recognised:
            added += store.add([_evidence(target, citation, citation.quote)])
        elif len(recognised) == 1 and _may_move(recognised[0], target, rule, known):
            added += _move(store, recognised[0], _evidence(target, citation, citation.quote))
    return added


def withdraw(store: Store, mistaken: list[Candidate], shown: list[Candidate]) -> list[str]:
    """Take back the evidence that was recognised in the mistaken candidates, and give its rules.

    It stays if a person has decided on the lesson, or said the same elsewhere in the conversation.
    """
    others = [it for candidate in shown if candidate not in mistaken for it in candidate.recognised]
    said_elsewhere = {(it.key, it.conversation) for it in others}
    rules = []
    for candidate in mistaken:
        for it in candidate.recognised:
            if (
                curate.is_undecided(store, it.key)
                and (it.key, it.conversation) not in said_elsewhere
            ):
                _remove_evidence(store, it)
                rules.append(it.text)
    return rules


def _remove_evidence(store: Store, sighting: Sighting) -> None:
    """Remove a conversation from a lesson's evidence, and the lesson too if that was all."""
    place = (sighting.key, sighting.conversation)
    store.rows("DELETE FROM evidence WHERE lesson = ? AND conversation = ?", *place)
    if not store.rows("SELECT 1 FROM evidence WHERE lesson = ?", sighting.key):
        curate.forget(store, sighting.key)


def _was_rejected(rule: str, citations: list[Citation], known: dict[str, Lesson]) -> bool:
    """Whether the rule, a part of it, or a statement that it cites is a rejected lesson."""
    keys = {part.key for part in corrections.stated_in(rule)}
    keys |= {f"{ERROR}:{key}" for key in keys}
    keys |= {it.key for citation in citations for it in _recognised(citation)}
    rejected = [lesson for lesson in known.values() if lesson.status == REJECTED]
    return any(it.key in keys or _folded(it.text) == _folded(rule) for it in rejected)


def _lesson_for(rule: str, citations: list[Citation], known: dict[str, Lesson]) -> Sighting:
    """The lesson that the rule is: one that the store has if possible, or else a new one."""
    for lesson in known.values():
        if _folded(lesson.text) == _folded(rule):
            return _blank(lesson.key, lesson.text, lesson.kind)
    parts = corrections.stated_in(rule)
    recognised = [it for citation in citations for it in _recognised(citation)]
    alike = [it for it in recognised if _restates(rule, it)]
    stored = [it for it in parts + alike if it.key in known]
    if stored:
        return max(stored, key=lambda it: known[it.key].confidence)
    # A new rule stays whole, since its parts may make no sense alone.
    key = parts[0].key if len(parts) == 1 else f"say:{_folded(rule)}"
    whole = _blank(key, rule, PREFERENCE)
    whole.topic = corrections.topic_of(rule)
    whole.opposes = tuple(other for part in parts for other in part.opposes)
    return whole


def _recognised(citation: Citation) -> list[Sighting]:
    """The rules that were found without a model in the quoted words."""
    text = citation.candidate.text.casefold()
    quote = citation.quote.casefold()
    start = text.find(quote)
    end = start + len(quote)
    found = []
    for sighting in citation.candidate.recognised:
        statement = sighting.text.casefold()
        if statement not in text:
            statement = sighting.quote.casefold()  # its whole sentence
        at = text.find(statement)
        overlaps = at >= 0 and at < end and start < at + len(statement)
        if overlaps or quote in statement:
            found.append(sighting)
    return found


def _restates(rule: str, recognised: Sighting) -> bool:
    """Whether the rule says most of what the statement says. A quote may span two statements."""
    _, _, words = recognised.key.replace("@", "").partition(":")
    subject = set(words.split())
    return _is_alike(recognised, rule) and len(subject & meanings(rule)) > len(subject) / 2


def _is_alike(recognised: Sighting, rule: str) -> bool:
    """Whether the rule is on the statement's subject, and does not reverse it."""
    if any(part.key in recognised.opposes for part in corrections.stated_in(rule)):
        return False
    return bool(meanings(recognised.text) & meanings(rule))


def _may_move(recognised: Sighting, target: Sighting, rule: str, known: dict[str, Lesson]) -> bool:
    """Whether a statement may leave its lesson. One that is applied or forgotten stays so."""
    lesson = known.get(recognised.key)
    if lesson is None or lesson.key == target.key or lesson.status != "quiet":
        return False
    # The worker joins paraphrases by copying a known lesson. A new rule may be about another thing.
    fits = _is_alike(recognised, rule) if target.key in known else _restates(rule, recognised)
    return fits and target.key not in lesson.opposes


def _move(store: Store, old: Sighting, new: Sighting) -> int:
    """Make a statement evidence for another lesson, and drop its own if that has no more."""
    new.opposes = (*new.opposes, *(key for key in old.opposes if key != new.key))
    added = store.add([new])
    place = (new.key, new.conversation)
    if store.rows("SELECT 1 FROM evidence WHERE lesson = ? AND conversation = ?", *place):
        _remove_evidence(store, old)
    return added


def _file_errors(
    store: Store, target: Sighting, citations: list[Citation], known: dict[str, Lesson]
) -> int:
    """Output is never stored, and neither backs nor overrules what a person said."""
    if target.kind != ERROR:
        if target.key in known:
            return 0
        topic = target.topic
        target = _blank(f"{ERROR}:{target.key}", target.text, ERROR)
        target.topic = topic
    return store.add(_evidence(target, citation, quote="") for citation in citations)


def _blank(key: str, text: str, kind: str) -> Sighting:
    return Sighting(id="", kind=kind, key=key, text=text, conversation="", time=0)


def _evidence(lesson: Sighting, citation: Citation, quote: str) -> Sighting:
    sighting = copy(lesson)
    sighting.id = citation.candidate.id
    sighting.conversation = citation.candidate.source["conversation"]
    sighting.time = citation.candidate.source["time"]
    sighting.quote = quote
    return sighting


def _folded(text: str) -> str:
    return text.casefold().rstrip(".。 ")
