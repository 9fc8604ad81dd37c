"""Reads a worker's reply: its labelled lines, such as `BUG: ...`, and the action that ends it."""

import re
from dataclasses import dataclass

from improve import secrets
from improve.text import last_line, one_line, printable

_LABELS = ("BUG",)
_MOST_OF_A_LABEL = 10
_LONGEST_TEXT = 400
# Models set such a line as an item, a quote or a heading, number it, and make its label bold.
# A single # is left out, since that starts a comment in code.
_LABELLED = re.compile(
    r"[ \t]*(?:(?:[-*•>]|\d{1,3}[.)]|#{2,6})[ \t]+){0,3}"
    r"(?:[^\x00-\x7f\w]{1,3} ?)?"  # an emoji
    r"(?P<open>[*_`]{0,3})(?P<label>[A-Za-z]+(?: [A-Z]+)?)(?: ?#?\d{1,3})?"
    r"(?P<close>[*_`]{0,3}):(?P<text>.*)"
)
_NOTHING = re.compile(r"(?i)\W*(?:(?:none|nothing|no bugs?)(?: found| to report)?|n/?a)?\W*")
_CODE_BLOCK = re.compile(r"(?ms)^(\S+\n)?(`{3,})[^\n`]*\n.*?^\2$")


@dataclass(frozen=True)
class FinalReply:
    """What a worker says of its attempt. All of it is unverified."""

    action: str  # the last line that has no label
    bugs: list[str]


def read_reply(text: str, is_markdown: bool = True) -> FinalReply:
    """In a model's Markdown, the action is in no code block, where aider's edits are."""
    labelled: dict[str, list[str]] = {label: [] for label in _LABELS}
    others = []
    for line in printable(text).split("\n"):
        if found := _label_of(line):
            label, said = found
            labelled[label].append(said)
        else:
            others.append(line)

    rest = "\n".join(others)
    action = last_line(_CODE_BLOCK.sub("", rest)).strip("*`_ ") if is_markdown else last_line(rest)
    return FinalReply(action, bugs=_worth_storing(labelled["BUG"]))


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
    lines = [one_line(secrets.redact(text), _LONGEST_TEXT) for text in texts]
    distinct = dict.fromkeys(line for line in lines if not _NOTHING.fullmatch(line))
    return list(distinct)[:_MOST_OF_A_LABEL]
