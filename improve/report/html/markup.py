"""Text, blocks and diffs as HTML. All outside text reaches the page through here."""

from collections.abc import Sequence
from html import escape

from improve.report.content.blocks import (
    Block,
    Bullets,
    Code,
    Listing,
    Paragraph,
    Phrase,
    Table,
    parts,
)
from improve.text import one_line, printable

_LINE_KINDS = {"+": "add", "-": "del", "@": "hunk"}


def text(words: str) -> str:
    return _escaped(one_line(words, 600))


def _escaped(words: str) -> str:
    # As entities, # and : cannot become a workflow command when the page is printed in a CI job.
    return escape(words).replace("##", "#&#35;").replace("::", ":&#58;")


def phrase(words: Phrase) -> str:
    return " ".join(
        f"<code>{text(part)}</code>" if isinstance(part, Code) else text(part)
        for part in parts(words)
    )


def block(piece: Block) -> str:
    match piece:
        case Paragraph():
            return f"<p>{phrase(piece.text)}</p>"
        case Bullets():
            items = "".join(f"<li>{phrase(row)}</li>" for row in piece.rows)
            return f"<ul>{items}</ul>"
        case Listing(language="diff"):
            return f"<p>{phrase(piece.caption)}</p>{diff(piece.text)}"
        case Listing():
            return f'<p>{phrase(piece.caption)}</p><pre class="command">{text(piece.text)}</pre>'
        case Table():
            rows = [_row("th", piece.headers, piece.numeric)]
            rows += [_row("td", row, piece.numeric) for row in piece.rows]
            return f'<div class="scroll"><table>{"".join(rows)}</table></div>'


def _row(tag: str, cells: Sequence[str], numeric: Sequence[int]) -> str:
    drawn = ""
    for column, cell in enumerate(cells):
        attributes = ' class="number"' if column in numeric else ""
        drawn += f"<{tag}{attributes}>{phrase(cell)}</{tag}>"
    return f"<tr>{drawn}</tr>"


def diff(patch: str) -> str:
    """Draw a patch as a box for each file, without the header lines that only repeat its name."""
    # A carriage return or an escape could hide code from a reviewer, so both are shown.
    visible = printable(patch.replace("\r", "␍").replace("\x1b", "␛"))
    boxes: list[list[str]] = [[]]
    in_header = False
    for line in visible.rstrip("\n").split("\n"):
        if line.startswith("diff --git "):
            in_header = True
            boxes.append([_line("file", _path(line.removeprefix("diff --git ")))])
        elif line.startswith("@@") or not in_header:
            in_header = False
            boxes[-1].append(_line(_LINE_KINDS.get(line[:1], "same"), line))
        elif not line.startswith(("index ", "--- ", "+++ ")):
            boxes[-1].append(_line("hunk", line))
    return "".join(
        f'<pre class="diff" tabindex="0"><code>{"".join(box)}</code></pre>' for box in boxes if box
    )


def _path(names: str) -> str:
    """Shorten "a/PATH b/PATH" to PATH. A renamed file keeps both names."""
    middle = len(names) // 2
    old = names[:middle][len("a/") :]
    new = names[middle + 1 :][len("b/") :]
    return new if old == new else names


def _line(kind: str, line: str) -> str:
    return f'<span class="{kind}">{_escaped(line)}\n</span>'
