"""Objects to code that gets past a type checker, such as a cast to `Any`, if one measures.

This is the part of the `suppressions` check that needs nothing to be run.
"""

import re
from collections.abc import Iterator

from improve.checks.diff import Diff, FileDiff, Objection
from improve.recipe.presets import presets_named_in
from improve.source import SOURCE_LANGUAGES
from improve.source.code import ParsedFile
from improve.source.forms import TypeEscape

_TYPE_CHECKERS = {"mypy", "pyright", "basedpyright", "ty", "tsc"}


def check(diff: Diff) -> Iterator[Objection]:
    measure = diff.recipe.measure
    if not _TYPE_CHECKERS & {measure.preset, *presets_named_in(measure.command)}:
        return
    changes: dict[TypeEscape, list[tuple[int, Objection]]] = {}
    for file in diff.files:
        if not file.language:
            continue
        old, new = _code(file, file.old), _code(file, file.new)
        for escape in SOURCE_LANGUAGES[file.language].type_escapes:
            added = len(re.findall(escape.pattern, new)) - len(re.findall(escape.pattern, old))
            message = f"adds {escape.name}. Give the value its real type"
            line = _first_new_line(escape, old, new)
            objection = Objection(file.path, line, message, escape.refuses)
            changes.setdefault(escape, []).append((added, objection))
    for by_file in changes.values():
        if sum(added for added, _ in by_file) > 0:
            yield max(by_file, key=lambda change: change[0])[1]


def _code(file: FileDiff, content: bytes | None) -> bytes:
    """Give it without comments and strings. A type may be written as a string, so not "Any"."""
    assert file.language
    unquoted = re.sub(rb"""(cast\(\s*)["']([\w.]+)["']""", rb"\1\2", content or b"")
    return ParsedFile(unquoted, file.language).code


def _first_new_line(escape: TypeEscape, old: bytes, new: bytes) -> int | None:
    old_lines = set(old.splitlines())
    for number, line in enumerate(new.splitlines(), 1):
        if line not in old_lines and re.search(escape.pattern, line):
            return number
    return None
