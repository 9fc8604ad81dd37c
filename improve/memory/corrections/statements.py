"""Splits a sentence into statements, each with a main part and a condition."""

from __future__ import annotations

from improve.memory.corrections.language import FAMILY, Language, Word

NEGATIONS = ("never", "not", "stop")
_OPENERS = ("standing", "always", "prefer", "we", "use", *NEGATIONS)


def has(words: list[Word], *roles: str) -> bool:
    return any(word.has(*roles) for word in words)


def content(words: list[Word]) -> list[Word]:
    return [word for word in words if word.meaning]


def are_rivals(some: list[Word], others: list[Word]) -> bool:
    families = [FAMILY[word.meaning] for word in some if word.has("tool")]
    return any(FAMILY[word.meaning] in families for word in others if word.has("tool"))


class Statement:
    """The clauses of a sentence that say one thing, with their condition set apart."""

    def __init__(self, sentence: str, language: Language, clauses: list[list[Word]]) -> None:
        self.sentence, self.language = sentence, language
        self.words = [word for clause in clauses for word in clause]
        parts = [_parted(clause, language) for clause in clauses]
        self.clauses = [main for main, _ in parts if main]
        self.main = [word for main in self.clauses for word in main]
        self.condition = [word for _, condition in parts for word in condition]


def statements(sentence: str, language: Language) -> list[Statement]:
    groups: list[list[list[Word]]] = []
    for clause in _clauses(language.words(sentence)):
        if groups and _continues(groups[-1], clause, language):
            groups[-1].append(clause)
        else:
            groups.append([clause])
    return [
        Statement(sentence, language, group) for group in groups if not group[0][0].has("because")
    ]


def _clauses(words: list[Word]) -> list[list[Word]]:
    found: list[list[Word]] = [[]]
    for at, word in enumerate(words):
        following = [it for it in words[at + 1 : at + 4] if not it.has("filler", "please")][:1]
        if word.has("break", "because") or (
            word.has("and") and has(following, "change", *_OPENERS)
        ):
            found.append([])
        if not word.has("break"):
            found[-1].append(word)
    return [_answered(clause) for clause in found if clause]


def _answered(clause: list[Word]) -> list[Word]:
    """Mark a "no" as an answer, which negates nothing, if it stands alone or before an order."""
    first, rest = clause[0], [it for it in clause[1:] if it.text not in ".!。"]
    answers = (
        first.has("no") and rest[0].has("no", "please", *_OPENERS)
        if rest
        else first.has("no", "halts")
    )
    if not answers:
        return clause
    return [
        Word(first.text, first.start, first.end, frozenset(("rebuke",)), ""),
        *(_answered(rest) if rest else ()),
    ]


def _continues(group: list[list[Word]], clause: list[Word], language: Language) -> bool:
    so_far = [word for it in group for word in _parted(it, language)[0]]
    main = _parted(clause, language)[0]
    if clause[0].has("because") or group[0][0].has("because"):
        return False
    if not content(so_far) or not content(main) or group[-1][-1].has("theme", "rather"):
        return True
    if has(main, "fact"):
        return False
    if (
        are_rivals(so_far, main)
        or main[0].has("instead")
        or (main[0].has("but") and has(so_far, *NEGATIONS))
    ):
        return True
    if has(main, "always", "standing", "prefer", "we") or has(so_far, "fact"):
        return False
    if has(so_far, "use") and has(main, "use"):
        return has(so_far, *NEGATIONS) != has(main, *NEGATIONS)
    return not has(main, "verb", "use", "stop", "pointer") and not (
        main[0].has("no") and has(main, "habit")
    )


def _parted(clause: list[Word], language: Language) -> tuple[list[Word], list[Word]]:
    """The main part of a clause, and its condition."""
    marks = [at for at, word in enumerate(clause) if word.has("when")]
    if not marks:
        return clause, []
    if language.condition_first:
        start, end = 0, marks[-1] + 1
        while clause[start].has(*_OPENERS, "please", "rebuke") and start < marks[0]:
            start += 1
        if clause[marks[-1]].has("if"):
            end = len(clause)
    else:
        start, end = marks[0], _end_of_condition(clause, marks[0], language)
    return clause[:start] + clause[end:], clause[start:end]


def _end_of_condition(clause: list[Word], start: int, language: Language) -> int:
    """Where a condition ends: with its clause, unless the order itself is still to come."""
    leads = not content(clause[:start])
    for at in range(start + 2, len(clause)):
        word = clause[at]
        if word.has("always", "never"):
            return at
        opens = word.has("verb", "use") or (word.has("tool", "the") and not language.verb_first)
        if (
            opens
            and leads
            and content(clause[start + 1 : at])
            and not clause[at - 1].has("and", "filler", "fact", "we")
        ):
            return at
    return len(clause)
