"""The pieces of Markdown that the reference pages are made of."""

import re
from collections.abc import Iterable, Sequence


def document(title: str, source: str, blocks: Iterable[str]) -> str:
    notice = f"<!-- Written by `make docs`. To change it, edit {source}. -->"
    return "\n\n".join([notice, f"# {title}", *filter(None, blocks)]) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Draw a table without padding, so that a change to one cell changes one line."""
    lines = [_row(row) for row in rows]
    return "\n".join([_row(header), "|---" * len(header) + "|", *lines]) if lines else ""


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def prose(text: str) -> str:
    """Escape text that was written for a terminal, where only backticks are markup."""
    return re.sub(r"(`[^`]*`)|[<*$~\\]", lambda found: found[1] or f"\\{found[0]}", text)


def codes(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def link(text: str, heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"
