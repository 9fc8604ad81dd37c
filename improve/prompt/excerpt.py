"""Shows the source around uncovered lines, in whole functions."""

from collections.abc import Iterator
from dataclasses import dataclass

from improve.checks.diff import MAX_FILE
from improve.source import SOURCE_LANGUAGES, language_of
from improve.source.parsing import parse
from improve.text import listing

MOST_CHARACTERS = 8_000
_LONGEST_LINE = 200
_CONTEXT = 2  # lines on each side of one that is in no function


@dataclass(frozen=True)
class Excerpt:
    """Numbered lines of a file, and a sentence on the uncovered ones that found no room."""

    text: str
    left_out: str = ""


@dataclass(frozen=True)
class _Part:
    """Lines that are shown together or not at all."""

    first: int
    last: int
    name: str = ""
    is_class: bool = False  # only its first line is shown, above its methods

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)

    def __str__(self) -> str:
        lines = f"lines {self.first}-{self.last}"
        return f"{self.name} ({lines})" if self.name else lines


def around_uncovered(path: str, source: str, uncovered: list[int]) -> Excerpt:
    """Show the functions with the most uncovered lines, as many as fit. ! marks those lines."""
    texts = source.removesuffix("\n").split("\n")
    missed = {line for line in uncovered if 0 < line <= len(texts)}
    rows = {
        number: f"{number:>4}{'!' if number in missed else ' '} {_shortened(text)}"
        for number, text in enumerate(texts, 1)
    }

    def size(lines: range | set[int]) -> int:
        return sum(len(rows[line]) + 1 for line in lines)

    outline = [part for part in _outline(path, source) if part.last <= len(texts)]
    functions = [part for part in outline if not part.is_class]
    # The outermost function that fits, or else the innermost. Later ones overwrite earlier ones.
    fitting = [part for part in functions if size(part.lines) <= MOST_CHARACTERS]
    too_long = [part for part in functions if size(part.lines) > MOST_CHARACTERS]
    owners = {line: part for part in too_long + fitting[::-1] for line in part.lines}

    parts: dict[_Part, int] = {}  # with the count of its uncovered lines
    for line in sorted(missed):
        part = owners.get(line) or _surroundings(line, len(texts), owners)
        parts[part] = parts.get(part, 0) + 1

    classes = [part for part in outline if part.is_class]
    shown: set[int] = set()
    room = MOST_CHARACTERS
    left_out = []
    for part in sorted(parts, key=lambda part: -parts[part]):
        headings = {it.first for it in classes if part.first in it.lines}
        more = {*part.lines, *headings} - shown
        if size(more) <= room:
            shown |= more
            room -= size(more)
        else:
            left_out.append(str(part))

    text = "\n".join(_with_gaps(rows, shown))
    if not left_out:
        return Excerpt(text)
    return Excerpt(text, f"Not shown, for lack of room: {listing(left_out, 8)}.")


def _shortened(text: str) -> str:
    text = text.rstrip()
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"


def _surroundings(line: int, total: int, in_functions: dict[int, _Part]) -> _Part:
    """Give a line's neighbours, without the start or the end of a function."""
    first = last = line
    while first > max(1, line - _CONTEXT) and first - 1 not in in_functions:
        first -= 1
    while last < min(total, line + _CONTEXT) and last + 1 not in in_functions:
        last += 1
    return _Part(first, last)


def _with_gaps(rows: dict[int, str], shown: set[int]) -> Iterator[str]:
    for position, line in enumerate(sorted(shown)):
        if position and line - 1 not in shown:
            yield "   …"
        yield rows[line]


def _outline(path: str, source: str) -> list[_Part]:
    """List a file's functions and classes, each before those within it."""
    language = language_of(path)
    if not language or len(source) > MAX_FILE:
        return []
    forms = SOURCE_LANGUAGES[language]
    root, _ = parse(source.encode(), language)
    parts = []
    for node in root.walk():
        if node.named and node.type in forms.functions:
            is_decorated = node.parent and node.parent.type == "decorated_definition"
            first = node.parent.line if node.parent and is_decorated else node.line
            parts.append(_Part(first, node.lines[-1], node.text_of("name")))
        elif node.named and node.type in forms.classes:
            parts.append(_Part(node.line, node.lines[-1], node.text_of("name"), is_class=True))
    return parts
