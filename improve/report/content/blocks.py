"""The pieces of a report. They hold plain text, which each view escapes in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

_ROWS_PER_LISTING = 5  # what a listing counts as, when a section is shortened


class Code(str):
    """A path, name or command, to be shown as it is typed."""


Phrase = str | tuple[str, ...]  # the parts of a tuple are set with spaces between them


def parts(phrase: Phrase) -> tuple[str, ...]:
    return tuple(filter(None, phrase)) if isinstance(phrase, tuple) else (phrase,)


@dataclass(frozen=True)
class Paragraph:
    text: Phrase


@dataclass(frozen=True)
class Bullets:
    rows: Sequence[Phrase]


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()  # the columns that are set flush right
    left_out: int = 0


@dataclass(frozen=True)
class Listing:
    caption: Phrase
    text: str
    language: str


Block = Paragraph | Bullets | Table | Listing


@dataclass(frozen=True)
class Section:
    title: str
    gist: str  # what a reader learns without unfolding it; never a worker's or a tool's words
    blocks: Sequence[Block]

    def shortened(self, most: int) -> Iterator[Block]:
        """The blocks with at most so many rows each, and a word on what that leaves out."""
        listings = [block for block in self.blocks if isinstance(block, Listing)]
        room = max(2, most // _ROWS_PER_LISTING)
        dropped = {id(listing) for listing in listings[room:]}
        for block in self.blocks:
            if isinstance(block, Bullets | Table):
                yield from _cut(block, most)
            elif id(block) not in dropped:
                yield block
        if dropped:
            yield Paragraph(f"{len(dropped)} more left out.")


def _cut(block: Bullets | Table, most: int) -> Iterator[Block]:
    if block.rows:
        yield replace(block, rows=block.rows[:most])  # type: ignore[arg-type]  # mypy crosses the union's members
    if more := max(0, len(block.rows) - most) + (block.left_out if isinstance(block, Table) else 0):
        yield Paragraph(f"{more} more left out.")


@dataclass(frozen=True)
class Overview:
    """The report of several runs together."""

    run: str
    goal: str
    result: str
    headline: str
    reason: str
    whereabouts: Phrase
    shown: Sequence[Section]
    folded: Sequence[Section]
    log: str
