"""Finds the edits of a diff that may change what the code does. Nothing is run.

Each version of a file is read into statements in a normal form, which leaves out what has no
bearing on behaviour. Whatever still differs is an edit.
"""

from collections.abc import Iterator
from dataclasses import replace

from improve.checks.behaviour import python, python_imports, tree_imports, trees
from improve.checks.behaviour.compare import Edit, edits_between
from improve.checks.behaviour.statements import CodeStatement
from improve.checks.diff import Diff, FileDiff
from improve.project.python_syntax import UNREADABLE
from improve.project.tests import is_test_code

__all__ = ["Edit", "changed_code", "dropped_imports"]

_ONLY_TYPES = (".pyi", ".d.ts", ".d.mts", ".d.cts")


def changed_code(diff: Diff) -> Iterator[tuple[str, Edit]]:
    """Yield each edit of anything but an import, with its file's path."""
    for file in _sources(diff):
        try:
            edits = edits_in(file)
        except UNREADABLE:
            edits = [Edit(1, "changes a file that could not be compared")]
        for edit in edits:
            yield file.path, edit


def dropped_imports(diff: Diff) -> Iterator[tuple[str, Edit]]:
    """Yield each dropped import that may have had an effect, with its file's path."""
    before = python_imports.OwnModules(diff.old)
    after = python_imports.OwnModules(diff.new)
    for file in _sources(diff):
        if file.old is None:
            continue
        try:
            if file.language == "python":
                edits = list(python_imports.dropped(file.path, before, after))
            else:
                edits = list(tree_imports.dropped(file, diff.old))
        except UNREADABLE:
            continue
        for edit in edits:
            yield file.path, edit


def edits_in(file: FileDiff) -> list[Edit]:
    """List a file's edits, with those on one line as one."""
    assert file.language
    by_line: dict[int, Edit] = {}
    for edit in edits_between(_read(file.old, file.language), _read(file.new, file.language)):
        first = by_line.get(edit.line, edit)
        lines = (*first.lines, *edit.lines) if first.lines and edit.lines else ()
        by_line[edit.line] = replace(first, lines=lines)
    return list(by_line.values())


def _read(source: bytes | None, language: str) -> list[CodeStatement]:
    if language == "python":
        return python.statements_in(source or b"")
    return trees.statements_in(source or b"", language)


def _sources(diff: Diff) -> Iterator[FileDiff]:
    """Leave out tests, and deleted files, which the checks point out."""
    for file in diff.files:
        is_code = file.language and not file.path.endswith(_ONLY_TYPES)
        is_test = is_test_code(file.path.removeprefix(diff.scope.prefix))
        if is_code and not is_test and file.new is not None:
            yield file
