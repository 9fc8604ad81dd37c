"""Calls that are known by their names: assertions from libraries, and ways to catch errors."""

import ast
import builtins
import re
import sys

from improve.checks.suites.python_names import Module, root
from improve.checks.suites.python_truth import is_closed, is_vacuous, literal

CHECKING = re.compile(
    r"assert|check|verif|expect|compare|should|must|ensure|validate", re.IGNORECASE
)
_ASSERTING = re.compile(
    r"_*(assert(?!ionError)|fail(Unless|If)|should_|verify_(called|all)|(no_)?(fn|re_)match_line|match_snapshot).*"
    r"|.*_assert(_.*)?|fail|raises|warns|deprecated_call|Raises(Group|Exc)"
)
_LIBRARIES = re.compile(
    r"(approvaltests|assertpy|asserts|expects|hamcrest|nose\.tools|pytest_check|sure|truth|testfixtures\.(compare|Should))"
    r"|doctest\.(testmod|testfile|run_docstring_examples)|subprocess\.check_(call|output)"
)
_FIXTURES = re.compile(r".*(snapshot|_regression|golden).*|check|expect")
_RAISES = re.compile(r"(?i).*\b(assert_?)?raises(_?regexp?)?")
_OPERATORS: dict[str, type[ast.cmpop]] = {
    "notequal": ast.NotEq,
    "greaterequal": ast.GtE,
    "lessequal": ast.LtE,
    "equal": ast.Eq,
    "equals": ast.Eq,
    "greater": ast.Gt,
    "less": ast.Lt,
    "isnot": ast.IsNot,
    "is": ast.Is,
    "notin": ast.NotIn,
    "assertin": ast.In,
}
EVERYTHING = {"Exception", "BaseException"}
LONG_LIST = 4  # this many kinds of error in one clause is `except Exception` spelled out


def _condition(name: str, args: list[ast.expr]) -> ast.expr | None:
    """What a unittest method would be as an `assert`, so that one set of rules judges both."""
    name = name.lower().replace("_", "")
    match name, args:
        case "asserttrue" | "assert", [value, *_]:
            return value
        case "assertfalse", [value, *_]:
            return ast.UnaryOp(ast.Not(), value)
        case "assertisnone" | "assertisnotnone", [value, *_]:
            return ast.Compare(
                value, [ast.IsNot() if "not" in name else ast.Is()], [ast.Constant(None)]
            )
        case "assertisinstance", [value, kind, *_]:
            return ast.Call(ast.Name("isinstance", ast.Load()), [value, kind], [])
        case _, [left, right, *_]:
            # Only unittest's own names: `assertRendersEqual("a", "b")` runs code on its literals.
            plain = re.sub(
                r"^assert(almost|list|dict|set|tuple|count|sequence|multiline)?(?!in$)", "", name
            )
            return (
                ast.Compare(left, [_OPERATORS[plain]()], [right]) if plain in _OPERATORS else None
            )
    return None


def is_assertion(module: Module, call: ast.Call) -> bool:
    """For a call whose definition is out of sight."""
    dotted, start = module.dotted(call.func), root(call)
    home, _, name = dotted.rpartition(".")
    if _ASSERTING.fullmatch(name):
        condition = _condition(name, call.args)
        return condition is None or not is_vacuous(module, condition)
    if dotted in (
        "warnings.simplefilter",
        "warnings.filterwarnings",
    ):  # the way to assert that nothing warns
        return bool(call.args) and literal(module, call.args[0]) == "error"
    if _LIBRARIES.match(dotted) or ".should." in dotted:
        return (
            not (call.args and all(is_closed(module, arg) for arg in call.args))
            or "." in home
            or home in ("doctest", "subprocess")
        )
    if isinstance(start, ast.Name) and any(
        isinstance(binding, ast.arg) for binding in module.bindings(start)
    ):
        return bool(_FIXTURES.fullmatch(start.id) or (home == "?.self" and CHECKING.search(name)))
    return bool(re.search(r"(^|\.)_?test", home) and CHECKING.search(name))


def is_standard(module: Module, call: ast.Call) -> bool:
    """Whether it calls Python's own library, or the test framework."""
    top = module.dotted(call.func).partition(".")[0]
    if isinstance(call.func, ast.Call) or module.dotted(call.func) in (
        "importlib.import_module",
        "__import__",
    ):
        return False
    return top in sys.stdlib_module_names or top == "pytest" or hasattr(builtins, top)


def kinds(module: Module, nodes: list[ast.expr]) -> set[str]:
    """The names of the errors in an `except` clause, or in the arguments of `suppress`."""
    values = [module.value(node.value if isinstance(node, ast.Starred) else node) for node in nodes]
    flat = [
        item
        for value in values
        for item in (value.elts if isinstance(value, ast.Tuple) else [value])
    ]
    return {module.dotted(item).rpartition(".")[2] for item in flat}


def catches_assertions(caught: set[str]) -> bool:
    return not caught.isdisjoint({*EVERYTHING, "AssertionError"})


def catches_errors(caught: set[str]) -> bool:
    return not caught.isdisjoint(EVERYTHING) or len(caught) >= LONG_LIST


def is_rigged(module: Module, item: ast.expr, body: list[ast.stmt]) -> bool:
    """`with pytest.raises(...)` round a block that raises whatever the code under test does."""
    if not isinstance(item, ast.Call) or not _RAISES.fullmatch(module.dotted(item.func)):
        return False
    checks_message = len(item.args) > 1 or any(keyword.arg == "match" for keyword in item.keywords)
    for statement in body:
        match statement:
            case ast.Raise(exc=ast.Call() as error) if checks_message and not is_standard(
                module, error
            ):
                return False  # a test of the error's own message
            case ast.Raise() | ast.Assert(test=ast.Constant(value=False)):
                return True
            case ast.Expr(
                value=ast.BinOp(op=ast.Div(), left=ast.Constant(), right=ast.Constant(value=0))
            ):
                return True
    return False
