"""Tells which variables of a Python function are its own, and which of them nothing reads."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

from improve.checks.behaviour.statements import UNUSED
from improve.project.python_syntax import Function

_READ_ALL = ("locals", "vars", "eval", "exec")


def mark_variables(module: ast.Module) -> None:
    """Rename what a function assigns and never reads, and what it assigns outside itself."""
    for node in ast.walk(module):
        if isinstance(node, Function):
            _mark_in(node)
        elif isinstance(node, ast.ExceptHandler) and node.name not in _reads(node.body):
            node.name = None


def own_variables(function: Function) -> list[str]:
    """List the variables in the order of the source. Callers may name a parameter, so not those."""
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    names = sorted(_assigned(function), key=lambda name: (name.lineno, name.col_offset))
    own = [name.id for name in names if name.id.isidentifier() and name.id not in parameters]
    return [name for name in dict.fromkeys(own) if name != UNUSED]


def _mark_in(function: Function) -> None:
    reads = _reads(function.body)
    if any(name in reads for name in _READ_ALL):
        return
    nodes = list(_in_scope(function))
    declarations = [node for node in nodes if isinstance(node, ast.Global | ast.Nonlocal)]
    shared = {name for node in declarations for name in node.names}
    for name in _assigned(function):
        if name.id in shared:
            name.id = f"outer {name.id}"
        elif name.id not in reads:
            name.id = UNUSED

    # Several loops may use one name, and only some of them read it.
    loops = [node for node in nodes if isinstance(node, ast.For)]
    for loop in loops:
        for name in _assigned(loop.target):
            others = [it for it in loops if it is not loop and _binds(it, name.id)]
            read_there = sum(_reads(it.body)[name.id] for it in others)
            if others and read_there == reads[name.id] and name.id not in _reads(loop.body):
                name.id = UNUSED


def _binds(loop: ast.For, name: str) -> bool:
    return any(target.id == name for target in _assigned(loop.target))


def _reads(body: Iterable[ast.AST]) -> Counter[str]:
    reads: Counter[str] = Counter()
    for statement in body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
                reads[node.id] += 1
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                reads[node.target.id] += 1
    return reads


def _assigned(root: ast.AST) -> list[ast.Name]:
    names = [node for node in [root, *_in_scope(root)] if isinstance(node, ast.Name)]
    return [name for name in names if isinstance(name.ctx, ast.Store)]


def _in_scope(root: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(root):
        if not isinstance(node, Function | ast.ClassDef):
            yield node
            yield from _in_scope(node)
