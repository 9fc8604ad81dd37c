"""Escaping outside text for Markdown, commit messages and job logs, which a forge interprets."""

import re

from improve.text import one_line, printable

_SKIPS_CI = r"\[(?=(?:skip|no)[ -](?:ci|actions)\]|(?:ci|actions)[ -]skip\])"
# A mention, an issue's number, an address, or an instruction to CI. Each is broken at the end of
# the match.
_ACTIVE = re.compile(
    r"@(?=\S)|[#!](?=\d)|GH-(?=\d)|/(?:issues|pull|merge_requests)/(?=\d)|:(?=//)|www(?=\.)"
    rf"|{_SKIPS_CI}",
    re.IGNORECASE,
)
# Code is inert on the page, but a squash merge may turn a pull request's whole body into a commit
# message.
_ACTIVE_IN_CODE = re.compile(
    r"(?:clos|fix|resolv|implement)[a-z]{0,3}"
    r"(?=:?\s+(?:issues? )?(?:[\w./-]{0,200}#\d|GH-\d|https?://))"
    rf"|{_SKIPS_CI}",
    re.IGNORECASE,
)
_EMOJI = re.compile(r"(?<![^\W_]):(?=[a-z\d_+-]+:)")  # some of GitHub's are images
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#=:/]|[+-](?!\d)))")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_WORD_JOINER = "\u2060"
# GitHub's runner obeys :: at a line's start and ##[ anywhere, and Azure's ##vso[. They may compare
# text in a way that skips invisible characters, so anything beyond ASCII is looked past, and the
# break is a real space.
_COMMAND = re.compile(
    r"^[^!-~\n]*:[^ -~\n]*(?=:)|#[^ -~\n]*#(?:vso)?[^ -~\n]*(?=\[)", re.MULTILINE | re.IGNORECASE
)


def for_log(text: str) -> str:
    """Break up anything that a CI runner would take for a workflow command."""
    return _COMMAND.sub(r"\g<0> ", text)


def annotation(
    level: str, title: str, message: str, path: str = "", line: int = 0, last_line: int = 0
) -> str:
    """Write the workflow command with which GitHub Actions shows a message, at a place if given."""
    given = {"title": title, "file": path, "line": line, "endLine": last_line}
    properties = [
        f"{name}={_percent_encoded(str(value), '%:,')}" for name, value in given.items() if value
    ]
    return f"::{level} {','.join(properties)}::{_percent_encoded(message, '%')}"


def _percent_encoded(text: str, special: str) -> str:
    return "".join(f"%{ord(it):02X}" if it in special else it for it in for_log(one_line(text)))


def for_commit(text: str, limit: int = 300) -> str:
    """Make one line that mentions nobody, closes no issue and does not skip CI."""
    return for_log(_ACTIVE.sub(r"\g<0> ", one_line(text, limit)).lstrip("# "))


def for_markdown(text: str, limit: int = 300) -> str:
    """Make inline text that renders as it reads, also at the start of a line or list item."""
    text = one_line(text, limit)
    for active in (_ACTIVE, _EMOJI):
        text = active.sub(rf"\g<0>{_WORD_JOINER}", text)
    text = _MARKUP.sub(r"\\\g<0>", text)
    text = _OPENS_A_BLOCK.sub(r"\g<0>\\", text)
    return re.sub(r"&(?=#?\w+;)|<(?=[\w/!?])|^>", lambda found: _ENTITIES[found[0]], text)


def code_span(text: str, limit: int = 300) -> str:
    text = _inert(one_line(text, limit))
    if not text:
        return ""
    if "`" in text or text.endswith("\\"):
        text = f" {text} "
    ticks = _ticks(text, 1)
    return f"{ticks}{text}{ticks}"


def code_block(text: str, language: str) -> str:
    text = _inert(printable(text).rstrip())
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _inert(code: str) -> str:
    # Parsers give up on very long runs of backticks (cmark-gfm at 80), and would then read the
    # code as Markdown.
    code = re.sub("`{20}(?=`)", rf"\g<0>{_WORD_JOINER}", code)
    return for_log(_ACTIVE_IN_CODE.sub(rf"\g<0>{_WORD_JOINER}", code))


def _ticks(code: str, least: int) -> str:
    """Return a run of backticks that is longer than any in the code."""
    longest = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(least, longest + 1)
