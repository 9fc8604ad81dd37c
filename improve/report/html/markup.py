"""Text, blocks and diffs as HTML. All outside text reaches the page through here."""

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
    """As entities, # and : cannot become a workflow command when the page is printed in a CI job."""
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
            return f"<ul>{''.join(f'<li>{phrase(row)}</li>' for row in piece.rows)}</ul>"
        case Listing():
            code = (
                diff(piece.text)
                if piece.language == "diff"
                else f'<pre class="command">{text(piece.text)}</pre>'
            )
            return f"<p>{phrase(piece.caption)}</p>{code}"
        case Table():
            rows = [("th", piece.headers), *(("td", row) for row in piece.rows)]
            cells = (
                (_cell(tag, cell, column in piece.numeric) for column, cell in enumerate(row))
                for tag, row in rows
            )
            lines = "".join(f"<tr>{''.join(row)}</tr>" for row in cells)
            return f'<div class="scroll"><table>{lines}</table></div>'


def _cell(tag: str, words: str, numeric: bool) -> str:
    return (
        f'<{tag} class="number">{phrase(words)}</{tag}>'
        if numeric
        else f"<{tag}>{phrase(words)}</{tag}>"
    )


def diff(patch: str) -> str:
    """A box for each file. The lines before a file's first hunk only repeat its name, or describe it."""
    boxes: list[list[str]] = [[]]
    in_header = False
    # A carriage return or an escape could hide code from a reviewer, so both are shown.
    for line in printable(patch.replace("\r", "␍").replace("\x1b", "␛")).rstrip("\n").split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        if line.startswith("diff --git "):
            boxes.append([_line("file", _path(line.removeprefix("diff --git ")))])
        elif not in_header:
            boxes[-1].append(_line(_LINE_KINDS.get(line[:1], "same"), line))
        elif not line.startswith(("index ", "--- ", "+++ ")):
            boxes[-1].append(_line("hunk", line))
    return "".join(
        f'<pre class="diff" tabindex="0"><code>{"".join(box)}</code></pre>' for box in boxes if box
    )


def _path(names: str) -> str:
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    return new[2:] if old[2:] == new[2:] else names


def _line(kind: str, line: str) -> str:
    return f'<span class="{kind}">{_escaped(line)}\n</span>'
