"""Reads the suppressions in a file's comments: what each silences, and how far it reaches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from improve.checks.suppressions.comment_forms import CommentForm
from improve.checks.suppressions.model import WHOLE_FILE, Suppression

# Ruff has moved these rules, and its fix rewrites the comments that name them.
_RENAMED = {
    "PGH001": "S307",
    "PGH002": "G010",
    "PLR1701": "SIM101",
    "RUF011": "B035",
    "RUF025": "C420",
    "RUF035": "S704",
    "TRY200": "B904",
    "TRY302": "TRY203",
    "PLW0117": "PLW0177",
    "SIM111": "SIM110",
    "TCH005": "TC010",
}
_RENAMED_FAMILIES = {"TCH": "TC", "TRIO": "ASYNC", "U": "UP", "PDV": "PD", "IC": "ICN", "R": "RET"}


@dataclass(frozen=True)
class Comment:
    """A comment, and the statement that it is on or above."""

    text: str
    line: int
    block: int = 1  # the size of that statement
    target: str = ""  # its name or first line


def in_comments(comments: list[Comment], forms: tuple[CommentForm, ...]) -> Iterator[Suppression]:
    for form in forms:
        pattern = re.compile(form.pattern)
        ends = [other for other in comments if form.until and re.search(form.until, other.text)]
        for comment in comments:
            for match in pattern.finditer(comment.text):
                yield _suppression(match, form, comment, ends)


def _suppression(
    match: re.Match[str], form: CommentForm, comment: Comment, ends: list[Comment]
) -> Suppression:
    listed = match[1] if match.re.groups else None
    found = Suppression(form.tool, _codes(form.tool, listed or ""), 1, comment.line, comment.text)
    if form.reach == "line":
        return found
    if form.reach == "file":
        return replace(found, reach=WHOLE_FILE)
    if form.reach == "region":
        return _region(found, form, comment, ends)
    stated = re.match(r"\s+(\d{1,8})", comment.text[match.end() :])  # c8 ignore next 50
    if stated and form.tool == "coverage":
        return replace(found, reach=int(stated[1]))
    return replace(found, reach=comment.block, target=comment.target)


def _region(
    found: Suppression, form: CommentForm, comment: Comment, ends: list[Comment]
) -> Suppression:
    """Extends a suppression to the first later comment that turns all of its codes on again."""
    for end in ends:
        if end.line > comment.line and _enables(end, form, found.codes):
            return replace(found, reach=end.line - comment.line)
    if form.tool == "pylint" and comment.target:  # it ends with the block that it is in
        return replace(found, reach=comment.block, target=comment.target)
    return replace(found, reach=WHOLE_FILE)


def _enables(end: Comment, form: CommentForm, codes: frozenset[str]) -> bool:
    if form.tool not in ("eslint", "pylint", "noqa"):  # only these can name codes at the end
        return True
    rest = re.split(form.until, end.text)[-1]
    listed = rest.partition(" -- ")[0].strip("=:[]*/ ")
    enabled = _codes(form.tool, listed)
    return not enabled or (bool(codes) and codes <= enabled)


def _codes(tool: str, listed: str) -> frozenset[str]:
    if tool == "type" and "=" in listed:  # disable-error-code=a,b
        return _settings(listed.replace("=", "=,", 1))
    if tool in ("eslint settings", "pyright"):
        return _settings(listed)
    codes = frozenset(re.findall(r"[^\s,]+", listed))
    if tool == "noqa":
        return frozenset(map(_current_name, codes))
    return frozenset() if "all" in codes else codes


def _settings(listed: str) -> frozenset[str]:
    """Splits a list of settings. Each keeps its value, so that another value is another code."""
    bare = re.sub(r"""[\s"']""", "", listed)
    return frozenset(setting for setting in bare.split(",") if setting)


def _current_name(code: str) -> str:
    family = code.rstrip("0123456789")
    return _RENAMED.get(code) or _RENAMED_FAMILIES.get(family, family) + code[len(family) :]
