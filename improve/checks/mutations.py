"""Makes small bugs in given lines of a Python file, for new tests to notice. Pure."""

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

from improve.text import decode, one_line

_MOST = 40
_OPPOSITE: dict[type[ast.AST], type[ast.AST]] = {
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOGGING = ("debug", "info", "warning", "warn", "error", "exception")


@dataclass(frozen=True)
class Mutation:
    """A file with one planted bug."""

    path: str
    line: int
    summary: str
    source: bytes  # the whole file
    in_function: bool


@dataclass(frozen=True)
class _Bug:
    line: int
    rank: int  # among the bugs of its statement
    in_function: bool
    node: ast.stmt | ast.expr
    replacement: str


def mutations(path: str, source: bytes, lines: set[int]) -> list[Mutation]:
    """Makes one for each line before a second for any. The order depends only on the file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = importlib.util.decode_source(source)
            bugs = list(_bugs_in_lines(ast.parse(text), lines))
    except (SyntaxError, ValueError, RecursionError):
        return []

    def priority(bug: _Bug) -> tuple[bool, int, bytes]:
        shuffled = hashlib.sha256(b"%d" % bug.line + source[:99]).digest()
        return not bug.in_function, bug.rank, shuffled

    rows = text.encode().split(b"\n")  # the tree's columns count UTF-8 bytes
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    found = []
    for bug in sorted(bugs, key=priority)[:_MOST]:
        mutated = _replaced(rows, bug.node, bug.replacement).encode(encoding, "backslashreplace")
        summary = _summary(bug.node, bug.replacement)
        found.append(Mutation(path, bug.line, summary, mutated, bug.in_function))
    return found


def _bugs_in_lines(tree: ast.Module, lines: set[int]) -> Iterator[_Bug]:
    for statement, in_function in _statements(tree, in_function=False):
        if statement.lineno in lines:
            for rank, (node, replacement) in enumerate(_bugs(statement)):
                yield _Bug(statement.lineno, rank, in_function, node, replacement)


def _statements(node: ast.AST, in_function: bool) -> Iterator[tuple[ast.stmt, bool]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child, in_function
        if not isinstance(child, ast.expr):
            yield from _statements(child, in_function or isinstance(child, _FUNCTIONS))


def _bugs(statement: ast.stmt) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    """Yields what to replace, and with what. Bugs that do not crash come first."""
    match statement:
        case ast.If(test=test) | ast.While(test=test):
            if not re.search("__name__|TYPE_CHECKING", ast.unparse(test)):
                yield test, f"(not ({ast.unparse(test)}))"
        case ast.Raise():
            yield statement, "pass"
        case ast.Expr(value=ast.Call(func=called)):
            name = ast.unparse(called).rpartition(".")[2]
            if name not in _LOGGING:
                yield statement, "pass"
        case ast.For(iter=source):
            yield source, "()"
        case ast.FunctionDef(body=[*_, last]) | ast.AsyncFunctionDef(body=[*_, last]) if (
            not isinstance(last, ast.Pass)
        ):
            # Tried only when no function's body is newly covered. A test that merely imports
            # cannot notice it.
            yield last, "raise NotImplementedError"
        case ast.Return(value=value) | ast.Assign(value=value) | ast.AnnAssign(value=value) if (
            value is not None
        ):
            yield from _in_expression(value)
            is_none = isinstance(value, ast.Constant) and value.value is None
            yield value, "0" if is_none else "None"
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
        # Before 3.12, positions in an f-string are wrong.
        if not isinstance(node, ast.JoinedStr | ast.Lambda):
            children = ast.iter_child_nodes(node)
            pending += [child for child in children if isinstance(child, ast.expr)]


def _summary(node: ast.AST, replacement: str) -> str:
    return f"{one_line(ast.unparse(node), 60)} → {one_line(replacement, 60)}"


def _replaced(rows: list[bytes], node: ast.stmt | ast.expr, replacement: str) -> str:
    assert node.end_lineno
    before = rows[node.lineno - 1][: node.col_offset]
    after = rows[node.end_lineno - 1][node.end_col_offset :]
    changed = before + replacement.encode() + after
    return decode(b"\n".join([*rows[: node.lineno - 1], changed, *rows[node.end_lineno :]]))
