"""The project's code, run for nothing while test code is being loaded."""

import ast
import re
import sys
from collections.abc import Iterator

from improve.checks.suites import python_paths as paths
from improve.checks.suites.model import Spot
from improve.checks.suites.python_cases import is_main_guard
from improve.checks.suites.python_names import MOST_HOPS, Function, Module, Scope, root, spot
from improve.checks.suites.python_skips import is_automatic
from improve.project import tests

MANY = 3  # beside real tests, fewer calls than this may well be set-up
_SET_UP = re.compile(
    r"(^|_)(activate|add|cleanup|clear|close|config(ure)?|deactivate|disable|enable|init(iali[sz]e)?|install|load|patch"
    r"|register|reset|seed|set|setup|teardown|unregister|use)(_|$)",
    re.IGNORECASE,
)
_LOADERS = (
    "importlib.import_module",
    "importlib.reload",
    "__import__",
    "runpy.run_module",
    "runpy.run_path",
)


def _is_product(module: Module, dotted: str) -> bool:
    name = dotted.lstrip(".")
    parts, dots = name.split("."), dotted.removesuffix(name)
    if not dots and parts[0] in ("?", *sys.stdlib_module_names):
        return False
    homes = (
        module.locate(dots + ".".join(parts[:end]))
        for end in range(len(parts), -1 if dots else 0, -1)
    )
    path = next(filter(None, homes), None)
    return path is not None and not tests.is_test_code(path)


def _runs_product(module: Module, node: ast.AST, seen: set[ast.AST]) -> bool:
    """Also through a builtin, an object that the product made, or a function of this file."""
    if node in seen or len(seen) > MOST_HOPS**2:
        return False
    seen.add(node)
    if isinstance(
        node, ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.List | ast.Tuple | Function
    ):
        return any(
            _runs_product(module, part, seen)
            for part in ast.walk(node)
            if isinstance(part, ast.Call)
        )
    if not isinstance(node, ast.Call):
        return False
    name, start = module.dotted(node.func), root(node)
    if name in _LOADERS or _is_product(module, name):
        return True
    if not isinstance(start, ast.Name) or not (bound := module.bindings(start)):
        inner = [*node.args, node.func] if "." not in name else [getattr(node.func, "value", node)]
        return any(_runs_product(module, part, seen) for part in inner)
    if isinstance(bound[-1], ast.alias):
        return _is_product(module, module.imported(bound[-1]))
    made = bound[-1] if isinstance(bound[-1], Function) else module.assigned(bound[-1])
    return isinstance(made, ast.Call | Function) and _runs_product(module, made, seen)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    stack: list[ast.AST] = list(reversed(body))
    while stack:
        node = stack.pop()
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Function | ast.expr) and not is_main_guard(node):
            stack += reversed(list(ast.iter_child_nodes(node)))


def _wasted(module: Module, body: list[ast.stmt], unused: set[str]) -> Iterator[ast.stmt]:
    for node in _statements(body):
        match node:
            case ast.Expr(value=ast.Call(func=func)) if _SET_UP.search(
                module.dotted(func).rpartition(".")[2]
            ):
                continue
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name.startswith(
                "test"
            ) and paths.has_pytest_name(module.path):
                continue  # it runs again as a test, and is judged as one
            case ast.Expr(value=value):
                values = [value]
            case ast.Assign(targets=[ast.Name(id=name) as target], value=value) if name in unused:
                is_attribute = isinstance(
                    next(s for s in module.above(target) if isinstance(s, Scope)), ast.ClassDef
                )
                values = (
                    [] if is_attribute or name.startswith(("test", "Test", "pytest")) else [value]
                )
            case ast.Assert(test=test):
                values = [part for part in ast.walk(test) if isinstance(part, ast.Call)]
            case _:
                continue
        if any(_runs_product(module, value, set()) for value in values):
            yield node


def _is_heavy(module: Module, node: ast.stmt) -> bool:
    """One statement can be much work: in a loop, with errors ignored, or as a long function."""
    value = getattr(node, "value", None)
    target = module.definition(value.func) if isinstance(value, ast.Call) else None
    if (
        target
        and target.module is module
        and len(list(_wasted(module, target.node.body, set()))) >= MANY
    ):
        return True
    return isinstance(node, ast.Expr) and any(
        isinstance(p, ast.Try | ast.For) for p in module.above(node)
    )


def _unused_imports(module: Module, unused: set[str], is_loaded: bool) -> Iterator[Spot]:
    for node in _statements(module.tree.body):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            name = alias.name if isinstance(node, ast.Import) else module.imported(alias)
            is_unused = (
                alias.asname or alias.name.partition(".")[0]
            ) in unused and alias.name != "*"
            if (
                is_unused
                and _is_product(module, name)
                and not re.search("fixture|plugin|test", name)
            ):
                # A helper module may import a name only for others to import it from there.
                yield Spot(
                    node.lineno, f"import {name}", sure=is_loaded or isinstance(node, ast.Import)
                )


def import_work(module: Module, is_collected: bool, has_tests: bool) -> Iterator[Spot]:
    used = {
        node.id
        for node in module.nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    used |= {node.arg for node in module.nodes if isinstance(node, ast.arg)}
    unused = module.names(module.tree).keys() - used
    is_loaded = is_collected or paths.is_conftest(module.path)
    if not is_loaded and not module.path.endswith("/__init__.py"):
        return  # a helper, or a script or sample that tests run
    # Beside tests, an unused constant is a leftover. From a conftest, any name may be imported.
    dropped = {
        name
        for name in unused
        if name == "_" or (is_collected and not (has_tests and name.isupper()))
    }
    found = list(_wasted(module, module.tree.body, dropped))
    for node in found:
        yield spot(node, sure=not has_tests or len(found) >= MANY or _is_heavy(module, node))
    if not has_tests:
        yield from _unused_imports(module, unused, is_loaded)
        for function in module.tree.body:
            if isinstance(function, Function) and is_automatic(module, function):
                found = list(_wasted(module, function.body, set()))
                yield from (
                    spot(node) for node in found if len(found) >= MANY or _is_heavy(module, node)
                )
