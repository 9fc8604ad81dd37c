"""A pytest plugin that runs only the tests that improve asks for, as it does to plant bugs."""

from __future__ import annotations

import functools
import json
import os
from typing import Any


@functools.lru_cache(maxsize=None)
def chosen_tests() -> frozenset[str] | None:
    """The names of the test functions to run, or None for all."""
    if "IMPROVE_ONLY_TESTS" not in os.environ:
        return None
    with open(os.environ["IMPROVE_ONLY_TESTS"], encoding="utf-8") as file:
        return frozenset(map(_without_parameters, json.load(file)))


def _without_parameters(test: str) -> str:
    return test.partition("[")[0]


class _OtherFiles:
    """Saves the time of importing the files that hold none of the chosen tests."""

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        if not collection_path.is_file():
            return None
        prefix = f"{os.path.relpath(collection_path)}::"
        return None if any(name.startswith(prefix) for name in chosen_tests() or ()) else True


def pytest_configure(config: Any) -> None:
    import pytest  # not at the top, since a project with another runner imports this module too

    knows_that_argument = hasattr(pytest, "version_tuple")  # both came with pytest 7
    if chosen_tests() is not None and knows_that_argument:
        config.pluginmanager.register(_OtherFiles())


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    only = chosen_tests()
    if only is None:
        return
    items[:] = [
        item
        for item in items
        if _without_parameters(config.cwd_relative_nodeid(item.nodeid)) in only
    ]
    config.option.maxfail = 1
