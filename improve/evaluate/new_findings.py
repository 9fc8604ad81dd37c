"""Finds the findings of an attempt that best lacks, however their code has moved.

Findings are paired off in passes, the strictest first. An old one accounts for one new one at most.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from improve.checks.diff import MAX_FILE, Diff, Version
from improve.git.repository import ABSENT
from improve.recipe.report_formats import ReportedFinding
from improve.source import language_of
from improve.source.parsing import parse
from improve.text import decode

_LAYOUT = re.compile(r"""[\s'",;]+""")  # what a formatter changes within a line
_DEFINITION = re.compile("function|method|class|_item$")  # the types of such syntax nodes


@dataclass(frozen=True)
class _Definition:
    name: str
    lines: range


class _Source:
    """A file in one commit. It is empty if the commit lacks it."""

    def __init__(self, version: Version, path: str) -> None:
        self._version = version
        self._path = path

    @cached_property
    def _content(self) -> bytes:
        return self._version.read(self._path) or b""

    @cached_property
    def _lines(self) -> list[bytes]:
        return self._content.splitlines()

    def line(self, number: int) -> str:
        return decode(self._lines[number - 1]) if 0 < number <= len(self._lines) else ""

    @cached_property
    def definitions(self) -> list[_Definition]:
        language = language_of(self._path)
        if language is None or not 0 < len(self._content) <= MAX_FILE:
            return []
        root, _ = parse(self._content, language)
        return [
            _Definition(node.text_of("name"), node.lines)
            for node in root.walk()
            if _DEFINITION.search(node.type) and node.get("name")
        ]

    @cached_property
    def names(self) -> set[str]:
        return {definition.name for definition in self.definitions}


@dataclass(frozen=True)
class _Located:
    """A finding, with what its commit says of its place."""

    finding: ReportedFinding
    file: str  # empty if the change adds or deletes it, which may be a rename
    source: _Source
    other: _Source  # the same path in the other commit

    @cached_property
    def code(self) -> str:
        return _LAYOUT.sub("", self.source.line(self.finding.line))

    @cached_property
    def scope(self) -> tuple[str, ...]:
        """The functions and classes around it. One that the other commit lacks may be renamed."""
        around = [it.name for it in self.source.definitions if self.finding.line in it.lines]
        return tuple(name for name in around if name in self.other.names)

    @property
    def says(self) -> tuple[str, str]:
        """The rule and the message, whose numbers may be those of lines."""
        return self.finding.rule, re.sub(r"\b\d+\b", "0", self.finding.message)


_Pass = Callable[[_Located], Hashable | None]  # None matches nothing


def _same_place(it: _Located) -> Hashable:
    return it.file, it.says, it.code, it.scope


def _same_line(it: _Located) -> Hashable:
    return it.file, it.says, it.code


def _line_was_edited(it: _Located) -> Hashable:
    return it.file, it.says, it.scope


def _in_another_file(it: _Located) -> Hashable | None:
    return (it.says, it.code) if it.code else None


def _in_other_words(it: _Located) -> Hashable | None:
    return (it.file, it.finding.rule, it.code) if it.code and it.finding.rule else None


def new_findings(
    before: list[ReportedFinding],
    after: list[ReportedFinding],
    diff: Diff,
    *,
    by_file: bool = False,
) -> list[ReportedFinding]:
    """With `by_file`, a finding that moves to another file is new, as it is to a baseline file."""
    prefix = diff.scope.prefix
    touched = {change.path.removeprefix(prefix) for change in diff.changes}
    unmoved = Counter(it for it in before if it.path not in touched) & Counter(after)
    before = list((Counter(before) - unmoved).elements())
    after = list((Counter(after) - unmoved).elements())

    added_or_deleted = {
        change.path for change in diff.changes if ABSENT in (change.old_mode, change.new_mode)
    }
    paths = {finding.path for finding in before + after}
    old_sources = {path: _Source(diff.old, prefix + path) for path in paths}
    new_sources = {path: _Source(diff.new, prefix + path) for path in paths}

    def file_of(finding: ReportedFinding) -> str:
        may_be_renamed = prefix + finding.path in added_or_deleted and not by_file
        return "" if may_be_renamed else finding.path

    old = [_Located(it, file_of(it), old_sources[it.path], new_sources[it.path]) for it in before]
    new = [_Located(it, file_of(it), new_sources[it.path], old_sources[it.path]) for it in after]
    if not Counter(map(_same_line, new)) - Counter(map(_same_line, old)):
        return []  # as is usual, and no file was parsed

    passes: list[_Pass] = [_same_place, _same_line, _line_was_edited, _in_other_words]
    if not by_file:
        passes.insert(-1, _in_another_file)
    for key in passes:
        old, new = _unpaired(old, new, key), _unpaired(new, old, key)
    return [located.finding for located in new]


def source_line(diff: Diff, finding: ReportedFinding) -> str:
    """Give the line of the attempt that a finding is about."""
    return _Source(diff.new, diff.scope.prefix + finding.path).line(finding.line)


def names_around(version: Version, path: str, lines: set[int]) -> set[str]:
    """Name the functions and classes that hold any of these lines of a file."""
    return {it.name for it in _Source(version, path).definitions if not lines.isdisjoint(it.lines)}


def _unpaired(these: list[_Located], those: list[_Located], key: _Pass) -> list[_Located]:
    partners = Counter(map(key, those))
    left = []
    for located in these:
        identity = key(located)
        if identity is not None and partners[identity]:
            partners[identity] -= 1
        else:
            left.append(located)
    return left
