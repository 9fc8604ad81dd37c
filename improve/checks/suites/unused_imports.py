"""Removes the imports that only some tests used, after those tests were taken out of a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from improve.process import run_program
from improve.workspace.environment import our_ruff

if TYPE_CHECKING:
    from improve.source.node import Node

_IN_BRACES = ("import_specifier", "shorthand_property_identifier_pattern")
# What a removed import leaves: the blank lines before it and after it, as one run.
_GAPS = (
    (re.compile(rb"\A(?:\r?\n)+"), rb""),
    (re.compile(rb"(\r?\n){3,}(?=import |from )"), rb"\1\1"),
    (re.compile(rb"(\r?\n){4,}"), rb"\1\1\1"),
)


@dataclass(frozen=True)
class _Import:
    """A statement that imports, and the node of each name that it binds."""

    statement: "Node"
    names: dict[str, "Node"]


def without_unused_imports(source: bytes, original: bytes, language: str) -> bytes:
    """An import that looked unused in the original too may be a fixture's, and stays."""
    if language == "python":
        tidied = _by_ruff(source) if _by_ruff(original) == original else source
    else:
        tidied = _by_name(source, original, language)
    if tidied == source:
        return source
    for gap, usual in _GAPS:
        if not gap.search(original):
            tidied = gap.sub(usual, tidied)
    return tidied


def _by_ruff(source: bytes) -> bytes:
    command = [our_ruff(), "check", "--isolated", "--no-cache", "--select=F401", "--fix-only", "-"]
    done = run_program(command, stdin=source, timeout=60)
    return done.stdout if done.returncode == 0 and done.stdout else source


def _by_name(source: bytes, original: bytes, language: str) -> bytes:
    from improve.source.parsing import parse

    cuts = []
    for found in _imports_in(parse(source, language)[0]):
        statement = found.statement.text.encode()
        unused = [
            node
            for name, node in found.names.items()
            if _uses(name, original, statement) and not _uses(name, source, statement)
        ]
        if unused and len(unused) == len(found.names):
            cuts.append(_whole_lines(source, found.statement))
        else:
            cuts += [_with_its_comma(source, node) for node in unused if node.type in _IN_BRACES]

    for start, end in sorted(cuts, reverse=True):
        source = source[:start] + source[end:]
    return source


def _imports_in(root: "Node") -> Iterator[_Import]:
    for node in root.walk():
        if node.type == "import_spec":  # Go
            first_word = node.text.split()[0].strip('"')
            is_alone = node.parent and node.parent.type == "import_declaration"
            statement = node.parent if node.parent and is_alone else node
            yield _Import(statement, {first_word.rpartition("/")[2]: node})
        elif node.type == "import_statement":
            yield _Import(node, _bound_in(node))
        elif _only_requires(node):
            yield _Import(node, _bound_in(node.parts[0].parts[0]))


def _only_requires(node: "Node") -> bool:
    """Say whether this is a declaration such as `const { a } = require("m")`, and no more."""
    if [part.type for part in node.parts] != ["variable_declarator"]:
        return False
    return bool(re.fullmatch(r"require\([^()]*\)", node.parts[0].text_of("value")))


def _bound_in(node: "Node") -> dict[str, "Node"]:
    if node.type in (*_IN_BRACES, "identifier"):
        return {node.text.split()[-1]: node}  # of `a as b`, the last word
    return {name: it for part in node.parts for name, it in _bound_in(part).items()}


def _uses(name: str, source: bytes, statement: bytes) -> bool:
    word = rb"(?<![\w$])" + re.escape(name.encode()) + rb"(?![\w$])"
    return bool(re.search(word, source.replace(statement, b"")))


def _whole_lines(source: bytes, node: "Node") -> tuple[int, int]:
    start, end = node.start, node.end
    line_start = source.rfind(b"\n", 0, start) + 1
    rest_of_line = re.compile(rb"[ \t]*\r?\n").match(source, end)
    if rest_of_line and not source[line_start:start].strip():
        return line_start, rest_of_line.end()
    return start, end


def _with_its_comma(source: bytes, node: "Node") -> tuple[int, int]:
    """The last name has none after it. The comma that it leaves is allowed there."""
    comma = re.compile(rb"\s*,\s*").match(source, node.end)
    return node.start, comma.end() if comma else node.end
