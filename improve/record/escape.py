"""Outside text for places that a forge interprets: Markdown and commit messages."""

import re

from improve.text import one_line

# A mention, an issue's number or address, or an instruction to CI. Each is broken at the end of the match.
_ACTIVE = re.compile(
    r"(?<!\w)@(?=[\w-])|[#!](?=\d)|\bGH-(?=\d)|/(?:issues|pull|merge_requests)/(?=\d)"
    r"|\[(?=(?:skip|no)[ -](?:ci|actions)\]|(?:ci|actions)[ -]skip\])",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_WORD_JOINER = "\u2060"


def for_commit(text: str, limit: int = 300) -> str:
    return _ACTIVE.sub(r"\g<0> ", one_line(text, limit)).lstrip("# ")


def for_markdown(text: str, limit: int = 300) -> str:
    """Inline text that renders as it reads."""
    text = _MARKUP.sub(r"\\\g<0>", _ACTIVE.sub(rf"\g<0>{_WORD_JOINER}", one_line(text, limit)))
    return re.sub(r"&(?=#?\w+;)|<(?=[\w/!?])|^>", lambda found: _ENTITIES[found[0]], text)
