"""Tells the user what was found in the project."""

import os
from collections.abc import Mapping
from typing import Any

from improve.project.languages import JAVASCRIPT
from improve.project.tools import Strength
from improve.recipe.follow.choice import detections_for, in_language
from improve.recipe.follow.doubts import doubts
from improve.recipe.follow.job import CHECKING, JOBS, Assignment
from improve.text import listing, one_line


def introduction(
    assignment: Assignment, details: list[str], presets: Mapping[str, dict[str, Any]]
) -> list[str]:
    """Give a line on the tool that is used, and one on what the run leaves out."""
    project = assignment.project
    manager = project.manager(assignment.language)
    managed = f", managed by {manager.name}" if manager and manager.install else ""
    found = [f"Found a {_language_name(assignment)} project{managed}.", _tool(assignment)]
    if arguments := _given(assignment):
        found.append(f"It is given `{one_line(arguments, 100)}`.")
    found += details
    left_out = [*_other_checkers(assignment, presets), *_other_languages(assignment, presets)]
    left_out += doubts(assignment)
    if project.root_above:
        root = os.path.relpath(project.root_above.path, project.folder.path)
        left_out.append(f"Only this folder is measured. For the whole project, start in {root}.")
    if unreadable := project.unreadable:
        left_out.append(f"These files do not parse, so they were not read: {listing(unreadable)}.")
    if project.packages:
        left_out.append(f"To work on one package, start in it: {listing(project.packages, 12)}.")
    return [" ".join(sentences) for sentences in (found, left_out) if sentences]


def _language_name(assignment: Assignment) -> str:
    if assignment.language is JAVASCRIPT and "tsconfig.json" in assignment.project.folder:
        return "TypeScript"
    return assignment.language.title


def _given(assignment: Assignment) -> str:
    runs_every_package = assignment.job not in CHECKING and not assignment.language.registry
    return str(assignment.arguments.options() if runs_every_package else assignment.arguments)


def _tool(assignment: Assignment) -> str:
    tool = assignment.tool
    kind = JOBS[assignment.job]
    name = tool.detection.name
    has_a_choice = assignment.language.registry or assignment.job in CHECKING
    if tool.strength == Strength.ASSUMED and has_a_choice:
        return f"It names no {kind}, so {name} is used."
    wanted = assignment.project.requirement(assignment.language, tool)
    if assignment.job in CHECKING and wanted and wanted.pinned:
        return f"Its {kind} is {name} {wanted.pinned} ({wanted.file})."
    file = assignment.call.task.file if assignment.call else tool.file
    return f"Its {kind} is {name} ({file})." if file else f"Its {kind} is {name}."


def _other_checkers(assignment: Assignment, presets: Mapping[str, dict[str, Any]]) -> list[str]:
    if assignment.job not in CHECKING:
        return []
    tools = assignment.project.tools(assignment.language, detections_for(assignment.job, presets))
    return [
        f"It also runs {tool.detection.name}. {_how_to_choose(assignment.job, tool.preset)}"
        for tool in tools
        if tool.strength == Strength.CALLED and tool.preset != assignment.tool.preset
        if not tool.detection.only_a_gate
    ]


def _other_languages(assignment: Assignment, presets: Mapping[str, dict[str, Any]]) -> list[str]:
    project = assignment.project
    detections = detections_for(assignment.job, presets)
    sentences = []
    for language in project.languages:
        other = in_language(assignment.job, project, language, detections)
        if language is assignment.language or other is None:
            continue
        if language.has_tests_in(project.folder) or other.tool.strength < Strength.ASSUMED:
            how = _how_to_choose(assignment.job, other.tool.preset)
            sentences.append(f"It has {language.title} code too. {how}")
    return sentences


def _how_to_choose(job: str, preset: str) -> str:
    return f"For that, write a recipe with `extends: {job}` and `measure: {{preset: {preset}}}`."
