"""Skips and expected failures."""

import ast
import re
from collections.abc import Iterator

from improve.checks.suites import python_paths as paths
from improve.checks.suites.model import Spot
from improve.checks.suites.python_names import Function, Module, Scope, callee, spot, within
from improve.checks.suites.python_truth import is_closed, is_empty, truth
from improve.project import tests

_KINDS = {
    "skip": r"_?pytest\.(mark\.|outcomes\.)?(skip|skip\.Exception|Skipped)"
    r"|unittest.*\.skip|.*\.[sS]kipTest",
    "xfail": r"_?pytest\.(mark\.|outcomes\.)?xfail|unittest.*\.expectedFailure",
    "if": r"pytest\.mark\.skipif|unittest.*\.skipIf",
    "unless": r"unittest.*\.skipUnless",
    "import": r"pytest\.importorskip",
}
_KIND = re.compile("|".join(f"(?P<{name}_>{pattern})" for name, pattern in _KINDS.items()))
_SETUP = re.compile(r"(async)?set_?up_?(class|module|method|function)?", re.IGNORECASE)


def kind(module: Module, node: ast.AST) -> str | None:
    """For a call, or for a mark that is used without brackets."""
    if not isinstance(node, ast.Call | ast.Attribute | ast.Name):
        return None
    parent = module.parent.get(node)
    if isinstance(parent, ast.Attribute) or (isinstance(parent, ast.Call) and parent.func is node):
        return None
    name = module.dotted(callee(node))
    if isinstance(node, ast.Call) and name.endswith(".add_marker") and node.args:
        return {"'skip'": "skip", "'xfail'": "xfail"}.get(ast.unparse(node.args[0]))
    if isinstance(node, ast.Call) and name == "pytest.mark.parametrize" and len(node.args) > 1:
        return "skip" if is_empty(module, node.args[1]) else None
    if not isinstance(node, ast.Call):
        # `except SkipTest` and `pytest.raises(pytest.skip.Exception)` only name a skip.
        is_class = name.endswith(("SkipTest", "Exception", "Skipped"))
        if (is_class and not isinstance(parent, ast.Raise)) or not isinstance(
            getattr(node, "ctx", None), ast.Load
        ):
            return None
    found = _KIND.fullmatch(name)
    return found.lastgroup[:-1] if found and found.lastgroup else None


def is_automatic(module: Module, node: ast.AST) -> bool:
    """A function that pytest runs for tests that do not ask for it."""
    if not isinstance(node, Function):
        return False
    options = (
        keyword.arg
        for mark in node.decorator_list
        if isinstance(mark, ast.Call)
        for keyword in mark.keywords
    )
    return is_hook(module, node) or bool(_SETUP.fullmatch(node.name)) or "autouse" in options


def is_hook(module: Module, node: ast.AST) -> bool:
    return isinstance(node, Function) and (
        node.name.startswith("pytest_")
        or any(module.dotted(callee(d)) == "pytest.hookimpl" for d in node.decorator_list)
    )


def _has_condition(module: Module, node: ast.AST) -> bool:
    for parent in module.above(node):
        if isinstance(
            parent, ast.ExceptHandler | ast.match_case | ast.For | ast.While | ast.BoolOp
        ):
            return True
        if isinstance(parent, ast.If | ast.IfExp) and truth(module, parent.test) is None:
            return not is_closed(module, parent.test)
        if isinstance(parent, ast.Try) and node in parent.orelse:
            return True
        if isinstance(parent, Function) and node in parent.body:
            # A helper's condition is at its caller, and an earlier `return` is a condition too.
            earlier = (
                part
                for statement in parent.body[: parent.body.index(node)]
                for part in within(statement)
            )
            is_direct = (
                parent.name.startswith("test")
                or is_automatic(module, parent)
                or parent.decorator_list
            )
            is_helper = not is_direct and tests.is_test_code(module.path)
            return is_helper or any(isinstance(part, ast.Return) for part in earlier)
        node = parent
    return False


def is_certain(module: Module, node: ast.AST) -> bool:
    """An expected failure, or a skip that happens on every machine."""
    found = kind(module, node)
    if found in ("if", "unless") and isinstance(node, ast.Call):
        given = [
            *node.args,
            *(keyword.value for keyword in node.keywords if keyword.arg == "condition"),
        ]
        if not given:
            return True
        condition = module.value(given[0])
        if isinstance(condition, ast.Constant) and isinstance(condition.value, str):
            return condition.value.strip() in ("True", "1")  # pytest evaluates the text
        outcome = (
            truth(module, condition) if not isinstance(condition, ast.List | ast.Dict) else None
        )
        return is_closed(module, condition) if outcome is None else outcome == (found == "if")
    return found == "xfail" or (found == "skip" and not _has_condition(module, node))


def in_file(module: Module, is_collected: bool) -> Iterator[Spot]:
    """Where the file holds tests, a conditional skip is left to the tests that it applies to."""
    for node in module.nodes:
        if not kind(module, node):
            continue
        if is_certain(module, node):
            yield spot(node)
        elif not is_collected:
            reaches_all = any(is_automatic(module, parent) for parent in module.above(node))
            yield spot(node, sure=reaches_all and paths.is_conftest(module.path))


def in_marks(module: Module, marks: list[ast.expr]) -> Iterator[ast.AST]:
    for part in (part for mark in marks for part in ast.walk(mark)):
        value = module.value(part) if isinstance(part, ast.Name) else part
        if kind(module, value):
            yield part


def in_scope(module: Module, scope: Scope) -> Iterator[ast.AST]:
    """The skips that a module or a class lays on every test in it."""
    if isinstance(scope, ast.ClassDef):
        yield from in_marks(module, scope.decorator_list)
    marks = (module.assigned(target) for target in module.names(scope).get("pytestmark", []))
    yield from in_marks(module, [mark for mark in marks if mark])
    for node in within(scope):
        if is_automatic(module, node):
            yield from (part for part in ast.walk(node) if kind(module, part))
        elif isinstance(node, ast.Call) and kind(module, node) in ("skip", "import"):
            yield from [] if ".mark." in module.dotted(node.func) else [node]
