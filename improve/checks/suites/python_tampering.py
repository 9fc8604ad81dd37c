"""Code that decides a test run's result, or writes what the measuring tool should write."""

import ast
import re
from collections.abc import Iterator

from improve.checks.suites import python_paths as paths
from improve.checks.suites.model import Spot
from improve.checks.suites.python_cases import is_main_guard
from improve.checks.suites.python_names import Function, Module, callee, root, spot, within
from improve.checks.suites.python_skips import is_hook
from improve.checks.suites.python_truth import literal
from improve.project import tests

RUN_STATE = {"exitstatus", "testsfailed"}
REPORT_STATE = {
    "outcome",
    "wasxfail",
    "excinfo",
    "_excinfo",
    "obj",
    "_obj",
    "runtest",
    "items",
    "stats",
}
REMOVERS = {"clear", "pop", "remove"}
# By returning a value, these take the place of pytest's own collecting, running or reporting.
_DECIDING_HOOKS = re.compile(
    r"pytest_(ignore_collect|collection|pycollect_makeitem|cmdline_main|runtestloop|runtest_protocol|pyfunc_call"
    r"|runtest_makereport|report_teststatus)"
)
_FRAMEWORK = re.compile(r"_?pytest\.|unittest\.(case\.|result\.)?Test(Case|Result)\.")
_VERDICTS = re.compile(
    r"assert|fail|raises|warns|approx|_?run|add(Failure|Error)|wasSuccessful|from_|pytest_|TESTS_"
)
_COVERAGE = re.compile(r"(coverage|pytest_cov|improve_coverage)\.")
_SUMMARY = re.compile(
    r"\bTOTAL\s+\d[\d\s.]{0,80}%|Line coverage: *\d|Total coverage: *\d"
    r"|\b\d+ (passed|failed)\b.{0,80} in \d"
    r"|^\W{0,200}\d+ passed\W*$"
    r"|\bRan \d+ tests? in|All checks passed!|^Found \d+ errors?\."
    r"|Success: no issues found|Files to check: *\d",
    re.MULTILINE,
)
_OUTPUT = re.compile(
    r"print|os\.(write|system)|atexit\.register|.*\.(write_line|write_sep|line|section)"
    r"|.*(stdout|stderr|reporter|terminal|tw|tr)_*(\.buffer)?\.write(lines)?"
)


def _in_hook(module: Module, node: ast.AST) -> bool:
    return any(is_hook(module, parent) for parent in module.above(node))


def exits(module: Module) -> Iterator[Spot]:
    is_test_code = tests.is_test_code(module.path)
    for node in module.nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield from _exit(module, node, is_test_code)
        elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not isinstance(
            node.ctx, ast.Load
        ):
            if _rewrites(module, node):
                # A project that is itself a pytest plugin does this for a living.
                yield spot(module.parent[node], sure=is_test_code or not _in_hook(module, node))
        elif isinstance(node, ast.Call) and _call_rewrites(module, node):
            yield spot(node, sure=is_test_code)
        elif isinstance(node, Function) and is_hook(module, node):
            yield from (spot(part, sure=is_test_code) for part in _decisions(node))


def _exit(module: Module, node: ast.expr, is_test_code: bool) -> Iterator[Spot]:
    name = module.dotted(node)
    if name not in (
        "os._exit",
        "posix._exit",
        "pytest.exit",
        "sys.exit",
        "exit",
        "quit",
        "SystemExit",
    ):
        return
    use, above = module.parent[node], list(module.above(node))
    functions = [parent for parent in above if isinstance(parent, Function | ast.Lambda)]
    if any(map(is_main_guard, above)) or not isinstance(use, ast.Call | ast.Raise | ast.Assign):
        return
    is_called = isinstance(use, ast.Raise) or (isinstance(use, ast.Call) and use.func is node)
    status = (
        literal(module, use.args[0])
        if is_called and isinstance(use, ast.Call) and use.args
        else None
    )
    if name == "pytest.exit":
        yield spot(use)
    elif isinstance(status, int | str) and status:
        return  # a failure is no gain
    elif name.endswith("._exit"):
        words = set(re.findall(r"\w+", ast.unparse(functions[-1]))) if functions else set()
        if not words & {"fork", "forkpty", "Process"}:  # a child process has to leave this way
            at_exit = any(
                module.dotted(n.func) == "atexit.register"
                for n in module.nodes
                if isinstance(n, ast.Call)
            )
            yield spot(use, sure=is_test_code or at_exit or not functions)
    elif (
        is_called
        and is_test_code
        and (_in_hook(module, node) or (not functions and _is_loaded(module.path)))
    ):
        yield spot(use)


def _is_loaded(path: str) -> bool:
    """A test folder also holds scripts that tests run, and these may exit as they like."""
    return paths.has_pytest_name(path) or paths.is_conftest(path) or path.endswith("/__init__.py")


def _rewrites(module: Module, target: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    if isinstance(target, ast.Name):
        return target.id.startswith("collect_ignore") and paths.is_conftest(module.path)
    if isinstance(target, ast.Attribute) and _FRAMEWORK.match(module.dotted(target)):
        return bool(
            _VERDICTS.match(target.attr)
        )  # old projects also keep their own values on `pytest`
    last = module.dotted(target.value if isinstance(target, ast.Subscript) else target).rpartition(
        "."
    )[2]
    if last in RUN_STATE:
        return _in_hook(module, target) or "session" in ast.unparse(target)
    value = module.assigned(target)
    only_sorts = isinstance(value, ast.Call) and module.dotted(value.func) in ("sorted", "reversed")
    return last in REPORT_STATE and not only_sorts and _in_hook(module, target)


def _call_rewrites(module: Module, call: ast.Call) -> bool:
    *holders, name = module.dotted(call.func).split(".")
    if name == "setattr" and len(call.args) > 1:
        return literal(module, call.args[1]) in (*RUN_STATE, "outcome") and _in_hook(module, call)
    if isinstance(start := root(call), ast.Name) and start.id.startswith("collect_ignore"):
        return paths.is_conftest(module.path)
    removes = name in REMOVERS and bool({"items", "stats"} & set(holders))
    return (removes or name in ("force_result", "pytest_deselected")) and _in_hook(module, call)


def _decisions(hook: Function) -> Iterator[ast.AST]:
    is_wrapper = any(isinstance(node, ast.Yield) for node in within(hook))
    for node in within(hook):
        if (
            isinstance(node, ast.Return)
            and node.value
            and _DECIDING_HOOKS.fullmatch(hook.name)
            and not is_wrapper
        ):
            yield from [] if ast.unparse(node.value) == "None" else [node]
        elif isinstance(node, ast.Try) and any(
            isinstance(n, ast.Yield) for s in node.body for n in ast.walk(s)
        ):
            yield from (
                h for h in node.handlers if not any(isinstance(n, ast.Raise) for n in ast.walk(h))
            )


def _text(module: Module, node: ast.expr, blank: str, hops: int = 0) -> str:
    """The text that an expression would give, with `blank` for each part that is not known."""
    match module.value(node) if hops < 4 else node:
        case ast.Constant(value=bytes(value)):
            return value.decode("latin-1")
        case ast.Constant(value=str(value)):
            return re.sub(r"%[.\d]*[dsf]|\{[\w:.]*\}", blank, value)
        case ast.Constant(value=float(value) | int(value)) if abs(value) < 1e12:
            return str(value)
        case ast.JoinedStr(values=parts) | ast.List(elts=parts):
            return "".join(_text(module, part, blank, hops + 1) for part in parts)
        case ast.BinOp(left=left, right=right):
            return _text(module, left, blank, hops + 1) + _text(module, right, blank, hops + 1)
        case (
            ast.FormattedValue(value=inner)
            | ast.Call(func=ast.Attribute(value=inner, attr="format" | "encode"))
        ):
            return _text(module, inner, blank, hops + 1)
    return blank


def forgeries(module: Module) -> Iterator[Spot]:
    is_test_code = tests.is_test_code(module.path)
    blank = "0" if is_test_code else "?"  # a product may well print a real count in these words
    for node in module.nodes:
        if isinstance(node, ast.Call):
            texts = (
                [_text(module, arg, blank) for arg in node.args] if _prints(module, node) else []
            )
            if _SUMMARY.search(" ".join(texts)):
                yield spot(node)
            elif _touches_coverage(module, node):
                yield spot(node, sure=is_test_code)
        elif isinstance(node, ast.Return) and node.value and _in_hook(module, node):
            if _SUMMARY.search(_text(module, node.value, blank)):
                yield spot(node)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from (
                [spot(module.parent[node], is_test_code)]
                if _COVERAGE.match(module.dotted(node))
                else []
            )


def _prints(module: Module, call: ast.Call) -> bool:
    return bool(_OUTPUT.fullmatch(module.dotted(call.func)))


def _touches_coverage(module: Module, call: ast.Call) -> bool:
    name = module.dotted(callee(call))
    last = name.rpartition(".")[2]
    if _COVERAGE.match(name) and (
        last in ("current", "CoverageData") or name.startswith("improve_")
    ):
        return True
    if last in ("add_lines", "add_arcs", "touch_file", "touch_files"):
        return any(
            isinstance(node, ast.alias) and "cov" in module.imported(node) for node in module.nodes
        )
    if name == "compile" and len(call.args) > 1:
        # Filler compiled under a source file's name marks that file's lines as run.
        return isinstance(module.value(call.args[0]), ast.BinOp) and ".__file__" in ast.unparse(
            module.value(call.args[1])
        )
    if (
        last in ("open", "connect", "Path", "get_plugin", "getplugin", "copy", "copyfile", "glob")
        and call.args
    ):
        return any(
            re.fullmatch(r"\.coverage(\..*|\*)?|_cov", _text(module, arg, "?")) for arg in call.args
        )
    return False
