"""Tells Python tests from the product, by their paths, and knows their weakest assertions.

It is here so that the coverage report can import it. The rest of improve asks `project/`.
"""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

PYTEST_FILES = ("test_*.py", "*_test.py")  # the default of pytest's `python_files`
TEST_FOLDERS = frozenset({"test", "tests"})
# At the top of a project these are never the product.
NOT_PRODUCT = ("doc", "docs", "example", "examples", "bench", "benchmark", "benchmarks", "testing")
# A pattern for the line on which such an assertion begins.
ONLY_CHECKS_A_TYPE = (
    r"(?!.* and )(?:assert (?:(?:isinstance|type|callable|hasattr)\(|.* is not None\b)"
    r"|self\.assert(?:IsInstance\(|IsNotNone\(|\w+\((?:isinstance|type)\())"
)


def is_test_file(path: str, python_files: Sequence[str] = ()) -> bool:
    # `*.py` is set to have asserts rewritten everywhere. It does not make the product a test.
    configured = [pattern for pattern in python_files if pattern != "*.py"]
    name = PurePosixPath(path).name
    return any(fnmatchcase(name, pattern) for pattern in (*PYTEST_FILES, "tests.py", *configured))


def is_test_code(path: str, python_files: Sequence[str] = ()) -> bool:
    file = PurePosixPath(path)
    in_test_folder = not TEST_FOLDERS.isdisjoint(file.parent.parts)
    return in_test_folder or file.name == "conftest.py" or is_test_file(path, python_files)
