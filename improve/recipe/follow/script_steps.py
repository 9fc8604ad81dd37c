"""Sorts the steps of a package's test script into builds, test runs and checks."""

import re
from collections.abc import Mapping

from improve.project.calls import Call
from improve.project.facts import Project
from improve.project.tools import Detection

ANY_SCRIPT = "test-script"  # the preset for a script whose runner has none

# Such a step checks the code or reports on a run. It is no test, and no test needs it.
_CHECK = re.compile(
    r"(?:eslint|prettier|xo|(?:semi|ts-|neo)?standard|biome|oxlint|oxfmt|dprint|jshint|jscs|tslint"
    r"|stylelint|markdownlint[\w-]*|remark|eclint|editorconfig-checker|cspell|knip|publint|attw"
    r"|tsd|tstyche|dtslint|flow|size-limit|codecov|coveralls|aud|npm audit"
    r"|installed-check|echo|rimraf \S*coverage"
    r"|(?:nyc|c8|istanbul) (?:report|check-coverage)|report|check-coverage)(?: |$)"
    r"|(?:vue-)?tsc .*--noEmit"
)
_CHECKING_SCRIPT = re.compile(
    r"(?:^|[:_.-])(?:pre|post)?(?:\w*lint|format|prettier|style|typecheck|typescript|typings|types?)"
    r"(?:$|[:_.-])"
)
_BUILD = re.compile("build|compile|generate")
_RUNS_TESTS = re.compile(r"(?:node|tsx|bun|jest|vitest|_?mocha|ava|tape?)(?: |$)")


def is_check(call: Call) -> bool:
    if call.task.name.startswith("test") and _RUNS_TESTS.match(call.line):
        return False  # as in a script `test:format`, for the tests of a formatter
    is_named_so = _CHECKING_SCRIPT.search(call.task.name) and not _BUILD.search(call.task.name)
    return bool(_CHECK.match(call.line) or is_named_so)


def needed_steps(project: Project) -> list[Call]:
    """List the steps that build or test. What a pipe feeds only lays their output out."""
    return [step for step in project.test_script if not is_check(step) and not step.is_piped_into]


def runner_calls(project: Project, runners: Mapping[str, Detection]) -> list[tuple[str, Call]]:
    """List the test script's calls of these runners, each with its preset."""
    return [
        (preset, step)
        for step in needed_steps(project)
        for preset, detection in runners.items()
        if detection.language == "javascript" and detection.program_size(step)
    ]


def steps_before(project: Project, call: Call | None) -> list[Call]:
    """List what the test script runs ahead of a call, such as a build."""
    steps = needed_steps(project)
    return steps[: steps.index(call)] if call in steps else []


def steps_after(project: Project, call: Call | None) -> list[Call]:
    steps = needed_steps(project)
    return steps[steps.index(call) + 1 :] if call in steps else []
