"""Recognises standing preferences in what a person types, without a model."""

from __future__ import annotations

from improve.memory.corrections import prose
from improve.memory.corrections.dictation import dictated
from improve.memory.corrections.language import Language, language_of, topic_among
from improve.memory.sighting import LONGEST_QUOTE, LONGEST_RULE, PREFERENCE, Sighting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from improve.memory.corrections.statements import Statement

_LONGEST_LINE = 1000  # of an instruction file, or given to `topic_of`
_LONGEST_ALONE = 60  # of a prompt that is nothing but a rule, and so needs no word such as "always"


def preferences(text: str, *, id: str, conversation: str, time: float) -> list[Sighting]:
    """The standing preferences in one prompt."""
    if len(text) > prose.LONGEST_PROMPT:
        return []
    found: dict[str, Sighting] = {}
    sentences = prose.sentences(prose.typed(text))
    alone = len(sentences) == 1 and len(text) <= _LONGEST_ALONE
    for sentence in sentences:
        said = dictated(sentence) or sentence
        language = language_of(said)
        if language.introduces_paste(said):
            break
        if language.has_cue(said, alone) and prose.is_plain(said):
            for it in _standing_in(said, language, alone, len(text)):
                it.id, it.conversation, it.time = id, conversation, time
                it.quote = sentence[:LONGEST_QUOTE]
                found.setdefault(it.key, it)
    return list(found.values())


def stated_in(line: str) -> list[Sighting]:
    """The rules in a line that is known to be a standing instruction."""
    from improve.memory.corrections.statements import statements

    found: dict[str, Sighting] = {}
    line = prose.without_label(prose.normal(line[:_LONGEST_LINE]))
    for sentence in prose.sentences(line):
        for statement in statements(sentence, language_of(sentence)):
            if it := _sighting(statement):
                found.setdefault(it.key, it)
    words = "".join(it if it.isalnum() else " " for it in line.lower()).split()
    if found or not words:
        return list(found.values())
    key = f"say:{' '.join(words)}"
    return [
        Sighting(
            id="",
            kind=PREFERENCE,
            key=key,
            text=line,
            conversation="",
            time=0,
            quote=line[:LONGEST_QUOTE],
        )
    ]


def topic_of(text: str) -> str:
    """A key of `levels.TOPICS`, or an empty string."""
    text = prose.normal(text[:_LONGEST_LINE])
    return topic_among([word.meaning for word in language_of(text).words(text)])


def _standing_in(sentence: str, language: Language, alone: bool, length: int) -> list[Sighting]:
    # Imported late, since most prompts never get here.
    from improve.memory.corrections.gate import standing
    from improve.memory.corrections.statements import statements

    found = map(_sighting, standing(statements(sentence, language), alone, length))
    return [it for it in found if it and len(it.text) <= LONGEST_RULE and _is_whole(it.text)]


def _is_whole(rule: str) -> bool:
    """A rule with half of a quotation was cut out of a longer statement."""
    return rule.count("`") % 2 == 0


def _sighting(statement: Statement) -> Sighting | None:
    from improve.memory.corrections.rule import keys, wording

    key, opposes = keys(statement)
    if not key:
        return None
    return Sighting(
        id="",
        kind=PREFERENCE,
        key=key,
        text=wording(statement),
        conversation="",
        time=0,
        topic=topic_among([word.meaning for word in statement.main])
        or topic_among([word.meaning for word in statement.condition]),
        quote=statement.sentence[:LONGEST_QUOTE],
        opposes=opposes,
    )
