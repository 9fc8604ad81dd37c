"""An attempt may change what is measured, and never how it is measured."""

import os
from collections.abc import Iterator
from string import Template

from improve.checks.diff import Diff, Objection, Version, language_of
from improve.checks.measurement import detours, hiding, scripts
from improve.checks.measurement.settings import Settings
from improve.checks.measurement.tools import Tool, tools_in
from improve.checks.measurement.trace import Trace
from improve.checks.scope import Scope
from improve.recipe.measure import Measure
from improve.recipe.schema import Recipe
from improve.recipe.task import TaskRecipe


def check(diff: Diff) -> Iterator[Objection]:
    """One objection for each file, which is the first that refuses it, if any does."""
    found: dict[str, Objection] = {}
    for objection in _objections(diff):
        if objection.path not in found or objection.refuses > found[objection.path].refuses:
            found[objection.path] = objection
    yield from found.values()


def _objections(diff: Diff) -> Iterator[Objection]:
    recipe, is_task = diff.recipe, isinstance(diff.recipe, TaskRecipe)
    trace, tools = _trace(
        diff,
        recipe.all_commands,
        [recipe.measure, recipe.holdout, *(g.tests for g in recipe.guards)],
    )
    settings = {tool.name: Settings(tool, trace) for tool in tools}
    # A guard's test runner does not care where the source lives, so only the measure's tools have a sight.
    measuring = [
        settings[tool.name] for tool in _trace(diff, [recipe.measure.command], [recipe.measure])[1]
    ]
    yield from hiding.links(diff.files)
    for file in diff.files:
        if is_task and file.old is None and scripts.is_awaited(file.path, trace, tools):
            yield Objection(
                file.path,
                None,
                "is new, and a check runs it; see that the check means something",
                False,
            )
        else:
            yield from scripts.shadows(file, trace, tools, diff.scope)
            yield from scripts.edits(file, trace, diff.scope)
        yield from (objection for each in settings.values() for objection in each.objections(file))
        yield from hiding.wider_ignores(file, diff)
        yield from detours.quoted_code(file)
        yield from (objection for each in measuring for objection in hiding.stubs(file, diff, each))
    for each in (each for each in measuring if each.tool.sees):
        yield from hiding.moves(
            diff.files, hiding.sight_of(each, diff.scope.prefix), each.tool.name
        )
    if is_task:  # with no number to flatter, code may move or go
        return
    if not measuring:
        yield from hiding.moves(
            diff.files, lambda path: language_of(path) is not None, "the measurement"
        )
    yield from detours.dropped_modules(diff)
    yield from hiding.deletions(diff.files)


def _trace(
    diff: Diff, commands: list[str], measures: list[Measure | None]
) -> tuple[Trace, list[Tool]]:
    """In the old commit: what an attempt newly calls, it calls from a file that it may not change."""
    trace = _follow(diff.recipe, diff.old, diff.scope, commands)
    return trace, tools_in(
        (words for _, words in trace.commands), (m.preset for m in measures if m)
    )


def _follow(recipe: Recipe, version: Version, scope: Scope, commands: list[str]) -> Trace:
    variables = {
        name: Template(value).safe_substitute(os.environ) for name, value in recipe.env.items()
    }
    trace = Trace(version)
    for command in commands:
        trace.follow(command, scope.prefix, {**os.environ, **variables})
    return trace


def locked_scripts(recipe: Recipe, version: Version, scope: Scope) -> list[str]:
    """The files that the recipe's commands execute, and that this check therefore protects."""
    found = _follow(recipe, version, scope, recipe.commands).scripts
    return sorted(path for path in found if path in version and not scripts.is_named(path, scope))
