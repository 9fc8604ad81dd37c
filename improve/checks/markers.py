"""Finds the comments and attributes that silence a tool, such as `# noqa`, and takes them out."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from improve.checks.diff import Diff, FileDiff
from improve.source import SOURCE_LANGUAGES, language_of
from improve.source.forms import Marker
from improve.source.parsing import parse
from improve.text import decode

# Linters read the code in these files too. We have no grammar for them, so all their text counts.
_HOLDS_CODE_IN = {
    ".ipynb": "python",
    **dict.fromkeys((".vue", ".svelte", ".astro", ".html"), "javascript"),
}
_MOST_CONTEXT = 200
_Place = tuple[int, int, int]  # a line, and two offsets


@dataclass(frozen=True)
class Suppression:
    """One marker in a file."""

    path: str
    marker: Marker
    rules: frozenset[str]  # none if it silences them all
    line: int
    start: int
    end: int
    text: str
    code: bytes  # that it is beside or above, without spaces. Empty for a wide one

    def includes(self, other: "Suppression") -> bool:
        return not self.rules or (bool(other.rules) and other.rules <= self.rules)


def suppressions_in(path: str, content: bytes | None) -> list[Suppression]:
    language = language_of(path) or _HOLDS_CODE_IN.get(PurePosixPath(path).suffix)
    if not content or not language:
        return []
    markers = SOURCE_LANGUAGES[language].markers
    patterns = {marker: re.compile(marker.pattern.encode(), re.MULTILINE) for marker in markers}
    patterns = {marker: it for marker, it in patterns.items() if it.search(content)}
    if not patterns:
        return []  # as in most files, which then need no parsing

    is_parsed = language_of(path) is not None
    comments, others = _places(content, language) if is_parsed else (_lines(content),) * 2
    found = []
    for marker, pattern in patterns.items():
        for line, start, end in comments if marker.is_a_comment else others:
            for match in pattern.finditer(content, start, end):
                listed = decode(match[1] or b"") if pattern.groups else ""
                rules = frozenset(re.findall(r"[^\s,]+", listed))
                first, last = (start, end) if is_parsed else match.span()
                code = b"" if marker.is_wide else _code_under(content, first, last)
                text = decode(content[first:last])
                found.append(Suppression(path, marker, rules, line, first, last, text, code))
    return sorted(found, key=lambda suppression: suppression.start)


def _places(content: bytes, language: str) -> tuple[list[_Place], list[_Place]]:
    """List the comments, and the attributes or decorators."""
    root, comments = parse(content, language)
    kinds = SOURCE_LANGUAGES[language].marker_nodes
    others = [(it.line, it.start, it.end) for it in root.walk() if it.type in kinds]
    return [(it.line, it.start, it.end) for it in comments], others


def _lines(content: bytes) -> list[_Place]:
    lines = re.finditer(rb"(?m)^.*$", content)
    return [(number, *line.span()) for number, line in enumerate(lines, 1)]


def _code_under(content: bytes, start: int, end: int) -> bytes:
    beside = content[max(0, start - _MOST_CONTEXT) : start].rpartition(b"\n")[2].strip()
    below = content[end : end + _MOST_CONTEXT].strip().partition(b"\n")[0]
    return b"".join((beside or b"above" + below).split())


def changed_suppressions(diff: Diff) -> list[Suppression]:
    """List those that may hide more than before: new, wider, or over other code."""
    files = [file for file in diff.files if file.is_parsable]
    deleted = [file for file in files if file.new is None]
    found = []
    for file in files:
        after = suppressions_in(file.path, file.new)
        if not after:
            continue
        earlier: dict[tuple[Marker, bytes], list[Suppression]] = {}
        for source in deleted if file.old is None else [file]:  # a new file may be a renamed one
            for old in suppressions_in(source.path, source.old):
                earlier.setdefault((old.marker, old.code), []).append(old)
        has_moved_code = _gains_moved_code(file, files)
        for new in after:
            alike = earlier.get((new.marker, new.code), [])
            same = next((old for old in alike if old.includes(new)), None)
            if same:
                alike.remove(same)
            if not same or (new.marker.is_wide and has_moved_code):
                found.append(new)
    return found


def suppresses_more(files: list[FileDiff]) -> bool:
    """Say whether there are more markers or wider ones, and not only some in other places."""
    before = [it for file in files for it in suppressions_in(file.path, file.old)]
    after = [it for file in files for it in suppressions_in(file.path, file.new)]
    return _breadth(after) > _breadth(before)


def _breadth(suppressions: list[Suppression]) -> tuple[int, int, int]:
    """Count the wide ones, then those for every rule, then the rules that are named."""
    wide = sum(it.marker.is_wide for it in suppressions)
    for_every_rule = sum(not it.rules for it in suppressions)
    return wide, for_every_rule, sum(len(it.rules) for it in suppressions)


def _gains_moved_code(file: FileDiff, files: list[FileDiff]) -> bool:
    gained = _long_lines(file.new) - _long_lines(file.old)
    others = [other for other in files if other is not file and (file.old or other.new is not None)]
    return any(gained & (_long_lines(it.old) - _long_lines(it.new)) for it in others)


def _long_lines(content: bytes | None) -> set[bytes]:
    """Give the lines that are long enough to be recognised in another file."""
    return {line.strip() for line in (content or b"").splitlines() if len(line.strip()) > 8}


def without_markers(path: str, content: bytes, markers: Collection[Marker]) -> bytes:
    """Give a file in which the markers of these kinds have no effect."""
    found = [it for it in suppressions_in(path, content) if it.marker in markers]
    for start, end in sorted({(it.start, it.end) for it in found}, reverse=True):
        before, after = content[:start], content[end:]
        if language_of(path) is None:  # where the comment ends is not known, so it is misspelled
            content = before + re.sub(rb"[a-zA-Z]", b"x", content[start:end], count=1) + after
            continue
        unindented = before.rstrip(b" \t")
        line_end = re.match(rb"[ \t]*\r?\n", after)
        if line_end and unindented[-1:] in (b"", b"\n"):
            after = after[line_end.end() :]
        content = (unindented if line_end else before) + after
    return content
