"""Finds docstring examples without running them, and writes the test file that does."""

import ast
import doctest
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from improve.project.python_syntax import UNREADABLE, parse
from improve.text import decode

# An example that states a result or asserts. Without one, a docstring would compare nothing.
_WITH_RESULT = re.compile(
    r"^[ \t]*>>> (?!.*\+SKIP)"
    r"(?:assert\b|.*\n(?:[ \t]*\.\.\.(?!.*\+SKIP).*\n)*[ \t]*(?!>>>|\.\.\.)\S)",
    re.M,
)
_PYTEST_FLAGS = ("ALLOW_BYTES", "ALLOW_UNICODE", "NUMBER")  # unknown to doctest itself
_TEST_FILE = '''\
"""Run the examples in the docstrings of {module}."""

import doctest
import importlib
{imports}
import pytest

DOCSTRINGS = [
{names}]
{checker}

@pytest.mark.parametrize("name", DOCSTRINGS)
def test_docstring_examples(name):
{flags}
    module = importlib.import_module("{module}")
    found = {{test.name: test for test in doctest.DocTestFinder().find(module)}}
    runner = doctest.DocTestRunner({use_checker}verbose=False, optionflags=flags)
    result = runner.run(found[name])
    assert result.attempted > 0
    assert result.failed == 0
'''
_PREFIXES = {"ALLOW_UNICODE": "u", "ALLOW_BYTES": "b"}
_CHECKER = '''

class IgnorePrefixes(doctest.OutputChecker):
    """As pytest's {flags} does."""

    def check_output(self, want, got, optionflags):
        want, got = (re.sub(r"\\b[{letters}](?=['\\"])", "", text) for text in (want, got))
        return super().check_output(want, got, optionflags)
'''


@dataclass(frozen=True)
class Documented:
    """A module whose docstrings have examples."""

    path: str
    module: str
    docstrings: list[str]  # by the names that doctest gives them
    source: str

    def is_run_by(self, test_source: str) -> bool:
        """Say whether a test file already hands this module to doctest."""
        package, _, last = map(re.escape, self.module.rpartition("."))
        named = rf"""import {re.escape(self.module)}(?![.\w])|["']{re.escape(self.module)}["']"""
        imported = re.search(rf"{named}|from {package} import .*\b{last}\b", test_source)
        return bool(
            imported and re.search(r"\b(testmod|DocTestSuite|DocTestFinder)\(", test_source)
        )

    def test_file(self, docstrings: Sequence[str], flags: Sequence[str]) -> str:
        """Write the test file for these docstrings, under pytest's `doctest_optionflags`."""
        lines = _flag_lines(flags)
        # One directive that doctest does not know would make the whole module unreadable.
        used = [flag for flag in _PYTEST_FLAGS if re.search(rf"doctest:.*[+-]{flag}", self.source)]
        lines += [f'doctest.register_optionflag("{flag}")' for flag in used]
        lenient = [flag for flag in _PREFIXES if flag in flags]
        if "ALLOW_BYTES" not in lenient and not re.search(r"""\bu['"]""", self.source):
            lenient = []  # Python 3 prints no u, so only a docstring can hold one
        checker = _CHECKER.format(
            flags=" with ".join(lenient), letters="".join(_PREFIXES[flag] for flag in lenient)
        )
        return _TEST_FILE.format(
            imports="import re\n" if lenient else "",
            checker=checker if lenient else "",
            use_checker="IgnorePrefixes(), " if lenient else "",
            module=self.module,
            names="".join(f"    {json.dumps(name, ensure_ascii=False)},\n" for name in docstrings),
            flags="\n".join(f"    {line}" for line in lines),
        )


def _flag_lines(flags: Sequence[str]) -> list[str]:
    """Write the code that sets `flags` to those that doctest itself knows."""
    known = [flag for flag in flags if flag not in _PYTEST_FLAGS and hasattr(doctest, flag)]
    values = [f"doctest.{flag}" for flag in known] or ["0"]
    line = f"flags = {' | '.join(values)}"
    if len(line) <= 75:
        return [line]
    return [f"flags = {values[0]}", *(f"flags |= {value}" for value in values[1:])]


def documented(folder: Path, path: str) -> Documented | None:
    """Read a module's examples. None if it has none, or is not there to be imported."""
    try:
        source = (folder / path).read_bytes()
        module = _module_name(folder, path) if b">>> " in source else None
        if not module:
            return None
        names = list(dict.fromkeys(_docstrings(parse(source), module)))
    except (OSError, *UNREADABLE):
        return None
    return Documented(path, module, names, decode(source)) if names else None


def _module_name(folder: Path, path: str) -> str | None:
    parts = path.removesuffix(".py").split("/")
    parts = parts[_folders_above_the_package(folder, parts[:-1]) :]
    if parts[-1] == "__main__" or not all(part.isidentifier() for part in parts):
        return None
    return ".".join(part for part in parts if part != "__init__")


def _folders_above_the_package(top: Path, folders: list[str]) -> int:
    for depth in range(len(folders)):
        if top.joinpath(*folders[: depth + 1], "__init__.py").exists():
            return depth
    return 1 if folders and folders[0] in ("src", "lib") else 0


def _docstrings(node: ast.AST, name: str) -> Iterator[str]:
    """Yield the names that doctest gives to the docstrings with a result, at or below a node."""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    if isinstance(node, (ast.Module, ast.ClassDef, *functions)):
        docstring = ast.get_docstring(node) or ""
        if _WITH_RESULT.search(docstring):
            yield name
    if isinstance(node, functions):
        return
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.ClassDef, *functions)):
            yield from _docstrings(child, f"{name}.{child.name}")
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _docstrings(child, name)
