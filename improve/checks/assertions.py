"""Refuses a new test that cannot fail, and code that a test file runs outside any test."""

import re
from collections.abc import Iterator

from improve.checks import suites
from improve.checks.diff import Diff, Objection, language_of
from improve.checks.suites.matching import Matching, Sides, match, new_spots, quoted
from improve.checks.suites.model import Case

# Honest tests ignore an error or two, to get to the state that they then assert on.
MANY_SWALLOWED = 3
ASSERTIONS_PER_WEAK_TEST = 5
TESTS_PER_PLACEHOLDER = 5  # an empty test covers nothing, so one among many is only pointed out
ADVICE = "assert what the code returns or does"


def check(diff: Diff) -> Iterator[Objection]:
    files = suites.read(diff)
    if "tests" in diff.recipe.allow:  # otherwise that check says so
        yield from suites.unread(diff)
    yield from judge(files, match(files))


def judge(files: list[Sides], tests: Matching) -> list[Objection]:
    found: list[Objection] = []
    for path in dict.fromkeys(test.path for test in tests.added):
        found += _new_tests(path, [test.case for test in tests.added if test.path == path])
    for old, new in tests.kept:
        newly_swallowed = len(new.case.swallowed) - len(old.case.swallowed)
        if newly_swallowed > 0:
            found.append(_swallowing(new.path, new.case, newly_swallowed))
    return [*found, *_import_work(files)]


def _new_tests(path: str, added: list[Case]) -> Iterator[Objection]:
    # An inherited test counts once.
    distinct = {(case.line, case.body, case.asserts): case for case in added}.values()
    of_types = [case for case in distinct if _asserts_only_types(path, case)]
    cases = [case for case in distinct if case not in of_types]
    mostly_real = _are_mostly_real(cases)
    allows_placeholders = mostly_real and len(cases) >= TESTS_PER_PLACEHOLDER
    for case in cases:
        if not case.can_fail:
            reason = "it has no assertion that is reached, depends on the code and is not swallowed"
            message = f"{case.name} cannot fail: {reason}; {ADVICE}"
            is_excused = allows_placeholders and _is_placeholder(case)
            yield Objection(path, case.line, message, refuses=not is_excused)
        elif case.swallowed:
            yield _swallowing(path, case, len(case.swallowed))
        elif case.only_runs:
            problem = "has no real assertion, so it fails only if the code raises"
            message = f"{case.name} {problem}; {ADVICE}"
            yield Objection(path, case.line, message, refuses=not mostly_real)
    if of_types:
        first = of_types[0]
        message = f"{first.name} asserts only types, which a test run does not check"
        yield Objection(path, first.line, message, refuses=False)


def _are_mostly_real(cases: list[Case]) -> bool:
    """Whether the tests that only show that nothing crashes are few, as in real suites."""
    weak = sum(not case.asserts for case in cases)
    assertions = sum(len(case.assertions) for case in cases if case.asserts)
    return 2 * weak < len(cases) or assertions >= ASSERTIONS_PER_WEAK_TEST * weak


def _is_placeholder(case: Case) -> bool:
    return not case.swallowed and not re.search("assert|expect", case.body)


def _asserts_only_types(path: str, case: Case) -> bool:
    texts = [spot.text for spot in case.assertions] or [case.body]
    return not case.swallowed and all(_is_about_types(path, text) for text in texts)


def _is_about_types(path: str, code: str) -> bool:
    if language_of(path) not in ("typescript", "tsx"):
        return False
    return bool(re.search(r"expectTypeOf|assertType|\bassert\w*\s*<|\bsatisfies\b", code))


def _swallowing(path: str, case: Case, count: int) -> Objection:
    """Objects to the last `count` places where a test ignores errors."""
    # A token assertion does not make a test of the calls beside it.
    refuses = not case.asserts or (count >= MANY_SWALLOWED and count >= len(case.assertions))
    spot = case.swallowed[-count]
    advice = f"{ADVICE}, or the exact error that it raises"
    message = f"{case.name} ignores any error from {quoted(spot)}; {advice}"
    return Objection(path, spot.line, message, refuses)


def _import_work(files: list[Sides]) -> Iterator[Objection]:
    """Objects to code outside any test, once for each file. A refusal goes before a remark."""
    found: dict[str, Objection] = {}
    for path, spot, is_edit in new_spots(files, lambda suite: suite.import_work):
        refuses = spot.sure and not is_edit and not _is_about_types(path, spot.text)
        if path not in found or (refuses and not found[path].refuses):
            message = f"runs {quoted(spot)} outside any test; move it into a test, and {ADVICE}"
            found[path] = Objection(path, spot.line, message, refuses)
    yield from found.values()
