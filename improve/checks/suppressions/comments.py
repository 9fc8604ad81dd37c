"""Comments and attributes that tell a tool to look away: what each silences, and how far it reaches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

WHOLE_FILE = 10**9


@dataclass(frozen=True)
class Directive:
    tool: str
    codes: frozenset[str]  # none for a blanket
    reach: int  # in lines
    line: int
    text: str
    target: str = ""  # the code that it is attached to, which may grow
    context: bytes = b""  # the line that it is on or above, to tell it from others like it
    imports: frozenset[str] = frozenset()  # the names that the Python line under it imports


@dataclass(frozen=True)
class Form:
    """One way to write a directive. The pattern's first group, if any, lists the codes."""

    tool: str
    pattern: str
    reach: str = "line"  # or "file", "block" (the statement that it is on) or "region"
    until: str = ""  # ends a region


@dataclass(frozen=True)
class Comment:
    text: str
    line: int
    block: int = 1  # the lines of the statement that it is on or above
    target: str = ""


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
_NOQA = r"(?i:noqa)(?::\s*((?:[A-Z]+\d+[,\s]*)+))?"
_LIST = r"([\w-]+(?:\s*,\s*[\w-]+)*)"
_BRACKETS = r"(?:\s*\[([^\]]*)\])?"
_RULES = r"(?![\w-])((?s:.*?))(?:\s--+\s|\*/|\Z)"
_COVERAGE = r"\b(?:istanbul|[cv]8|node:coverage)\s+"
_OPENS = r"\A/[/*][/*\s]*"

PYTHON = (
    Form("noqa", rf"#\s*{_NOQA}"),
    Form("noqa", rf"#\s*(?i:ruff|flake8)\s*[:=]\s*{_NOQA}", "file"),
    Form("noqa", rf"#\s*ruff\s*:\s*ignore{_BRACKETS}", "block"),
    Form("noqa", rf"#\s*ruff\s*:\s*file-ignore{_BRACKETS}", "file"),
    Form("noqa", rf"#\s*ruff\s*:\s*disable{_BRACKETS}", "region", r"#\s*ruff\s*:\s*enable"),
    Form("type", rf"#\s*type\s*:\s*ignore\b{_BRACKETS}"),
    Form("type", r"#\s*mypy\s*:\s*ignore[-_]errors", "file"),
    Form(
        "type",
        r"#\s*mypy\s*:(?!\s*(?:ignore[-_]errors|(?:(?:disallow|warn|strict|check)[\w-]*[,\s]*)+$))(.*)",
        "file",
    ),
    Form("pyright", rf"#\s*pyright\s*:\s*ignore\b{_BRACKETS}"),
    Form("pyright", r"#\s*pyright\s*:(?!\s*(?:ignore\b|strict\s*$))(.*)", "file"),
    Form(
        "ty",
        rf"#\s*(?:(?:ty|pyrefly|zuban)\s*:\s*ignore|pyre-(?:ignore|fixme))(?![\w-]){_BRACKETS}",
    ),
    Form("ty", r"#\s*(?:pyrefly\s*:\s*ignore-errors|pyre-ignore-all-errors)", "file"),
    Form(
        "pylint",
        rf"\bpylint\s*:.*?\bdisable(?:-msg)?\s*=\s*{_LIST}",
        "region",
        r"\bpylint\s*:\s*enable",
    ),
    Form("pylint", rf"\bpylint\s*:\s*disable-next\s*=\s*{_LIST}"),
    Form("pylint", r"\bpylint\s*:\s*(?:skip-file|disable-all)", "file"),
    Form("coverage", r"(?i)#\s*pragma[:\s]?\s*no\s*cover", "block"),
    Form("coverage", r"(?i)#\s*pragma[:\s]?\s*no\s*(branch)"),
    Form("nosec", r"#\s*nosec\b:?\s*((?:B\d+[,\s]*)*)"),
    Form("isort", r"\bisort\s*:\s*(?:skip|split)\b"),
    Form("isort", r"\bisort\s*:\s*skip_file", "file"),
    Form("isort", r"\bisort\s*:\s*off\b", "region", r"\bisort\s*:\s*on\b"),
    Form("format", r"#\s*fmt\s*:\s*skip\b", "block"),
    Form(
        "format",
        r"#\s*(?:fmt\s*:\s*off|yapf\s*:\s*disable)\b",
        "region",
        r"#\s*(?:fmt\s*:\s*on|yapf\s*:\s*enable)",
    ),
)
SCRIPT = (
    Form("eslint", rf"{_OPENS}(?:es|ox)lint-disable-(?:next-)?line{_RULES}"),
    Form(
        "eslint",
        rf"{_OPENS}(?:es|ox)lint-disable{_RULES}",
        "region",
        rf"{_OPENS}(?:es|ox)lint-enable",
    ),
    Form("eslint settings", rf"\A/\*\s*eslint(?=\s){_RULES}", "file"),
    Form("eslint globals", rf"\A/\*\s*(?:eslint-env|globals?|exported)(?=\s){_RULES}", "file"),
    Form("biome", r"(?m)^[/*\s{]*biome-ignore\s+([^:]*)", "block"),
    Form("biome", r"(?m)^[/*\s{]*biome-ignore-all\s+([^:]*)", "file"),
    Form("biome", r"(?m)^[/*\s{]*biome-ignore-start\s+([^:]*)", "region", r"biome-ignore-end"),
    Form("typescript", r"(?m)^[/*\s]*@ts-(?:ignore|expect-error)"),
    Form("typescript", rf"(?i){_OPENS}@ts-nocheck", "file"),
    Form("coverage", rf"{_COVERAGE}ignore\s+(?:next|if|else)\b", "block"),
    Form("coverage", rf"{_COVERAGE}ignore\s+file\b", "file"),
    Form(
        "coverage",
        rf"{_COVERAGE}(?:ignore\s+start|disable)\b",
        "region",
        rf"{_COVERAGE}(?:ignore\s+stop|enable)\b",
    ),
    Form("format", rf"{_OPENS}prettier-ignore", "block"),
)
GO = (
    Form("nolint", rf"//\s*nolint\b(?::\s*{_LIST})?", "block"),
    Form("staticcheck", r"\A//\s*lint:ignore\s+(\S+)", "block"),
    Form("staticcheck", r"\A//\s*lint:file-ignore\s+(\S+)", "file"),
    Form("nosec", r"(?:#nosec|//\s*gosec:disable)\b\s*((?:G\d+[,\s]*)*)", "block"),
    Form("revive", rf"\A//\s*revive:disable-(?:next-)?line(?::{_LIST})?"),
    Form("revive", rf"\A//\s*revive:disable(?!-)(?::{_LIST})?", "region", r"revive:enable"),
    Form("coverage", r"\A//\s*coverage-ignore", "block"),
)


def in_comments(comments: list[Comment], forms: tuple[Form, ...]) -> Iterator[Directive]:
    for form in forms:
        pattern = re.compile(form.pattern)
        enders = [other for other in comments if form.until and re.search(form.until, other.text)]
        for comment in comments:
            for match in pattern.finditer(comment.text):
                codes = _codes(form.tool, match[1] or "" if pattern.groups else "")
                found = Directive(form.tool, codes, 1, comment.line, comment.text)
                if form.reach == "block":
                    stated = re.match(
                        r"\s+(\d{1,8})", comment.text[match.end() :]
                    )  # c8 ignore next 50
                    sized = (
                        replace(found, reach=int(stated[1]))
                        if stated and form.tool == "coverage"
                        else None
                    )
                    yield sized or replace(found, reach=comment.block, target=comment.target)
                elif form.reach == "region":
                    yield _region(found, form, comment, enders)
                else:
                    yield replace(found, reach=WHOLE_FILE) if form.reach == "file" else found


def _region(found: Directive, form: Form, comment: Comment, enders: list[Comment]) -> Directive:
    for ender in (ender for ender in enders if ender.line > comment.line):
        rest = re.split(form.until, ender.text)[-1].partition(" -- ")[0]
        named = (
            _codes(form.tool, rest.strip("=:[]*/ "))
            if form.tool in ("eslint", "pylint", "noqa")
            else frozenset()
        )
        if not named or (found.codes and found.codes <= named):
            return replace(found, reach=ender.line - comment.line)
    if form.tool == "pylint" and comment.target:  # it ends with the block that it is in
        return replace(found, reach=comment.block, target=comment.target)
    return replace(found, reach=WHOLE_FILE)


def _codes(tool: str, listed: str) -> frozenset[str]:
    if tool in ("eslint settings", "pyright") or (
        tool == "type" and "=" in listed
    ):  # settings, with their values
        return frozenset(
            filter(
                None,
                re.sub(r"""[\s"']""", "", listed).replace("=", "=,", tool == "type").split(","),
            )
        )
    codes = frozenset(re.findall(r"[^\s,]+", listed))
    if tool == "noqa":
        return frozenset(map(_current_name, codes))
    return frozenset() if "all" in codes else codes


def _current_name(code: str) -> str:
    family = code.rstrip("0123456789")
    return _RENAMED.get(code) or _RENAMED_FAMILIES.get(family, family) + code[len(family) :]
