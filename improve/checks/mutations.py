"""Small bugs for given lines of a Python file. Pure."""

import ast
import copy
import hashlib
import importlib.util
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from improve.text import one_line

_MOST = 40
_OPPOSITE: dict[type[ast.AST], type[ast.AST]] = {
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
}
_OPPOSITE |= {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.And: ast.Or, ast.Or: ast.And}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOGGING = ("debug", "info", "warning", "warn", "error", "exception")


@dataclass(frozen=True)
class Mutation:
    path: str
    line: int
    summary: str
    source: bytes  # the whole file
    in_function: bool


def mutations(path: str, source: bytes, lines: set[int]) -> list[Mutation]:
    """One for each line before a second for any, in an order that depends only on the file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = importlib.util.decode_source(source)
            sites = [
                (rank, statement, inside, node, replacement)
                for statement, inside in _statements(ast.parse(text), False)
                if statement.lineno in lines
                for rank, (node, replacement) in enumerate(_bugs(statement))
            ]
    except (SyntaxError, ValueError, RecursionError):
        return []
    sites.sort(
        key=lambda site: (
            not site[2],
            site[0],
            hashlib.sha256(b"%d" % site[1].lineno + source[:99]).digest(),
        )
    )
    rows = text.encode().split(b"\n")  # the tree's columns count UTF-8 bytes
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
    return [
        Mutation(
            path,
            statement.lineno,
            _summary(node, replacement),
            _replaced(rows, node, replacement).encode(encoding, "backslashreplace"),
            inside,
        )
        for _, statement, inside, node, replacement in sites[:_MOST]
    ]


def _statements(node: ast.AST, inside: bool) -> Iterator[tuple[ast.stmt, bool]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child, inside
        if not isinstance(child, ast.expr):
            yield from _statements(child, inside or isinstance(child, _FUNCTIONS))


def _bugs(statement: ast.stmt) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    """What to replace, and with what. First come the bugs that give a wrong answer without a crash."""
    match statement:
        case ast.If(test=test) | ast.While(test=test):
            if not re.search("__name__|TYPE_CHECKING", ast.unparse(test)):
                yield test, f"(not ({ast.unparse(test)}))"
        case ast.Raise():
            yield statement, "pass"
        case ast.Expr(value=ast.Call(func=called)):
            if getattr(called, "attr", getattr(called, "id", "")) not in _LOGGING:
                yield statement, "pass"
        case ast.For(iter=source):
            yield source, "()"
        case ast.FunctionDef(body=[*_, last]) | ast.AsyncFunctionDef(body=[*_, last]) if (
            not isinstance(last, ast.Pass)
        ):
            # Tried only when no function's body is newly covered: a test that merely imports cannot notice it.
            yield last, "raise NotImplementedError"
        case ast.Return(value=value) | ast.Assign(value=value) | ast.AnnAssign(value=value) if (
            value is not None
        ):
            yield from _in_expression(value)
            yield value, "0" if isinstance(value, ast.Constant) and value.value is None else "None"
        case ast.Expr(value=ast.Yield(value=value)) if value is not None:
            yield value, "None"
        case ast.AugAssign():
            yield statement, "pass"


def _in_expression(expression: ast.expr) -> Iterator[tuple[ast.expr, str]]:
    pending = [expression]
    for node in pending:
        match node:
            case ast.Constant(value=bool(value)):
                yield node, repr(not value)
            case ast.Constant(value=int(value) | float(value)):
                yield node, f"({value + 1!r})"
            case ast.Constant(value=str(words)):
                yield node, ascii(f"{words}?")
            case ast.Compare():
                yield node, f"(not ({ast.unparse(node)}))"
            case ast.BinOp() | ast.BoolOp() if type(node.op) in _OPPOSITE:
                changed = copy.copy(node)
                changed.op = _OPPOSITE[type(node.op)]()  # type: ignore[assignment]
                yield node, f"({ast.unparse(changed)})"
        if not isinstance(
            node, ast.JoinedStr | ast.Lambda
        ):  # before 3.12, positions in an f-string are wrong
            pending += [
                child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)
            ]


def _summary(node: ast.AST, replacement: str) -> str:
    return f"{one_line(ast.unparse(node), 60)} → {one_line(replacement, 60)}"


def _replaced(rows: list[bytes], node: ast.stmt | ast.expr, replacement: str) -> str:
    assert node.end_lineno
    first, last = rows[node.lineno - 1], rows[node.end_lineno - 1]
    joined = first[: node.col_offset] + replacement.encode() + last[node.end_col_offset :]
    return b"\n".join([*rows[: node.lineno - 1], joined, *rows[node.end_lineno :]]).decode()
