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


def pytest_ignore_collect(collection_path: Any) -> bool | None:
    only = chosen_tests()
    if only is None or not collection_path.is_file():
        return None
    prefix = f"{os.path.relpath(collection_path)}::"
    return None if any(name.startswith(prefix) for name in only) else True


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
