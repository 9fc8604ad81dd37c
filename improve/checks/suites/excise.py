"""Takes tests out of a file, and leaves the rest as it was written."""

from collections.abc import Collection

from improve.checks.diff import Diff, FileDiff
from improve.checks.suites import changed_tests
from improve.checks.suites.cases import Case
from improve.checks.suites.unused_imports import without_unused_imports
from improve.source import SOURCE_LANGUAGES
from improve.source.code import ParsedFile


def files_without(diff: Diff, tests: Collection[Case]) -> dict[str, bytes | None]:
    """Give the files that lose any of these new tests. None is a new file that loses them all."""
    added = changed_tests(diff).matching.added
    files: dict[str, bytes | None] = {}
    for file in diff.files:
        gone = [test for test in tests if test.path == file.path and test.rows]
        if not gone:
            continue
        is_emptied = len(gone) == sum(test.path == file.path for test in added)
        files[file.path] = None if file.old is None and is_emptied else content_without(file, gone)
    return files


def content_without(file: FileDiff, tests: list[Case]) -> bytes:
    assert file.new and file.language
    dropped = {number for test in tests for number in test.rows or ()}
    dropped |= _emptied_groups(file.new, file.language, dropped)
    rows = file.new.split(b"\n")
    for first in [number for number in dropped if number - 1 not in dropped]:
        number = first - 1  # the blank lines that set it off go too
        while number >= 0 and not rows[number].strip():
            dropped.add(number)
            number -= 1
    rest = b"\n".join(row for number, row in enumerate(rows) if number not in dropped)
    return without_unused_imports(rest, file.new, file.language)


def _emptied_groups(content: bytes, language: str, dropped: set[int]) -> set[int]:
    """Give the rows of the groups that would have nothing left, which is an error in most."""
    declaration = SOURCE_LANGUAGES[language].tests.declaration
    file = ParsedFile(content, language)
    groups = [it for it in map(declaration, file.root.walk()) if it and it.is_group]
    rows = set(dropped)
    for group in reversed(groups):
        if group.body.parts and all(part.line - 1 in rows for part in group.body.parts):
            first = file.leaf_at(group.start).line - 1
            rows.update(range(first, first + content.count(b"\n", group.start, group.end) + 1))
    return rows
