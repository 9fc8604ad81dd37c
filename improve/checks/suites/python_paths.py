"""Tells from a Python file's path whether pytest collects it, and what its imports may mean."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from improve.project.tests import PYTEST_FILES, UNITTEST_FILES, in_test_folder
from improve.text import decode

NOT_ENTERED = (
    ".*",
    "*.egg",
    "_darcs",
    "build",
    "CVS",
    "dist",
    "node_modules",
    "venv",
)  # pytest's `norecursedirs`
SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTHON_FILES = re.compile(r"^python_files *=[ \t]*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def has_pytest_name(path: str) -> bool:
    return _matches(PurePosixPath(path).name, PYTEST_FILES)


def is_conftest(path: str) -> bool:
    return PurePosixPath(path).name == "conftest.py"


def is_collected(path: str, source: bytes, read_file: Callable[[str], bytes | None]) -> bool:
    file = PurePosixPath(path)
    if (
        file.suffix != ".py"
        or is_conftest(path)
        or any(_matches(part, NOT_ENTERED) for part in file.parent.parts)
    ):
        return False
    if _matches(file.name, PYTEST_FILES):
        return True
    if file.name in UNITTEST_FILES:  # Jinja's `tests.py` is part of its product
        return re.search(rb"assert|unittest|pytest|TestCase", source) is not None
    for folder in file.parents:
        for name in SETTINGS:
            if found := _PYTHON_FILES.search(decode(read_file(str(folder / name)) or b"")):
                patterns = tuple(p.rpartition("/")[2] for p in re.findall(r"[\w*?./-]+", found[1]))
                # `*.py` is set to have asserts rewritten everywhere, not to make all code tests.
                return _matches(
                    file.name, tuple(p for p in patterns if p != "*.py" or in_test_folder(path))
                )
    return False


def candidates(importer: str, module: str) -> list[str]:
    """The files that an import may mean. Any folder above the importer can be on `sys.path`."""
    name = module.lstrip(".")
    folders, level = list(PurePosixPath(importer).parents), len(module) - len(name)
    roots = (
        folders[level - 1 : level]
        if level
        else [f / top for f in folders for top in ("", "src", "lib")]
    )
    stems = [root / name.replace(".", "/") for root in roots]
    return [path for stem in stems for path in (f"{stem}.py", str(stem / "__init__.py"))]
