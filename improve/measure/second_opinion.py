"""Checks and completes a user's own patterns with the preset of the tool that they read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from improve.measure.names import mentions
from improve.measure.output import read_output
from improve.measure.reading import Reading
from improve.process import Exit
from improve.project.commands import SimpleCommand, commands_in
from improve.project.programs import inline_script_at
from improve.recipe.measure import Measure
from improve.recipe.presets import preset, presets_named_in
from improve.text import last_line, number

# The presets' metrics, each with the words that a user may have for it.
_WORDS = {
    "errors": ("error",),
    "warnings": ("warn",),
    "fail": ("fail",),
    "pass": ("pass",),
    "coverage": ("cov", "cover", "coverage"),
}
_COUNTS = ("errors", "warnings", "fail", "pass")
_GO_ON_AFTER_FAILURE = (";", "\n", "|", "|&", "||", "&")
_MOST_NESTED = 3  # shells within shells


def presets_for(measure: Measure) -> list[str]:
    return [] if measure.preset else presets_named_in(measure.command)


def counterpart(metric: str, measure: Measure, known: Measure) -> str | None:
    """Give the preset's name for what a user's pattern counts."""
    if metric in known.metrics:
        return metric
    patterns = [capture.pattern for capture in measure.patterns.get(metric, [])]
    for text in (metric, *patterns):
        found = [name for name in known.metrics if mentions(text, *_WORDS.get(name, ()))]
        if len(found) == 1:
            return found[0]
    return None


def read_with_presets(
    measure: Measure,
    output: Path,
    ended: Exit,
    *,
    folder: Path,
    reports_folder: Path | None = None,
    needed: Sequence[str],
    baseline_code: int | None,
) -> Reading:
    """Read a command's output by its own patterns, helped by the presets of its tools."""
    names = presets_for(measure)
    if measure.reject is None:
        # Such as a syntax error, after which most linters find less.
        signs = [sign for name in names for sign in preset(name).reject or []]
        measure = measure.model_copy(update={"reject": signs})

    def complete(reading: Reading) -> Reading:
        for name in names:
            opinion = _opinion(preset(name), measure, output, ended, folder, reading.output)
            reading = _combine(reading, opinion, measure, name)
        return reading

    return read_output(
        measure,
        output,
        ended,
        folder=folder,
        reports_folder=reports_folder,
        needed=needed,
        baseline_code=baseline_code,
        complete=complete,
    )


def _opinion(
    known: Measure, measure: Measure, output: Path, ended: Exit, folder: Path, text: str
) -> Reading:
    """Read the output as the preset `known` would."""
    code = ended.code
    last_numbers = re.findall(r"\d{1,3}", last_line(text))
    if last_numbers and _echoes_status(measure.command):
        code = int(last_numbers[-1])
    elif not known.require and text.strip() and _hides_status(measure.command):
        # For a tool that is silent when clean, only silence or its exit code proves a zero.
        code = 1
    without_reports = known.model_copy(update={"report": []})
    return read_output(without_reports, output, Exit(code, 0), folder=folder)


def _echoes_status(text: str, depth: int = 0) -> bool:
    """Say whether shell text ends by printing an exit code, as with `; echo $?`."""
    commands = commands_in(text, substitutions=False)
    if not commands or depth > _MOST_NESTED:
        return False
    last = commands[-1]
    if last.words[0] not in ("echo", "printf"):
        return any(_echoes_status(script, depth + 1) for script in _scripts_given_to(last))
    always_runs = len(commands) > 1 and commands[-2].operator in (";", "\n")
    return always_runs and any("$?" in word for word in last.words)


def _hides_status(text: str, depth: int = 0) -> bool:
    """Say whether shell text may succeed although one of its commands fails."""
    if depth > _MOST_NESTED:
        return False
    commands = commands_in(text)
    if any(command.operator in _GO_ON_AFTER_FAILURE for command in commands[:-1]):
        return True
    scripts = [script for command in commands for script in _scripts_given_to(command)]
    return any(_hides_status(script, depth + 1) for script in scripts)


def _scripts_given_to(command: SimpleCommand) -> list[str]:
    """List what a command may run as shell text. For a program like ssh, that is any argument."""
    inline = inline_script_at(command.words)
    if inline is not None:
        return [command.words[inline]]
    return [*command.words[1:], command.input_text or ""]


def _combine(reading: Reading, opinion: Reading, measure: Measure, name: str) -> Reading:
    """Fill in the counts that the user's patterns missed, and warn where the two disagree."""
    samples = dict(reading.samples)
    sources = dict(reading.sources)
    warnings = list(reading.warnings)
    for metric in measure.patterns:
        theirs = counterpart(metric, measure, preset(name))
        if theirs is None or theirs not in opinion.metrics:
            continue
        value = opinion.metrics[theirs]
        if metric not in samples:
            if theirs in _COUNTS:
                samples[metric] = [value]
                sources[metric] = f"the pattern missed, so the {name} preset read it"
        elif abs(reading.metrics[metric] - value) > 0.01 and theirs != "seconds":
            warnings.append(
                f"Your pattern reads {metric} as {number(reading.metrics[metric])}, "
                f"but the {name} preset reads {theirs} as {number(value)}. "
                f"To use the preset's, replace the pattern with 'preset: {name}'."
            )
    return replace(reading, samples=samples, sources=sources, warnings=warnings)
