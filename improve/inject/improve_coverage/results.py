"""Writes the names of the tests that passed and failed to a file. No printed line can change it."""

from __future__ import annotations

import json
import os
from typing import Any


def results_file() -> str | None:
    """Give it only once, so that a test run which a test starts writes none."""
    folder = os.environ.get("IMPROVE_REPORTS")
    if not folder or os.environ.get("IMPROVE_RESULTS_TAKEN") == folder:
        return None
    os.environ["IMPROVE_RESULTS_TAKEN"] = folder
    return os.path.join(folder, "results.json") if os.path.isdir(folder) else None


def write_results(path: str, passed: list[str], failed: list[str]) -> None:
    with open(path, "w", encoding="utf-8") as file:
        json.dump({"passed": passed, "failed": failed}, file)


class PytestResults:
    """The pytest plugin that writes that file."""

    def __init__(self, path: str) -> None:
        self.path = path

    def pytest_sessionfinish(self, session: Any) -> None:
        config = session.config
        stats = config.pluginmanager.get_plugin("terminalreporter").stats

        def names(*categories: str) -> list[str]:
            reports = [report for category in categories for report in stats.get(category, [])]
            return [config.cwd_relative_nodeid(report.nodeid) for report in reports]

        write_results(self.path, names("passed"), names("failed", "error", "subtests failed"))
