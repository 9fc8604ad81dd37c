"""Tells which of a project's files are tests, by their paths."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from improve.inject.improve_coverage import python_tests

PYTEST_FILES = python_tests.PYTEST_FILES
UNITTEST_FILES = ("tests.py", "test.py")

_PYTHON_SUFFIXES = (".py", ".pyi")
SCRIPT_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_TEST_FOLDERS = python_tests.TEST_FOLDERS | {"testing"}

_SCRIPT_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?)/"  # test/cart.js
    r"|(?:^|[/._-])(?:tests?|spec|e2e)\.\w+$"  # cart.test.js
    r"|(?:^|/)test-[^/]*$"  # test-cart.js
)
_SCRIPT_SUPPORT_FOLDERS = {"__mocks__", "testing"}
_SCRIPT_SUPPORT = re.compile(  # in a path's words, with a space between them
    r"\btest ?(?:utils?|utility|utilities|helpers?|setup)\b"
    r"|\b(?:jest|vitest|setup) ?(?:setup|tests?)\b"
)
_RUST_TEST = re.compile(r"(?:^|/)tests?/|(?:^|[/_])tests?\.rs$")
_OTHER_TEST = re.compile(r"[._](?:test|spec)\.\w+$")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TEST_WORDS = {"test", "tests", "testsuite", "testcase", "testcases", "testdata", "spec", "specs"}


def is_test_file(path: str, python_files: Sequence[str] = ()) -> bool:
    """Whether the file holds tests. `python_files` is pytest's setting, where it is known."""
    if path.endswith(_PYTHON_SUFFIXES):
        return python_tests.is_test_file(path, python_files)
    if path.endswith(SCRIPT_SUFFIXES):
        return bool(_SCRIPT_TEST.search(path))
    if path.endswith(".rs"):
        return bool(_RUST_TEST.search(path))
    if path.endswith(".go"):
        return path.endswith("_test.go")
    return bool(_OTHER_TEST.search(path))


def is_test_code(path: str) -> bool:
    """Whether the file holds tests or supports them, as conftest.py and a test folder's files do.

    `testing/` and `test.py` count here. Coverage leaves them in the product, since they may be
    an API for its users' tests, as `numpy.testing` and `werkzeug.test` are.
    """
    if _is_named_for_tests(path):
        return True
    if path.endswith(_PYTHON_SUFFIXES):
        is_for_unittest = PurePosixPath(path).name in UNITTEST_FILES
        return python_tests.is_test_code(path) or in_test_folder(path) or is_for_unittest
    if path.endswith(SCRIPT_SUFFIXES):
        return is_test_file(path) or _supports_script_tests(path)
    if path.endswith(".rs"):
        return is_test_file(path)
    return is_test_file(path) or in_test_folder(path)


def _is_named_for_tests(path: str) -> bool:
    """Whether the name is like `test_helpers.go`, `tests_cart.py` or `spec/cart_spec.py`."""
    file = PurePosixPath(path)
    if file.name.startswith(("test_", "tests_")):
        return True
    return "spec" in file.parent.parts and "spec" in _words(file.stem)


def _supports_script_tests(path: str) -> bool:
    file = PurePosixPath(path)
    if not _SCRIPT_SUPPORT_FOLDERS.isdisjoint(file.parent.parts):
        return True
    return any(_SCRIPT_SUPPORT.search(" ".join(_words(part))) for part in file.parts)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def in_test_folder(path: str) -> bool:
    return not _TEST_FOLDERS.isdisjoint(PurePosixPath(path).parent.parts)


def may_have_tests(paths: Iterable[str]) -> bool:
    """Whether a project with these files may have tests, for any runner.

    It errs toward yes, because a no excuses a test runner that does not work.
    """
    return any(is_test_code(path) or _mentions_tests(path) for path in paths)


def _mentions_tests(path: str) -> bool:
    unittest_finds_it = fnmatchcase(PurePosixPath(path).name, "test*.py")
    return unittest_finds_it or not _TEST_WORDS.isdisjoint(_words(path))
