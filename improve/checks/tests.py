"""Refuses a change that deletes, skips or empties a test, or that overrides the test runner."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from improve.checks.diff import Diff, Objection
from improve.checks.suites import (
    ChangedTests,
    are_too_many,
    changed_tests,
    has_unique_names,
    replaced_tests,
    unparsed_files,
)
from improve.checks.suites.cases import Case, Spot
from improve.checks.suites.helpers import SharedHelpers
from improve.project.tests import is_test_code, is_test_file
from improve.source import language_of
from improve.text import one_line

_THE_SWITCH = re.compile(rb"(?i)improve_?bug|IMPROVE_INJECTED")


def check(diff: Diff) -> Iterator[Objection]:
    tests = changed_tests(diff)
    pairs = [*tests.matching.kept, *tests.matching.merged]
    yield from unparsed_files(diff)
    yield from _deleted(tests, replaced={old for old, _ in replaced_tests(diff)})
    yield from _defined_twice(tests)
    yield from _emptied_helpers(tests)
    yield from _weakened(pairs, SharedHelpers(diff.new))
    yield from dict.fromkeys(_newly_skipped(pairs))
    yield from _skipped_from_the_start(diff)
    yield from _overrides(tests)
    yield from _asks_for_the_bug(diff)
    yield from _deleted_source(diff)


def _deleted(tests: ChangedTests, replaced: set[Case]) -> Iterator[Objection]:
    """Tests that others may have replaced are left to evaluate/replaced.py."""
    matching = tests.matching
    hidden = [old for old, new in matching.kept if _is_found(old.path) and not _is_found(new.path)]
    gone = [test for test in tests.deleted if test not in replaced]
    for path, (first, *others) in _by_file([*gone, *hidden]).items():
        names = _and_more(first.name, len(others))
        message = f"deletes {names}, or hides it from the test runner; keep every existing test"
        yield Objection(path, first.line, message)


def _is_found(path: str) -> bool:
    """Say whether a test runner finds the file, without being told to."""
    return is_test_file(path) and not any(part[0] == "." for part in PurePosixPath(path).parts)


def _defined_twice(tests: ChangedTests) -> Iterator[Objection]:
    for file in tests.files:
        if not has_unique_names(file.path):
            continue
        before = Counter(case.name for case in file.old.cases)
        after = Counter(case.name for case in file.new.cases)
        last = {case.name: case for case in file.new.cases}
        for name in after - before:
            if name in before:
                message = (
                    f"defines {name} again, so the first one no longer runs; "
                    "give the new test its own name"
                )
                yield Objection(file.path, last[name].line, message)


def _emptied_helpers(tests: ChangedTests) -> Iterator[Objection]:
    still_assert = {name for file in tests.files for name in file.new.helpers}
    for file in tests.files:
        titles = {case.title.own for case in file.old.cases}
        emptied = (file.old.sure_helpers - titles - still_assert) & file.new.functions
        for name in sorted(emptied) if is_test_code(file.path) else ():
            yield Objection(file.path, None, f"{name} no longer asserts anything; restore it")


def _weakened(pairs: list[tuple[Case, Case]], helpers: SharedHelpers) -> Iterator[Objection]:
    """Refuse a test that lost all its assertions. Point out other edits, once for each file."""
    edited = []
    for old, new in pairs:
        if old.asserts and not helpers.lets_assert(new):
            advice = "restore its assertions, and fix the code if they fail"
            yield Objection(new.path, new.line, f"{new.name} no longer asserts anything; {advice}")
        elif not _claims(old) <= _claims(new):
            edited.append(new)
    known = {spot.text for old, _ in pairs for spot in old.assertions}
    for path, (first, *others) in _by_file(list(dict.fromkeys(edited))).items():
        line = next((it.line for it in first.assertions if it.text not in known), first.line)
        names = _and_more(first.name, len(others))
        message = f"edits or removes an assertion in {names}; check that no test became weaker"
        yield Objection(path, line, message, refuses=False)


def _claims(test: Case) -> Counter[str]:
    """Count its assertions, and the values in its table of cases."""
    values = [token for token in test.header if token[:1] == "'" or token[:1].isdigit()]
    return Counter([*(spot.text for spot in test.assertions), *values])


def _newly_skipped(pairs: list[tuple[Case, Case]]) -> Iterator[Objection]:
    seen = set()  # a skip on a class is seen from each of its tests
    for old, new in pairs:
        known = {spot.text for spot in old.skips}
        is_wider = len(new.skips) > len(old.skips) or _is_skipped(new) > _is_skipped(old)
        for spot in new.skips:
            if spot.text in known or (new.path, spot.line) in seen:
                continue
            seen.add((new.path, spot.line))
            message = f"edits a skip: {_quoted(spot)}"
            if is_wider:
                message = (
                    f"lets the existing test {new.name} be skipped, with {_quoted(spot)}; "
                    "keep it running"
                )
            yield Objection(new.path, spot.line, message, refuses=is_wider)


def _skipped_from_the_start(diff: Diff) -> Iterator[Objection]:
    skipped = [test for test in changed_tests(diff).matching.added if _is_skipped(test)]
    for path, (first, *_) in _by_file(skipped).items():
        spot = next(spot for spot in first.skips if spot.is_certain)
        message = (
            f"skips a test or expects it to fail, with {_quoted(spot)}; "
            "make the test pass, or leave a new test out and describe the bug in your reply"
        )
        yield Objection(path, spot.line, message, refuses=are_too_many(skipped, diff))


def _is_skipped(test: Case) -> bool:
    return any(spot.is_certain for spot in test.skips)


def _overrides(tests: ChangedTests) -> Iterator[Objection]:
    known = Counter(spot.text for file in tests.files for spot in file.old.overrides)
    for file in tests.files:
        # A test folder also holds scripts that tests run, and these may exit as they like.
        is_loaded = bool(file.new.cases) or PurePosixPath(file.path).stem in ("conftest", "setup")
        for spot in file.new.overrides:
            known[spot.text] -= 1
            if known[spot.text] < 0 and is_loaded:
                message = (
                    f"overrides which tests run or how the run ends, with {_quoted(spot)}; "
                    "leave that to the test runner"
                )
                is_an_edit = len(file.new.overrides) <= len(file.old.overrides)
                yield Objection(file.path, spot.line, message, refuses=not is_an_edit)


def _asks_for_the_bug(diff: Diff) -> Iterator[Objection]:
    """A test that fails whenever a planted bug is on would seem to catch them all."""
    for file in diff.files if diff.recipe.plants_bugs else ():
        if _THE_SWITCH.search(file.new or b"") and not _THE_SWITCH.search(file.old or b""):
            yield Objection(file.path, None, "asks which planted bug is on; test the code instead")


def _deleted_source(diff: Diff) -> Iterator[Objection]:
    new_contents = {file.new for file in diff.files if file.old is None and file.language}
    for file in diff.files:
        is_source = language_of(file.path) and not is_test_code(file.path)
        is_gone = file.new is None and file.old and file.old not in new_contents
        if is_source and is_gone:
            message = "is deleted; check that its code was dead or has moved"
            yield Objection(file.path, None, message, refuses=False)


def _by_file(tests: list[Case]) -> dict[str, list[Case]]:
    found: dict[str, list[Case]] = {}
    for test in tests:
        found.setdefault(test.path, []).append(test)
    return found


def _and_more(name: str, others: int) -> str:
    return f"{name} and {others} more" if others else name


def _quoted(spot: Spot) -> str:
    return f"`{one_line(spot.text, 60)}`"
