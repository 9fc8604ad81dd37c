"""Every suppression after a change must be paid for by one, at least as wide, from before it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from improve.checks.diff import Diff, FileDiff, Objection
from improve.checks.suppressions import search, type_escapes
from improve.checks.suppressions.comments import WHOLE_FILE, Directive
from improve.project.tests import is_test_code
from improve.text import one_line

_ADVICE = {
    "coverage": "Remove it, and test the code instead",
    "build": "Remove it, so that the file is still built and checked",
    "generated": "Remove it: tools pass over a file that says it is generated",
}


@dataclass
class Entry:
    file: FileDiff
    directive: Directive
    left: set[
        str
    ]  # the codes that are not yet matched with the other side's; a blanket has one, "*"


def check(diff: Diff) -> Iterator[Objection]:
    files = [file for file in diff.files if file.language]
    credits = [entry for file in files for entry in _entries(file, file.old)]
    debts = [entry for file in files for entry in _entries(file, file.new)]
    _settle(debts, credits)
    unpaid = [debt for debt in debts if debt.left]
    only_adds = bool(unpaid) and not any(map(_loses_lines, files))
    for debt in unpaid:
        # Such a file hides nothing that was counted before, and real test files often have suppressions.
        is_harmless = only_adds and debt.file.old is None and is_test_code(debt.file.path)
        yield Objection(
            debt.file.path, debt.directive.line, _message(debt.directive), refuses=not is_harmless
        )
    yield from type_escapes.check(diff)


def _entries(file: FileDiff, source: bytes | None) -> list[Entry]:
    found = search.find(source, file.language) if source and file.language else []
    return [Entry(file, directive, set(directive.codes or "*")) for directive in found]


def _settle(debts: list[Entry], credits: list[Entry]) -> None:
    """What did not change is matched first, so that the objection points at what did."""
    for key in (_in_place, _in_file, _anywhere):
        offers: dict[object, list[Entry]] = {}
        for credit in sorted(
            credits, key=lambda credit: (not credit.directive.codes, credit.directive.reach)
        ):
            if credit.left:
                offers.setdefault(key(credit), []).append(credit)
        for debt in debts:
            candidates = offers.get(key(debt), [])
            for credit in candidates:
                if not debt.left:
                    break
                if credit.left and _reaches(credit, debt):
                    _pay(debt, credit)
            while candidates and not candidates[0].left:
                del candidates[0]
    _excuse_narrowing(debts, credits)


def _in_place(entry: Entry) -> object:
    return _in_file(entry), entry.directive.context


def _in_file(entry: Entry) -> object:
    return entry.file.path, entry.directive.tool, entry.directive.codes


def _anywhere(entry: Entry) -> object:
    return entry.directive.tool


def _reaches(credit: Entry, debt: Entry) -> bool:
    old, new = credit.directive, debt.directive
    if (
        new.reach == WHOLE_FILE
    ):  # from a small file to a large one is no move, but a file may be renamed
        is_same_file = credit.file is debt.file or (
            credit.file.new is None and debt.file.old is None
        )
        return old.reach == WHOLE_FILE and is_same_file
    # Code grows, but a suppression that goes from a line to its whole class has not merely moved.
    return new.reach <= 2 * old.reach or (bool(new.target) and new.target == old.target)


def _pay(debt: Entry, credit: Entry) -> None:
    if "*" in credit.left:
        debt.left.clear()
        credit.left.clear()
    else:
        debt.left, credit.left = debt.left - credit.left, credit.left - debt.left


def _excuse_narrowing(debts: list[Entry], credits: list[Entry]) -> None:
    """One suppression may become several, where they silence nothing that it did not."""
    wide = [
        credit
        for credit in credits
        if credit.directive.reach == WHOLE_FILE or credit.directive.imports
    ]
    for debt in (debt for debt in debts if debt.left and debt.directive.reach != WHOLE_FILE):
        new = debt.directive
        for old in (credit.directive for credit in wide if credit.file is debt.file):
            # Ruff copies the comment to each line when it splits an import.
            if old.tool == new.tool and (
                old.reach == WHOLE_FILE or (new.imports and new.imports <= old.imports)
            ):
                debt.left = debt.left - old.codes if old.codes else set()


def _loses_lines(file: FileDiff) -> bool:
    return bool(Counter((file.old or b"").splitlines()) - Counter((file.new or b"").splitlines()))


def _message(directive: Directive) -> str:
    where = " for the whole file" if directive.reach == WHOLE_FILE else ""
    advice = _ADVICE.get(
        directive.tool, "Remove it, and fix what the tool reports or leave the finding"
    )
    return f"adds or widens '{one_line(directive.text, 80)}'{where}. {advice}"
