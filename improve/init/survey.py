"""Measure the project once, and turn what comes out into a draft."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from improve.errors import ImproveError, UsageError, command_failed, suggest
from improve.init import detect
from improve.init.draft import Draft
from improve.measure import advice
from improve.measure.here import read_here, site_here
from improve.measure.output import read_output
from improve.process import Exit, Site, read_tail
from improve.recipe.goal import METRIC_NAME
from improve.recipe.load import load
from improve.recipe.measure import Measure
from improve.recipe.presets import bundled_recipes, preset, presets_named_in
from improve.text import number, one_line

MOST_SHOWN = 30
_TIMEOUT = 1800


class Chooser(Protocol):
    def __call__(self, question: str, options: Sequence[str], default: int | None) -> int:
        """The index of the chosen option."""


def choose_bundled(folder: Path, metric: str | None, choose: Chooser) -> tuple[str, str]:
    """What to improve, and the bundled recipe for it."""
    if not (options := detect.suitable(folder)):
        raise ImproveError(
            "No bundled recipe fits this project. Name the command that measures it: --command CMD"
        )
    if metric is None:
        metric = list(options)[
            choose("What should improve?", [f"{k} ({v})" for k, v in options.items()], 0)
        ]
    if (metric := detect.SYNONYMS.get(metric, metric)) not in options:
        raise UsageError(
            f"No bundled recipe gives '{metric}' here. {suggest(metric, options)} Or use --command."
        )
    return metric, options[metric]


def from_bundled(bundled: str, name: str, folder: Path) -> Draft:
    recipe = load(bundled_recipes()[bundled], folder).recipe
    value = read_here(recipe, folder).metrics[recipe.goal.metric]
    source = [f"extends: {bundled}  # {recipe.description}"]
    return Draft(name, recipe.goal.metric, value, source, recipe.goal, recipe.scope)


def from_command(
    command: str,
    name: str | None,
    metric: str | None,
    folder: Path,
    choose: Chooser,
    done: Callable[[], None],
) -> Draft:
    """`done` is called when the command has run, before any question."""
    if metric is not None and not re.fullmatch(METRIC_NAME, metric):
        raise UsageError(f"--metric: '{metric}' cannot name a metric. Use letters, digits and _.")
    with site_here(folder, {}) as site:
        ended = site.run(command, _TIMEOUT)
        done()
        if ended.abnormal or ended.code >= 126:
            raise command_failed(f"The command {ended}", command, read_tail(site.stdout))
        metric, value, how = _by_preset(command, metric, site, ended) or _by_pattern(
            command, metric, site, ended, choose
        )
    written = json.dumps(command, ensure_ascii=False) if "\n" in command else advice.quoted(command)
    return Draft(name or metric, metric, value, ["measure:", f"  command: {written}", *how])


def _by_preset(
    command: str, metric: str | None, site: Site, ended: Exit
) -> tuple[str, float, list[str]] | None:
    for name in presets_named_in(command):
        known = preset(name).model_copy(update={"report": []})
        metrics = read_output(known, site.stdout, ended, folder=site.folder).metrics
        likely = [
            key for key in ("coverage", "errors", "warnings", "fail", "seconds") if metrics.get(key)
        ]
        if (chosen := metric or next(iter([*likely, *metrics]), None)) in metrics:
            assert chosen
            return chosen, metrics[chosen], [f"  preset: {name}  # knows how this tool prints"]
    return None


def _by_pattern(
    command: str, metric: str | None, site: Site, ended: Exit, choose: Chooser
) -> tuple[str, float, list[str]]:
    output = read_tail(site.stdout)
    if not (found := advice.candidates(output)[-MOST_SHOWN:]):
        raise command_failed("The command printed no number", command, output)
    named = [
        index
        for index, candidate in enumerate(found)
        if metric and candidate.name[:4] == metric.lower()[:4]
    ]
    options = [f"{number(c.value):<10} {c.name:<12} {one_line(c.line, 90)}" for c in found]
    default = named[0] if len(named) == 1 else 0 if len(found) == 1 else None
    chosen = found[choose("Which number should improve?", options, default)]
    metric = metric or chosen.name
    for pick in ("last", "first"):
        measure = Measure.model_validate(
            {"command": command, "patterns": {metric: {"pattern": chosen.pattern, "pick": pick}}}
        )
        if (
            read_output(measure, site.stdout, ended, folder=site.folder).metrics.get(metric)
            == chosen.value
        ):
            how = [
                "  patterns:",
                f"    {metric}:",
                f"      pattern: {advice.quoted(chosen.pattern)}",
                f"      pick: {pick}",
            ]
            return (
                metric,
                chosen.value,
                [*how, "      # default: 0  # if the tool leaves this line out when it is zero"],
            )
    raise ImproveError(
        "No pattern tells that line from others like it. Make the command print it with a label."
    )
