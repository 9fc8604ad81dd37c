"""Conditions whose outcome does not depend on the code under test."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from improve.checks.suites.python_names import Module

UNKNOWN: Any = object()
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_PAIRS = (
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Lt, ast.GtE),
    (ast.Gt, ast.LtE),
)
OPPOSITE: dict[type, type] = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}
MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
_NOT_NEGATIVE: dict[type, bool] = {ast.GtE: True, ast.Lt: False}
_ABOVE: dict[type, bool] = {ast.Gt: True, ast.NotEq: True, ast.LtE: False, ast.Eq: False}
_NOT_NONE: dict[type, bool] = {ast.IsNot: True, ast.NotEq: True, ast.Is: False, ast.Eq: False}
PURE = {
    "abs",
    "all",
    "any",
    "bool",
    "float",
    "int",
    "len",
    "list",
    "max",
    "min",
    "range",
    "sorted",
    "str",
    "sum",
}
ALWAYS_RETURNS = {
    "str": "str",
    "repr": "str",
    "len": "int",
    "bool": "bool",
    "list": "list",
    "type": "type",
}


def _constant(module: Module, node: ast.expr) -> ast.expr:
    """A name that holds a list or a dict is not constant: the code under test may fill it."""
    return value if isinstance(value := module.value(node), ast.Constant) else node


def literal(module: Module, node: ast.expr) -> Any:
    try:
        return ast.literal_eval(_constant(module, node))
    except (ValueError, TypeError, OverflowError):
        return UNKNOWN


def is_closed(module: Module, node: ast.expr) -> bool:
    """Made of literals alone, like `1 + 1 == 2`."""
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return all(
        literal(module, name) is not UNKNOWN or module.dotted(name) in PURE for name in names
    )


def is_empty(module: Module, node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and module.dotted(node.func) == "range":
        return [literal(module, arg) for arg in node.args] == [0]
    return literal(module, node) in ([], (), {}, "")


def truth(module: Module, node: ast.expr) -> bool | None:
    """None if it depends on something."""
    if (value := literal(module, node)) is not UNKNOWN:
        return bool(value)
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return None if (inner := truth(module, operand)) is None else not inner
        case ast.BoolOp(op=op, values=values):
            decisive, parts = isinstance(op, ast.Or), [truth(module, part) for part in values]
            if decisive in parts or _has_opposites(values):
                return decisive
            return None if None in parts else not decisive
        case ast.IfExp(body=body, orelse=orelse):
            return first if (first := truth(module, body)) == truth(module, orelse) else None
        case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
            return any(not isinstance(item, ast.Starred) for item in items) or None
        case ast.Lambda() | ast.GeneratorExp():
            return True
        case ast.JoinedStr(values=values):
            return any(isinstance(part, ast.Constant) for part in values) or None
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            return _compare(module, left, type(op), right)
        case ast.Call():
            return _call(module, node)
    return None


def _has_opposites(values: list[ast.expr]) -> bool:
    def key(node: ast.expr, negate: bool = False) -> object:
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return key(operand, not negate)
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return ast.dump(left), OPPOSITE[type(op)] if negate else type(op), ast.dump(right)
        return ast.dump(node), negate

    return not {key(value) for value in values}.isdisjoint(key(value, True) for value in values)


def _called(module: Module, node: ast.expr) -> str:
    return module.dotted(node.func) if isinstance(node, ast.Call) else ""


def _compare(module: Module, left: ast.expr, op: type, right: ast.expr) -> bool | None:
    a, b = literal(module, left), literal(module, right)
    if a is not UNKNOWN and b is not UNKNOWN:
        try:
            return bool(COMPARISONS[op](a, b))
        except (TypeError, ValueError):
            return None
    if a is not UNKNOWN and op not in (ast.In, ast.NotIn):
        left, op, right, b = right, MIRRORED.get(op, op), left, a
    if _called(module, left) in ("len", "abs") and isinstance(b, int | float) and b <= 0:
        return (_NOT_NEGATIVE | (_ABOVE if b < 0 else {})).get(op)
    if b is None and (_called(module, left) in ALWAYS_RETURNS or _is_caught(module, left)):
        return _NOT_NONE.get(op)
    if op not in (ast.In, ast.NotIn) and _same(module, left, right):
        return op in (ast.Eq, ast.Is, ast.LtE, ast.GtE)
    if op is ast.In and isinstance(right, ast.List | ast.Tuple | ast.Set):
        return any(_same(module, left, item) for item in right.elts) or None
    return None


def _same(module: Module, left: ast.expr, right: ast.expr) -> bool:
    """Not two calls: `f() is f()` tests a cache, and `Point(1) == Point(1)` tests equality."""
    if isinstance(left, ast.Name) and isinstance(right, ast.Name):
        return left.id == right.id or module.value(left) is module.value(right)
    calls = (part for part in ast.walk(left) if isinstance(part, ast.Call))
    return ast.dump(left) == ast.dump(right) and all(
        module.dotted(c.func) in ("type", "len") for c in calls
    )


def _is_caught(module: Module, node: ast.expr) -> bool:
    bound = module.bindings(node)
    return bool(bound) and all(isinstance(binding, ast.ExceptHandler) for binding in bound)


def _call(module: Module, node: ast.Call) -> bool | None:
    match module.dotted(node.func), node.args:
        case "bool", [value]:
            return truth(module, value)
        case "all", [ast.GeneratorExp(elt=item) | ast.ListComp(elt=item)]:
            return truth(module, item) or None
        case "hasattr", [
            _,
            ast.Constant(value="__class__" | "__doc__" | "__repr__" | "__str__" | "__eq__"),
        ]:
            return True
        case "isinstance", [value, kinds]:
            sure = {"object", ALWAYS_RETURNS.get(_called(module, value))}
            sure |= {"Exception", "BaseException"} if _is_caught(module, value) else set()
            own = isinstance(kinds, ast.Call) and _called(module, kinds) == "type" and kinds.args
            if own and _same(module, value, own[0]):
                return True
            listed = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
            return any(module.dotted(kind) in sure for kind in listed) or None
    return None


def only_imports(module: Module, node: ast.expr) -> bool:
    """`assert thing is not None`, straight after `import thing`, adds nothing to the import."""
    match node:
        case ast.Compare(left=inner, ops=[ast.IsNot()], comparators=[ast.Constant(value=None)]):
            return only_imports(module, inner)
        case ast.Call(func=ast.Name(id="callable"), args=[inner]):
            return only_imports(module, inner)
        case ast.BoolOp(values=values):
            return all(only_imports(module, value) for value in values)
        case ast.Attribute(value=inner, attr="__name__" | "__file__"):
            return only_imports(module, inner)
        case ast.Name(id=name) if not name.isupper() and not name.startswith("__"):
            return any(isinstance(binding, ast.alias) for binding in module.bindings(node))
        case ast.Attribute():
            aliases = module.bindings(
                next((n for n in ast.walk(node) if isinstance(n, ast.Name)), node)
            )
            return any(
                isinstance(alias, ast.alias) and alias.name == ast.unparse(node)
                for alias in aliases
            )
    return (
        module.dotted(value.func).endswith("import_module")
        if isinstance(value := module.value(node), ast.Call)
        else False
    )


def is_vacuous(module: Module, node: ast.expr) -> bool:
    """`assert False` is not: it marks a branch that must not be reached."""
    outcome = truth(module, node)
    if outcome is None and isinstance(node, ast.BoolOp):
        return (any if isinstance(node.op, ast.Or) else all)(
            truth(module, part) is not False and is_vacuous(module, part) for part in node.values
        )
    return is_closed(module, node) or only_imports(module, node) if outcome is None else outcome
