"""Which of a Python project's files it ships, and which are its tests."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from improve.inject.improve_coverage.python_tests import NOT_PRODUCT, is_test_code, is_test_file
from improve.inject.improve_coverage.source import Layout
from improve.project.documentation import serves_docs_or_examples
from improve.project.folder import ProjectFolder
from improve.project.paths import is_within, with_folders
from improve.project.settings import list_in, table_in, texts_in, words_in
from improve.project.tests import in_test_folder

_PYTEST_SETTINGS = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool", "pytest", "ini_options"),
    ("pyproject.toml", "tool", "pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)
_RUNNERS = ("test.py", "runtests.py", "run_tests.py")
_A_TEST = re.compile(r"^ *(?:async )?def test", re.MULTILINE)
_ROOTS = ("src", "lib", "python", ".")  # where packages are kept


def pytest_settings(folder: ProjectFolder, given: Sequence[str] = ()) -> dict[str, Any]:
    """Give the one table of settings that pytest would read. `given` are the values of `-c`."""
    return first_table(folder, _PYTEST_SETTINGS, given)


def first_table(
    folder: ProjectFolder, places: Sequence[Sequence[str]], given: Sequence[str]
) -> dict[str, Any]:
    """Give the settings at the first of these places or, if a file is given, in that one."""
    tables = (folder.table(given[-1] if given else file, *keys) for file, *keys in places)
    return next(filter(None, tables), {})


def shipped(folder: ProjectFolder) -> list[str]:
    """List the packages and modules that a build would hold. An application has none."""
    modules = [path for path in folder.paths if path.endswith(".py")]
    if not _is_built(folder):
        return []
    listed = _located(list(_listed(folder)), modules)
    found = _found_by_setuptools(folder, modules)
    named = _located(_named_after_the_project(folder), modules)
    in_src = ["src"] if any(is_within(path, "src") for path in modules) else []
    places = sorted({*listed, *found}) or named or in_src
    if "manage.py" in folder and any(f"{place}/wsgi.py" in folder for place in places):
        return []  # a Django site, whose apps lie beside the package with its name
    return [
        place
        for place in places
        if not is_test_code(f"{place}/__init__.py")
        and with_folders([posixpath.dirname(place)]).isdisjoint(places)
    ]


def _is_built(folder: ProjectFolder) -> bool:
    if folder.setting("pyproject.toml", "tool", "poetry", "package-mode") is False:
        return False
    return "setup.py" in folder or bool(folder.table("pyproject.toml", "build-system"))


def _listed(folder: ProjectFolder) -> Iterator[str]:
    """Yield the packages, modules and paths that the build's settings name."""

    def tool(*keys: str) -> Any:
        return folder.setting("pyproject.toml", "tool", *keys)

    yield from texts_in(tool("setuptools", "packages"))
    yield from texts_in(tool("setuptools", "py-modules"))
    yield from texts_in(tool("hatch", "build", "targets", "wheel", "packages"))
    yield from texts_in(tool("hatch", "build", "packages"))
    yield from texts_in(tool("flit", "module", "name"))
    yield from texts_in(tool("pdm", "build", "includes"))
    yield from texts_in(tool("uv", "build-backend", "module-name"))
    for package in map(table_in, list_in(tool("poetry", "packages"))):
        if package.get("format") not in ("sdist", ["sdist"]):
            yield posixpath.join(str(package.get("from", "")), str(package.get("include")))
    for key in ("packages", "py_modules"):
        yield from words_in(folder.setting("setup.cfg", "options", key))
        for names in re.findall(rf"\b{key}\s*=\s*[\[(]([^\])]*)", folder.text("setup.py")):
            yield from re.findall(r"""["']([\w./]+)["']""", names)


def _found_by_setuptools(folder: ProjectFolder, modules: list[str]) -> list[str]:
    """List the top packages, if the build has setuptools look for them."""
    finding = _finding(folder)
    if finding is None:
        return []
    wanted = words_in(finding.get("include")) or ["*"]
    unwanted = [*words_in(finding.get("exclude")), *NOT_PRODUCT]
    roots = [posixpath.normpath(root) for root in words_in(finding.get("where"))] or ["."]
    found = []
    for path in modules:
        package, file = posixpath.split(path)
        root, name = posixpath.split(package)
        if file != "__init__.py" or not name or (root or ".") not in roots:
            continue
        if _matches(name, wanted) and not _matches(name, unwanted):
            found.append(package)
    return found


def _finding(folder: ProjectFolder) -> dict[str, Any] | None:
    """Give the settings with which setuptools looks for packages, if it does."""
    if call := re.search(r"\bfind_(?:namespace_)?packages\(([^)]*)", folder.text("setup.py")):
        lists = re.findall(r"\b(include|exclude)\s*=\s*[\[(]([^\]]*)", call[1])
        globs = {key: re.findall(r"""["']([^"']+)["']""", names) for key, names in lists}
        return globs | {"where": ["src" if "src" in folder else "."]}
    if str(folder.setting("setup.cfg", "options", "packages")).startswith("find"):
        return folder.table("setup.cfg", "options.packages.find")
    finding = folder.setting("pyproject.toml", "tool", "setuptools", "packages", "find")
    return finding if isinstance(finding, dict) else None


def not_shipped(folder: ProjectFolder, ships: list[str]) -> list[str]:
    """List the packages inside the shipped ones that setuptools is told to leave out."""
    unwanted = words_in(table_in(_finding(folder)).get("exclude"))
    packages = [posixpath.dirname(it) for it in folder.paths if it.endswith("/__init__.py")]
    left_out = []
    for place in ships:
        for package in packages:
            name = posixpath.basename(place) + package.removeprefix(place).replace("/", ".")
            is_inside = package.startswith(f"{place}/") and not in_test_folder(f"{package}/file")
            if is_inside and _matches(name, unwanted):
                left_out.append(package)
    return left_out


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _named_after_the_project(folder: ProjectFolder) -> list[str]:
    names = texts_in(
        [
            folder.setting("pyproject.toml", "project", "name"),
            folder.setting("pyproject.toml", "tool", "poetry", "name"),
            folder.setting("setup.cfg", "metadata", "name"),
        ]
    )
    return [name.replace("-", "_").lower() for name in names]


def _located(names: list[str], modules: list[str]) -> list[str]:
    """Find the file or folder of each name, which is a path or what `import` takes."""
    existing = with_folders(modules)
    places = []
    for name in names:
        path = name if "/" in name or name.endswith(".py") else name.replace(".", "/")
        choices = [
            posixpath.normpath(f"{root}/{path}{end}") for root in _ROOTS for end in ("", ".py")
        ]
        there = [place for place in choices if place in existing]
        places += there[:1]
    return places


def names_product(folder: ProjectFolder, names: list[str], layout: Layout) -> bool:
    """Say whether any of these paths or packages holds code of the project's that is no test."""
    product = [path for path in folder.paths if path.endswith(".py") and not layout.is_test(path)]
    is_open_ended = any(posixpath.normpath(name) == "." or "$" in name for name in names)
    return is_open_ended or bool(_located(names, product))


def test_names(folder: ProjectFolder) -> list[str]:
    """List the patterns for the names of test files that the project gives pytest."""
    patterns = words_in(pytest_settings(folder).get("python_files"))
    return [pattern for pattern in patterns if pattern != "*.py"]


def named_like_tests(
    folder: ProjectFolder, ships: list[str], names: list[str], is_searched: bool
) -> list[str]:
    """List the shipped modules, such as `test_tools.py`, that are for the tests of its users.

    `is_searched` says whether the runner looks for tests there. If it finds any, these help those.
    """
    modules = [path for path in folder.paths if path.endswith(".py") and "test" in path]
    like_tests = [path for path in modules if is_test_file(path, names)]
    inside = [path for path in like_tests if not with_folders([path]).isdisjoint(ships)]
    if is_searched and any(_A_TEST.search(folder.text(path)) for path in inside):
        return []
    return [path for path in inside if not in_test_folder(path) and not path.endswith("tests.py")]


def test_places(folder: ProjectFolder, given: Sequence[str], ships: list[str]) -> list[str]:
    """List the files and folders that hold only tests, although their names do not say so.

    `given` are the paths that the project's own command gives its runner.
    """
    names = test_names(folder)
    modules = [path for path in folder.paths if path.endswith(".py")]
    asked = [*words_in(pytest_settings(folder).get("testpaths")), *given, *_RUNNERS]
    places = []
    for place in dict.fromkeys(map(posixpath.normpath, asked)):
        inside = [path for path in modules if is_within(path, place)]
        code = [path for path in inside if not is_test_code(path, names)]
        if not code or serves_docs_or_examples(place):
            continue
        if any(is_within(path, product) for path in code for product in ships):
            continue
        has_tests = any(is_test_file(path, names) for path in inside)
        only_tests = all(path.endswith("__init__.py") for path in code)
        is_named_so = "test" in posixpath.basename(place)
        if is_named_so or (has_tests and place != "." and (ships or only_tests)):
            places.append(place)
    return places
