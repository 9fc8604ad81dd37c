"""Warns where the command that improve runs may not be the project's own."""

import re
from dataclasses import replace

import regex

from improve.project.arguments import unknown_in
from improve.project.calls import calls_in
from improve.project.languages import JAVASCRIPT, PYTHON
from improve.project.python_values import UNKNOWN
from improve.project.tools import Strength
from improve.recipe.follow.job import CHECKING, Assignment
from improve.recipe.follow.script_steps import needed_steps
from improve.text import listing, one_line

_OTHER_RUNNERS = re.compile(
    r"(?:s?testr|nose2?|nosetests|trial|virtue|green|ward|behave|zope.testrunner|setup.py test)"
    r"(?: |$)"
)
_GUESSED = {
    "coverage": "the tests to run and the files to count",
    "lint": "the files to check",
    "types": "the files to check",
    "tests": "the tests to run",
}
_CARGO_TEST = re.compile(r"cargo (?:\S+ )?(?:test|llvm-cov|tarpaulin)\b")
_MORE_FEATURES = re.compile(r" (?:--all-features|--features|--feature-powerset|-F)\b")


def doubts(assignment: Assignment) -> list[str]:
    sentences = [*_features_left_out(assignment), *_warnings_left_out(assignment)]
    if assignment.call is None:
        return [*sentences, *_without_a_call(assignment)]
    if others := [_shown(call.line) for call in assignment.calls_left_out]:
        sentences.append(f"This part of its task is not run: {listing(others, 2)}.")
    unknown = unknown_in(assignment.call, assignment.tool.detection)
    if assignment.job not in CHECKING:  # `"$@"` and its like only pass on what a person adds
        unknown = [word for word in unknown if word == UNKNOWN]
    if unknown and not assignment.arguments.operands:
        why = "Its call has an argument that only the task knows"
        sentences.append(_a_guess(why, assignment))
    return sentences


def _features_left_out(assignment: Assignment) -> list[str]:
    """Name a `cargo test` that turns on more of a crate than is measured."""
    if assignment.job in CHECKING or assignment.language.name != "rust":
        return []
    if _MORE_FEATURES.search(f" {assignment.arguments}"):
        return []
    for call in assignment.project.calls:
        if _CARGO_TEST.match(call.line) and _MORE_FEATURES.search(call.line):
            return [f"Only the default features are on. It also runs {_shown(call.line)}."]
    return []


def _warnings_left_out(assignment: Assignment) -> list[str]:
    detection = assignment.tool.detection
    pattern = detection.hides_warnings
    option = regex.search(pattern, str(assignment.arguments), timeout=5) if pattern else None
    if option is None:
        return []
    return [f"With {_shown(option[0])}, {detection.name} counts no warnings, so `warnings` is 0."]


def _without_a_call(assignment: Assignment) -> list[str]:
    name = assignment.tool.detection.name
    if line := _call_in_another_folder(assignment) or _unknown_program(assignment):
        why = f"Its own task runs {_shown(line)}, which improve cannot follow"
    elif assignment.job == "lint" and assignment.tool.strength < Strength.ASSUMED:
        why = f"No call of {name} was found"
    else:
        return []
    return [_a_guess(why, assignment)]


def _a_guess(why: str, assignment: Assignment) -> str:
    return f"{why}, so {_GUESSED[assignment.job]} are a guess."


def _call_in_another_folder(assignment: Assignment) -> str | None:
    changes = [call for call in assignment.project.calls if call.changes_folder]
    for change in changes:
        rest = change.task.text.partition(change.text)[2].lstrip(" &;")
        for call in calls_in(replace(change.task, text=rest), {}):
            if assignment.tool.detection.program_size(call):
                return f"{change.text} && {call.line}"
    return None


def _unknown_program(assignment: Assignment) -> str | None:
    """Find a call that probably does the job, by a program that has no preset."""
    project = assignment.project
    if assignment.language is PYTHON and assignment.job not in CHECKING:
        return next((call.line for call in project.calls if _OTHER_RUNNERS.match(call.line)), None)
    if assignment.language is not JAVASCRIPT:
        return None
    if assignment.job == "lint":
        return next((it.line for it in project.calls if it.task.name in ("lint", "check")), None)
    steps = needed_steps(project)
    is_behind_a_wrapper = (
        assignment.tool.detection.call and steps and assignment.job not in CHECKING
    )
    return steps[-1].line if is_behind_a_wrapper else None


def _shown(line: str) -> str:
    return f"`{one_line(line.replace(UNKNOWN, '...'), 80)}`"
