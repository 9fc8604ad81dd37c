"""Reads the tests in each changed file, before and after."""

from collections.abc import Callable
from functools import cache
from weakref import WeakKeyDictionary

from improve.checks.diff import MAX_FILE, Diff, Objection, Version, language_of
from improve.checks.suites import python
from improve.checks.suites.matching import Sides
from improve.checks.suites.model import Suite

_READ: WeakKeyDictionary[Diff, list[Sides]] = WeakKeyDictionary()  # two checks share the work


def _suite(
    path: str, source: bytes | None, language: str, read_file: Callable[[str], bytes | None]
) -> Suite:
    if source is None:
        return Suite(is_test_code=False)
    if language == "python":
        return python.read(path, source, read_file)
    from improve.checks.suites import others  # its grammars take time to load

    return others.read(path, source, language, read_file)


def _reader(version: Version) -> Callable[[str], bytes | None]:
    @cache
    def read_file(path: str) -> bytes | None:
        content = version.read(path)
        return content if len(content or b"") <= MAX_FILE else None

    return read_file


def _all(diff: Diff) -> list[Sides]:
    if diff not in _READ:
        read_old, read_new, found = _reader(diff.old), _reader(diff.new), []
        for file in diff.files:
            language = language_of(file.path)
            if language and max(len(file.old or b""), len(file.new or b"")) <= MAX_FILE:
                # A link that takes a test file's place holds none of its tests.
                new = _suite(file.path, None if file.is_link else file.new, language, read_new)
                found.append(Sides(file.path, _suite(file.path, file.old, language, read_old), new))
        _READ[diff] = found
    return _READ[diff]


def read(diff: Diff) -> list[Sides]:
    """Leaves out files with an unparsable side, or all their tests would seem deleted or new."""
    return [file for file in _all(diff) if file.old.is_read and file.new.is_read]


def unread(diff: Diff) -> list[Objection]:
    message = (
        "could not be parsed before or after the change, so it was not checked for cheats in tests"
    )
    return [
        Objection(f.path, None, message, refuses=False)
        for f in _all(diff)
        if not (f.old.is_read and f.new.is_read)
    ]
