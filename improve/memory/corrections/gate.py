"""Decides whether a statement is a standing preference.

It must be an order, meant to last, and about how to work.
"""

from __future__ import annotations

from improve.memory.corrections.language import Word
from improve.memory.corrections.statements import NEGATIONS, Statement, are_rivals, content, has

_LONGEST_FRAGMENT = 5  # meanings in a rule without a verb
_ROUTINE_EVENTS = {"change", "commit", "push", "pr"}


def standing(statements: list[Statement], alone: bool) -> list[Statement]:
    """The standing preferences among the statements. `alone`: they are all of a short prompt."""
    words = [word for it in statements for word in it.words]
    if has(words, "question", "report") or (words and words[0].has("asks")):
        return []
    found, lasting = [], alone and len(statements) == 1 and _is_bare_rule(statements[0])
    for it in statements:
        lasting = lasting or has(it.words, "standing")
        if not _ruled_out(it) and _is_order(it) and _lasts(it, lasting, words):
            found.append(it)
    return found


def _is_bare_rule(it: Statement) -> bool:
    """Whether it is a choice of tool or a routine, with no task that it could serve.

    "Use vitest" and "run tests after changes" are such rules.
    """
    words, event = content(it.main), content(it.condition)
    if not event:
        return (
            has(it.main, "use")
            and len(words) == 1
            and words[0].has("tool")
            and not has(it.main, "the")
        )
    meanings = {word.meaning for word in event}
    recurs = len(meanings) == 2 and meanings & {"before", "after"} and meanings & _ROUTINE_EVENTS
    particular = has(it.condition, "the", "pointer", "fact") or has(it.main, "change")
    return bool(recurs) and not particular and all(word.has("topical") for word in words)


def _ruled_out(it: Statement) -> bool:
    if any(
        a.has("not", "never") and b.has("stop") for a, b in zip(it.main, it.main[1:], strict=False)
    ):
        return True  # "don't stop using pnpm" would come out reversed
    if has(it.words, "once") or has(it.main, "fact", "behaves") or not content(it.main):
        return True
    # With "we" or a word such as "always", "here" means the project.
    if has(it.words, "here") and not has(it.words, "we", "standing"):
        return True
    if has(it.main, "pointer") and not (it.condition and has(it.words, "always", "standing")):
        return True
    if has(it.words, "program"):
        is_subject = content(it.main)[0].has("program") and not content(it.main)[0].has("topical")
        return (
            is_subject
            or has(it.condition, "program") > has(it.main, "verb")
            or not has(it.main, "topical")
        )
    return False


def _is_order(it: Statement) -> bool:
    words = content(it.main)
    before = it.main[: it.main.index(words[0])]
    if has(it.main, "place", "must") and not has(before, "must"):
        return _is_convention(it)
    if has(it.main, "prefer") or has(
        before if it.language.verb_first else it.main, "verb", "use", "stop"
    ):
        return True
    if it.language.verb_first:
        is_subject = not before and has(it.main[1:2], "always", "never")
        if words[0].has("verb") and not is_subject and not has(before, "the"):
            return True
        if words[0].text.endswith("ing") and has(before, "not"):
            return True
        if (
            has(before[-1:], "always", "never")
            and not has(before, "we")
            and _could_be_an_order(words)
        ):
            return True
    elif has(it.main, "please"):
        return True
    if len(words) > 1 and has(it.main, "always") and words[-1].has("tool"):
        return True
    known = (
        all(word.has("topical") for word in words)
        or has(it.main, "standing")
        or are_rivals(words[:1], words[1:])
    )
    return known and has(words, "tool", "habit") and len(words) <= _LONGEST_FRAGMENT


def _could_be_an_order(words: list[Word]) -> bool:
    """Whether the words start with a verb that the data lacks.

    "Never sleep in commands" does, unlike "always hangs" or "never tested".
    """
    first = words[0]
    inflected = first.text.endswith(("s", "ed", "ing", "en"))
    return len(words) > 1 and not first.roles and first.text.isalpha() and not inflected


def _is_convention(it: Statement) -> bool:
    """Whether it states a convention, such as "tests go in tests/" or "docs must be in English"."""
    if it.language.verb_first and it.main[0].has("the"):
        return has(it.main, "always", "never") and has(it.main, "habit")
    if has(it.main, "always", "never", "standing", "we"):
        return has(it.main, "topical", "place")
    if has(it.main, "place"):
        return content(it.main)[0].has("topical") or has(it.main, "all", "path")
    return has(it.main, "habit", "tool") or (has(it.main, "all") and has(it.main, "topical"))


def _lasts(it: Statement, lasting: bool, sentence: list[Word]) -> bool:
    main, topical = it.main, has(it.words, "topical")
    if lasting:
        return topical or has(main, "use", "always", "never", "verb")
    if has(it.words, "always", "never"):
        return (topical or has(main, "use", "place", "file")) and not _describes_object(it)
    if has(sentence, "once") or (has(sentence, "here") and not has(main, "we")):
        return False
    if has(main, "place", "must"):
        return _is_convention(it)
    if has(main, "stop", "prefer"):
        return topical and (has(main, "habit", "tool") or not has(main, "the"))
    if has(main, "we"):
        return has(main, "tool", "habit") or (topical and has(main, "use", *NEGATIONS))
    return _is_correction(it, sentence)


def _describes_object(it: Statement) -> bool:
    """Whether "always" is said of something but the agent, as in "make the dialog always open"."""
    inner = it.clauses[0][:-1]
    marks = [at for at, word in enumerate(inner) if word.has("always", "never")]
    before = inner[: marks[0]] if marks and it.language.verb_first else []
    return bool(content(before)) and has(before, "verb", "the") and not has(inner, "must", "place")


def _is_correction(it: Statement, sentence: list[Word]) -> bool:
    """Whether it lasts though no word says so: a choice of tool or a well-known habit does."""
    main, words = it.main, content(it.main)
    strange = sum(not word.has("topical", "verb") for word in words) / (
        1 if it.language.spaced else 2
    )
    contrasts = has(main, *NEGATIONS, "instead", "rather")
    if has(main, "change"):
        return False
    if has(main, "tool"):
        chooses = has(main, "use") or are_rivals(words[:1], words[1:]) or has(main, "please")
        if contrasts and sum(word.has("tool") for word in words) > 1:
            return strange <= 2
        if chooses and (contrasts or has(sentence, "rebuke")):
            return strange <= 1
    if has(sentence, "reminder") or (has(main, "use") and has(main, "all")):
        return has(main, "topical")
    if has(main, "habit") and (contrasts or has(sentence, "rebuke")):
        return strange <= 1 and not (has(main, "the") and not it.condition and has(main, "remove"))
    meanings = {word.meaning for word in words}
    return (
        contrasts
        and bool(meanings & {"commit", "push"})
        and any(w.meaning in ("main", "without") for w in it.words)
    )
