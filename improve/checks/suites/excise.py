"""Taking single tests out of a file, and leaving the rest as it was written."""

import ast
import re
import warnings
from collections.abc import Collection

from improve.checks.suites.model import Case

_WHOLE_TESTS = ("expression_statement", "function_item", "function_declaration")


def last_name(name: str) -> str:
    """What a runner's name for a test shares with ours: the function's name, or the title."""
    return re.split(r"::| > | › ", name.partition("[")[0])[-1].strip()


def is_named(case: Case, reported: str) -> bool:
    own = last_name(case.name)
    return last_name(reported) in (own, own.rpartition(".")[2]) or case.name.endswith(
        f" {last_name(reported)}"
    )


def spans(source: bytes, language: str, cases: Collection[Case]) -> dict[str, range]:
    """The lines of each test, from 0, with its decorators or attributes.

    One that shares a line is left out.
    """
    lines = {case.line for case in cases}
    found = _python(source, lines) if language == "python" else _others(source, language, lines)
    return {case.name: found[case.line] for case in cases if case.line in found}


def _python(source: bytes, lines: set[int]) -> dict[int, range]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source)
    found = {}
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    for body in (tree.body, *(node.body for node in classes)):
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.lineno in lines:
                first = _first_line(node)
                found[node.lineno] = range(first - 1, node.end_lineno or first)
    for node in classes:
        if all(member.lineno in found for member in node.body):  # a class cannot be left empty
            first = _first_line(node)
            found |= {
                member.lineno: range(first - 1, node.end_lineno or first) for member in node.body
            }
    return found


def _first_line(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])


def _others(source: bytes, language: str, lines: set[int]) -> dict[int, range]:
    from improve.checks.parsing import parse

    found: dict[int, range] = {}
    for node in parse(source, language)[0].walk():
        if node.type in _WHOLE_TESTS and node.parent:
            first, siblings = node, node.parent.parts
            for earlier in reversed(siblings[: siblings.index(node)]):
                if earlier.type != "attribute_item":
                    break
                first = earlier
            alone = not source[: first.start].rpartition(b"\n")[2].strip()
            for line in lines & set(range(first.line, node.line + 1)) if alone else ():
                found.setdefault(line, range(first.line - 1, node.line + node.text.count("\n")))
    return found


def without(source: bytes, gone: Collection[range]) -> bytes:
    rows = source.splitlines(keepends=True)
    dropped = {number for span in gone for number in span}
    for span in gone:  # with the blank lines that set it off
        number = span.start - 1
        while number >= 0 and not rows[number].strip():
            dropped.add(number)
            number -= 1
    return b"".join(row for number, row in enumerate(rows) if number not in dropped)
