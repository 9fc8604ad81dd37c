"""Decides whether a statement is a standing preference.

It is one if it is an order that is said to last, a correction of a tool or a habit, or a
convention. In real conversations "we should" and "X must" nearly always describe the task at hand,
so they mark nothing.
"""

from __future__ import annotations

from improve.memory.corrections.language import Word, topic_among
from improve.memory.corrections.statements import NEGATIONS, Statement, are_rivals, content, has

_MARKS = ("standing", "always", "never")
# What may come before an order's verb.
_LEAD_IN = (*_MARKS, *NEGATIONS, "aside", "and", "please", "rebuke", "reminder", "lead")
_CONTRASTS = (*NEGATIONS, "instead", "rather")
_LONGEST_CORRECTION = 200  # characters of the whole prompt
_ROUTINE_EVENTS = {"change", "commit", "push", "pr"}


def standing(statements: list[Statement], alone: bool, prompt_length: int) -> list[Statement]:
    """The standing preferences among the statements. `alone`: they are all of a short prompt."""
    words = [word for it in statements for word in it.words]
    if not words or has(words, "question", "report") or words[0].has("asks", "once"):
        return []
    # Without spaces, a clause is too often cut from what gives it its sense.
    is_short_and_whole = len(statements) == 1 and prompt_length <= _LONGEST_CORRECTION
    if not statements[0].language.spaced and not is_short_and_whole:
        return []
    if alone and len(statements) == 1 and _is_bare_rule(statements[0]):
        return statements
    found = []
    for it in statements:
        if has(it.main, "must"):
            break  # in "the bot should be brief, and never swear", all the rest is the bot's
        if _is_ruled_out(it):
            continue
        # In a long request, "no comments" is one of its terms. How to use git outlasts a request.
        is_about_git = topic_among([word.meaning for word in content(it.main)]) == "git"
        may_correct = prompt_length <= _LONGEST_CORRECTION or is_about_git
        if (
            _is_lasting_order(it, opens_sentence=it is statements[0])
            or (may_correct and _is_correction(it, words))
            or _is_convention(it)
        ):
            found.append(it)
    return found


def _is_ruled_out(it: Statement) -> bool:
    """Whether it is about this moment, a fact, or the program that is being written."""
    pairs = zip(it.main, it.main[1:], strict=False)
    if any(first.has("not", "never") and second.has("stop") for first, second in pairs):
        return True  # "don't stop using pnpm" would come out reversed
    if not content(it.main) or has(it.words, "once") or has(it.main, "fact", "describes"):
        return True
    if it.language.verb_first and it.words[-1].text in ("with", "to", "for"):
        return True  # it breaks off
    if has(it.main, "behaves") and not has(it.main, "person"):
        return True
    if has(it.words, "here") and not has(it.words, "we", "standing"):
        return True
    is_about_the_program = has(it.words, "program") and not has(it.main, "tool", "habit")
    return is_about_the_program or has(it.main, "pointer")


def _is_lasting_order(it: Statement, opens_sentence: bool) -> bool:
    """Such as "never edit generated files", or "from now on, answer in German"."""
    lead = _lead_in(it)
    if it.language.verb_first:
        is_marked = has(lead, *_MARKS) or _recurs(it) or _ends_with_a_mark(it)
    else:
        is_marked = has(it.words, *_MARKS)
    is_reminder = has(lead, "reminder") and has(it.main, "use", *NEGATIONS)
    if it.language.verb_first:  # deep in a sentence, "always" is often said of the program
        is_for_the_agent = opens_sentence or has(it.main, "topical")
    else:  # many unknown words may be another language, which shares a few words with this one
        is_for_the_agent = has(it.main, "topical") and _unknown_words(it) <= 2
    return (is_marked or is_reminder) and is_for_the_agent and _is_order(it)


def _lead_in(it: Statement) -> list[Word]:
    """The words before an order's verb, such as "and please always"."""
    lead = []
    for word in it.main:
        if word.meaning or not word.has(*_LEAD_IN):
            break
        lead.append(word)
    return lead


def _recurs(it: Statement) -> bool:
    """Whether it is due each time that the agent does something, as in "after every change"."""
    meanings = {word.meaning for word in it.condition}
    is_the_agents = has(it.condition, "person") or bool(meanings & _ROUTINE_EVENTS)
    return has(it.condition, "always") and is_the_agents


def _ends_with_a_mark(it: Statement) -> bool:
    words = [word for word in it.words if word.text not in ".!"]
    return words[-1].has("standing") and has(it.main, "topical")


def _is_order(it: Statement) -> bool:
    if not it.language.verb_first:
        return has(it.main, "verb", "use", "please", "tool", "habit", "place")
    lead = _lead_in(it)
    first = it.main[len(lead)]
    if first.has("verb", "use", "prefer"):
        return True
    if has(lead[-1:], "stop"):
        return first.text.endswith("ing")
    # A verb that the data lacks: "never sleep in commands", unlike "always hangs".
    is_inflected = first.text.removesuffix("ss").endswith(("s", "ed", "ing", "en"))
    is_unknown = not first.roles and first.text.isalpha() and not is_inflected
    return is_unknown and has(lead, *_MARKS) and len(content(it.main)) > 1


def _is_correction(it: Statement, sentence: list[Word]) -> bool:
    """Such as "use pnpm, not npm", or "stop adding comments"."""
    if has(sentence, "once") or has(it.main, "change"):
        return False
    words = content(it.main)
    if it.language.verb_first and has(it.main, "use") and words[0].has("verb"):
        return False  # "update the script to use pnpm, not npm" is a task
    is_rebuke = has(sentence, "rebuke")
    rejects = has(it.main, *_CONTRASTS)
    unknown = _unknown_words(it)
    if rejects and are_rivals(words[:1], words[1:]):
        return unknown <= 2
    if has(it.main, "tool") and has(it.main, "use", "please"):
        return (rejects or is_rebuke) and unknown == 0
    if has(it.main, "we", "the") and not it.condition:
        return False  # "don't squash the commits" is about these commits
    if has(it.main, "stop") and has(it.main, "habit", "tool"):
        return unknown <= 1
    is_ban = has(_lead_in(it) if it.language.verb_first else it.main, *NEGATIONS)
    is_curt = has(it.main, "no") and it.words[0] is sentence[0]  # "no emojis"
    if not is_ban or not (_is_order(it) or is_curt):
        return False
    meanings = {word.meaning for word in it.words}
    if "without" in meanings:
        is_a_routine = has(it.main, "topical") and has(it.condition, "topical")
        return is_a_routine or "ask" in meanings or has(it.condition, "person")
    if has(it.main, "habit"):
        is_about_the_work = unknown == 0 or is_curt or "coauthor" in meanings
        return is_about_the_work and unknown <= 1 and not has(it.main, "remove")
    return "main" in meanings and bool(meanings & {"commit", "push"})


def _unknown_words(it: Statement) -> float:
    """How much of it is about something other than tools and ways of working."""
    pieces = sum(not word.has("topical", "verb") for word in content(it.main))
    return pieces if it.language.spaced else pieces // 2


def _is_convention(it: Statement) -> bool:
    """Such as "we use vitest", "I prefer small commits", or "tests go in tests/"."""
    words = content(it.main)
    if it.language.verb_first and has(it.main[:2], "the", "pointer"):
        return False
    if has(it.main, "we") and has(it.main, "use"):
        names_a_tool = has(words, "tool", "habit") and _unknown_words(it) == 0
        return names_a_tool or has(it.main, "always", "never")
    if has(it.main, "prefer"):
        is_said_plainly = _is_order(it) or not it.language.verb_first
        return is_said_plainly and has(words, "topical") and _unknown_words(it) <= 2
    is_about_files = words[0].has("topical") and (has(words, "file") or _unknown_words(it) <= 2)
    return has(it.main, "place") and is_about_files


def _is_bare_rule(it: Statement) -> bool:
    """Such as "use vitest" or "run tests after changes", with no task that it could serve."""
    words = content(it.main)
    if (
        _is_ruled_out(it)
        or has(it.main, "change")
        or not all(word.has("topical") for word in words)
    ):
        return False
    event = {word.meaning for word in content(it.condition)}
    if not event:
        is_one_tool = len(words) == 1 and words[0].has("tool")
        return is_one_tool and has(it.main, "use") and not has(it.main, "the")
    recurs = len(event) == 2 and event & {"before", "after"} and event & _ROUTINE_EVENTS
    return bool(recurs) and not has(it.condition, "the", "pointer", "fact", "we")
