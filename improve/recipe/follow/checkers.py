"""Fits a linter's or a type checker's recipe to a project: its version, options and files."""

import shlex
from fnmatch import fnmatchcase
from typing import Any

import regex
from packaging.version import InvalidVersion, Version

from improve.project.arguments import Arguments
from improve.project.dependencies import Dependency, locked, requirement
from improve.project.paths import as_pattern, fewest_paths
from improve.project.tools import Strength
from improve.recipe.follow.job import Assignment, Fitted
from improve.text import listing


def fit(assignment: Assignment) -> Fitted:
    project = assignment.project
    tool = assignment.tool
    fitted = Fitted(assignment.values(_with_files(assignment)))
    fitted.values["targets"] = _cargo_targets(assignment)
    wanted = project.requirement(assignment.language, tool)
    for entry in tool.detection.since:
        version, _, words = entry.partition(" ")
        if _is_older(wanted, version):
            fitted.too_new.append(words)
    fitted.keys = {"tools": _tools(assignment, wanted), "protect": _declaring_files(assignment)}
    if _fails_on_warnings(assignment):
        fitted.keys["goal"] = "problems == 0"
    if generated := project.generated(assignment.language):
        if tool.strength == Strength.ASSUMED:  # the project's own linter has its own settings
            fitted.values["generated"] = shlex.join(["--extend-exclude", ",".join(generated)])
        fitted.notes.append(f"Generated code is left alone: {listing(generated)}.")
    return fitted


def _with_files(assignment: Assignment) -> Arguments:
    """Give the project's arguments, with the files to check where it leaves those to others."""
    detection = assignment.tool.detection
    hook = assignment.tool.hook
    arguments = assignment.arguments
    if hook and hook.gets_files and detection.hook_files:
        return arguments + Arguments([[_files_of_hook(assignment)]])
    if not detection.everything:
        return arguments
    parts = arguments.parts if arguments.operands else [*arguments.parts, ["."]]
    return Arguments(
        [[detection.everything] if part in (["."], ["./"]) else part for part in parts]
    )


def _files_of_hook(assignment: Assignment) -> str:
    """Ask git for the files that pre-commit would pass, so that a new one is checked too."""
    hook = assignment.tool.hook
    assert hook
    globs = assignment.tool.detection.hook_files
    paths = assignment.project.folder.paths
    of_its_kind = [path for path in paths if any(fnmatchcase(path, glob) for glob in globs)]
    passed_over = fewest_paths(list(filter(hook.passes_over, of_its_kind)), of_its_kind)
    return f"$(git ls-files -- {shlex.join([*globs, *(f':!{path}' for path in passed_over)])})"


def _cargo_targets(assignment: Assignment) -> str:
    """Leave out Rust's benchmarks if they need a nightly compiler."""
    folder = assignment.project.folder
    benches = [path for path in folder.paths if fnmatchcase(f"/{path}", "*/benches/*.rs")]
    if not any("#![feature(" in folder.text(path) for path in benches):
        return "--all-targets"
    has_a_library = any(f"/{path}".endswith("/src/lib.rs") for path in folder.paths)
    return "--lib --bins --tests --examples" if has_a_library else "--bins --tests --examples"


def _fails_on_warnings(assignment: Assignment) -> bool:
    pattern = assignment.tool.detection.fails_on_warnings
    call = assignment.call
    return bool(pattern and call and regex.search(pattern, call.line, timeout=5))


def _is_older(wanted: Dependency | None, version: str) -> bool:
    try:
        return bool(wanted and wanted.pinned and Version(wanted.pinned) < Version(version))
    except InvalidVersion:
        return False


def _declaring_files(assignment: Assignment) -> list[str]:
    """Protect the task that the command was taken from. A manifest holds other things too."""
    call = assignment.call
    if call is None or call.task.file in assignment.language.manifests:
        return []
    return [as_pattern(call.task.file)]


def _tools(assignment: Assignment, wanted: Dependency | None) -> list[dict[str, Any]]:
    """Have the tool supplied where the project's environment may lack it."""
    detection = assignment.tool.detection
    if not detection.supplied or detection.package is None:
        return []
    program = assignment.program.split()[0]
    if assignment.language.registry == "npm":  # a declared one is for the package manager
        return [] if wanted else [{"npm": [detection.package], "program": program}]
    own = detection.package + (wanted.versions if wanted else "")
    return [{"pip": [own, *_plugins(assignment)], "program": program}]


def _plugins(assignment: Assignment) -> list[str]:
    """List the packages that the project installs beside the tool."""
    hook = assignment.tool.hook
    if hook and not hook.is_local:
        return [text for text in hook.packages if requirement(text, "")]
    pattern = assignment.tool.detection.plugins
    dependencies = assignment.project.declarations(assignment.language).dependencies
    plugins = [it for it in dependencies.values() if pattern and regex.fullmatch(pattern, it.name)]
    exact = [locked(assignment.project.folder, plugin.name) or plugin for plugin in plugins]
    return [plugin.name + plugin.versions for plugin in exact]
