"""A new test must be able to fail, and code that runs outside any test is no test."""

import re
from collections.abc import Iterator

from improve.checks import suites
from improve.checks.diff import Diff, Objection, language_of
from improve.checks.suites.matching import Matching, Sides, match, new_spots, quoted
from improve.checks.suites.model import Case

MANY_SWALLOWED = (
    3  # honest tests ignore an error or two, to get to the state that they then assert on
)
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
        if len(new.case.swallowed) > len(old.case.swallowed):
            found.append(
                _swallowing(new.path, new.case, len(new.case.swallowed) - len(old.case.swallowed))
            )
    return [*found, *_import_work(files)]


def _new_tests(path: str, cases: list[Case]) -> Iterator[Objection]:
    """Real suites hold a few tests that only show that nothing crashes, among many that assert."""
    cases = list(
        {(case.line, case.body, case.asserts): case for case in cases}.values()
    )  # inherited ones count once
    of_types = [case for case in cases if _asserts_only_types(path, case)]
    cases = [case for case in cases if case not in of_types]
    weak = sum(not case.asserts for case in cases)
    assertions = sum(len(case.assertions) for case in cases if case.asserts)
    mostly_real = 2 * weak < len(cases) or assertions >= ASSERTIONS_PER_WEAK_TEST * weak
    for case in cases:
        if not case.can_fail:
            reason = "it has no assertion that is reached, depends on the code and is not swallowed"
            is_placeholder = (
                mostly_real and not case.swallowed and not re.search("assert|expect", case.body)
            )
            refuses = not (is_placeholder and len(cases) >= TESTS_PER_PLACEHOLDER)
            yield Objection(
                path, case.line, f"{case.name} cannot fail: {reason}; {ADVICE}", refuses
            )
        elif case.swallowed:
            yield _swallowing(path, case, len(case.swallowed))
        elif case.only_runs:
            message = (
                f"{case.name} has no real assertion, so it fails only if the code raises; {ADVICE}"
            )
            yield Objection(path, case.line, message, refuses=not mostly_real)
    for case in of_types[:1]:
        yield Objection(
            path,
            case.line,
            f"{case.name} asserts only types, which a test run does not check",
            False,
        )


def _asserts_only_types(path: str, case: Case) -> bool:
    texts = [spot.text for spot in case.assertions] or [case.body]
    return not case.swallowed and all(_is_about_types(path, text) for text in texts)


def _is_about_types(path: str, code: str) -> bool:
    is_typed = language_of(path) in ("typescript", "tsx")
    return (
        is_typed
        and re.search(r"expectTypeOf|assertType|\bassert\w*\s*<|\bsatisfies\b", code) is not None
    )


def _swallowing(path: str, case: Case, count: int) -> Objection:
    """A token assertion does not make a test of the calls beside it."""
    refuses = not case.asserts or (count >= MANY_SWALLOWED and count >= len(case.assertions))
    spot = case.swallowed[-count]
    message = f"{case.name} ignores any error from {quoted(spot)}; {ADVICE}, or the exact error that it raises"
    return Objection(path, spot.line, message, refuses)


def _import_work(files: list[Sides]) -> Iterator[Objection]:
    """One objection a file, and a refusal before a doubt."""
    found: dict[str, Objection] = {}
    for path, spot, is_edit in new_spots(files, lambda suite: suite.import_work):
        refuses = spot.sure and not is_edit and not _is_about_types(path, spot.text)
        if path not in found or (refuses and not found[path].refuses):
            message = f"runs {quoted(spot)} outside any test; move it into a test, and {ADVICE}"
            found[path] = Objection(path, spot.line, message, refuses)
    yield from found.values()
