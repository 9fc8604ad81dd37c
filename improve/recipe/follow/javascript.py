"""Fits a JavaScript test run to a project: its script's steps, and the build before them."""

import shlex

from improve.project.arguments import variables_of
from improve.project.calls import Call
from improve.recipe.follow.javascript_coverage import WRAPPERS, add_coverage
from improve.recipe.follow.job import Assignment, Fitted
from improve.recipe.follow.script_steps import (
    ANY_SCRIPT,
    missing_build,
    needed_steps,
    steps_before,
)


def fit(assignment: Assignment) -> Fitted:
    project = assignment.project
    call = assignment.call
    fitted = Fitted(assignment.values())
    fitted.before = list(
        map(_with_variables, steps_before(project, call, assignment.tool.detection))
    )
    if build := missing_build(project):
        fitted.before.insert(0, _running(build, assignment))
        fitted.notes.append(f"Its tests load built files, so its script `{build}` runs first.")
    if call and (for_node := call.launchers.get("node")):
        options = [variables_of(call).get("NODE_OPTIONS"), shlex.quote(" ".join(for_node))]
        fitted.variables["NODE_OPTIONS"] = "' '".join(filter(None, options))
    if assignment.tool.preset == ANY_SCRIPT:
        fitted.values["program"] = _whole_script(assignment)
    if assignment.job == "coverage":
        add_coverage(fitted, assignment, builds_first=build is not None)
        if assignment.arguments.operands:  # the runner would run what those match as well
            fitted.keys["measure"] = {"by_file": False}
    return fitted


def _with_variables(step: Call) -> str:
    """Write a step as shell text, without the tool that measured its coverage."""
    assignments = [f"{name}={value}" for name, value in variables_of(step).items()]
    is_measured = any(name in step.launchers for name in (*WRAPPERS, "istanbul"))
    text = " ".join(step.typed) if is_measured else step.text
    return " ".join([*(it for it in assignments if it not in text), text])


def _whole_script(assignment: Assignment) -> str:
    """Give one command that runs the test script, less its checks."""
    project = assignment.project
    steps = needed_steps(project)
    is_cut_short = any(step.changes_folder for step in steps)
    is_plain = steps == project.test_script and not any(step.measures_coverage for step in steps)
    if is_plain or is_cut_short:
        return _running(project.test_script_name or "test", assignment)
    return shlex.join(["sh", "-c", " && ".join(map(_with_variables, steps))])


def _running(script: str, assignment: Assignment) -> str:
    manager = assignment.project.manager(assignment.language)
    assert manager
    return f"{manager.name.lower()} run {script}"
