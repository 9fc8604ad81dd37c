"""Picks out the sentences of a prompt that the person wrote.

It uses no regular expressions, since compiling one costs a hook more than all of this.
"""

from __future__ import annotations

import unicodedata

from improve.memory.sighting import OWN_LESSONS

LONGEST_PROMPT = 20_000  # characters, with room for a pasted log
LONGEST_PROSE = 2000  # outside fences. More than this is a document
LONGEST_SENTENCE = 260
_NOT_TYPED = (
    "<",
    "{",
    "from:",
    "subject:",
    "dear ",
    "hi team",
    "hi all",
    "hey team",
    "hey all",
    "you are a",
    "---",
)
_PASTED_LINE = (
    ">",
    "#",
    "//",
    "/*",
    "$ ",
    "|",
    "+",
    "[",
    "@",
    "\t",
    "    ",
    "⏺",
    "●",
    "⎿",
    "--",
    "* @",
    '"""',
)
_OUR_OUTPUT = (OWN_LESSONS, "Applied lessons:", "Approved: ", "Rejected: ", "Forgotten: ")
_LOG_WORDS = (
    "WARN",
    "ERROR",
    "INFO ",
    "DEBUG",
    "ERR!",
    "FAIL",
    "TODO:",
    "FIXME",
    "rror:",
    "arning:",
    "hint:",
    "fatal:",
)
_QUOTES: list[tuple[str, str]] = list(zip('"“„«「『`', '"”“»」』`', strict=True))
_LONGEST_NAME = 32  # in quotes: a command or a term. Anything longer is someone's words, or code


def normal(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def typed(text: str) -> str:
    """The text without fences, wrappers, quotations and log lines. Empty for a document."""
    if text.lstrip()[:12].lower().startswith(_NOT_TYPED):
        return ""
    lines = "\n".join(text.replace("~~~", "```").split("```")[::2]).splitlines()
    if sum(map(len, lines)) > LONGEST_PROSE:
        return ""
    kept = []
    for line in lines:
        if line.lstrip().startswith(
            ("<", "# ", "## ", "### ", "From:", "Subject:", "diff --git", '"""')
        ):
            break
        if any(it in line for it in _OUR_OUTPUT):
            break
        cells = [cell for cell in line.split("  ") if cell.strip()]
        if len(cells) > 3 and ".  " not in line:  # a row of a table
            continue
        if not (
            line.startswith(_PASTED_LINE)
            or line.endswith((";", "{"))
            or any(it in line for it in _LOG_WORDS)
        ):
            kept.append(line)
    text = normal("\n".join(kept))[:LONGEST_PROSE]
    for opening, closing in _QUOTES:
        text = _without_quotations(text, opening, closing)
    return text


def sentences(text: str) -> list[str]:
    text = text.replace("e.g. ", "e.g.\0").replace("i.e. ", "i.e.\0").replace("z.B. ", "z.B.\0")
    for end in (". ", "! ", "? ", "。"):
        text = text.replace(end, f"{end}\n")
    if not text.isascii():
        text = text.replace("!", "!\n").replace("?", "?\n")
    found = (line.replace("\0", " ").replace("**", "").strip() for line in text.splitlines())
    return [it.removeprefix("- ").removeprefix("* ").removeprefix("• ") for it in found if it]


def _without_quotations(text: str, opening: str, closing: str) -> str:
    """Replace each long quotation with an ellipsis, so that it cannot pass for the person's."""
    kept, at = [], 0
    while (start := text.find(opening, at)) >= 0 and (end := text.find(closing, start + 1)) >= 0:
        inside = text[start + 1 : end]
        if len(inside) > _LONGEST_NAME:
            inside = "…"
        kept.append(f"{text[at : start + 1]}{inside}{closing}")
        at = end + 1
    return "".join(kept) + text[at:]


def is_plain(sentence: str) -> bool:
    """Whether the sentence is whole, and neither a question, a quotation nor code."""
    if (
        len(sentence) > LONGEST_SENTENCE
        or sentence.rstrip("!").endswith(("?", ":"))
        or sentence[0] in "\"'“„«「『"
    ):
        return False
    if any(f"{opening}…" in sentence for opening, _ in _QUOTES):
        return False
    return not any(
        it in sentence for it in ("{", "}", " = ", "=>", "</", "://", ");", " // ", " # ")
    )


def without_label(line: str) -> str:
    """Drops a list marker, and a label such as `**Tests:**`."""
    line = line.strip().lstrip("-*+•> ")
    number, dot, rest = line.partition(". ")
    line = rest if dot and number.isdigit() else line
    for end in (":** ", "**: "):
        label, found, rest = line.partition(end)
        if found and label.lstrip("*").lower() in (
            "important",
            "note",
            "rule",
            "tests",
            "testing",
            "git",
            "style",
        ):
            return rest
    return line
