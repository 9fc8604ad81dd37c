"""A pytest plugin that reports line coverage of every source file, and of no test file.

pytest-cov collects the data. Its own total leaves out modules that nothing imports and counts the
tests, so an honest first test of a module can lower it and a redundant test can raise it.
"""

from __future__ import annotations

import functools
import glob
import itertools
import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from .python_tests import is_test_code

TOOLING_FILES = (
    "setup.py",
    "noxfile.py",
    "versioneer.py",
    "hatch_build.py",
    "fabfile.py",
    "manage.py",
)
# At the top of a project these are never the product...
NOT_PRODUCT = ("doc", "docs", "example", "examples", "bench", "benchmark", "benchmarks", "testing")
# ...and these are not, unless they are packages or all that there is.
HELPERS = ("scripts", "tools", "misc", "ci", "dev")
MOST_ROWS = 40
MOST_RANGES = 25


def source_files(tracked: list[str], named: list[str], test_files: Sequence[str] = ()) -> list[str]:
    """Picks the project's own code.

    `named` is what its coverage settings call source: folders or packages.
    """
    files = [path for path in tracked if not is_test_code(path, test_files)]
    roots = [os.path.relpath(name) for name in named]
    roots += [top + name.replace(".", "/") for name in named for top in ("", "src/", "lib/")]
    chosen = [path for path in files if any(_is_in(path, root) for root in roots)]
    if chosen:
        return chosen
    files = [path for path in files if _may_be_product(path)]
    helpers = [name for name in HELPERS if f"{name}/__init__.py" not in tracked]
    return [path for path in files if path.split("/")[0] not in helpers] or files


def _is_in(path: str, package: str) -> bool:
    return path.startswith(f"{package}/") or path == f"{package}.py"


def _may_be_product(path: str) -> bool:
    top = path.split("/")[0]
    return path not in TOOLING_FILES and top not in NOT_PRODUCT and not top.startswith(".")


def _modules() -> list[str]:
    """Lists what git tracks or, outside a repository, what is not hidden or in an environment."""
    listing = subprocess.run(
        ["git", "ls-files", "-z", "--", "*.py"], capture_output=True, timeout=300
    )
    if listing.returncode == 0:
        return [path for path in os.fsdecode(listing.stdout).split("\0") if os.path.isfile(path)]
    return [path for path in glob.glob("**/*.py", recursive=True) if "/site-packages/" not in path]


def _measured(plugin: Any, test_files: list[str]) -> dict[str, Any]:
    """Returns coverage.py's JSON details for each source file."""
    import coverage

    cov = plugin.cov_controller.cov
    settings: Any = coverage.Coverage(config_file=plugin.options.cov_config)
    named = [
        *(settings.get_option("run:source") or []),
        *(settings.get_option("run:source_pkgs") or []),
    ]
    omit = [*(settings.get_option("run:omit") or []), *(settings.get_option("report:omit") or [])]
    include = settings.get_option("report:include") or settings.get_option("run:include")
    files = source_files(_modules(), named, test_files)
    if not files:
        raise coverage.CoverageException("git tracks no Python source file here")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = os.path.join(folder, "coverage.json")
        cov.json_report(files, outfile=path, omit=omit, include=include, ignore_errors=True)
        with open(path, encoding="utf-8") as file:
            return dict(json.load(file)["files"])


def _ranges(details: dict[str, Any]) -> str:
    missing = set(details["missing_lines"])
    statements = sorted(missing | set(details["executed_lines"]))
    spans = []
    for is_missed, group in itertools.groupby(statements, lambda line: line in missing):
        if is_missed:
            lines = list(group)
            spans.append(str(lines[0]) if len(lines) == 1 else f"{lines[0]}-{lines[-1]}")
    if len(spans) > MOST_RANGES:
        spans[MOST_RANGES:] = ["..."]
    return ", ".join(spans)


@functools.lru_cache(maxsize=None)
def _only_tests() -> frozenset[str] | None:
    """The test functions to run while improve plants bugs."""
    if "IMPROVE_ONLY_TESTS" not in os.environ:
        return None
    with open(os.environ["IMPROVE_ONLY_TESTS"], encoding="utf-8") as file:
        return frozenset(map(_without_parameters, json.load(file)))


def _without_parameters(test: str) -> str:
    return test.partition("[")[0]


def pytest_ignore_collect(collection_path: Any) -> bool | None:
    only = _only_tests()
    if only is None or not collection_path.is_file():
        return None
    prefix = f"{os.path.relpath(collection_path)}::"
    return None if any(name.startswith(prefix) for name in only) else True


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    only = _only_tests()
    if only is None:
        return
    items[:] = [
        item
        for item in items
        if _without_parameters(config.cwd_relative_nodeid(item.nodeid)) in only
    ]
    config.option.maxfail = 1


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    import coverage

    plugin = config.pluginmanager.get_plugin("_cov")
    if plugin is None or plugin.cov_controller is None or _only_tests() is not None:
        return
    terminalreporter.write_sep("=", "uncovered lines, largest gap last")
    try:
        files = _measured(plugin, config.getini("python_files"))
    except coverage.CoverageException as error:
        terminalreporter.write_line(f"No line coverage: {error}")
        return
    if "IMPROVE_UNCOVERED" in os.environ:
        with open(os.environ["IMPROVE_UNCOVERED"], "w", encoding="utf-8") as file:
            json.dump({path: details["missing_lines"] for path, details in files.items()}, file)
    for line in _summary(files):
        terminalreporter.write_line(line)


def _summary(files: dict[str, Any]) -> Iterator[str]:
    gaps = sorted((len(details["missing_lines"]), path) for path, details in files.items())
    for missed, path in gaps[-MOST_ROWS:]:
        if missed:
            size = files[path]["summary"]["num_statements"]
            yield f"{path} misses {missed} of {size}: {_ranges(files[path])}"
    statements = sum(details["summary"]["num_statements"] for details in files.values())
    if statements:
        covered = statements - sum(missed for missed, _ in gaps)
        # Rounded down, so that 79.996 does not meet a goal of 80.
        hundredths = 10_000 * covered // statements
        yield f"Line coverage: {hundredths / 100:.2f}% of {statements} statements"
