"""A project's docstring examples, and the test file that runs them. Nothing here runs the project's code."""

import ast
import doctest
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

# An example that states a result or asserts. Without one, a docstring would be run and nothing compared.
_WITH_RESULT = re.compile(
    r"^[ \t]*>>> (?!.*\+SKIP)(?:assert\b|.*\n(?:[ \t]*\.\.\.(?!.*\+SKIP).*\n)*[ \t]*(?!>>>|\.\.\.)\S)",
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
    path: str
    module: str
    docstrings: list[str]  # by the names that doctest gives them
    source: str

    def is_run_by(self, test_source: str) -> bool:
        package, _, last = map(re.escape, self.module.rpartition("."))
        named = rf"""import {re.escape(self.module)}(?![.\w])|["']{re.escape(self.module)}["']"""
        imported = re.search(rf"{named}|from {package} import .*\b{last}\b", test_source)
        return bool(
            imported and re.search(r"\b(testmod|DocTestSuite|DocTestFinder)\(", test_source)
        )

    def test_file(self, docstrings: Sequence[str], flags: Sequence[str]) -> str:
        known = [
            f"doctest.{flag}"
            for flag in flags
            if flag not in _PYTEST_FLAGS and hasattr(doctest, flag)
        ] or ["0"]
        lines = [f"flags = {' | '.join(known)}"]
        if len(lines[0]) > 75:
            lines = [f"flags = {known[0]}", *(f"flags |= {flag}" for flag in known[1:])]
        # One directive that doctest does not know would make the whole module unreadable.
        used = [flag for flag in _PYTEST_FLAGS if re.search(rf"doctest:.*[+-]{flag}", self.source)]
        lines += [f'doctest.register_optionflag("{flag}")' for flag in used]
        lenient = [flag for flag in _PREFIXES if flag in flags]
        if "ALLOW_BYTES" not in lenient and not re.search(r"""\bu['"]""", self.source):
            lenient = []  # Python 3 prints no u, so only a docstring can hold one
        checker = _CHECKER.format(
            flags=" with ".join(lenient), letters="".join(map(_PREFIXES.__getitem__, lenient))
        )
        return _TEST_FILE.format(
            imports="import re\n" if lenient else "",
            checker=checker if lenient else "",
            use_checker="IgnorePrefixes(), " if lenient else "",
            module=self.module,
            names="".join(f"    {json.dumps(name, ensure_ascii=False)},\n" for name in docstrings),
            flags="\n".join(f"    {line}" for line in lines),
        )


def documented(folder: Path, path: str) -> Documented | None:
    """None for a file that has no examples, or is not there to be imported."""
    try:
        if b">>> " not in (source := (folder / path).read_bytes()) or not (
            module := _module_name(folder, path)
        ):
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            names = list(dict.fromkeys(_docstrings(ast.parse(source), module)))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    return Documented(path, module, names, source.decode(errors="replace")) if names else None


def _module_name(folder: Path, path: str) -> str | None:
    parts = path.removesuffix(".py").split("/")
    packages = (
        depth
        for depth in range(len(parts) - 1)
        if folder.joinpath(*parts[: depth + 1], "__init__.py").exists()
    )
    parts = parts[next(packages, int(len(parts) > 1 and parts[0] in ("src", "lib"))) :]
    if parts[-1] == "__main__" or not all(part.isidentifier() for part in parts):
        return None
    return ".".join(part for part in parts if part != "__init__")


def _docstrings(node: ast.AST, name: str) -> Iterator[str]:
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    if isinstance(node, (ast.Module, ast.ClassDef, *functions)) and _WITH_RESULT.search(
        ast.get_docstring(node) or ""
    ):
        yield name
    if not isinstance(node, functions):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, (ast.ClassDef, *functions)):
                yield from _docstrings(child, f"{name}.{child.name}")
            elif isinstance(child, ast.stmt | ast.ExceptHandler):
                yield from _docstrings(child, name)
