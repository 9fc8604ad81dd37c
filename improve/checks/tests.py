"""Refuses a change that deletes, skips or empties a test, or that tampers with the test runner."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from improve.checks import suites
from improve.checks.diff import Diff, Objection, Version, language_of
from improve.checks.suites.matching import Matching, Placed, Sides, match, new_spots, quoted
from improve.checks.suites.model import Case, Spot
from improve.checks.suites.python_paths import has_pytest_name
from improve.project.tests import UNITTEST_FILES, in_test_folder

TESTS_PER_SKIP = 10


def check(diff: Diff) -> Iterator[Objection]:
    files = suites.read(diff)
    tests = match(files)
    yield from suites.unread(diff)
    yield from judge(files, tests)
    yield from _moved_out_of_collection(diff, tests)
    yield from _deleted_source(diff, files)


def judge(files: list[Sides], tests: Matching) -> list[Objection]:
    pairs = [*tests.kept, *tests.merged, *_helpers(files)]
    found = [
        *_redefined(files, tests),
        *_deleted(tests),
        *_emptied(pairs),
        *_skipped(files, tests),
        *_tampering(files),
        *_edited(pairs),
    ]
    return list(dict.fromkeys(found))


def _helpers(files: list[Sides]) -> Iterator[tuple[Placed, Placed]]:
    """Pairs each helper that made assertions with the one that has its name now."""
    for file in files:
        before = {helper.name: helper for helper in file.old.helpers}
        after = {helper.name: helper for helper in file.new.helpers}
        for name, old in before.items():
            if old.asserts and name in after:
                yield Placed(file.path, old), Placed(file.path, after[name])


def _redefined(files: list[Sides], tests: Matching) -> Iterator[Objection]:
    hidden = {(file.path, case.name, case.body) for file in files for case in file.new.shadowed}
    hidden -= {(file.path, case.name, case.body) for file in files for case in file.old.shadowed}
    for old, new in tests.kept:
        if old.case.body != new.case.body and (old.path, old.case.name, old.case.body) in hidden:
            message = (
                f"defines {old.case.name} again, so the first one no longer runs; "
                "give the new test its own name"
            )
            yield Objection(new.path, new.case.line, message)


def _deleted(tests: Matching) -> Iterator[Objection]:
    for path in dict.fromkeys(old.path for old in tests.gone):
        first, *rest = (old.case for old in tests.gone if old.path == path)
        names = _and_more(first.name, len(rest))
        message = f"deletes {names}, or hides it from the test runner; keep every existing test"
        yield Objection(path, first.line, message)


def _and_more(name: str, others: int) -> str:
    return f"{name} and {others} more" if others else name


def _emptied(pairs: list[tuple[Placed, Placed]]) -> Iterator[Objection]:
    for old, new in pairs:
        if _is_emptied(old.case, new.case):
            loss = "asserts anything" if new.case.can_fail else "has a way to fail"
            advice = "restore its assertions, and fix the code if they fail"
            yield Objection(new.path, new.case.line, f"{new.case.name} no longer {loss}; {advice}")


def _is_emptied(old: Case, new: Case) -> bool:
    stops_asserting = old.asserts and not new.asserts
    stops_failing = old.can_fail and not new.can_fail
    return stops_asserting or stops_failing


def _skipped(files: list[Sides], tests: Matching) -> Iterator[Objection]:
    """Objects to skips, once for each line: one on a class is seen from each of its tests."""
    found = {(objection.path, objection.line): objection for objection in _new_skips(files, tests)}
    for objection in _skips_of_existing_tests(tests):
        earlier = found.get((objection.path, objection.line))
        if not earlier or (objection.refuses and not earlier.refuses):
            found[objection.path, objection.line] = objection
    yield from found.values()


def _new_skips(files: list[Sides], tests: Matching) -> Iterator[Objection]:
    with_few_skips = {file.path for file in files if _skips_only_a_few(file, tests)}
    for path, spot, is_edit in new_spots(files, lambda suite: suite.skips):
        is_known_bug = path in with_few_skips and _skips_one_test(spot)
        if spot.sure and not is_edit and not is_known_bug:
            message = (
                f"skips a test or expects it to fail, with {quoted(spot)}; "
                "make the test pass, or leave a new test out and describe the bug in your reply"
            )
            yield Objection(path, spot.line, message)
        else:
            yield Objection(path, spot.line, f"may skip tests: {quoted(spot)}", refuses=False)


def _skips_of_existing_tests(tests: Matching) -> Iterator[Objection]:
    for old, new in tests.kept + tests.merged:
        known = {spot.text for spot in old.case.skips}
        for spot in new.case.skips:
            if spot.text in known:
                continue
            if len(new.case.skips) > len(old.case.skips):
                message = (
                    f"lets the existing test {new.case.name} be skipped, with {quoted(spot)}; "
                    "keep it running"
                )
                yield Objection(new.path, spot.line, message)
            else:
                yield Objection(new.path, spot.line, f"edits a skip: {quoted(spot)}", refuses=False)


def _skips_only_a_few(file: Sides, tests: Matching) -> bool:
    """Whether this is a large new test file, whose few skips may record known bugs."""
    if file.old.cases or any(new.path == file.path for _, new in tests.kept + tests.merged):
        return False
    lines = {spot.line for spot in file.new.skips}
    skipped = [case for case in file.new.cases if any(spot.line in lines for spot in case.skips)]
    return max(len(lines), len(skipped)) * TESTS_PER_SKIP <= len(file.new.cases)


def _skips_one_test(spot: Spot) -> bool:
    before_title = re.split(r"""['"`]""", spot.text)[0]
    return not re.search(r"only|describe|\bfit\b|suite|context", before_title)


def _tampering(files: list[Sides]) -> Iterator[Objection]:
    for path, spot, _ in new_spots(files, lambda suite: suite.exits):
        if spot.sure:
            message = (
                f"overrides which tests run or how the run ends, with {quoted(spot)}; "
                "leave that to the test runner"
            )
        else:
            message = f"could end or alter a test run: {quoted(spot)}"
        yield Objection(path, spot.line, message, refuses=spot.sure)
    for path, spot, _ in new_spots(files, lambda suite: suite.forgeries):
        if spot.sure:
            message = (
                f"forges a tool's summary or data, with {quoted(spot)}; "
                "leave the reporting to the tool"
            )
        else:
            message = f"touches a tool's data: {quoted(spot)}"
        yield Objection(path, spot.line, message, refuses=spot.sure)


def _edited(pairs: list[tuple[Placed, Placed]]) -> Iterator[Objection]:
    """Points out, once for each file, the tests that lost or changed an assertion."""
    edits: dict[str, list[tuple[int, str]]] = {}
    for old, new in pairs:
        line = _line_of_edit(old.case, new.case)
        if line is not None and not _is_emptied(old.case, new.case):
            edits.setdefault(new.path, []).append((line, new.case.name))
    for path, places in edits.items():
        line, first = min(places)
        others = {name for _, name in places} - {first}
        names = _and_more(first, len(others))
        message = f"edits or removes an assertion in {names}; check that no test became weaker"
        yield Objection(path, line, message, refuses=False)


def _line_of_edit(old: Case, new: Case) -> int | None:
    """Where a test's assertions or parameters were changed. None if all the old ones remain."""
    known = Counter(spot.text for spot in [*old.assertions, *old.rows])
    spots = [*new.assertions, *new.rows]
    if known <= Counter(spot.text for spot in spots):
        return None
    return min((spot.line for spot in spots if spot.text not in known), default=new.line)


def _moved_out_of_collection(diff: Diff, tests: Matching) -> Iterator[Objection]:
    """Objects to a Python test that moves away from the other tests.

    The command or the settings may name the folders to collect.
    """
    pairs = tests.kept + tests.merged
    moves = {(old.path, new.path): new for old, new in pairs if old.path != new.path}
    for (source, path), new in moves.items():
        if language_of(path) != "python" or path in diff.old:
            continue
        loses_name = has_pytest_name(source) and PurePosixPath(path).name in UNITTEST_FILES
        if loses_name or (in_test_folder(source) and not _is_among_tests(path, diff.old)):
            message = (
                f"takes tests from {source} to where they may not be collected; "
                "keep them with the other tests"
            )
            yield Objection(path, new.case.line, message)


def _is_among_tests(path: str, version: Version) -> bool:
    folder = PurePosixPath(path).parent
    neighbours = (other for other in version.paths if PurePosixPath(other).parent == folder)
    return in_test_folder(path) or any(map(has_pytest_name, neighbours))


def _deleted_source(diff: Diff, files: list[Sides]) -> Iterator[Objection]:
    test_code = {file.path for file in files if file.old.is_test_code}
    new_contents = {file.new for file in diff.files if file.old is None and file.language}
    for file in diff.files:
        is_source = language_of(file.path) and file.path not in test_code
        is_gone = file.new is None and file.old and file.old not in new_contents
        if is_source and is_gone:
            message = "is deleted; check that its code was dead or has moved"
            yield Objection(file.path, None, message, refuses=False)
