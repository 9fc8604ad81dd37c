"""Finds the formatters that a project runs, and the files that it runs each on."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from improve.project.arguments import arguments_of, unquoted
from improve.project.calls import Call, calls_in
from improve.project.facts import Project
from improve.project.languages import LANGUAGES
from improve.project.programs import runs_tool
from improve.project.settings import texts_in
from improve.project.tasks import DeclaredTask, package_scripts
from improve.project.tools import Detection, FoundTool
from improve.project.trace import commands_started_by
from improve.recipe.follow.checkers import tools_for
from improve.recipe.follow.command import written_out
from improve.recipe.follow.job import Assignment, Fitted
from improve.recipe.formatter import Formatter
from improve.recipe.presets import formatter_data
from improve.recipe.tools import NpmPackage

_Keys = dict[str, Any]
_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_BRACES = 3  # in one glob
_NO_PLAIN_GLOB = re.compile(r"[$(]|^/|\.\.|^\.$")


class _KnownFormatter(BaseModel):
    """A file in recipes/formatters. docs/reference/presets.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    command: str
    suffixes: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    detect: Detection

    @property
    def include(self) -> list[str]:
        return [rf"\.(?:{'|'.join(self.suffixes)})$"] if self.suffixes else []


@dataclass(frozen=True)
class FoundFormatter:
    """A formatter of the project's, and the recipe keys that go with it."""

    tool: FoundTool
    section: _Keys  # an entry of `format`
    tools: list[_Keys]
    protect: tuple[str, ...]


@cache
def _known() -> list[_KnownFormatter]:
    """List the formatters in the order in which they run."""
    known = map(_KnownFormatter.model_validate, formatter_data())
    return sorted(known, key=lambda formatter: formatter.detect.order)


def formatters_of(project: Project) -> list[FoundFormatter]:
    found: dict[str, FoundFormatter] = {}
    on_commit = list(_lint_staged_calls(project))
    for known in _known():
        name = known.detect.name
        if name not in found and (formatter := _as_run_by(project, known, on_commit)):
            found[name] = formatter
    return list(found.values())


def with_known_suffixes(formatter: Formatter) -> _Keys:
    """Keep a recipe's own formatter to its language: Black would rewrite a JSON file too."""
    section = formatter.model_dump(exclude_none=True)
    if formatter.files or formatter.include:
        return section
    commands = commands_started_by(formatter.command)
    named = [
        known
        for known in _known()
        if any(runs_tool(words, known.detect.call or known.detect.program) for words in commands)
    ]
    if named and all(known.suffixes for known in named):
        suffixes = {suffix for known in named for suffix in known.suffixes}
        section["files"] = [f"*.{suffix}" for suffix in sorted(suffixes)]
    return section


def _lint_staged_calls(project: Project) -> Iterator[Call]:
    """Yield the commands that lint-staged runs before a commit, each with its glob as a path."""
    folder = project.folder
    table = folder.table("package.json", "lint-staged") or folder.table(".lintstagedrc.json")
    for glob, commands in table.items():
        files = shlex.quote(glob if "/" in glob else f"**/{glob}")
        for command in texts_in(commands):
            task = DeclaredTask("package.json", "lint-staged", f"{command} {files}")
            yield from calls_in(task, package_scripts(folder))


def _as_run_by(
    project: Project, known: _KnownFormatter, on_commit: list[Call]
) -> FoundFormatter | None:
    detection = known.detect
    language = LANGUAGES[detection.language]
    declarations = project.declarations(language)
    tool = declarations.find(detection.name, detection)
    calls = tool.calls[:1]
    if tool.hook is None:
        calls = [*declarations.every_call(detection), *filter(detection.program_size, on_commit)]
        calls = [call for call in calls if {"--version", "--help"}.isdisjoint(call.words)]
    if not calls and detection.default and language in project.languages:
        calls = list(calls_in(DeclaredTask("", "", detection.program), {}))
    if not calls:
        return None

    tool = replace(tool, calls=calls)
    assignment = Assignment("lint", project, language, tool, calls[0])
    values = assignment.values()
    if detection.name in _MORE_OPTIONS:
        values["options"] = _MORE_OPTIONS[detection.name](assignment)
    section: _Keys = {
        "command": written_out(known.command, Fitted(values)),
        "name": detection.name,
        "files": _files_named_by(calls, assignment),
        "include": known.include,
        "optional": True,
    }
    if hook := tool.hook:
        section["include"] += hook.wanted + hook.wanted_types
        section["exclude"] = hook.unwanted + hook.unwanted_types
    try:
        Formatter.model_validate(section)
    except ValidationError:  # the project's own pattern is broken, so its hook cannot run either
        return None
    return FoundFormatter(tool, section, _tools(assignment), known.protect)


def _files_named_by(calls: list[Call], assignment: Assignment) -> list[str]:
    """Give globs for the paths that any of these calls gets. None at all stands for every file."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for call in calls:
        arguments = arguments_of(call, assignment.tool.detection, assignment.project.folder)
        operands = [unquoted(word) for word in arguments.operands]
        paths = [posixpath.normpath(word) for word in operands if not word.startswith("!")]
        if not paths or any(map(_NO_PLAIN_GLOB.search, paths)):
            wanted.append("*")
        else:
            wanted += [f"/{glob}" for path in paths for glob in _without_braces(path)]
        left_out = [posixpath.normpath(word[1:]) for word in operands if word.startswith("!")]
        unwanted += [f"!/{glob}" for path in left_out for glob in _without_braces(path)]
    if "*" in wanted:
        wanted = ["*"] if unwanted else []
    return list(dict.fromkeys(wanted + unwanted))


def _without_braces(glob: str, depth: int = 0) -> list[str]:
    braces = _BRACES.search(glob)
    if braces is None or depth == _MOST_BRACES:
        return [glob]
    globs = [glob[: braces.start()] + it + glob[braces.end() :] for it in braces[1].split(",")]
    return [plain for one in globs for plain in _without_braces(one, depth + 1)]


def _tools(assignment: Assignment) -> list[_Keys]:
    tool = assignment.tool
    package = tool.detection.package
    hook = tool.hook
    if assignment.language.registry != "npm" or not package or not hook or hook.is_local:
        return tools_for(assignment, assignment.project.requirement(assignment.language, tool))
    packages = {package: NpmPackage(package, hook.version_of(package) or "")}
    for text in hook.packages:
        with suppress(ValueError):
            parsed = NpmPackage.parse(text)
            packages[parsed.name] = parsed
    return [{"npm": list(map(str, packages.values())), "program": assignment.program.split()[0]}]


def _options_of_black(assignment: Assignment) -> str:
    """Black skips what is excluded only as it searches a folder, and it is given files here."""
    options = assignment.arguments.options()
    if assignment.tool.hook:  # which gives it files too
        return str(options)
    settings = assignment.project.folder.table("pyproject.toml", "tool", "black")
    patterns = []
    for name in ("exclude", "extend-exclude", "force-exclude"):
        in_settings = settings.get(name) or settings.get(name.replace("-", "_"))
        patterns += options.values(f"--{name}") or texts_in(in_settings)
    if not patterns:
        return str(options)
    return f"{options} --force-exclude {shlex.quote('|'.join(patterns))}"


def _options_of_rustfmt(assignment: Assignment) -> str:
    """Give the toolchain and the edition, as `cargo fmt` does."""
    assert assignment.call
    folder = assignment.project.folder
    toolchain = [word for word in assignment.call.words[1:2] if word.startswith("+")]
    manifests = [path for path in folder.paths if posixpath.basename(path) == "Cargo.toml"]
    editions = []
    for manifest in sorted(manifests, key=len):
        editions += texts_in(folder.setting(manifest, "package", "edition"))
        editions += texts_in(folder.setting(manifest, "workspace", "package", "edition"))
    edition = ["--edition", editions[0]] if editions else []
    options = assignment.arguments.options("--config(?:-path)?")
    return f"{shlex.join([*toolchain, *edition])} {options}"


# By name, for the formatters that need more than the options of the project's call.
_MORE_OPTIONS: dict[str, Callable[[Assignment], str]] = {
    "Black": _options_of_black,
    "rustfmt": _options_of_rustfmt,
}
