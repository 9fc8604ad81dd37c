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
    """A sentence or a few."""

    text: Phrase


@dataclass(frozen=True)
class Bullets:
    """An unnumbered list."""

    rows: Sequence[Phrase]


@dataclass(frozen=True)
class Table:
    """Rows of cells, under a row of headers."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()  # the columns that are set flush right
    left_out: int = 0  # rows that were dropped before the table was made


@dataclass(frozen=True)
class Listing:
    """A command or a patch, under a caption."""

    caption: Phrase
    text: str
    language: str


Block = Paragraph | Bullets | Table | Listing


@dataclass(frozen=True)
class ReportSection:
    """A titled part of a report, which a view may fold."""

    title: str
    gist: str  # what a reader learns without unfolding it; never a worker's or a tool's words
    blocks: Sequence[Block]

    def shortened(self, most: int) -> Iterator[Block]:
        """Yield the blocks with at most `most` rows each, and a word on what that leaves out."""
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
        # mypy tries a table's rows on a list of bullets, and the reverse.
        yield replace(block, rows=block.rows[:most])  # type: ignore[arg-type]
    left_out = len(block.rows[most:])
    if isinstance(block, Table):
        left_out += block.left_out
    if left_out:
        yield Paragraph(f"{left_out} more left out.")


@dataclass(frozen=True)
class Overview:
    """The report of several runs together, as of a plan."""

    run: str
    goal: str
    result: str
    headline: str
    reason: str
    where_it_is: Phrase
    shown: Sequence[ReportSection]
    folded: Sequence[ReportSection]
    log: str
