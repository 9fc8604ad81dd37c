"""Sorts the steps of a package's test script into builds, test runs and checks."""

import re
from collections.abc import Mapping

from improve.project.calls import Call
from improve.project.facts import Project
from improve.project.programs import name_of
from improve.project.script_layout import tests_need_a_build
from improve.project.tasks import package_scripts
from improve.project.tools import Detection

ANY_SCRIPT = "test-script"  # the preset for a script whose runner has none

# Such a step checks the code or reports on a run. It is no test, and no test needs it.
_CHECK = re.compile(
    r"(?:eslint|prettier|xo|(?:semi|ts-|neo)?standard|biome|oxlint|oxfmt|dprint|jshint|jscs|tslint"
    r"|stylelint|markdownlint[\w-]*|remark|eclint|editorconfig-checker|cspell|knip|publint|attw"
    r"|tsd|tstyche|dtslint|flow|size-limit|codecov|coveralls|aud|npm audit"
    r"|installed-check|cost-of-modules|echo|date|rimraf \S*coverage"
    r"|(?:nyc|c8|istanbul) (?:report|check-coverage)|report|check-coverage)(?: |$)"
    r"|(?:vue-)?tsc .*--noEmit"
)
_CHECKING_SCRIPT = re.compile(
    r"(?:^|[:_.-])(?:pre|post)?(?:\w*lint|format|prettier|style|typecheck|typescript|typings|types?)"
    r"(?:$|[:_.-])"
)
_NEEDS_A_BROWSER = re.compile(
    r"\b(?:browsers?|headless|karma|airtap|zuul|mochify|web-test-runner|wtr|cypress|playwright)\b"
)
_BUILD = re.compile("build|compile|generate")
_RUNS_TESTS = re.compile(r"(?:node|tsx|bun|jest|vitest|_?mocha|ava|tape?)(?: |$)")
_KNOWN_RUNNER = re.compile(r"(?:node.* --test|bun test|jest|vitest|_?mocha|ava|tape?)(?: |$)")


def is_check(call: Call) -> bool:
    if call.task.name.startswith("test") and _RUNS_TESTS.match(call.line):
        return False  # as in a script `test:format`, for the tests of a formatter
    is_named_so = _CHECKING_SCRIPT.search(call.task.name) and not _BUILD.search(call.task.name)
    return bool(_CHECK.match(call.line) or is_named_so)


def needed_steps(project: Project) -> list[Call]:
    """List the steps that build or test. What a pipe feeds only lays their output out."""
    steps = [step for step in project.test_script if not is_check(step) and not step.is_piped_into]
    # Where the tests run in Node and then in a browser, the first will do.
    in_node = [step for step in steps if not needs_a_browser(step)]
    return in_node if any(_KNOWN_RUNNER.match(step.line) for step in in_node) else steps


def needs_a_browser(step: Call) -> bool:
    if _KNOWN_RUNNER.match(step.line) or _BUILD.search(step.task.name):
        return False
    options = [word for word in step.words[1:] if word.startswith("--")]
    names = " ".join([step.task.name, name_of(step.words[0]), *options])
    return bool(_NEEDS_A_BROWSER.search(names))


def runner_calls(project: Project, runners: Mapping[str, Detection]) -> list[tuple[str, Call]]:
    """List the test script's calls of these runners, each with its preset."""
    return [
        (preset, step)
        for step in needed_steps(project)
        for preset, detection in runners.items()
        if detection.language == "javascript" and detection.program_size(step)
    ]


def widest(calls: list[Call]) -> Call:
    """Of several calls of one runner, choose that which is most likely to run the whole suite."""
    return min(calls, key=lambda call: (not call.measures_coverage, len(call.words)))


def steps_before(project: Project, call: Call | None, runner: Detection) -> list[Call]:
    """List what the test script prepares ahead of a call, such as a build."""
    steps = needed_steps(project)
    if call not in steps:
        return []
    return [step for step in steps[: steps.index(call)] if not runner.program_size(step)]


def steps_left_out(project: Project, call: Call | None, runner: Detection) -> list[Call]:
    """List what does not run when only this call does, with the steps that prepare it."""
    steps = needed_steps(project)
    if call not in steps:
        return []
    run = [*steps_before(project, call, runner), call]
    return [step for step in steps if step not in run]


def missing_build(project: Project) -> str | None:
    """Name the script that builds what the tests run, if the test script does not call it."""
    scripts = package_scripts(project.folder)
    steps = needed_steps(project)
    name = next((name for name in ("compile", "build") if name in scripts), None)
    if name is None or any(_BUILD.search(f"{it.task.name} {it.line}") for it in steps):
        return None
    if any(name_of(step.words[0]) == "tsc" for step in steps):
        return None
    runners = [step for step in steps if _RUNS_TESTS.match(step.line)]
    arguments = [word for step in runners for word in step.words[1:]]
    return name if tests_need_a_build(project.folder, arguments) else None
