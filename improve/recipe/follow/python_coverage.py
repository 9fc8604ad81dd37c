"""Measures a Python project's coverage as it does: with pytest-cov, or under `coverage run`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from improve.inject.improve_coverage.source import Layout
from improve.project.arguments import Arguments, split_arguments
from improve.project.dependencies import canonical
from improve.project.python_layout import first_table, names_product, not_shipped, pytest_settings
from improve.project.settings import texts_in, words_in
from improve.recipe.follow.job import Assignment, Fitted
from improve.text import listing

PYTEST_COV = r"--cov(?:-config|-branch)?"
_COVERAGE_RUN = r"--(?:source|source-pkgs|include|omit|rcfile|concurrency)"
_ITS_SETTINGS = "Its own coverage settings say what counts, less any test files."
_CHOOSING = ("include", "source_dirs", "plugins")  # other settings that can say what counts
_SETTINGS = (
    (".coveragerc", "run"),
    (".coveragerc.toml", "tool", "coverage", "run"),
    ("setup.cfg", "coverage:run"),
    ("tox.ini", "coverage:run"),
    ("pyproject.toml", "tool", "coverage", "run"),
)


def add_coverage(fitted: Fitted, assignment: Assignment, layout: Layout) -> None:
    folder = assignment.project.folder
    launcher = assignment.call.launchers.get("coverage", []) if assignment.call else []
    for_coverage = split_arguments(launcher, _COVERAGE_RUN).options(f"{_COVERAGE_RUN}|--branch")
    for_pytest = assignment.arguments.options(PYTEST_COV)
    always_added = _added_options(assignment)
    own = always_added + for_pytest + for_coverage + _report_options_in_task(assignment)
    settings = first_table(folder, _SETTINGS, own.values("--rcfile|--cov-config"))

    source = _source(assignment, settings, own, layout)
    if source.note:
        fitted.notes.append(source.note)

    declared = assignment.project.declarations(assignment.language).dependencies
    uses_xdist = bool(always_added.values("-n.*|--numprocesses"))
    if own.values("--cov") or (uses_xdist and "pytest-cov" in declared and not launcher):
        package = "pytest-cov"
        more = shlex.join(f"--cov={place}" for place in source.to_name)
        turned_on = "" if more or own.values("--cov") else "--cov"
        words = [str(for_pytest), more, turned_on, "--cov-report= --cov-fail-under=0"]
        fitted.values["coverage_options"] = " ".join(filter(None, words))
    else:
        package = "coverage[toml]"
        more = shlex.quote(f"--source={','.join(source.to_name)}") if source.to_name else ""
        words = ["-m coverage run", str(for_coverage), more]
        fitted.values["coverage"] = " ".join(filter(None, words))
        if uses_xdist:  # whose processes it would not see
            fitted.values["coverage_options"] = "-n0"
    fitted.values["layout"] = _options_for_our_report(layout, own, source)

    plugins = [name for name in words_in(settings.get("plugins")) if canonical(name) in declared]
    fitted.keys["tools"] += [{"pip": [name]} for name in (package, *plugins)]


@dataclass(frozen=True)
class _Source:
    """Which files count."""

    note: str | None
    to_name: Sequence[str] = ()  # for coverage.py, where the project names none
    is_as_measured: bool = False  # whatever coverage.py has a record of
    omitted: Sequence[str] = ()  # folders within `to_name`


def _source(
    assignment: Assignment, settings: dict[str, Any], own: Arguments, layout: Layout
) -> _Source:
    in_settings = [*words_in(settings.get("source")), *words_in(settings.get("source_pkgs"))]
    named = words_in(own.values("--cov|--source|--source-pkgs")) or in_settings
    what_it_ships = f"What it ships counts: {listing(layout.ships)}."
    # A single module is named as `import` would.
    shipped = [Path(it).stem if it.endswith(".py") else it for it in layout.ships]

    if named and shipped and not names_product(assignment.project.folder, named, layout):
        mistake = f"Its coverage settings name none of its own code ({listing(named)})."
        return _Source(f"{mistake} {what_it_ships}", shipped)
    if named or own.values("--include"):
        return _Source(_ITS_SETTINGS, is_as_measured=True)
    if any(key in settings for key in _CHOOSING):
        return _Source(_ITS_SETTINGS)
    if own.values("--cov") or (assignment.call and assignment.call.measures_coverage):
        return _Source("As in its own report, only imported files count.", is_as_measured=True)
    omitted = not_shipped(assignment.project.folder, list(layout.ships))
    return _Source(what_it_ships if shipped else None, shipped, omitted=omitted)


def _options_for_our_report(layout: Layout, own: Arguments, source: _Source) -> str:
    """Tell improve_coverage.report what it cannot learn from coverage.py's settings."""
    words = ["--as-measured"] if source.is_as_measured else []
    options = {
        "--ships": layout.ships,
        "--product": layout.product,
        "--tests": layout.tests,
        "--test-names": layout.test_names,
        "--rcfile": own.values("--rcfile|--cov-config")[-1:],
        "--include": words_in(own.values("--include")),
        "--omit": [*words_in(own.values("--omit")), *(f"{it}/*" for it in source.omitted)],
    }
    for option, values in options.items():
        if values:
            words += [option, *values]
    return shlex.join(words)


def _report_options_in_task(assignment: Assignment) -> Arguments:
    """Give the options with which the task that runs the tests narrows its `coverage report`."""
    for call in assignment.project.calls:
        is_in_task = assignment.call and call.task == assignment.call.task
        if is_in_task and re.match(r"coverage (?:report|xml|html|json)\b", call.line):
            return split_arguments(call.typed[2:], _COVERAGE_RUN).options("--include|--omit")
    return Arguments()


def _added_options(assignment: Assignment) -> Arguments:
    """Give the options that pytest's settings, its plugins and PYTEST_ADDOPTS add to every run."""
    if assignment.tool.preset != "pytest":
        return Arguments()
    project = assignment.project
    settings = pytest_settings(project.folder, assignment.arguments.values("-c"))
    added = texts_in(settings.get("addopts"))
    words = re.sub(r"(?m)(?:^|\s)#.*", "", " ".join(added)).split()
    words += assignment.variables.get("PYTEST_ADDOPTS", "").split()
    declared = project.declarations(assignment.language).dependencies
    if "pytest-enabler" in declared and "pytest-cov" in declared:
        words.append("--cov")  # the one turns on the other
    return split_arguments(words, assignment.tool.detection.valued)
