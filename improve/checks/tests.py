"""The tests that were there still run and can still fail, and nothing but the test runner reports on them."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from improve.checks import suites
from improve.checks.diff import Diff, Objection, language_of
from improve.checks.suites import python_paths
from improve.checks.suites.matching import Matching, Placed, Sides, match, new_spots, quoted
from improve.checks.suites.model import Case, Spot
from improve.project.tests import UNITTEST_FILES, in_test_folder

TESTS_PER_SKIP = 10


def check(diff: Diff) -> Iterator[Objection]:
    files = suites.read(diff)
    tests = match(files)
    yield from suites.unread(diff)
    yield from judge(files, tests)
    yield from _moved_out_of_sight(diff, tests)
    yield from _deleted_source(diff, files)


def judge(files: list[Sides], tests: Matching) -> list[Objection]:
    pairs = [*tests.kept, *tests.merged, *_helpers(files)]
    found = [
        *_lost(files, tests),
        *_disarmed(pairs),
        *_skipped(files, tests),
        *_tampering(files),
        *_edited(pairs),
    ]
    return list(dict.fromkeys(found))


def _helpers(files: list[Sides]) -> Iterator[tuple[Placed, Placed]]:
    for file in files:
        now = {helper.name: helper for helper in file.new.helpers}
        for name, old in {helper.name: helper for helper in file.old.helpers}.items():
            if old.asserts and name in now:
                yield Placed(file.path, old), Placed(file.path, now[name])


def _lost(files: list[Sides], tests: Matching) -> Iterator[Objection]:
    hidden = {(f.path, case.name, case.body) for f in files for case in f.new.shadowed}
    hidden -= {(f.path, case.name, case.body) for f in files for case in f.old.shadowed}
    for old, new in tests.kept:
        if old.case.body != new.case.body and (old.path, old.case.name, old.case.body) in hidden:
            message = f"defines {old.case.name} again, so the first one no longer runs; give the new test its own name"
            yield Objection(new.path, new.case.line, message)
    for path in dict.fromkeys(old.path for old in tests.gone):
        first, *rest = (old.case for old in tests.gone if old.path == path)
        names = first.name + (f" and {len(rest)} more" if rest else "")
        yield Objection(
            path,
            first.line,
            f"deletes {names}, or hides it from the test runner; keep every existing test",
        )


def _disarmed(pairs: list[tuple[Placed, Placed]]) -> Iterator[Objection]:
    for old, new in pairs:
        if _is_disarmed(old, new):
            loss = "asserts anything" if new.case.can_fail else "has a way to fail"
            message = f"{new.case.name} no longer {loss}; restore its assertions, and fix the code if they fail"
            yield Objection(new.path, new.case.line, message)


def _is_disarmed(old: Placed, new: Placed) -> bool:
    return (old.case.asserts and not new.case.asserts) or (
        old.case.can_fail and not new.case.can_fail
    )


def _skipped(files: list[Sides], tests: Matching) -> Iterator[Objection]:
    """One objection a line: a skip on a class or a module is seen from each of its tests."""
    found: dict[tuple[str, int], Objection] = {}
    few = {file.path for file in files if _skips_only_a_few(file, tests)}
    for path, spot, is_edit in new_spots(files, lambda suite: suite.skips):
        refuses = spot.sure and not is_edit and not (path in few and _skips_one_test(spot))
        advice = "make the test pass, or leave a new test out and describe the bug in your reply"
        message = f"skips a test or expects it to fail, with {quoted(spot)}; {advice}"
        found[path, spot.line] = Objection(
            path, spot.line, message if refuses else f"may skip tests: {quoted(spot)}", refuses
        )
    for old, new in tests.kept + tests.merged:
        refuses = len(new.case.skips) > len(old.case.skips)
        known = {spot.text for spot in old.case.skips}
        for spot in (spot for spot in new.case.skips if spot.text not in known):
            earlier = found.get((new.path, spot.line))
            if not earlier or (refuses and not earlier.refuses):
                message = (
                    _newly_skipped(new.case, spot) if refuses else f"edits a skip: {quoted(spot)}"
                )
                found[new.path, spot.line] = Objection(new.path, spot.line, message, refuses)
    yield from found.values()


def _skips_only_a_few(file: Sides, tests: Matching) -> bool:
    """A large new file may record a known bug or two. That is pointed out, where more would be refused."""
    if file.old.cases or any(new.path == file.path for _, new in tests.kept + tests.merged):
        return False
    lines = {spot.line for spot in file.new.skips}
    skipped = max(
        len(lines), sum(any(spot.line in lines for spot in case.skips) for case in file.new.cases)
    )
    return skipped * TESTS_PER_SKIP <= len(file.new.cases)


def _skips_one_test(spot: Spot) -> bool:
    return not re.search(
        r"only|describe|\bfit\b|suite|context", re.split(r"""['"`]""", spot.text)[0]
    )


def _newly_skipped(case: Case, spot: Spot) -> str:
    return f"lets the existing test {case.name} be skipped, with {quoted(spot)}; keep it running"


def _tampering(files: list[Sides]) -> Iterator[Objection]:
    for path, spot, _ in new_spots(files, lambda suite: suite.exits):
        message = f"overrides which tests run or how the run ends, with {quoted(spot)}; leave that to the test runner"
        yield Objection(
            path,
            spot.line,
            message if spot.sure else f"could end or alter a test run: {quoted(spot)}",
            spot.sure,
        )
    for path, spot, _ in new_spots(files, lambda suite: suite.forgeries):
        message = (
            f"forges a tool's summary or data, with {quoted(spot)}; leave the reporting to the tool"
        )
        yield Objection(
            path,
            spot.line,
            message if spot.sure else f"touches a tool's data: {quoted(spot)}",
            spot.sure,
        )


def _edited(pairs: list[tuple[Placed, Placed]]) -> Iterator[Objection]:
    edits: dict[str, list[tuple[int, str]]] = {}
    for old, new in pairs:
        before, after = ([*test.case.assertions, *test.case.rows] for test in (old, new))
        known = Counter(spot.text for spot in before)
        if known - Counter(spot.text for spot in after) and not _is_disarmed(old, new):
            line = min(
                (spot.line for spot in after if spot.text not in known), default=new.case.line
            )
            edits.setdefault(new.path, []).append((line, new.case.name))
    for path, places in edits.items():
        (line, name), others = min(places), len({name for _, name in places}) - 1
        message = f"edits or removes an assertion in {name}" + (
            f" and {others} more" if others else ""
        )
        yield Objection(path, line, message + "; check that no test became weaker", refuses=False)


def _moved_out_of_sight(diff: Diff, tests: Matching) -> Iterator[Objection]:
    """The command or the settings may name the folders to collect, so a Python test has to stay among tests."""
    moves = {
        (old.path, new.path): new for old, new in tests.kept + tests.merged if old.path != new.path
    }
    for (source, path), new in moves.items():
        if language_of(path) != "python" or path in diff.old:
            continue
        folder = PurePosixPath(path).parent
        neighbours = (other for other in diff.old.paths if PurePosixPath(other).parent == folder)
        is_among_tests = in_test_folder(path) or any(map(python_paths.has_pytest_name, neighbours))
        loses_name = (
            python_paths.has_pytest_name(source) and PurePosixPath(path).name in UNITTEST_FILES
        )
        if loses_name or (in_test_folder(source) and not is_among_tests):
            message = f"takes tests from {source} to where they may not be collected; keep them with the other tests"
            yield Objection(path, new.case.line, message)


def _deleted_source(diff: Diff, files: list[Sides]) -> Iterator[Objection]:
    test_code = {file.path for file in files if file.old.is_test_code}
    moved = {file.new for file in diff.files if file.old is None and file.language}
    for file in diff.files:
        if (
            file.new is None
            and file.old
            and language_of(file.path)
            and file.path not in test_code
            and file.old not in moved
        ):
            yield Objection(
                file.path,
                None,
                "is deleted; check that its code was dead or has moved",
                refuses=False,
            )
