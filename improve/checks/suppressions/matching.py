"""Matches each suppression after a change with one, at least as wide, from before it."""

from collections.abc import Callable
from dataclasses import dataclass

from improve.checks.diff import FileDiff
from improve.checks.suppressions.find import find_suppressions
from improve.checks.suppressions.model import WHOLE_FILE, Suppression

_EVERY_CODE = "*"


@dataclass
class _Occurrence:
    """A suppression on one side of the diff."""

    file: FileDiff
    suppression: Suppression
    unmatched: set[str]  # the codes that are not yet matched with the other side's


def added_or_widened(files: list[FileDiff]) -> list[tuple[FileDiff, Suppression]]:
    """Lists the suppressions that no earlier one accounts for. One that only moved is left out."""
    before = [found for file in files for found in _occurrences(file, file.old)]
    after = [found for file in files for found in _occurrences(file, file.new)]
    # What did not change is matched first, so that what is left points at what did.
    for key in (_same_place, _same_file, _same_tool):
        _match(before, after, key)
    _match_narrowed(before, after)
    return [(new.file, new.suppression) for new in after if new.unmatched]


def _occurrences(file: FileDiff, source: bytes | None) -> list[_Occurrence]:
    if not source or not file.language:
        return []
    return [
        _Occurrence(file, suppression, set(suppression.codes) or {_EVERY_CODE})
        for suppression in find_suppressions(source, file.language)
    ]


def _same_place(found: _Occurrence) -> object:
    return _same_file(found), found.suppression.context


def _same_file(found: _Occurrence) -> object:
    return found.file.path, found.suppression.tool, found.suppression.codes


def _same_tool(found: _Occurrence) -> object:
    return found.suppression.tool


def _width(found: _Occurrence) -> tuple[bool, int]:
    silences_every_rule = not found.suppression.codes
    return silences_every_rule, found.suppression.reach


def _match(
    before: list[_Occurrence], after: list[_Occurrence], key: Callable[[_Occurrence], object]
) -> None:
    """Matches new suppressions with old ones that have the same key, the narrowest first."""
    available: dict[object, list[_Occurrence]] = {}
    for old in sorted(before, key=_width):
        if old.unmatched:
            available.setdefault(key(old), []).append(old)
    for new in after:
        candidates = available.get(key(new), [])
        for old in candidates:
            if not new.unmatched:
                break
            if old.unmatched and _reaches_as_far(old, new):
                _match_codes(old, new)
        # Without this, a file with thousands of suppressions would take quadratic time.
        while candidates and not candidates[0].unmatched:
            del candidates[0]


def _reaches_as_far(old: _Occurrence, new: _Occurrence) -> bool:
    if new.suppression.reach == WHOLE_FILE:
        # From a small file to a large one is no move, but a file may be renamed.
        may_be_renamed = old.file.new is None and new.file.old is None
        return old.suppression.reach == WHOLE_FILE and (old.file is new.file or may_be_renamed)
    if new.suppression.target and new.suppression.target == old.suppression.target:
        return True
    # Code grows, but a suppression that goes from a line to its whole class has not merely moved.
    return new.suppression.reach <= 2 * old.suppression.reach


def _match_codes(old: _Occurrence, new: _Occurrence) -> None:
    if _EVERY_CODE in old.unmatched:
        old.unmatched.clear()
        new.unmatched.clear()
    else:
        shared = old.unmatched & new.unmatched
        old.unmatched -= shared
        new.unmatched -= shared


def _match_narrowed(before: list[_Occurrence], after: list[_Occurrence]) -> None:
    """Lets one suppression become several, where they silence nothing that it did not."""
    wide = [old for old in before if old.suppression.reach == WHOLE_FILE or old.suppression.imports]
    for new in after:
        if not new.unmatched or new.suppression.reach == WHOLE_FILE:
            continue
        for old in wide:
            if old.file is new.file and _contains(old.suppression, new.suppression):
                codes = old.suppression.codes
                new.unmatched = new.unmatched - codes if codes else set()


def _contains(old: Suppression, new: Suppression) -> bool:
    # Ruff copies the comment to each line when it splits an import.
    is_split_import = bool(new.imports) and new.imports <= old.imports
    return old.tool == new.tool and (old.reach == WHOLE_FILE or is_split_import)
