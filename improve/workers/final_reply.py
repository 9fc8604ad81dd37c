"""Reads a worker's reply: its labelled lines, such as `BUG: ...`, and the action that ends it."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from improve import secrets
from improve.text import last_line, one_line, printable

_LABELS = ("BUG", "NOTE", "GIVE UP")
_MOST_OF_A_LABEL = 10
_LONGEST_TEXT = 400
# Models set such a line as an item, a quote or a heading, number it, and make its label bold.
# A single # is left out, since that starts a comment in code.
_LABELLED = re.compile(
    r"[ \t]*(?:(?:[-*•>]|\d{1,3}[.)]|#{2,6})[ \t]+){0,3}"
    r"(?:[^\x00-\x7f\w]{1,3} ?)?"  # an emoji
    r"(?P<open>[*_`]{0,3})(?P<label>[A-Za-z]+(?: [A-Za-z]+)?)(?: ?#?\d{1,3})?"
    r"(?P<close>[*_`]{0,3}):(?P<text>.*)"
)
_NOTHING = re.compile(
    r"(?i)\W*(?:(?:none|nothing|no bugs?|no notes?)(?: found| to report)?|n/?a)?\W*"
)
_NO = re.compile(r"(?i)\W*(?:no|none|false|n/?a)\W*")  # as if GIVE UP: were a field to fill in
_CODE_BLOCK = re.compile(r"(?ms)^(\S+\n)?(`{3,})[^\n`]*\n.*?^\2$")


@dataclass(frozen=True)
class FinalReply:
    """What a worker says of its attempt. All of it is unverified."""

    action: str = ""  # the last line that has no label
    bugs: list[str] = field(default_factory=list)  # that it has found in the project
    notes: list[str] = field(default_factory=list)  # for later attempts
    give_up: str | None = None  # why it gives up, if it does


def read_reply(text: str, is_markdown: bool = True, prompt: str = "") -> FinalReply:
    """Read a reply. A labelled line does not count where it is an echo of `prompt`.

    In a model's Markdown, only a bug is read from a code block, where aider's edits are.
    """
    text = _without_echoed_labels(printable(text), printable(prompt))
    prose = _CODE_BLOCK.sub("", text) if is_markdown else text
    unlabelled = [line for line in prose.split("\n") if not _label_of(line)]
    action = last_line("\n".join(unlabelled))
    return FinalReply(
        action=action.strip("*`_ ") if is_markdown else action,
        bugs=_worth_storing(_texts_of("BUG", text))[:_MOST_OF_A_LABEL],
        notes=_worth_storing(_texts_of("NOTE", prose))[-_MOST_OF_A_LABEL:],
        give_up=_reason_to_give_up(_texts_of("GIVE UP", prose)),
    )


def _without_echoed_labels(text: str, prompt: str) -> str:
    """Leave out each labelled line that has the same neighbour in the prompt.

    The line alone is no echo, since the prompt may have asked for those very words.
    """
    pairs = set(pairwise(line.strip() for line in prompt.split("\n") if line.strip()))
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    echoed = set()
    for first, second in pairwise(filled):
        if (lines[first].strip(), lines[second].strip()) in pairs:
            echoed |= {first, second}
    left_out = {number for number in echoed if _label_of(lines[number])}
    return "\n".join(line for number, line in enumerate(lines) if number not in left_out)


def _texts_of(label: str, text: str) -> list[str]:
    labelled = filter(None, map(_label_of, text.split("\n")))
    return [said for its_label, said in labelled if its_label == label]


def _label_of(line: str) -> tuple[str, str] | None:
    """Split a line into its label and its text, without the decoration."""
    found = _LABELLED.match(line)
    if not found:
        return None
    # A plain "Bug: fix the parser" is a commit's subject.
    label = found["label"].upper() if found["open"] else found["label"]
    if label not in _LABELS:
        return None
    text = found["text"].strip()
    if found["open"] and not found["close"]:  # it closes after the colon, or ends the line
        mark = found["open"][::-1]
        text = text.removeprefix(mark) if text.startswith(mark) else text.removesuffix(mark)
    return label, text


def _worth_storing(texts: list[str]) -> list[str]:
    lines = map(_storable, texts)
    return list(dict.fromkeys(line for line in lines if not _NOTHING.fullmatch(line)))


def _reason_to_give_up(texts: list[str]) -> str | None:
    if not texts:
        return None
    reason = _storable(texts[-1])
    return None if _NO.fullmatch(reason) else reason or "(no reason)"


def _storable(text: str) -> str:
    return one_line(secrets.redact(text), _LONGEST_TEXT)
