"""Reads Python into statements in a normal form."""

import ast
from collections.abc import Iterator, Sequence

from improve.checks.behaviour.python_expressions import NormalExpressions, last_name
from improve.checks.behaviour.python_statements import NormalStatements
from improve.checks.behaviour.python_variables import mark_variables, own_variables
from improve.checks.behaviour.statements import CodeStatement, Kind, otherwise, variable
from improve.project.python_syntax import Function, parse

_BLOCKS = {"body", "orelse", "finalbody", "handlers", "cases"}
_WITHOUT_EFFECT = {"ctx", "kind", "type_comment", "annotation", "returns", "type_params"}
_KINDS: dict[type[ast.AST], tuple[Kind, str]] = {
    ast.If: ("if", "a condition"),
    ast.Return: ("exit", "a return"),
    ast.Raise: ("exit", "a raise"),
    ast.Break: ("exit", "a break"),
    ast.Continue: ("exit", "a continue"),
    ast.For: ("other", "a loop"),
    ast.While: ("other", "a loop"),
    ast.Try: ("other", "a try"),
    ast.ExceptHandler: ("other", "an except"),
    ast.With: ("other", "a with"),
    ast.Assert: ("other", "an assert"),
    ast.Assign: ("other", "an assignment"),
    ast.AugAssign: ("other", "an assignment"),
}


def statements_in(source: bytes) -> list[CodeStatement]:
    module = parse(source)
    NormalExpressions().visit(module)
    mark_variables(module)
    NormalStatements().visit(module)
    return _block(module.body)


def _block(nodes: Sequence[ast.AST]) -> list[CodeStatement]:
    statements = []
    for node in nodes:
        first = _statement(node)
        statements.append(first)
        if isinstance(node, ast.If):
            statements += otherwise(first, _block(node.orelse))
            continue
        statements += _block(getattr(node, "handlers", []))
        for clause in ("orelse", "finalbody"):
            if body := _block(getattr(node, clause, [])):
                statements.append(
                    CodeStatement("other", "a branch", (clause,), body[0].lines, body)
                )
    return statements


def _statement(node: ast.AST) -> CodeStatement:
    kind, description = _KINDS.get(type(node), ("other", "a statement"))
    if isinstance(node, Function | ast.ClassDef):
        kind, description = "definition", f"the definition of {node.name}"
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name = last_name(node.value.func)
        description = f"a call to {name}()" if name else "a call"

    line = getattr(node.pattern if isinstance(node, ast.match_case) else node, "lineno", 1)
    body = _block(node.cases if isinstance(node, ast.Match) else getattr(node, "body", []))
    names = own_variables(node) if isinstance(node, Function) else []
    tokens = tuple(_tokens(node, _BLOCKS))
    return CodeStatement(kind, description, tokens, (line,), body, tuple(map(variable, names)))


def _tokens(value: object, left_out: set[str] | None = None) -> Iterator[str]:
    if isinstance(value, ast.Name):
        yield variable(value.id)
    elif isinstance(value, ast.AST):
        yield type(value).__name__
        for name, field in ast.iter_fields(value):
            if name not in _WITHOUT_EFFECT and name not in (left_out or ()):
                yield from _tokens(field)
    elif isinstance(value, list):
        yield f"{len(value)} items"
        for item in value:
            yield from _tokens(item)
    else:
        yield repr(value)
