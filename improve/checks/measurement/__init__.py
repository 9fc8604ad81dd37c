"""Checks that an attempt changes what is measured, and never how it is measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from improve.checks.diff import Diff, FileDiff, Objection, Version
from improve.checks.measurement import detours, hiding, scripts
from improve.checks.measurement.settings import ToolSettings
from improve.checks.measurement.tools import MeasuringTool, tools_in
from improve.checks.scope import Scope
from improve.project.trace import Trace
from improve.recipe.measure import Measure
from improve.recipe.schema import Kind, Recipe
from improve.source import language_of


@dataclass(frozen=True)
class _Setup:
    """How attempts are judged, as the old commit has it.

    That is enough: what an attempt newly calls, it calls from a file that it may not change.
    """

    diff: Diff
    trace: Trace  # of all the recipe's commands
    settings: list[ToolSettings]  # of the tools that those run
    # Of the measure command's tools alone. A guard's test runner does not mind where code lives.
    measuring: list[ToolSettings]

    @property
    def tools(self) -> list[MeasuringTool]:
        return [settings.tool for settings in self.settings]


def check(diff: Diff) -> Iterator[Objection]:
    """Yield one objection for each file: the first that refuses it, if any does."""
    setup = _setup(diff)
    found: dict[str, Objection] = {}
    for rule in _RULES[diff.recipe.kind]:
        for objection in rule(setup):
            first = found.setdefault(objection.path, objection)
            if objection.refuses and not first.refuses:
                found[objection.path] = objection
    yield from found.values()


def locked_scripts(recipe: Recipe, version: Version, scope: Scope) -> list[str]:
    """List the files that the recipe's commands execute, and that this check therefore protects."""
    trace = Trace(version)
    trace.follow_all(recipe.commands, scope.prefix, recipe.env)
    return sorted(
        path for path in trace.scripts if path in version and not scripts.is_named(path, scope)
    )


def _setup(diff: Diff) -> _Setup:
    recipe = diff.recipe
    measures = [recipe.measure, recipe.holdout, *(guard.tests for guard in recipe.guards)]
    trace, tools = _follow(diff, recipe.all_commands, measures)
    measuring = tools
    if recipe.all_commands != [recipe.measure.command]:
        _, measuring = _follow(diff, [recipe.measure.command], [recipe.measure])
    settings = {tool.name: ToolSettings(tool, trace) for tool in tools}
    return _Setup(diff, trace, list(settings.values()), [settings[tool.name] for tool in measuring])


def _follow(
    diff: Diff, commands: list[str], measures: list[Measure | None]
) -> tuple[Trace, list[MeasuringTool]]:
    trace = Trace(diff.old)
    trace.follow_all(commands, diff.scope.prefix, diff.recipe.env)
    presets = [measure.preset for measure in measures if measure and measure.preset]
    return trace, tools_in([words for _, words in trace.commands], presets)


_Rule = Callable[[_Setup], Iterator[Objection]]
_FileRule = Callable[[_Setup, FileDiff], Iterator[Objection]]


def _for_each_file(*rules: _FileRule) -> _Rule:
    def apply(setup: _Setup) -> Iterator[Objection]:
        for file in setup.diff.files:
            for rule in rules:
                yield from rule(setup, file)

    return apply


def _scripts(setup: _Setup, file: FileDiff) -> Iterator[Objection]:
    yield from scripts.shadows(file, setup.trace, setup.tools, setup.diff.scope)
    yield from scripts.edits(file, setup.trace, setup.diff.scope)


def _existing_scripts(setup: _Setup, file: FileDiff) -> Iterator[Objection]:
    """Like `_scripts`, but the worker may write a script that a check names and that is missing."""
    if file.old is None and scripts.is_awaited(file.path, setup.trace, setup.tools):
        message = "is new, and a check runs it; see that the check means something"
        yield Objection(file.path, None, message, refuses=False)
    else:
        yield from _scripts(setup, file)


def _settings(setup: _Setup, file: FileDiff) -> Iterator[Objection]:
    for settings in setup.settings:
        yield from settings.objections(file)


def _hidden_code(setup: _Setup, file: FileDiff) -> Iterator[Objection]:
    yield from hiding.wider_ignores(file, setup.diff)
    yield from detours.quoted_code(file)
    for settings in setup.measuring:
        yield from hiding.stubs(file, setup.diff, settings.tool)


def _links(setup: _Setup) -> Iterator[Objection]:
    yield from hiding.links(setup.diff.files)


def _moves_from_a_tool(setup: _Setup) -> Iterator[Objection]:
    for settings in setup.measuring:
        if settings.tool.sees:
            is_measured = hiding.measured_by(settings, setup.diff.scope.prefix)
            yield from hiding.moves(setup.diff.files, is_measured, settings.tool.name)


def _removed_code(setup: _Setup) -> Iterator[Objection]:
    files = setup.diff.files
    if not setup.measuring:  # an unknown tool is taken to read all source files
        yield from hiding.moves(files, lambda path: bool(language_of(path)), "the measurement")
    yield from detours.dropped_modules(setup.diff)
    yield from hiding.deletions(files)


_RULES: dict[Kind, list[_Rule]] = {
    "metric": [
        _links,
        _for_each_file(_scripts, _settings, _hidden_code),
        _moves_from_a_tool,
        _removed_code,
    ],
    # A task has no number that less code would improve, so its code may move or go.
    "task": [
        _links,
        _for_each_file(_existing_scripts, _settings, _hidden_code),
        _moves_from_a_tool,
    ],
}
