"""A pytest plugin that runs only the tests that improve asks for, in the order asked for."""

from __future__ import annotations

import functools
import json
import os
import random
from collections.abc import Callable
from typing import Any

from .results import PytestResults, results_file


@functools.lru_cache(maxsize=None)
def chosen_tests() -> frozenset[str] | None:
    """The names of the test functions to run, or None for all."""
    if "IMPROVE_ONLY_TESTS" not in os.environ:
        return None
    with open(os.environ["IMPROVE_ONLY_TESTS"], encoding="utf-8") as file:
        return frozenset(map(_without_parameters, json.load(file)))


@functools.lru_cache(maxsize=None)
def chosen_files() -> frozenset[str] | None:
    """The full paths of the test files to run, or None for all."""
    paths = os.environ.get("IMPROVE_TEST_FILES", "").split()
    return frozenset(map(os.path.realpath, paths)) or None


def is_in_a_chosen_file(path: Any) -> bool:
    files = chosen_files()
    return files is None or os.path.realpath(path) in files


def in_chosen_order(tests: list[Any], name_of: Callable[[Any], str]) -> list[Any]:
    """Reverse the tests for seed 1, and shuffle them for a higher one. A class stays together."""
    seed = int(os.environ.get("IMPROVE_TEST_ORDER") or 0)
    if seed <= 1:
        return tests[::-1] if seed else tests

    def place(test: Any) -> list[float]:
        parts = name_of(test).split("::")
        return [random.Random(f"{seed} {parts[: end + 1]}").random() for end in range(len(parts))]

    return sorted(tests, key=place)


def _without_parameters(test: str) -> str:
    return test.partition("[")[0]


def _file_of(item: Any) -> Any:
    return getattr(item, "path", None) or item.fspath  # the first came with pytest 7


class _OtherFiles:
    """Saves the time of importing the files that hold none of the chosen tests."""

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        if not collection_path.is_file():
            return None
        if chosen_tests() is None:
            return None if is_in_a_chosen_file(collection_path) else True
        prefix = f"{os.path.relpath(collection_path)}::"
        return None if any(name.startswith(prefix) for name in chosen_tests() or ()) else True


def pytest_configure(config: Any) -> None:
    import pytest  # not at the top, since a project with another runner imports this module too

    knows_that_argument = hasattr(pytest, "version_tuple")  # both came with pytest 7
    runs_only_some = chosen_tests() is not None or chosen_files() is not None
    if runs_only_some and knows_that_argument:
        config.pluginmanager.register(_OtherFiles())
    if "IMPROVE_BUG_PLAN" in os.environ and knows_that_argument:
        from .pytest_bugs import PytestBugs

        config.pluginmanager.register(PytestBugs(config))
    if path := results_file():
        config.pluginmanager.register(PytestResults(path))


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    if chosen_files():
        items[:] = [item for item in items if is_in_a_chosen_file(_file_of(item))]
    only = chosen_tests()
    if only is None:
        return
    chosen = [
        item
        for item in items
        if _without_parameters(config.cwd_relative_nodeid(item.nodeid)) in only
    ]
    items[:] = in_chosen_order(chosen, lambda item: item.nodeid)
    if "IMPROVE_FIRST_FAILURE" in os.environ:
        config.option.maxfail = 1
