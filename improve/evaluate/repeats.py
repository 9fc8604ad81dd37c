"""Takes the new tests out of an attempt that only repeat another test."""

from improve.checks.diff import Diff
from improve.checks.suites import changed_tests
from improve.checks.suites.cases import Case
from improve.checks.suites.excise import files_without
from improve.text import listing


def without_repeats(diff: Diff, commit: str) -> tuple[str, list[str]]:
    """Give the commit to judge, and a note if it is not the same."""
    tests = changed_tests(diff)
    added = set(tests.matching.added)
    cases = [case for file in tests.files for case in file.new.cases]
    first: dict[object, Case] = {}
    repeats = []
    for case in sorted(cases, key=lambda case: case in added):
        original = first.setdefault((case.path, case.block, case.spelling), case)
        # A test that leaves its assertions to a helper may differ by its name alone.
        if original is not case and case in added and case.assertions and case.rows:
            repeats.append(case)
    if not repeats:
        return commit, []

    repository = diff.repository
    modes = {change.path: change.new_mode for change in diff.changes}
    files = files_without(diff, repeats).items()
    entries = {path: (modes[path], repository.store(content or b"")) for path, content in files}
    note = f"Left out as a copy of another test: {listing([case.name for case in repeats])}"
    return repository.compose(commit, entries, "Without repeated tests\n"), [note]
