"""Runs a command once, and turns what it prints into a draft."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from improve.errors import ImproveError, UsageError, command_failed
from improve.init.draft import Draft
from improve.init.offers import offered_numbers
from improve.measure import advice
from improve.measure.here import site_here
from improve.measure.names import mentions, words_in
from improve.measure.output import read_output
from improve.process import Exit, Site, read_tail
from improve.recipe.goal import METRIC_NAME
from improve.recipe.measure import SEED_VARIABLE, USUAL_SEED, Measure
from improve.recipe.presets import preset, presets_named_in
from improve.text import number, one_line

_TIMEOUT = 1800
_QUICK = 10  # seconds, for a command that is worth running twice more
_LIKELY_METRICS = ("coverage", "errors", "warnings", "fail", "seconds")


class Chooser(Protocol):
    """Puts a question with several answers to the user."""

    def __call__(self, question: str, options: Sequence[str], default: int | None) -> int:
        """Give the index of the chosen option."""


def from_command(
    command: str,
    name: str | None,
    metric: str | None,
    folder: Path,
    choose: Chooser,
    done: Callable[[], None],
) -> Draft:
    """Draft a recipe for a command. `done` is called when it has run, before any question."""
    if metric is not None and not re.fullmatch(METRIC_NAME, metric):
        raise UsageError(f"--metric: '{metric}' cannot name a metric. Use letters, digits and _.")
    with site_here(folder, {}) as site:
        ended = site.run(command, _TIMEOUT)
        done()
        if ended.is_never_an_answer:
            raise command_failed(f"The command {ended}", command, read_tail(site.stdout))
        known = _by_preset(command, metric, site, ended)
        metric, value, how = known or _by_pattern(command, metric, site, ended, choose)
        if ended.seconds < _QUICK and _depends_on_the_seed(command, site):
            how.append(
                f"  noise: sample  # it depends on {SEED_VARIABLE}, so each pair gets a new one"
            )
    written = json.dumps(command, ensure_ascii=False) if "\n" in command else advice.quoted(command)
    return Draft(name or metric, metric, value, ["measure:", f"  command: {written}", *how])


def _depends_on_the_seed(command: str, site: Site) -> bool:
    """Whether what it has just printed changes with the seed, and with nothing else."""
    first = read_tail(site.stdout)

    def printed(seed: int) -> str:
        site.adding({SEED_VARIABLE: str(seed)}).run(command, _TIMEOUT)
        return read_tail(site.stdout)

    return printed(USUAL_SEED + 1) != first and printed(USUAL_SEED) == first


def _by_preset(
    command: str, metric: str | None, site: Site, ended: Exit
) -> tuple[str, float, list[str]] | None:
    for name in presets_named_in(command):
        known = preset(name).model_copy(update={"report": []})
        metrics = read_output(known, site.stdout, ended, folder=site.folder).metrics
        likely = [key for key in _LIKELY_METRICS if metrics.get(key)]
        choices = [metric] if metric else [*likely, *metrics]
        if choices and choices[0] in metrics:
            chosen = choices[0]
            return chosen, metrics[chosen], [f"  preset: {name}  # knows how this tool prints"]
    return None


def _by_pattern(
    command: str, metric: str | None, site: Site, ended: Exit, choose: Chooser
) -> tuple[str, float, list[str]]:
    output = read_tail(site.stdout)
    found = offered_numbers(output)
    if not found:
        advice_to_time = f"To time it: BENCHMARK={shlex.quote(command)} improve run benchmark"
        raise command_failed("The command printed no number", command, output, advice_to_time)
    options = [f"{number(it.value):<10} {it.name:<12} {one_line(it.line, 90)}" for it in found]
    chosen = found[choose("Which number should improve?", options, _default(found, metric))]
    metric = metric or chosen.name
    for pick in ("last", "first"):
        patterns = {metric: {"pattern": chosen.pattern, "pick": pick}}
        measure = Measure.model_validate({"command": command, "patterns": patterns})
        reading = read_output(measure, site.stdout, ended, folder=site.folder)
        if reading.metrics.get(metric) == chosen.value:
            how = [
                "  patterns:",
                f"    {metric}:",
                f"      pattern: {advice.quoted(chosen.pattern)}",
                f"      pick: {pick}",
                "      # default: 0  # if the tool leaves this line out when it is zero",
            ]
            return metric, chosen.value, how
    raise ImproveError(
        "No pattern tells that line from others like it. Make the command print it with a label."
    )


def _default(found: list[advice.PrintedNumber], metric: str | None) -> int | None:
    """Give the index of the only number, or of the only one that bears the metric's name."""
    if len(found) == 1:
        return 0
    if metric is None:
        return None
    named = [index for index, printed in enumerate(found) if _is_called(printed.name, metric)]
    return named[0] if len(named) == 1 else None


def _is_called(label: str, metric: str) -> bool:
    """Say whether a number's label is the metric's first word, as `errors` is for `error_count`."""
    words = words_in(metric)
    first = words[0] if words else metric
    return mentions(label, first) or mentions(first, label)
