"""Builds what `gates: true` stands for: the project's formatters, linters and type checkers."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from improve.project.calls import Call
from improve.project.facts import Project
from improve.project.tools import FoundTool, Strength
from improve.project.trace import programs_started_by
from improve.recipe.follow import keys_of
from improve.recipe.follow.choice import Presets, detections_for, in_language
from improve.recipe.follow.formatters import formatters_of, with_known_suffixes
from improve.recipe.follow.job import CHECKING, Assignment
from improve.recipe.presets import bundled_presets, presets_named_in, settings_options
from improve.recipe.schema import Recipe
from improve.recipe.tools import ToolEntry
from improve.text import listing

_Keys = dict[str, Any]
_MOST_CALLS = 4  # of one tool
# Checking tools that have no preset, for the report to name as not run.
_OTHER_CHECKS = re.compile(
    r"(?:attw|bandit|cargo (?:audit|deny)|cspell|deptry|dprint|gofumpt|goimports|knip"
    r"|markdownlint[\w-]*|publint|pydocstyle|pyrefly|pytype|shellcheck|staticcheck|stylelint"
    r"|svelte-check|tsd|tstyche|vulture|yamllint|yapf)(?= |$)"
)


def gate_keys(recipe: Recipe, project: Project, written: _Keys) -> _Keys:
    """Give the keys to add to a recipe. `written` are those that its files hold."""
    keys: _Keys = {"format": [with_known_suffixes(formatter) for formatter in recipe.format]}
    if not recipe.gates:
        return keys

    presets = bundled_presets()
    guards = []
    tools = []
    used = []
    for checker in _enforced(project, presets):
        its_keys = keys_of(checker, presets)
        measure = its_keys["measure"]
        is_a_further_call = checker.tool in used
        if is_a_further_call and not _has_this_very_command(recipe, measure):
            guards.append({"findings": measure, "optional": True, "name": _name_of(checker)})
        elif not _is_run_already(measure, recipe, written):
            guards.append({"findings": measure, "optional": True})
        tools += [_like_its_hook(tool, checker, recipe) for tool in its_keys.get("tools", [])]
        used.append(checker.tool)

    if written.get("format") is None:
        formatters = formatters_of(project)
        keys["format"] = [formatter.section for formatter in formatters]
        settings = [glob for formatter in formatters for glob in formatter.protect]
        keys["protect"] = [glob for glob in settings if glob not in recipe.protect]
        tools += [tool for formatter in formatters for tool in formatter.tools]
        used += [formatter.tool for formatter in formatters]
    if written.get("other_checks") is None:
        keys["other_checks"] = _other_checks(project, used, recipe)
    return keys | {"guards": guards, "tools": _new_tools(tools, recipe.tools)}


def keys_for_a_check(recipe: Recipe, project: Project) -> _Keys:
    """Give the guards and tools with which `improve check` runs a recipe.

    A linter that the project only configures counts too. Nothing is formatted.
    """
    data = recipe.as_data()
    commands = [formatter.command for formatter in recipe.format]
    formatters = {program for command in commands for program in programs_started_by(command)}
    formatters -= {program for it in recipe.commands for program in programs_started_by(it)}
    needed = [tool for tool in recipe.tools if tool.program not in formatters]
    tools = [tool.model_dump(exclude_none=True) for tool in needed]
    guards = data["guards"]
    presets = bundled_presets()
    for linter in _only_configured(project, presets) if recipe.gates else ():
        its_keys = keys_of(linter, presets)
        if not _is_run_already(its_keys["measure"], recipe, {}):
            guards.append({"findings": its_keys["measure"], "optional": True})
            tools += _new_tools(its_keys.get("tools", []), needed)
    return {"guards": guards, "tools": tools, "format": []}


def _only_configured(project: Project, presets: Presets) -> Iterator[Assignment]:
    """Yield the linter of each language for which the project has settings, and runs none."""
    detections = detections_for("lint", presets)
    for language in project.languages:
        linter = in_language("lint", project, language, detections)
        if linter and linter.tool.strength == Strength.CONFIGURED:
            yield linter


def _enforced(project: Project, presets: Presets) -> Iterator[Assignment]:
    for job in CHECKING:
        detections = detections_for(job, presets)
        for language in project.languages:
            for tool in project.tools(language, detections):
                if project.declarations(language).enforces(tool):
                    calls: list[Call | None] = [*tool.calls] or [None]
                    yield from _one_for_each_settings_file(
                        [Assignment(job, project, language, tool, call) for call in calls]
                    )


def _one_for_each_settings_file(checkers: list[Assignment]) -> list[Assignment]:
    """Keep the everyday call, and each that names other settings, as `tsc -p tests` does."""
    everyday, *others = checkers
    by_settings = {_other_settings(everyday): everyday}
    for checker in others:
        if settings := _other_settings(checker):
            by_settings.setdefault(settings, checker)
    return list(by_settings.values())[:_MOST_CALLS]


def _other_settings(checker: Assignment) -> tuple[str, ...]:
    """Give the settings files that a call names, without those that the tool reads anyway."""
    usual = {".", *(entry.split()[0] for entry in checker.tool.detection.settings)}
    named = checker.arguments.values(settings_options(checker.tool.preset))
    return tuple(path for path in map(posixpath.normpath, named) if path not in usual)


def _name_of(checker: Assignment) -> str:
    return f"{checker.tool.detection.name} with {listing(_other_settings(checker))}"


def _has_this_very_command(recipe: Recipe, gate: _Keys) -> bool:
    return gate["command"] in (recipe.measure.command, *map(str, recipe.findings_guards))


def _is_run_already(gate: _Keys, recipe: Recipe, written: _Keys) -> bool:
    """Say whether the measure command, or a `findings` guard of the recipe's, is this gate."""
    for guard in recipe.findings_guards:
        assert guard.findings
        if gate["preset"] in (guard.findings.preset, *presets_named_in(str(guard))):
            return True
    if gate["command"] == recipe.measure.command:
        return True
    # A command of the recipe's own may check fewer rules or files than the project does.
    measure = written.get("measure")
    has_its_own_command = isinstance(measure, dict) and measure.get("command")
    return gate["preset"] == recipe.measure.preset and not has_its_own_command


def _like_its_hook(tool: _Keys, checker: Assignment, recipe: Recipe) -> _Keys:
    """Keep the project's packages from a type checker to which pre-commit would not show them."""
    hook = checker.tool.hook
    if checker.job != "types" or hook is None or hook.is_local:
        return tool
    is_the_recipes_too = any(tool["program"] in programs_started_by(it) for it in recipe.commands)
    return tool if is_the_recipes_too else tool | {"isolated": True}


def _new_tools(wanted: list[_Keys], present: list[ToolEntry]) -> list[_Keys]:
    """Keep one version of each program: the first that is asked for."""
    entries = list(present)
    added = []
    for tool in wanted:
        entry = ToolEntry.model_validate(tool)
        earlier = [other for other in entries if other.program == entry.program]
        if not earlier or (_has_a_version(entry) and not any(map(_has_a_version, earlier))):
            entries.append(entry)
            added.append(tool | {"optional": True})
    return added


def _has_a_version(tool: ToolEntry) -> bool:
    first = [*tool.pip, *tool.npm][0]
    return bool(re.search(r"(?<!^)[@=<>~]", first))


def _other_checks(project: Project, used: list[FoundTool], recipe: Recipe) -> list[str]:
    hooks = [tool.hook for tool in used]
    names = [hook.id for hook in project.hooks if hook not in hooks and hook.repository != "meta"]
    for call in project.calls:
        if found := _OTHER_CHECKS.match(call.line):
            names.append(found[0])
    commands = [*recipe.commands, *(formatter.command for formatter in recipe.format)]
    run_anyway = {program for command in commands for program in programs_started_by(command)}
    return [name for name in dict.fromkeys(names) if name not in run_anyway]
