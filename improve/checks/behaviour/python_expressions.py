"""Gives one spelling to Python expressions that mean the same."""

import ast
import re
from string import Formatter

_ALIASES = {"IOError": "OSError", "EnvironmentError": "OSError"}
_OPPOSITES: dict[type[ast.cmpop], ast.cmpop] = {
    ast.In: ast.NotIn(),
    ast.NotIn: ast.In(),
    ast.Is: ast.IsNot(),
    ast.IsNot: ast.Is(),
}
_MIRRORED: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Eq: ast.Eq(),
    ast.NotEq: ast.NotEq(),
    ast.Is: ast.Is(),
    ast.IsNot: ast.IsNot(),
    ast.Lt: ast.Gt(),
    ast.Gt: ast.Lt(),
    ast.LtE: ast.GtE(),
    ast.GtE: ast.LtE(),
}
# These read all that they are given, so it is the same to them whether it is a list.
_CONSUMERS = {"list", "set", "dict", "tuple", "frozenset", "sorted", "sum", "min", "max", "join"}
_PERCENT_FIELD = re.compile(r"(%.)", re.DOTALL)


def last_name(node: ast.AST) -> str:
    """Give `cast` for both `cast` and `typing.cast`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


class NormalExpressions(ast.NodeTransformer):
    """Rewrites each expression, from the inside out."""

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(_normal(node), node)


def _normal(node: ast.AST) -> ast.AST:
    match node:
        case ast.Name(id=name):
            node.id = _ALIASES.get(name, name)
        case ast.Attribute(ast.Name("io"), "open"):
            return ast.Name("open", ast.Load())
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [op], right)) if type(op) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(op)]], right)
        case ast.Compare(ast.Constant() as left, [op], [right]) if type(op) in _MIRRORED:
            return ast.Compare(right, [_MIRRORED[type(op)]], [left])
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(items)]):
            return ast.Compare(left, [op], [ast.Tuple(items, ast.Load())])
        case ast.BoolOp(op, values):
            return joined(op, values)
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), values):
            return _from_percent(template, values) or node
        case ast.BinOp(left, ast.Add(), right):
            return _concatenated(left, right) or node
        case ast.ListComp(ast.Name(item), [ast.comprehension(ast.Name(same), items, [], 0)]):
            return ast.Call(ast.Name("list", ast.Load()), [items], []) if item == same else node
        case ast.SetComp(ast.Name(item), [ast.comprehension(ast.Name(same), items, [], 0)]):
            return ast.Call(ast.Name("set", ast.Load()), [items], []) if item == same else node
        case ast.JoinedStr(parts):
            return _text(parts)
        case ast.FormattedValue(ast.Call(ast.Name("str" | "repr" as name), [value], []), -1, spec):
            return _field(value, name[0], spec)
        case ast.FormattedValue(value, conversion, spec) if conversion != -1:
            return _field(value, chr(conversion), spec)
        case ast.Call():
            return _normal_call(node)
        case ast.Raise(exc=error):
            node.cause = None  # it changes only the traceback
            if isinstance(error, ast.Call) and not error.args and not error.keywords:
                node.exc = error.func
    return node


def joined(op: ast.boolop, values: list[ast.expr]) -> ast.BoolOp:
    """Join conditions, so that `a and (b and c)` is `a and b and c`."""
    flat = []
    for value in values:
        if isinstance(value, ast.BoolOp) and type(value.op) is type(op):
            flat += value.values
        else:
            flat.append(value)
    return ast.BoolOp(op, flat)


def _concatenated(left: ast.expr, right: ast.expr) -> ast.expr | None:
    """Spell `[a] + b` as `[a, *b]`."""
    literal = next((it for it in (left, right) if isinstance(it, ast.List | ast.Tuple)), None)
    if literal is None:
        return None
    items: list[ast.expr] = []
    for side in (left, right):
        if isinstance(side, ast.List | ast.Tuple):
            items += side.elts
        else:
            items.append(ast.Starred(side, ast.Load()))
    return type(literal)(items, ast.Load())


def _normal_call(call: ast.Call) -> ast.expr:
    name = last_name(call.func)
    match call.args:
        case [ast.ListComp(item, loops)] if name in _CONSUMERS:
            call.args = [ast.GeneratorExp(item, loops)]
        case [ast.Call(ast.Name("list"), [items], [])] if name in _CONSUMERS:
            call.args = [items]
    match call:
        case ast.Call(ast.Name("cast") | ast.Attribute(ast.Name("typing" | "t"), "cast"), [_, it]):
            return it
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format")):
            return _from_format(template, call) or call
        case ast.Call(ast.Name("super"), [ast.Name(), ast.Name("self" | "cls")]):
            call.args = []
        case ast.Call(ast.Name("isinstance"), [value, ast.Tuple([_, _, *_] as kinds)]):
            return joined(ast.Or(), [ast.Call(call.func, [value, kind], []) for kind in kinds])
        case ast.Call(
            ast.Attribute(attr="startswith" | "endswith"), [ast.Tuple([_, _, *_] as ends)]
        ):
            return joined(ast.Or(), [ast.Call(call.func, [end], []) for end in ends])
        case ast.Call(ast.Name("range"), [ast.Constant(0), end]):
            call.args = [end]
        case ast.Call(ast.Name("open"), [path, ast.Constant("r" | "rt")]):
            call.args = [path]
        case ast.Call(ast.Attribute(attr="get"), [key, ast.Constant(None)]):
            call.args = [key]
        case ast.Call(ast.Name("zip"), _, [ast.keyword("strict", ast.Constant(False))]):
            call.keywords = []
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(attribute))]):
            return ast.Attribute(owner, attribute, ast.Load())
        case ast.Call(ast.Name("list" | "tuple" | "set" | "dict")):
            return _as_literal(name, call) or call
    return call


def _as_literal(name: str, call: ast.Call) -> ast.expr | None:
    """Spell a call such as `set([1])` or `dict(a=1)` with brackets."""
    if name == "dict" and not call.args:
        keys = [ast.Constant(it.arg) if it.arg else None for it in call.keywords]
        return ast.Dict([*keys], [it.value for it in call.keywords])
    if call.keywords:
        return None
    match name, call.args or [ast.List([], ast.Load())]:
        case "list", [ast.List(items) | ast.Tuple(items)]:
            return ast.List(items, ast.Load())
        case "tuple", [ast.List(items) | ast.Tuple(items)]:
            return ast.Tuple(items, ast.Load())
        case "set", [ast.List(items) | ast.Tuple(items)]:
            return ast.Set(items)
        case "list", [ast.GeneratorExp(item, loops)]:
            return ast.ListComp(item, loops)
        case "set", [ast.GeneratorExp(item, loops)]:
            return ast.SetComp(item, loops)
        case "dict", [ast.GeneratorExp(ast.Tuple([key, value]), loops)]:
            return ast.DictComp(key, value, loops)
    return None


def _from_percent(template: str, given: ast.expr) -> ast.expr | None:
    values = list(given.elts) if isinstance(given, ast.Tuple) else [given]
    parts: list[ast.expr] = []
    for piece in _PERCENT_FIELD.split(template):
        if piece in ("%s", "%r") and values:
            parts.append(_field(values.pop(0), piece[1], None))
        elif piece == "%%" or "%" not in piece:
            parts.append(ast.Constant(piece.replace("%%", "%")))
        else:
            return None
    return None if values else _text(parts)


def _from_format(template: str, call: ast.Call) -> ast.expr | None:
    values = {str(index): value for index, value in enumerate(call.args)}
    values |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    try:
        pieces = list(Formatter().parse(template))
    except ValueError:
        return None
    positions = map(str, range(len(pieces)))
    parts: list[ast.expr] = []
    for literal, name, spec, conversion in pieces:
        parts.append(ast.Constant(literal))
        if name is None:
            continue
        first, *attributes = name.split(".")
        value = values.get(first or next(positions))
        if value is None or isinstance(value, ast.Starred):
            return None
        for attribute in attributes:
            value = ast.Attribute(value, attribute, ast.Load())
        parts.append(_field(value, conversion, ast.Constant(spec) if spec else None))
    return _text(parts)


def _field(value: ast.expr, conversion: str | None, spec: ast.expr | None) -> ast.expr:
    is_plain = conversion is None or (conversion == "s" and spec is None)
    return ast.FormattedValue(value, -1 if is_plain else ord(conversion or "s"), spec)


def _text(parts: list[ast.expr]) -> ast.expr:
    """Join the parts of an f-string. One without fields is a plain string."""
    merged: list[ast.expr] = [ast.Constant("")]
    for part in parts:
        match merged[-1], part:
            case ast.Constant(str(before)), ast.Constant(str(more)):
                merged[-1] = ast.Constant(before + more)
            case _:
                merged += [part, ast.Constant("")]
    return merged[0] if len(merged) == 1 else ast.JoinedStr(merged)
