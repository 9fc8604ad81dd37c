"""Chooses the language and the tool with which a job is done in a project."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from improve.errors import ImproveError
from improve.project.calls import Call
from improve.project.facts import Project
from improve.project.languages import JAVASCRIPT, LANGUAGES, PYTHON, ProjectLanguage, projects_below
from improve.project.tests import in_test_folder
from improve.project.tools import Detection, FoundTool, Strength
from improve.recipe.follow.job import CHECKING, JOBS, Assignment, JobRequest
from improve.recipe.follow.script_steps import (
    ANY_SCRIPT,
    needed_steps,
    needs_a_browser,
    runner_calls,
    steps_left_out,
    widest,
)
from improve.recipe.presets import presets_named_in
from improve.text import listing

Presets = Mapping[str, dict[str, Any]]


def choose(request: JobRequest, project: Project, presets: Presets) -> Assignment:
    """Take the tool that a recipe names, or else the project's own."""
    job = request.job
    detections = detections_for(job, presets)
    named = [request.preset] if request.preset else presets_named_in(request.command or "")
    for name in named:
        if name in detections:
            return _named_tool(job, project, name, detections[name])

    own = _own_tool(job, project, detections)
    has_its_own_way = request.preset or request.command
    if has_its_own_way and (own is None or own.language is PYTHON):
        # Whatever the project's tasks call, such a command is read as by Python's usual tool.
        for name, detection in detections.items():
            if detection.default and detection.language == PYTHON.name:
                return _named_tool(job, project, name, detection)
    if not has_its_own_way:
        _refuse_a_mere_part(job, project)
    if own is None:
        raise ImproveError(_no_tool(job, project, detections))
    return own


def _refuse_a_mere_part(job: str, project: Project) -> None:
    """Stop in a folder such as src/ or tests/, which lacks the code or the tests of its project."""
    root = project.root_above
    if root is None or projects_below(project.folder):
        return
    here = project.folder
    is_in_tests = in_test_folder(f"{here.path.relative_to(root.path)}/file")
    lacks_its_code = job == "coverage" and is_in_tests
    lacks_its_tests = job not in CHECKING and PYTHON.tests_in(root) and not PYTHON.tests_in(here)
    if not PYTHON.files_in(here) or lacks_its_code or lacks_its_tests:
        above = os.path.relpath(root.path, here.path)
        raise ImproveError(
            f"This folder is only a part of the project in {above}. "
            "Start improve there, and narrow what it may edit with --scope."
        )


def detections_for(job: str, presets: Presets) -> dict[str, Detection]:
    """Give the signs of each tool that can do a job, by preset."""
    return {
        name: Detection.model_validate(data["detect"])
        for name, data in presets.items()
        if job in data.get("recipes", {})
    }


def guarding_tests(checker: Assignment, presets: Presets) -> Assignment | None:
    """Choose the test run that guards a linter's or a type checker's job."""
    tests = in_language(
        "tests", checker.project, checker.language, detections_for("tests", presets)
    )
    is_a_guess = tests is None or tests.tool.strength == Strength.ASSUMED
    return None if is_a_guess and checker.language is JAVASCRIPT else tests


def in_language(
    job: str, project: Project, language: ProjectLanguage, detections: dict[str, Detection]
) -> Assignment | None:
    tools = [it for it in project.tools(language, detections) if not it.detection.only_a_gate]
    if language is JAVASCRIPT and job not in CHECKING and needed_steps(project):
        return _by_test_script(job, project, detections)
    if not tools:
        return None
    return Assignment(job, project, language, tools[0], _call(job, tools[0]))


def _named_tool(job: str, project: Project, name: str, detection: Detection) -> Assignment:
    language = LANGUAGES[detection.language]
    tool = project.declarations(language).find(name, detection)
    in_test_script = runner_calls(project, {name: detection}) if job not in CHECKING else []
    call = in_test_script[0][1] if in_test_script else _call(job, tool)
    return Assignment(job, project, language, tool, call)


def _own_tool(job: str, project: Project, detections: dict[str, Detection]) -> Assignment | None:
    languages = project.languages
    if not languages and not projects_below(project.folder):
        languages = [PYTHON]
    found = [in_language(job, project, language, detections) for language in languages]
    if job in CHECKING:
        return min(filter(None, found), key=_rank_as_a_checker, default=None)
    first = found[0] if found else None
    return None if first is None or _leaves_it_to_packages(first) else first


def _rank_as_a_checker(assignment: Assignment) -> tuple[bool, bool]:
    """Put first Python that has tests, then a tool that the project chose."""
    folder = assignment.project.folder
    is_tested_python = assignment.language is PYTHON and PYTHON.has_tests_in(folder)
    return not is_tested_python, assignment.tool.strength == Strength.ASSUMED


def _leaves_it_to_packages(assignment: Assignment) -> bool:
    """Say whether this is a workspace's root that runs no test runner itself."""
    if assignment.language is not JAVASCRIPT:
        return False
    is_its_own = assignment.tool.preset != ANY_SCRIPT and assignment.call is not None
    return bool(assignment.project.packages) and not is_its_own


def _no_tool(job: str, project: Project, detections: dict[str, Detection]) -> str:
    places = project.packages or ([] if project.languages else projects_below(project.folder))
    if places:
        return (
            f"This folder runs no {JOBS[job]} itself. Start improve in one of its packages: "
            f"{listing(places, 12)}."
        )
    language = project.languages[0]
    known = [it.name for it in detections.values() if it.language == language.name]
    can = f"Set up one of: {', '.join(known)}. Or name" if known else "Name"
    return (
        f"No {JOBS[job]} was found in this {language.title} project. "
        f"{can} its command: improve init --command CMD"
    )


def _by_test_script(job: str, project: Project, detections: dict[str, Detection]) -> Assignment:
    """Take the runner that the package's test script calls, whatever else is installed."""
    calls = runner_calls(project, detections)
    if not calls and (wrapped := _runner_behind_a_wrapper(project, detections)):
        return Assignment(job, project, JAVASCRIPT, wrapped, _call(job, wrapped))
    name, call = calls[0] if calls else (ANY_SCRIPT, None)
    if job == "coverage" and detections[name].counts_coverage:  # so no other tool can measure it
        call = widest([it for preset, it in calls if preset == name])
    elif steps_left_out(project, call, detections[name]):
        name, call = ANY_SCRIPT, None  # so that all of them run
    tool = project.declarations(JAVASCRIPT).find(name, detections[name])
    tool = replace(tool, strength=Strength.CALLED, file="package.json")
    return Assignment(job, project, JAVASCRIPT, tool, call)


def _runner_behind_a_wrapper(
    project: Project, detections: dict[str, Detection]
) -> FoundTool | None:
    """Find a runner that the project has, if the test script is one call such as `kit test`."""
    steps = needed_steps(project)
    if len(steps) != 1 or steps[0].words[1:] != ["test"]:
        return None
    if needs_a_browser(steps[0]) or project.packages:
        return None
    tools = project.tools(JAVASCRIPT, detections)
    return next((tool for tool in tools if tool.strength <= Strength.DEPENDED_ON), None)


def _call(job: str, tool: FoundTool) -> Call | None:
    """Choose among the project's calls of a tool. For coverage, one that measures it is best."""
    measuring = [call for call in tool.calls if job == "coverage" and call.measures_coverage]
    return next(iter([*measuring, *tool.calls]), None)
