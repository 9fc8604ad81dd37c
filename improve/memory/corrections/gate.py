"""Decides whether a statement is a standing preference.

An order that is said to hold from now on is one wherever it stands. A general order, a correction
and a convention count only in a short remark, or if they are about git: in a long request they are
among its terms. "We should" and "X must" nearly always describe the task at hand, so they mark
nothing.
"""

from __future__ import annotations

from improve.memory.corrections.language import Word, topic_among
from improve.memory.corrections.statements import NEGATIONS, Statement, are_rivals, content, has

_MARKS = ("standing", "always", "never")
# What may come before an order's verb.
_LEAD_IN = (*_MARKS, *NEGATIONS, "aside", "and", "please", "rebuke", "reminder", "lead")
_CONTRASTS = (*NEGATIONS, "instead", "rather")
_LONGEST_REMARK = 240  # characters of the whole prompt
_ROUTINE_EVENTS = {"change", "commit", "push", "pr"}


def standing(statements: list[Statement], alone: bool, prompt_length: int) -> list[Statement]:
    """The standing preferences among the statements. `alone`: they are all of a short prompt."""
    words = [word for it in statements for word in it.words]
    if not words or has(words, "question", "report") or words[0].has("asks", "once"):
        return []
    is_a_remark = prompt_length <= _LONGEST_REMARK
    if not statements[0].language.spaced and not (is_a_remark and _is_understood(statements)):
        return []
    if alone and len(statements) == 1 and _is_bare_rule(statements[0]):
        return statements
    found = []
    for it in statements:
        if has(it.main, "must"):
            break  # in "the bot should be brief, and never swear", all the rest is the bot's
        if _is_ruled_out(it):
            continue
        is_about_git = topic_among([word.meaning for word in content(it.main)]) == "git"
        is_a_rule = (
            _is_general_order(it, opens_sentence=it is statements[0])
            or _is_correction(it, words)
            or _is_convention(it)
        )
        if _holds_from_now_on(it) or (is_a_rule and (is_a_remark or is_about_git)):
            found.append(it)
    return found


def _is_understood(statements: list[Statement]) -> bool:
    """Without spaces, known words are often found by chance, within and among unknown ones."""
    return len(statements) == 1 and _unknown_words(statements[0]) <= 1


def _is_ruled_out(it: Statement) -> bool:
    """Whether it is about this moment, a fact, or the program that is being written."""
    pairs = zip(it.main, it.main[1:], strict=False)
    if any(first.has("not", "never") and second.has("stop") for first, second in pairs):
        return True  # "don't stop using pnpm" would come out reversed
    if not content(it.main) or has(it.words, "once") or has(it.main, "fact", "describes"):
        return True
    if it.words[-1].has("unfinished"):
        return True
    if has(it.main, "behaves") and not has(it.main, "person"):
        return True
    if has(it.words, "here") and not has(it.words, "we", "standing"):
        return True
    is_about_the_program = has(it.words, "program") and not has(it.main, "tool", "habit")
    return is_about_the_program or has(it.main, "pointer")


def _holds_from_now_on(it: Statement) -> bool:
    """Such as "from now on, answer in German", or "lint first next time"."""
    if not it.language.verb_first:
        return has(it.words, "standing") and _is_about_the_work(it) and _is_order(it)
    last_word = [word for word in it.words if word.text not in ".!"][-1]
    ends_with_the_mark = last_word.has("standing") and has(it.main, "topical")
    return (has(_lead_in(it), "standing") or ends_with_the_mark) and _is_order(it)


def _is_general_order(it: Statement, opens_sentence: bool) -> bool:
    """Such as "never edit generated files", or "remember to use transactions"."""
    if not opens_sentence and not has(it.main, "topical"):
        return False  # after a request, "and always use the default" goes on with it
    if it.language.verb_first:
        lead = _lead_in(it)
        is_a_reminder = has(lead, "reminder") and has(it.main, "use", *NEGATIONS)
        is_a_routine = _recurs(it) and has(it.main, "topical")
        if has(lead, "impatience") and not has(it.main, "topical"):
            return False  # "I told you to use red" repeats a request
        is_general = has(lead, "always", "never") or is_a_routine or is_a_reminder
    else:
        is_general = has(it.words, "always", "never")
    return is_general and _is_about_the_work(it) and _is_order(it)


def _is_about_the_work(it: Statement) -> bool:
    """Unlike "always group by wallet", which is said of the program."""
    if it.language.verb_first:
        return has(it.main, "topical", "file", "use", "person")
    # Many unknown words may be another language, which shares a few words with this one.
    return has(it.main, "topical") and _unknown_words(it) <= 2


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
    if has(sentence, "once") or has(it.main, "change", "proposal"):
        return False
    return _chooses_a_tool(it, sentence) or _bans_a_habit(it, sentence)


def _chooses_a_tool(it: Statement, sentence: list[Word]) -> bool:
    """Such as "use pnpm, not npm"."""
    words = content(it.main)
    if it.language.verb_first and words[0].has("verb") and not words[0].has("tool"):
        return False  # "update the script to use pnpm, not npm" is a task
    rejects = has(it.main, *_CONTRASTS)
    if rejects and are_rivals(words[:1], words[1:]):
        return _unknown_words(it) <= 2
    if not has(it.main, "tool") or not has(it.main, "use", "please"):
        return False
    return (rejects or has(sentence, "rebuke")) and _unknown_words(it) == 0


def _bans_a_habit(it: Statement, sentence: list[Word]) -> bool:
    """Such as "stop adding comments", "no emojis", or "don't push without asking"."""
    opening = _lead_in(it) if it.language.verb_first else it.main
    meanings = {word.meaning for word in it.words}
    follows_a_commit = any(word.meaning == "commit" for word in sentence)
    is_curt = it.main[0].has("no") and (it.words[0] is sentence[0] or follows_a_commit)
    is_stopped = has(opening, "stop") and has(it.main, "habit", "tool")
    if not has(opening, *NEGATIONS) or not (is_curt or is_stopped or _is_order(it)):
        return False
    if "coauthor" in meanings:
        return _unknown_words(it) <= 1 and not has(it.main, "remove")
    if has(it.main, "we", "the", "a") and not it.condition:
        return False  # "don't squash the commits" is about these commits
    if "without" in meanings:
        is_a_routine = has(it.main, "topical") and has(it.condition, "topical")
        return is_a_routine or "ask" in meanings or has(it.condition, "person")
    if "unless" in meanings and has(it.condition, "person"):
        return bool({word.meaning for word in it.main} & {"commit", "push", "merge"})
    if is_stopped:
        return _unknown_words(it) <= 1
    if has(it.main, "habit"):
        return _unknown_words(it) == 0 and not has(it.main, "remove")
    return "main" in meanings and bool(meanings & {"commit", "push"})


def _unknown_words(it: Statement) -> float:
    """How much of it is about something other than tools and ways of working."""
    pieces = sum(not word.has("topical", "verb") for word in content(it.main))
    return pieces if it.language.spaced else pieces // 2


def _is_convention(it: Statement) -> bool:
    """Such as "we use vitest", "I prefer small commits", or "tests go in tests/"."""
    words = content(it.main)
    if it.language.verb_first and has(it.main[:2], "the"):
        return False
    if has(it.main, "we") and has(it.main, "always", "never"):
        return has(it.main, "topical", "use")
    if has(it.main, "we") and has(it.main, "use"):
        return has(words, "tool", "habit") and _unknown_words(it) == 0
    if has(it.main, "prefer"):
        is_said_plainly = _is_order(it) or not it.language.verb_first
        return is_said_plainly and has(words, "topical") and _unknown_words(it) <= 1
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
