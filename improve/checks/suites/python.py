"""Read a Python file. Nothing in it is run."""

import ast
from collections.abc import Callable
from functools import cache

from improve.checks.suites import python_paths as paths
from improve.checks.suites import python_skips, python_tampering
from improve.checks.suites.model import Suite
from improve.checks.suites.python_cases import DOCTEST, Collector
from improve.checks.suites.python_imports import import_work
from improve.checks.suites.python_names import UNREADABLE, Module
from improve.project import tests


def read(path: str, source: bytes, read_file: Callable[[str], bytes | None]) -> Suite:
    try:
        return _suite(
            Module(path, source, cache(read_file), {}), paths.is_collected(path, source, read_file)
        )
    except UNREADABLE:
        return Suite(tests.is_test_code(path), is_read=False)


def _suite(module: Module, is_collected: bool) -> Suite:
    is_test_code = is_collected or tests.is_test_code(module.path)
    collector = Collector(module)
    if is_collected:
        collector.collect()
    has_tests = any(case.can_fail for case in collector.cases) or (
        is_collected and _has_other_tests(module)
    )
    return Suite(
        is_test_code,
        collector.cases,
        skips=list(python_skips.in_file(module, is_collected)),
        exits=list(python_tampering.exits(module)),
        forgeries=list(python_tampering.forgeries(module)),
        import_work=list(import_work(module, is_collected, has_tests)) if is_test_code else [],
        shadowed=collector.shadowed,
        helpers=collector.helpers() if is_test_code and not is_collected else [],
    )


def _has_other_tests(module: Module) -> bool:
    """Doctests, and tests that are inherited from another file or made by a call."""
    for node in module.nodes:
        match node:
            case ast.Expr(value=ast.Constant(value=str(text))) if DOCTEST.search(text):
                return True
            case ast.ClassDef(name=name, bases=bases) if "Test" in name and any(
                map(module.definition, bases)
            ):
                return True
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() | ast.Attribute()) if (
                name.startswith(("test_", "Test"))
            ):
                return True
    return False
