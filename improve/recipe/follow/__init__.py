"""Builds what `follows: JOB` stands for: the recipe keys that do a job with the project's tools.

They come from three places, of which a later one wins: the language's file in recipes/languages,
the `recipes` section of the tool's preset, and what the project declares.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from improve.project.arguments import variables_of
from improve.project.facts import Project
from improve.project.paths import as_pattern
from improve.project.tools import Detection, Strength
from improve.recipe.fields import as_list
from improve.recipe.follow import checkers, go, javascript, python, rust
from improve.recipe.follow.baseline_file import fit_baseline_file
from improve.recipe.follow.choice import (
    Presets,
    choose,
    detections_for,
    guarding_tests,
    in_language,
)
from improve.recipe.follow.command import written_out
from improve.recipe.follow.job import CHECKING, JOBS, Assignment, Fitted, JobRequest
from improve.recipe.follow.notes import introduction
from improve.recipe.merge import merge
from improve.recipe.presets import language_data
from improve.recipe.report_formats import FORMATS, CoverageFormat

__all__ = ["JOBS", "Followed", "FollowedPreset", "JobRequest", "follow", "keys_of"]

# By language, for those that need more than their presets say.
_Fit = Callable[[Assignment], Fitted]
_TEST_RUNS: dict[str, _Fit] = {"python": python.fit, "javascript": javascript.fit, "go": go.fit}
_CHECKERS: dict[str, _Fit] = {"rust": rust.fit_linter}


class FollowedPreset(BaseModel):
    """The keys that a preset needs if a recipe is to follow a project with it."""

    command: str
    detect: Detection
    recipes: dict[str, dict[str, Any] | None]


@dataclass(frozen=True)
class Followed:
    """Recipe keys that fit one project."""

    keys: dict[str, Any]
    hint: str  # more for the prompt
    notes: list[str]  # for the user, on what was found


def follow(request: JobRequest, project: Project, presets: Presets) -> Followed:
    assignment = replace(
        choose(request, project, presets),
        variables=request.variables,
        is_for_changed_lines=request.is_for_changed_lines,
    )
    keys, fitted = _keys(assignment, presets)
    notes = introduction(assignment, fitted.notes, presets)
    if request.job in CHECKING:
        if tests := guarding_tests(assignment, presets):
            keys = merge(keys, _as_a_guard(_keys(tests, presets)[0]))
            keys = merge(keys, _lines_run_by(tests, presets))
        else:
            keys["coverage"] = "unknown"
            notes.append("The project has no test script, so no tests guard the changes.")
    if request.job != "coverage":  # whose scope is the tests
        names = filter(str.isprintable, project.generated(assignment.language))
        keys = merge(keys, {"protect": [*map(as_pattern, names), *assignment.declaring_files]})

    hint = keys.pop("hint", "")
    with_own_command = keys.pop("with_own_command", {})
    if request.preset not in (None, assignment.tool.preset):  # one that says nothing of this job
        keys["measure"] = {"extent": keys["measure"].get("extent")}
        return Followed(keys, hint, [])
    if request.command:
        keys["measure"].pop("report", None)  # only the preset's command is known to write it
        keys["measure"].pop("only", None)
        keys["measure"].pop("by_file", None)
        return Followed(merge(keys, {"measure": with_own_command}), hint, [])
    is_only_named = request.preset and assignment.tool.strength == Strength.ASSUMED
    return Followed(keys, hint, [] if is_only_named else notes)


def keys_of(assignment: Assignment, presets: Presets) -> dict[str, Any]:
    """Give the recipe keys with which one tool does its job."""
    keys, _ = _keys(assignment, presets)
    return keys


def _as_a_guard(keys: dict[str, Any]) -> dict[str, Any]:
    """Turn the keys of the job `tests` into those that guard another job with it."""
    measure = dict(keys["measure"])
    measure.pop("exit_codes", None)  # a project with no tests may still be checked
    return {"guards": [{"tests": measure}], "tools": keys.get("tools")}


def _lines_run_by(tests: Assignment, presets: Presets) -> dict[str, Any]:
    """Give the keys with which a run can find out which lines the project's tests run."""
    detections = detections_for("coverage", presets)
    coverage = in_language("coverage", tests.project, tests.language, detections)
    if coverage is None:
        return {"coverage": "unknown"}
    keys, _ = _keys(replace(coverage, variables=tests.variables), presets)
    tools = [tool | {"optional": True} for tool in as_list(keys.get("tools") or [])]
    return {"coverage": keys["measure"], "tools": tools}


def _keys(assignment: Assignment, presets: Presets) -> tuple[dict[str, Any], Fitted]:
    preset = presets[assignment.tool.preset]
    of_language = language_data(assignment.language.name).get(assignment.job, {})
    of_preset = preset["recipes"][assignment.job] or {}
    fitted = _fit(assignment)
    fitted.variables = variables_of(assignment.call) | fitted.variables
    if baseline_file := of_preset.get("measure", {}).get("baseline_file"):
        fit_baseline_file(assignment, fitted, baseline_file)
    keys = merge(merge(of_language, of_preset), fitted.keys)

    inner = of_preset.get("measure", {}).get("command") or preset["command"]
    around = of_language.get("measure", {}).get("command", "{{command}}")
    command = written_out(around.replace("{{command}}", inner), fitted)
    measure = keys.get("measure", {}) | {"preset": assignment.tool.preset, "command": command}
    if "only" in measure:
        measure["only"] = written_out(measure["only"], fitted)
    if fitted.not_counted:
        measure["report"] = [
            _excluding(it, fitted.not_counted) for it in as_list(measure["report"])
        ]
    keys["measure"] = measure
    for key in {"scope", "protect"} & keys.keys():
        keys[key] = _with_tests(keys[key], fitted.tests)
    return keys, fitted


def _excluding(report: dict[str, Any], not_counted: list[str]) -> dict[str, Any]:
    is_of_coverage = isinstance(FORMATS.get(report["format"]), CoverageFormat)
    return report | {"exclude": not_counted} if is_of_coverage else report


def _fit(assignment: Assignment) -> Fitted:
    language = assignment.language.name
    if assignment.job in CHECKING:
        return _CHECKERS.get(language, checkers.fit)(assignment)
    if language in _TEST_RUNS:
        return _TEST_RUNS[language](assignment)
    return Fitted(assignment.values())


def _with_tests(patterns: list[str], tests: list[str]) -> list[str]:
    """Put the project's own patterns for tests in place of `{{tests}}`."""
    written = []
    for pattern in patterns:
        written += tests if pattern == "{{tests}}" else [pattern]
    return written
