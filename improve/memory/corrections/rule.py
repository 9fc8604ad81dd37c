"""Works out a statement's key, the keys that it reverses, and its wording as a rule."""

from __future__ import annotations

from improve.memory.corrections.language import FAMILY, Word
from improve.memory.corrections.statements import NEGATIONS, Statement, are_rivals, content, has

_ASIDES = ("standing", "please", "rebuke", "reminder", "and", "but", "aside")


def keys(statement: Statement) -> tuple[str, tuple[str, ...]]:
    """The statement's key, which is empty where nothing is said, and the keys that it opposes.

    Keys look like `do:pnpm`, `dont:commit main` and `do:test @before commit`.
    """
    sides = _filled(
        [side for it in statement.clauses for side in _sides(it, statement.language.negation_last)]
    )
    if not sides:
        return "", ()
    wanted = [word for side in sides if not _rejects(side) for word in side]
    rejected = [word for side in sides if _rejects(side) for word in side]
    replaces = (
        are_rivals(wanted, rejected)
        or has(wanted, "use", "but")
        or has(rejected, "instead", "rather")
    )
    when = " ".join(sorted({word.meaning for word in content(statement.condition)} - {"code"}))
    when = f" @{when}" if when else ""
    if not wanted or (_rejects(sides[0]) and not replaces):
        names = _names(rejected)
        each = [{it} for it in sorted(names)] if names <= FAMILY.keys() and len(names) > 1 else []
        return _key("dont", names, when), tuple(_key("do", it, when) for it in (names, *each))
    names = _names(wanted)
    opposes = {_key("dont", names, when)}
    for tool in names & FAMILY.keys():
        rivals = set(FAMILY[tool]["names"].split()) - names
        opposes |= {_key("do", names - {tool} | {it}, when) for it in rivals}
    if rejected:
        opposes.add(_key("do", _names(rejected), when))
    key = _key("do", names, when)
    return key, tuple(sorted(opposes - {key}))


def _filled(sides: list[list[Word]]) -> list[list[Word]]:
    """Rejoin a negation that a comma cut off, as in "never, ever commit", to what it negates."""
    found: list[list[Word]] = []
    loose: list[Word] = []
    for side in sides:
        if content(side):
            found.append(side + loose)
            loose = []
        else:
            loose += [word for word in side if word.has(*NEGATIONS)]
    return [*found[:-1], found[-1] + loose] if found else []


def _key(sign: str, names: set[str], when: str) -> str:
    return f"{sign}:{' '.join(sorted(names))}{when}"


def _names(words: list[Word]) -> set[str]:
    """The meanings that are not implied: "use pnpm to install packages" is "use pnpm"."""
    names = {word.meaning for word in content(words)}
    implied = {
        it for tool in names & FAMILY.keys() for it in FAMILY[tool].get("implies", "").split()
    }
    return names - implied - {"code"} - ({"branch"} if "main" in names else set()) or names


def _rejects(side: list[Word]) -> bool:
    return (
        has(side, "rather", *NEGATIONS)
        or side[0].has("instead")
        or (side[0].has("than") and has(side[1:2], "tool"))
    )


def _sides(clause: list[Word], negation_last: bool) -> list[list[Word]]:
    """Parts "pnpm not npm" and "instead of npm use pnpm" into what is wanted and what is not."""
    sides: list[list[Word]] = [[]]
    for at, word in enumerate(clause):
        side = sides[-1]
        between = are_rivals(side, clause[at:])
        if negation_last:
            turns = bool(side) and (
                side[-1].has("rather") or (between and side[-1].has(*NEGATIONS))
            )
        elif has(side[:1], "instead"):
            turns = bool(content(side)) and (
                word.has("use", "always") or (side[-1].has("tool") and word.has("tool"))
            )
        elif has(side, *NEGATIONS):
            turns = word.has("but") or (between and word.has("use"))
        else:
            turns = word.has(*NEGATIONS) and (
                between or (word.text == "not" and has(side, "use", "prefer"))
            )
        compares = between and word.has("than") and has(side, "prefer")
        if side and (turns or compares or word.has("instead")):
            sides.append([])
        sides[-1].append(word)
    return sides


def wording(statement: Statement) -> str:
    """The person's own words, less those that only made sense in the conversation."""
    words = statement.words
    while words[1:] and _is_aside(words[0]):
        words = words[1:]
    while words[1:] and statement.language.spaced and _is_aside(words[-1]):
        words = words[:-1]
    text = statement.sentence[words[0].start : words[-1].end].rstrip(".!。 ")
    if text.count("(") > text.count(")"):
        text += ")"
    is_a_name = words[0].has("tool", "file") or "_" in words[0].text
    has_no_capitals = not statement.language.spaced  # so a Latin word in it is a name too
    return text if is_a_name or has_no_capitals else text[0].upper() + text[1:]


def _is_aside(word: Word) -> bool:
    return word.text in ".!。" or (
        word.has(*_ASIDES) and not word.meaning and not word.has(*NEGATIONS, "when", "use")
    )
