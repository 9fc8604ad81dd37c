"""Fits a Python test run to a project: its runner, with the arguments that it is given."""

import posixpath
import re
import shlex
from collections import Counter
from fnmatch import fnmatchcase

from improve.inject.improve_coverage.source import Layout
from improve.project import python_layout
from improve.project.arguments import unquoted
from improve.project.folder import ProjectFolder
from improve.project.paths import as_pattern, is_within
from improve.project.settings import words_in
from improve.recipe.follow import python_coverage
from improve.recipe.follow.job import Assignment, Fitted


def fit(assignment: Assignment) -> Fitted:
    folder = assignment.project.folder
    arguments = assignment.arguments
    ships = python_layout.shipped(folder)
    test_names = python_layout.test_names(folder)
    is_searched = not _has_tests_only_elsewhere(assignment, ships)
    layout = Layout(
        ships,
        python_layout.test_places(folder, list(map(unquoted, arguments.operands)), ships),
        test_names,
        python_layout.named_like_tests(folder, ships, test_names, is_searched),
    )
    fitted = Fitted(assignment.values(arguments.without(python_coverage.PYTEST_COV)))
    fitted.values["program"] = _program(assignment)
    fitted.tests = [*map(as_pattern, layout.tests), *layout.test_names]
    not_for_tests = layout.product if is_searched else ships
    fitted.tests += [f"!{as_pattern(place)}" for place in not_for_tests]
    fitted.keys["tools"] = _runner_of_its_own(assignment)
    if assignment.job == "coverage":
        python_coverage.add_coverage(fitted, assignment, layout)
    return fitted


def _has_tests_only_elsewhere(assignment: Assignment, ships: list[str]) -> bool:
    """Say whether the runner is told to look for tests only outside what the project ships."""
    folder = assignment.project.folder
    arguments = assignment.arguments
    given = [*map(unquoted, arguments.operands), *arguments.values("-s|--start-directory")]
    settings = python_layout.pytest_settings(folder)
    places = [posixpath.normpath(it) for it in given or words_in(settings.get("testpaths"))]
    places = [place for place in places if place in folder]
    overlaps = [(a, b) for a in places for b in ships if is_within(a, b) or is_within(b, a)]
    return bool(places) and not overlaps


def _runner_of_its_own(assignment: Assignment) -> list[dict[str, list[str]]]:
    """Have the runner supplied if only tox, nox or CI installs it, each for itself."""
    detection = assignment.tool.detection
    declared = assignment.project.declarations(assignment.language).dependencies
    wanted = declared.get(detection.package or "")
    is_for_contributors = wanted and wanted.file != "tox.ini"
    if not detection.package or assignment.call is None or is_for_contributors:
        return []
    plugins = [name for name in declared if re.fullmatch(detection.plugins or "", name)]
    return [{"pip": [detection.package, *plugins]}]


def _program(assignment: Assignment) -> str:
    """Give the words after `python` that start the project's runner."""
    call = assignment.call
    detection = assignment.tool.detection
    words = call.words[: detection.program_size(call)] if call else detection.program.split()
    if words[0].endswith(".py"):
        return shlex.join(words)
    module = "django" if words[0].endswith("django-admin") else words[0]
    is_bare = words == ["unittest"] and not assignment.arguments.parts
    return shlex.join(["-m", module, *words[1:], *(_discovery(assignment) if is_bare else [])])


def _discovery(assignment: Assignment) -> list[str]:
    """Tell unittest where the tests are, if it would not find them by itself."""
    folder = assignment.project.folder
    tests = assignment.language.tests_in(folder)
    cases = [path for path in tests if "unittest" in folder.text(path)]
    if not cases or any(_is_discovered(path, folder) for path in cases):
        return []
    [(start, _)] = Counter(map(posixpath.dirname, cases)).most_common(1)
    pattern = ["-p", "*_test.py"] if all(path.endswith("_test.py") for path in cases) else []
    return ["discover", "-s", start or ".", *pattern]


def _is_discovered(path: str, folder: ProjectFolder) -> bool:
    *parents, name = path.split("/")
    packages = ["/".join(parents[: depth + 1]) for depth in range(len(parents))]
    return fnmatchcase(name, "test*.py") and all(f"{it}/__init__.py" in folder for it in packages)
