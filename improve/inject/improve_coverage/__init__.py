"""Measures the line coverage of a Python project's source files, and of none of its tests.

coverage.py collects the data. Its own total counts the tests and may leave out modules that nothing
imports, so a redundant test can raise it, and an honest first test of a module can lower it.

As a pytest plugin, `-p improve_coverage`, this prints the report after a run with `--cov`. The
bundled recipe runs `improve_coverage.report` instead, which works after any test runner.
"""

from __future__ import annotations

from typing import Any

from .only_tests import chosen_tests, pytest_collection_modifyitems, pytest_configure

__all__ = ["pytest_collection_modifyitems", "pytest_configure", "pytest_terminal_summary"]


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    plugin = config.pluginmanager.get_plugin("_cov")
    if plugin is None or plugin.cov_controller is None or chosen_tests() is not None:
        return

    import coverage

    from .report import report
    from .source import Layout, named_source, source_files, tracked_modules

    # `--cov=.` has replaced the source that the project's settings name.
    settings = coverage.Coverage(config_file=plugin.options.cov_config)
    layout = Layout(ships=named_source(settings), test_names=config.getini("python_files"))
    terminalreporter.ensure_newline()
    for line in report(plugin.cov_controller.cov, source_files(tracked_modules(), layout)):
        terminalreporter.write_line(line)
