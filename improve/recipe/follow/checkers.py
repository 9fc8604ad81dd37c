"""Fits a linter's or a type checker's recipe to a project: its version, options and files."""

import posixpath
import re
import shlex
from typing import Any

import regex
from packaging.version import InvalidVersion, Version

from improve.project.arguments import Arguments
from improve.project.dependencies import Dependency, locked, requirement
from improve.project.folder import ProjectFolder
from improve.project.installs import fetched_by
from improve.project.paths import fewest_paths, glob_matcher
from improve.project.pre_commit import PreCommitHook
from improve.project.tools import Detection, Strength
from improve.recipe.follow.job import Assignment, Fitted
from improve.text import listing

_SHEBANG = re.compile(r"#!.*\bpython")
_MOST_SCRIPTS = 1000  # files without a suffix that are looked into


def fit(assignment: Assignment) -> Fitted:
    tool = assignment.tool
    wanted = assignment.project.requirement(assignment.language, tool)
    generated = assignment.project.generated(assignment.language)
    arguments = _with_files(assignment)
    if tool.strength == Strength.ASSUMED:  # the project's own linter has its own settings
        arguments += _excluding(generated, tool.detection)

    fitted = Fitted(assignment.values(arguments), {"tools": tools_for(assignment, wanted)})
    newer = [entry.partition(" ") for entry in tool.detection.since]
    fitted.values["since"] = " ".join(
        words for since, _, words in newer if not _is_older(wanted, since)
    )
    if _fails_on_warnings(assignment):
        fitted.keys["goal"] = "problems == 0"
    if generated:
        fitted.notes.append(f"Generated code is left alone: {listing(generated)}.")
    return fitted


def _with_files(assignment: Assignment) -> Arguments:
    """Give the project's arguments, with the files to check where it leaves those to others."""
    detection = assignment.tool.detection
    hook = assignment.tool.hook
    arguments = assignment.arguments
    if hook and hook.gets_files and detection.hook_files:
        return arguments + _files_of(hook, assignment)
    if not detection.everything:
        return arguments
    parts = arguments.parts if arguments.operands else [*arguments.parts, ["."]]
    whole = [detection.everything]
    return Arguments([whole if part in (["."], ["./"]) else part for part in parts])


def _files_of(hook: PreCommitHook, assignment: Assignment) -> Arguments:
    """Name the files that pre-commit would pass, in such a way that a new one is checked too."""
    detection = assignment.tool.detection
    globs = detection.hook_files
    of_its_kind = list(filter(glob_matcher(globs), assignment.project.folder.paths))
    passed_over = fewest_paths(list(filter(hook.passes_over, of_its_kind)), of_its_kind)
    if detection.exclude:  # it finds the files itself
        return _excluding(passed_over, detection)
    scripts = _python_scripts(assignment.project.folder) if "*.py" in globs else []
    globs = (*globs, *(path for path in scripts if not hook.passes_over(path)))
    words = shlex.join([*globs, *(f":!{path}" for path in passed_over)])
    return Arguments([[f"$(git ls-files -- {words})"]])


def _python_scripts(folder: ProjectFolder) -> list[str]:
    """List the files that only their first line shows to be Python."""
    bare = [path for path in folder.paths if "." not in posixpath.basename(path)]
    return [path for path in bare[:_MOST_SCRIPTS] if _SHEBANG.match(folder.text(path, 100))]


def _excluding(paths: list[str], detection: Detection) -> Arguments:
    """Write the option that leaves out these very paths, and none of the same name elsewhere."""
    if not paths or detection.exclude is None:
        return Arguments()
    globs = ["./" + re.sub(r"[][*{}\\,]", "?", path) for path in paths]
    return Arguments([[detection.exclude, shlex.quote(",".join(globs))]])


def _fails_on_warnings(assignment: Assignment) -> bool:
    pattern = assignment.tool.detection.fails_on_warnings
    call = assignment.call
    return bool(pattern and call and regex.search(pattern, call.line, timeout=5))


def _is_older(wanted: Dependency | None, version: str) -> bool:
    try:
        return bool(wanted and wanted.pinned and Version(wanted.pinned) < Version(version))
    except InvalidVersion:
        return False


def tools_for(assignment: Assignment, wanted: Dependency | None) -> list[dict[str, Any]]:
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
    project = assignment.project
    file = assignment.call.task.file if assignment.call else None
    dependencies = fetched_by(call for call in project.calls if call.task.file == file)
    dependencies |= project.declarations(assignment.language).dependencies
    plugins = [it for it in dependencies.values() if pattern and regex.fullmatch(pattern, it.name)]
    exact = [locked(project.folder, plugin.name) or plugin for plugin in plugins]
    return [plugin.name + plugin.versions for plugin in exact]
