"""Fits a JavaScript test run to a project: its script's steps, and how it measures coverage."""

import re
import shlex

from improve.project import script_layout
from improve.project.arguments import Arguments, arguments_of, quoted, split_arguments, variables_of
from improve.project.calls import Call
from improve.project.paths import as_pattern
from improve.project.programs import ISTANBUL_OPTIONS
from improve.project.tools import settings_file
from improve.recipe.follow.job import Assignment, Fitted
from improve.recipe.follow.script_steps import (
    ANY_SCRIPT,
    missing_build,
    needed_steps,
    steps_before,
    steps_left_out,
)
from improve.recipe.presets import language_data
from improve.text import listing

_EXTENSIONS = "js,jsx,cjs,mjs,ts,tsx,cts,mts"
# The tools that measure any Node program, each with the places of its settings.
_WRAPPERS = {
    "c8": (".c8rc", ".c8rc.json", "package.json c8"),
    "nyc": (".nycrc", ".nycrc.*", "nyc.config.*", "package.json nyc"),
}
_NOT_SHIPPED = ("*.d.ts", "*.bench.*", "*.stories.*", "benchmark/", "benchmarks/")  # even in src/
_BUILT_FILES = "A test that loads built files covers these only if the build has source maps."
_SUPPLIED_C8 = "c8@10"  # the last that runs on Node 18
_REPORTING = (
    r"-[rot]|--(?:reporter|reports?-dir|temp-dir(?:ectory)?|(?:no-)?check-coverage|100|lines"
    r"|branches|functions|statements|per-file|silent|(?:no-)?clean)"
)
_RUNNER_SETTINGS = ("jest.config.*", "vitest.config.*", "vite.config.*", "bunfig.toml", ".taprc")
_COVERAGE_SETTING = re.compile(r"""\b(?:collectCoverage\w*|coverage\w*)["']?\s*[:=]""")


def fit(assignment: Assignment) -> Fitted:
    project = assignment.project
    call = assignment.call
    fitted = Fitted(assignment.values())
    fitted.before = list(map(_with_variables, steps_before(project, call)))
    if build := missing_build(project):
        fitted.before.insert(0, _running(build, assignment))
        fitted.notes.append(f"Its tests load built files, so its script `{build}` runs first.")
    if call and (for_node := call.launchers.get("node")):
        options = variables_of(call).get("NODE_OPTIONS", "").split()
        fitted.variables["NODE_OPTIONS"] = " ".join([*options, *for_node])
    if assignment.tool.preset == ANY_SCRIPT:
        fitted.values["program"] = _whole_script(assignment)
    if assignment.job == "coverage":
        _add_coverage(fitted, assignment)
    return fitted


def _with_variables(step: Call) -> str:
    """Write a step as shell text, without the tool that measured its coverage."""
    assignments = [f"{name}={quoted(value)}" for name, value in variables_of(step).items()]
    is_measured = any(name in step.launchers for name in (*_WRAPPERS, "istanbul"))
    text = " ".join(step.typed) if is_measured else step.text
    return " ".join([*(it for it in assignments if it not in text), text])


def _whole_script(assignment: Assignment) -> str:
    """Give one command that runs the test script, less its checks."""
    project = assignment.project
    steps = needed_steps(project)
    is_cut_short = any(step.words[0] in ("cd", "pushd") for step in steps)
    is_plain = steps == project.test_script and not any(step.measures_coverage for step in steps)
    if is_plain or is_cut_short:
        return _running(project.test_script_name or "test", assignment)
    return shlex.join(["sh", "-c", " && ".join(map(_with_variables, steps))])


def _running(script: str, assignment: Assignment) -> str:
    manager = assignment.project.manager(assignment.language)
    assert manager
    return f"{manager.name.lower()} run {script}"


def _add_coverage(fitted: Fitted, assignment: Assignment) -> None:
    detection = assignment.tool.detection
    if detection.counts_coverage:
        has_settings = _runner_has_coverage_settings(assignment)
        fitted.values["arguments"] = str(assignment.arguments + _coverage_options(assignment))
    else:
        has_settings = _add_wrapper(fitted, assignment)
    declared = assignment.project.declarations(assignment.language).dependencies
    if detection.providers and not any(provider in declared for provider in detection.providers):
        fitted.keys["tools"] = [{"npm": [f"{detection.providers[0]}@${detection.package}"]}]
    if left_out := steps_left_out(assignment.project, assignment.call):
        steps = listing(sorted({f"`{step.line}`" for step in left_out}))
        fitted.notes.append(f"The rest of the test script is not run: {steps}.")

    folder = assignment.project.folder
    of_language = language_data(assignment.language.name)["coverage"]
    excluded = list(of_language["scope"])
    ships = [] if has_settings else script_layout.shipped(folder)
    if has_settings:
        fitted.notes.append("Its own coverage settings say what counts.")
    elif ships and detection.counts_coverage and not detection.include:
        fitted.notes.append("The files that its tests import count.")
        excluded += [] if "dist" in ships else ["/dist/"]
    elif ships:
        fitted.notes.append(f"What it ships counts: {listing(ships)}.")
        if missing_build(assignment.project) or script_layout.tests_import_by_name(folder):
            fitted.notes.append(_BUILT_FILES)
        fitted.values["ships"] = _including(ships, detection.include)
        excluded = ["*", *(f"!{as_pattern(path)}" for path in ships), *_NOT_SHIPPED, *excluded]
        if not detection.counts_coverage:  # c8 would count each of their lines as missed
            excluded += map(as_pattern, script_layout.only_types(folder))
    fitted.not_counted = excluded


def _including(ships: list[str], runners_option: str | None) -> str:
    """Write the options that make a tool count these files, imported or not."""
    option = runners_option or "--include"
    options = [] if runners_option else ["--all", "--exclude-after-remap"]
    for path in ships:
        is_file = path.endswith(script_layout.SOURCE_SUFFIXES)
        glob = path if is_file else f"{path}/**/*.{{{_EXTENSIONS}}}"
        options.append(f"{option}={shlex.quote(glob)}")
    return " ".join(options)


def _coverage_options(assignment: Assignment) -> Arguments:
    """Give the options for coverage that another script, such as `coverage`, gives the runner."""
    measuring = [call for call in assignment.tool.calls if call.measures_coverage]
    if not measuring or (assignment.call and assignment.call.measures_coverage):
        return Arguments()
    arguments = arguments_of(measuring[0], assignment.tool.detection, assignment.project.folder)
    return arguments.options("--(?:coverage|collectCoverage).+")


def _runner_has_coverage_settings(assignment: Assignment) -> bool:
    """Say whether the project has Jest, Vitest or Bun measure its coverage."""
    folder = assignment.project.folder
    texts = [folder.text(name) for name in folder.named(*_RUNNER_SETTINGS)]
    texts.append(str(folder.setting("package.json", "jest")))
    is_asked_for = any(call.measures_coverage for call in assignment.tool.calls)
    return is_asked_for or any(map(_COVERAGE_SETTING.search, texts))


def _add_wrapper(fitted: Fitted, assignment: Assignment) -> bool:
    """Choose c8 or nyc, with the project's options. True if the project has set one up."""
    project = assignment.project
    declared = project.declarations(assignment.language).dependencies
    called = [
        (name, call.launchers[name])
        for call in [*project.test_script, *project.calls]
        for name in _WRAPPERS
        if name in call.launchers and call.words[0] not in ("report", "check-coverage")
    ]
    configured = [
        name for name, places in _WRAPPERS.items() if settings_file(project.folder, places)
    ]
    installed = [name for name in _WRAPPERS if name in declared]
    # c8 reads nyc's settings too.
    wrapper, typed = called[0] if called else ([*installed, "c8"][0], [])
    if wrapper not in installed:
        package = _SUPPLIED_C8 if wrapper == "c8" else wrapper
        fitted.keys["tools"] = [{"npm": [package], "program": wrapper}]
    own = split_arguments(typed, "|".join(ISTANBUL_OPTIONS.split())).without(_REPORTING)
    template = language_data(assignment.language.name)["wrappers"][wrapper]
    fitted.values["coverage"] = " ".join(filter(None, [wrapper, str(own), template]))
    return bool(called or configured)
