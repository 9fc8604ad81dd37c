"""Gives one shape to Python statements that do the same, and drops those that do nothing."""

import ast
from typing import TypeVar

from improve.checks.behaviour.python_expressions import joined, last_name
from improve.checks.behaviour.statements import UNUSED
from improve.project.python_syntax import Function

_Node = TypeVar("_Node", bound=ast.AST)
_FOR_TYPE_CHECKERS = ("override", "final", "no_type_check")
_TYPE_MAKERS = ("TypeVar", "ParamSpec", "TypeVarTuple")
_PURE_CALLS = ("len", "isinstance", "type", "id", "range", "object")


class NormalStatements(ast.NodeTransformer):
    """Rewrites each statement, from the inside out. Its variables must have been marked."""

    def __init__(self) -> None:
        self._tries = 0  # around the statement that is being visited

    def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
        if isinstance(node, ast.expr):
            return node
        self._tries += isinstance(node, ast.Try)
        self.generic_visit(node)
        self._tries -= isinstance(node, ast.Try)
        return self._normal(node) if isinstance(node, ast.stmt) else node

    def _normal(self, node: ast.stmt) -> list[ast.stmt]:
        def again(*nodes: ast.stmt) -> list[ast.stmt]:
            return [it for new in nodes for it in self._normal(ast.copy_location(new, node))]

        match node:
            case ast.Pass() | ast.Import() | ast.ImportFrom() | ast.Global() | ast.Nonlocal():
                return []
            case ast.Expr(value) if _is_pure(value, may_raise=not self._tries):
                return []
            case ast.AnnAssign(target, annotation, value):
                is_type = last_name(annotation) == "TypeAlias"
                return [] if value is None or is_type else again(ast.Assign([target], value))
            case ast.Assign(_, ast.Call(maker)) if last_name(maker) in _TYPE_MAKERS:
                return []
            case ast.Assign([ast.Name(name)], value) if name == UNUSED:
                return again(ast.Expr(value))
            case ast.Assign([ast.Name("__all__" | "__slots__")], ast.List() | ast.Tuple() as names):
                names.elts.sort(key=ast.dump)
            case ast.Assign([ast.Name(name)], ast.Lambda(arguments, value)):
                return again(_function(name, arguments, again(ast.Return(value))))
            case ast.Assign(targets, ast.IfExp(test, yes, no)):
                first, second = (again(ast.Assign(targets, value)) for value in (yes, no))
                return again(ast.If(test, first, second))
            case ast.Return(ast.IfExp(test, yes, no)):
                return again(ast.If(test, again(ast.Return(yes)), again(ast.Return(no))))
            case ast.Return(ast.Constant(None)):
                node.value = None
            case ast.If(test, _, otherwise) if is_for_type_checkers(test):
                return otherwise
            case ast.If(test, [], []):
                return again(ast.Expr(test))
            case ast.If(outer, [ast.If(inner, body, [])], []):
                return again(ast.If(joined(ast.And(), [outer, inner]), body, []))
            case ast.If(first_test, body, [ast.If(test, same, otherwise)]) if _equal(body, same):
                return again(ast.If(joined(ast.Or(), [first_test, test]), body, otherwise))
            case ast.With([ast.withitem(ast.Call(called, errors), None)], body) if (
                last_name(called) == "suppress"
            ):
                caught = errors[0] if len(errors) == 1 else ast.Tuple(errors, ast.Load())
                return again(
                    ast.Try(body, [_at(node, ast.ExceptHandler(caught, None, []))], [], [])
                )
            case ast.With(outer, [ast.With(inner, body)]):
                return again(ast.With(outer + inner, body))
            case ast.For(ast.Name(item), items, [ast.Expr(ast.Yield(ast.Name(yielded)))], []):
                if item == yielded:
                    return again(ast.Expr(ast.YieldFrom(items)))
            case ast.ClassDef():
                node.bases = [base for base in node.bases if last_name(base) != "object"]
        if isinstance(node, ast.With):
            _drop_unused_targets(node)
        if isinstance(node, Function):
            return _normal_function(node)
        return [node]


def is_for_type_checkers(test: ast.expr) -> bool:
    return last_name(test) == "TYPE_CHECKING"


def _equal(first: list[ast.stmt], second: list[ast.stmt]) -> bool:
    return len(first) == len(second) and list(map(ast.dump, first)) == list(map(ast.dump, second))


def _at(place: ast.AST, node: _Node) -> _Node:
    return ast.copy_location(node, place)


def _function(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.stmt:
    [function] = ast.parse("def function(): pass").body  # its fields vary with Python's version
    assert isinstance(function, ast.FunctionDef)
    function.name, function.args, function.body = name, arguments, body
    return function


def _drop_unused_targets(node: ast.With) -> None:
    for item in node.items:
        if isinstance(item.optional_vars, ast.Name) and item.optional_vars.id == UNUSED:
            item.optional_vars = None


def _normal_function(function: Function) -> list[ast.stmt]:
    decorators = function.decorator_list
    if any(last_name(it) == "overload" for it in decorators):
        return []
    function.decorator_list = [it for it in decorators if last_name(it) not in _FOR_TYPE_CHECKERS]
    function.body = _normal_ending(function.body)
    return [function]


def _normal_ending(body: list[ast.stmt]) -> list[ast.stmt]:
    """Drop a function's last `return` if it is bare, and a variable that is only returned."""
    match body:
        case [*start, ast.Return(None)]:
            return _normal_ending(start)
        case [*start, ast.Assign([ast.Name(name)], value) as last, ast.Return(ast.Name(same))]:
            if name == same:
                return [*start, _at(last, ast.Return(value))]
    return body


def _is_pure(value: ast.expr, may_raise: bool) -> bool:
    """Say whether it is no loss not to compute a value. In a `try`, a look-up may be a probe."""
    for node in ast.walk(value):
        if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr):
            return False
        is_pure_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") in _PURE_CALLS
        if isinstance(node, ast.Call) and not is_pure_call:
            return False
    return may_raise or isinstance(value, ast.Constant)
