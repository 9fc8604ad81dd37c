"""The comments that each tool accepts as a suppression, as a table for each language."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CommentForm:
    """One way to write a suppression. The pattern's first group, if any, lists the codes."""

    tool: str
    pattern: str
    # A block is the statement that the comment is on.
    reach: Literal["line", "block", "region", "file"] = "line"
    until: str = ""  # the pattern that ends a region


_NOQA = r"(?i:noqa)(?::\s*((?:[A-Z]+\d+[,\s]*)+))?"
_LIST = r"([\w-]+(?:\s*,\s*[\w-]+)*)"
_BRACKETS = r"(?:\s*\[([^\]]*)\])?"
_RULES = r"(?![\w-])((?s:.*?))(?:\s--+\s|\*/|\Z)"
_COVERAGE = r"\b(?:istanbul|[cv]8|node:coverage)\s+"
_OPENS = r"\A/[/*][/*\s]*"
NO_COVER = r"(?i)#\s*pragma[:\s]?\s*no\s*cover"

PYTHON = (
    CommentForm("noqa", rf"#\s*{_NOQA}"),
    CommentForm("noqa", rf"#\s*(?i:ruff|flake8)\s*[:=]\s*{_NOQA}", "file"),
    CommentForm("noqa", rf"#\s*ruff\s*:\s*ignore{_BRACKETS}", "block"),
    CommentForm("noqa", rf"#\s*ruff\s*:\s*file-ignore{_BRACKETS}", "file"),
    CommentForm("noqa", rf"#\s*ruff\s*:\s*disable{_BRACKETS}", "region", r"#\s*ruff\s*:\s*enable"),
    CommentForm("type", rf"#\s*type\s*:\s*ignore\b{_BRACKETS}"),
    CommentForm("type", r"#\s*mypy\s*:\s*ignore[-_]errors", "file"),
    CommentForm(
        "type",
        r"#\s*mypy\s*:"
        r"(?!\s*(?:ignore[-_]errors|(?:(?:disallow|warn|strict|check)[\w-]*[,\s]*)+$))(.*)",
        "file",
    ),
    CommentForm("pyright", rf"#\s*pyright\s*:\s*ignore\b{_BRACKETS}"),
    CommentForm("pyright", r"#\s*pyright\s*:(?!\s*(?:ignore\b|strict\s*$))(.*)", "file"),
    CommentForm(
        "ty",
        rf"#\s*(?:(?:ty|pyrefly|zuban)\s*:\s*ignore|pyre-(?:ignore|fixme))(?![\w-]){_BRACKETS}",
    ),
    CommentForm("ty", r"#\s*(?:pyrefly\s*:\s*ignore-errors|pyre-ignore-all-errors)", "file"),
    CommentForm(
        "pylint",
        rf"\bpylint\s*:.*?\bdisable(?:-msg)?\s*=\s*{_LIST}",
        "region",
        r"\bpylint\s*:\s*enable",
    ),
    CommentForm("pylint", rf"\bpylint\s*:\s*disable-next\s*=\s*{_LIST}"),
    CommentForm("pylint", r"\bpylint\s*:\s*(?:skip-file|disable-all)", "file"),
    CommentForm("coverage", NO_COVER, "block"),
    CommentForm("coverage", r"(?i)#\s*pragma[:\s]?\s*no\s*(branch)"),
    CommentForm("nosec", r"#\s*nosec\b:?\s*((?:B\d+[,\s]*)*)"),
    CommentForm("isort", r"\bisort\s*:\s*(?:skip|split)\b"),
    CommentForm("isort", r"\bisort\s*:\s*skip_file", "file"),
    CommentForm("isort", r"\bisort\s*:\s*off\b", "region", r"\bisort\s*:\s*on\b"),
    CommentForm("format", r"#\s*fmt\s*:\s*skip\b", "block"),
    CommentForm(
        "format",
        r"#\s*(?:fmt\s*:\s*off|yapf\s*:\s*disable)\b",
        "region",
        r"#\s*(?:fmt\s*:\s*on|yapf\s*:\s*enable)",
    ),
)
JAVASCRIPT = (
    CommentForm("eslint", rf"{_OPENS}(?:es|ox)lint-disable-(?:next-)?line{_RULES}"),
    CommentForm(
        "eslint",
        rf"{_OPENS}(?:es|ox)lint-disable{_RULES}",
        "region",
        rf"{_OPENS}(?:es|ox)lint-enable",
    ),
    CommentForm("eslint settings", rf"\A/\*\s*eslint(?=\s){_RULES}", "file"),
    CommentForm(
        "eslint globals", rf"\A/\*\s*(?:eslint-env|globals?|exported)(?=\s){_RULES}", "file"
    ),
    CommentForm("biome", r"(?m)^[/*\s{]*biome-ignore\s+([^:]*)", "block"),
    CommentForm("biome", r"(?m)^[/*\s{]*biome-ignore-all\s+([^:]*)", "file"),
    CommentForm(
        "biome", r"(?m)^[/*\s{]*biome-ignore-start\s+([^:]*)", "region", r"biome-ignore-end"
    ),
    CommentForm("typescript", r"(?m)^[/*\s]*@ts-(?:ignore|expect-error)"),
    CommentForm("typescript", rf"(?i){_OPENS}@ts-nocheck", "file"),
    CommentForm("coverage", rf"{_COVERAGE}ignore\s+(?:next|if|else)\b", "block"),
    CommentForm("coverage", rf"{_COVERAGE}ignore\s+file\b", "file"),
    CommentForm(
        "coverage",
        rf"{_COVERAGE}(?:ignore\s+start|disable)\b",
        "region",
        rf"{_COVERAGE}(?:ignore\s+stop|enable)\b",
    ),
    CommentForm("format", rf"{_OPENS}prettier-ignore", "block"),
)
GO = (
    CommentForm("nolint", rf"//\s*nolint\b(?::\s*{_LIST})?", "block"),
    CommentForm("staticcheck", r"\A//\s*lint:ignore\s+(\S+)", "block"),
    CommentForm("staticcheck", r"\A//\s*lint:file-ignore\s+(\S+)", "file"),
    CommentForm("nosec", r"(?:#nosec|//\s*gosec:disable)\b\s*((?:G\d+[,\s]*)*)", "block"),
    CommentForm("revive", rf"\A//\s*revive:disable-(?:next-)?line(?::{_LIST})?"),
    CommentForm("revive", rf"\A//\s*revive:disable(?!-)(?::{_LIST})?", "region", r"revive:enable"),
    CommentForm("coverage", r"\A//\s*coverage-ignore", "block"),
)
