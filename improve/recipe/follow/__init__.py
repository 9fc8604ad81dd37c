"""Builds what `follows: JOB` stands for: the recipe keys that do a job with the project's tools.

They come from three places, of which a later one wins: the language's file in recipes/languages,
the `recipes` section of the tool's preset, and what the project declares.
"""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from improve.project.arguments import variables_of
from improve.project.facts import Project
from improve.project.paths import as_pattern
from improve.project.tools import Strength
from improve.recipe.fields import as_list
from improve.recipe.follow import checkers, javascript, python
from improve.recipe.follow.choice import choose, guarding_tests
from improve.recipe.follow.job import CHECKING, JOBS, Assignment, Fitted
from improve.recipe.follow.notes import introduction
from improve.recipe.measure import REPORTS_VARIABLE
from improve.recipe.merge import merge
from improve.recipe.presets import language_data

__all__ = ["JOBS", "Followed", "follow"]

_TEST_RUNS: dict[str, Callable[[Assignment], Fitted]] = {
    "python": python.fit,
    "javascript": javascript.fit,
}
# For someone who runs the command in their own shell. Some tools empty the folder that they get.
_REPORTS_FOLDER = f': "${{{REPORTS_VARIABLE}:=$(mktemp -d)}}"'
# The workspace sets these too. Beside each is what separates its entries.
_ADDED_TO = {"PYTHONPATH": ":", "NODE_PATH": ":", "NODE_OPTIONS": " "}
_PLACEHOLDER = re.compile(r"( ?)\{\{(\w+)\}\}( ?)")


@dataclass(frozen=True)
class Followed:
    """Recipe keys that fit one project."""

    keys: dict[str, Any]
    hint: str  # more for the prompt
    notes: list[str]  # for the user, on what was found


def follow(
    job: str,
    project: Project,
    presets: Mapping[str, dict[str, Any]],
    preset: str | None = None,
    command: str | None = None,
) -> Followed:
    """Fit a job to a project. A recipe's own `preset` or `command` decides the tool."""
    assignment = choose(job, project, presets, preset, command)
    keys, fitted = _keys(assignment, presets)
    notes = introduction(assignment, fitted.notes, presets)
    if job in CHECKING:
        if tests := guarding_tests(assignment, presets):
            of_tests, _ = _keys(tests, presets)
            measure = of_tests["measure"]
            measure.pop("exit_codes", None)  # a project with no tests may still be checked
            keys = merge(keys, {"guards": [{"tests": measure}], "tools": of_tests.get("tools")})
        else:
            notes.append("The project has no test script, so no tests guard the changes.")
    if job != "coverage":  # whose scope is the tests
        generated = project.generated(assignment.language)
        keys = merge(keys, {"protect": list(map(as_pattern, generated))})
    if preset not in (None, assignment.tool.preset):  # one that only reads a command
        keys["measure"] = {"extent": keys["measure"].get("extent")}
    if command or preset not in (None, assignment.tool.preset):
        keys["measure"].pop("report", None)  # only the preset's command is known to write it
        notes = []
    elif preset and assignment.tool.strength == Strength.ASSUMED:
        notes = []
    return Followed(keys, keys.pop("hint", ""), notes)


def _keys(
    assignment: Assignment, presets: Mapping[str, dict[str, Any]]
) -> tuple[dict[str, Any], Fitted]:
    job = assignment.job
    of_language = language_data(assignment.language.name).get(job, {})
    of_preset = presets[assignment.tool.preset]["recipes"][job] or {}
    fitted = _fit(assignment)
    keys = merge(merge(of_language, of_preset), fitted.keys)

    own = of_preset.get("measure", {}).get("command") or presets[assignment.tool.preset]["command"]
    around = of_language.get("measure", {}).get("command", "{{command}}")
    command = _filled(around.replace("{{command}}", own), fitted.values)
    for words in fitted.too_new:
        command = command.replace(f" {words}", "")
    variables = variables_of(assignment.call) | fitted.variables
    lines = [_export(name, value) for name, value in variables.items()]
    if REPORTS_VARIABLE in command:
        lines.insert(0, _REPORTS_FOLDER)
    lines += [f"{step} || exit" for step in fitted.before]
    measure = {"preset": assignment.tool.preset, "command": "\n".join([*lines, command])}
    keys["measure"] = keys.get("measure", {}) | measure
    if fitted.not_counted:
        reports = as_list(keys["measure"]["report"])
        keys["measure"]["report"] = [it | {"exclude": fitted.not_counted} for it in reports]
    for key in ("scope", "protect"):
        if key in keys:
            keys[key] = _with_tests(keys[key], fitted.tests)
    return keys, fitted


def _export(name: str, value: str) -> str:
    if name in _ADDED_TO:
        return f'export {name}="${{{name}:+${name}{_ADDED_TO[name]}}}"{shlex.quote(value)}'
    return f"export {name}={shlex.quote(value)}"


def _fit(assignment: Assignment) -> Fitted:
    if assignment.job in CHECKING:
        return checkers.fit(assignment)
    return _TEST_RUNS.get(assignment.language.name, _as_called)(assignment)


def _as_called(assignment: Assignment) -> Fitted:
    return Fitted(assignment.values())


def _filled(template: str, values: Mapping[str, str]) -> str:
    """Put the values in place of their `{{names}}`. An empty one takes a space away with it."""

    def value(placeholder: re.Match[str]) -> str:
        before, name, after = placeholder.groups()
        text = values.get(name, "").strip()
        return f"{before}{text}{after}" if text else before and after

    return _PLACEHOLDER.sub(value, template)


def _with_tests(patterns: list[str], tests: list[str]) -> list[str]:
    """Put the project's own patterns for tests in place of `{{tests}}`."""
    return [
        each for pattern in patterns for each in (tests if pattern == "{{tests}}" else [pattern])
    ]
