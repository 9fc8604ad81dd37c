"""Refuses a change that leaves a file unparsable.

A linter has one finding for such a file, however many it had before.
"""

import io
import json
import re
import sys
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import yaml

from improve.checks import dialects
from improve.checks.diff import Diff, FileDiff, Objection
from improve.project.python_syntax import parse
from improve.source.parsing import first_error
from improve.text import decode

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_SAMPLES = re.compile(
    r"(?:^|/)_*(?:testdata|(?:test)?fixtures?|templates?|tests/(?:ui|compile[-_]fail|data))_*/"
)
_JSON_WITH_COMMENTS = re.compile(
    r"(?:^|/)(?:"
    r"(?:[tj]sconfig|\.eslintrc|\.babelrc|\.oxlintrc|\.?devcontainer|deno|turbo|pyrightconfig)[^/]*"
    r"|\.vscode/.*|.*\.jsonc)$"
)


@dataclass(frozen=True)
class Fault:
    """Where and why a file does not parse."""

    line: int | None
    reason: str


def check(diff: Diff) -> Iterator[Objection]:
    for file in diff.files:
        find_fault = _parser_for(file)
        if not find_fault or file.new is None or file.new == file.old:
            continue
        fault = find_fault(file.new)
        if not fault:
            continue
        if file.old is None:
            # One broken source file stops tsc and mypy from checking the rest, but tests need
            # broken samples.
            refuses = bool(file.language) and not _SAMPLES.search(file.path)
            message = f"does not parse ({fault.reason}). Mend the syntax"
            yield Objection(file.path, fault.line, message, refuses)
        elif not find_fault(file.old):
            message = f"no longer parses ({fault.reason}). Mend the syntax"
            yield Objection(file.path, fault.line, message)


def _parser_for(file: FileDiff) -> Callable[[bytes], Fault | None] | None:
    if not file.is_parsable:
        return None
    if file.language == "python":
        return _python
    if file.language:
        return partial(_by_grammar, language=file.language)
    read_json = _json_with_comments if _JSON_WITH_COMMENTS.search(file.path) else _json
    formats = {
        ".json": read_json,
        ".jsonc": read_json,
        ".toml": _toml,
        ".yaml": _yaml,
        ".yml": _yaml,
    }
    return formats.get(PurePosixPath(file.path).suffix)


def _not_utf8(source: bytes) -> Fault | None:
    try:
        decode(source, "utf-8", strict=True)
    except UnicodeDecodeError as error:
        return Fault(source.count(b"\n", 0, error.start) + 1, "it is not UTF-8")
    return None


def _python(source: bytes) -> Fault | None:
    # Python would follow a coding line, but Ruff gives up on the file.
    if fault := _not_utf8(source):
        return fault
    try:
        # Ruff would not mind a false coding line.
        tokenize.detect_encoding(io.BytesIO(source).readline)
    except SyntaxError as error:
        return Fault(1, error.msg)
    try:
        parse(source)
    except SyntaxError as error:
        fault = Fault(error.lineno, error.msg)
    except (ValueError, RecursionError, MemoryError) as error:
        return Fault(None, str(error) or "it is nested too deeply")
    if fault and b"\0" not in source and dialects.ruff_accepts(source):
        return None  # the syntax is newer than our Python
    return fault


def _by_grammar(source: bytes, language: str) -> Fault | None:
    fault = _not_utf8(source) if language in ("rust", "go") else None
    if fault:
        return fault
    line = first_error(source, language)
    if line is None:
        return None
    older = dialects.in_older_syntax(source, language)
    is_flow = language == "javascript" and b"@flow" in source[:2000]
    if first_error(older, "tsx" if is_flow else language) is None:
        return None
    if dialects.own_tools_accept(source, language):
        return None
    return Fault(line, "a syntax error, or syntax too new to check")


def _json(source: bytes) -> Fault | None:
    try:
        json.loads(source, parse_int=str)  # Python limits the digits of an integer
    except json.JSONDecodeError as error:
        return Fault(error.lineno, error.msg)
    except (ValueError, RecursionError) as error:
        return Fault(None, str(error))
    return None


def _json_with_comments(source: bytes) -> Fault | None:
    return _json(dialects.as_strict_json(source))


def _toml(source: bytes) -> Fault | None:
    if fault := _not_utf8(source):
        return fault
    text = decode(source)
    fault = _strict_toml(text)
    return fault if fault and _strict_toml(dialects.as_older_toml(text)) else None


def _strict_toml(text: str) -> Fault | None:
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"\(at line (\d+)", str(error))
        return Fault(int(line[1]) if line else None, str(error).partition(" (at ")[0])
    return None


def _yaml(source: bytes) -> Fault | None:
    try:
        # Composing neither expands an alias nor minds an application's own tags.
        list(yaml.compose_all(source, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        return Fault(line, str(error.problem))
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        return Fault(None, str(error).partition("\n")[0])
    return None
