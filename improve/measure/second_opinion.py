"""What a preset adds to a user's own patterns, when their command names its tool."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from improve.measure.output import read_output
from improve.measure.reading import Reading
from improve.process import Exit
from improve.recipe.measure import Measure
from improve.recipe.presets import preset, presets_named_in
from improve.text import last_line, number

_STEMS = {"error": "errors", "warn": "warnings", "fail": "fail", "pass": "pass", "cov": "coverage"}
_COUNTS = ("errors", "warnings", "fail", "pass")
_ECHOES_STATUS = re.compile(r"[;\n]\s*(?:echo|printf)\s[^;|\n]*\$\?[^;|\n]*$")
_HIDES_STATUS = re.compile(r"[|;\n]")


def presets_for(measure: Measure) -> list[str]:
    return [] if measure.preset else presets_named_in(measure.command)


def counterpart(metric: str, measure: Measure, known: Measure) -> str | None:
    """The preset's name for what a user's pattern counts."""
    if metric in known.metrics:
        return metric
    for words in (metric, *(capture.pattern for capture in measure.patterns.get(metric, []))):
        found = [
            name for stem, name in _STEMS.items() if stem in words.lower() and name in known.metrics
        ]
        if len(found) == 1:
            return found[0]
    return None


def read_with_presets(
    measure: Measure,
    output: Path,
    ended: Exit,
    *,
    folder: Path,
    needed: Sequence[str],
    baseline_code: int | None,
) -> Reading:
    names = presets_for(measure)
    if measure.reject is None:  # such as a syntax error, after which most linters find less
        measure = measure.model_copy(
            update={"reject": [sign for name in names for sign in preset(name).reject or []]}
        )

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
        needed=needed,
        baseline_code=baseline_code,
        complete=complete,
    )


def _opinion(
    known: Measure, measure: Measure, output: Path, ended: Exit, folder: Path, text: str
) -> Reading:
    code = ended.code
    if _ECHOES_STATUS.search(measure.command) and (
        echoed := re.findall(r"\d{1,3}", last_line(text))
    ):
        code = int(echoed[-1])
    elif _HIDES_STATUS.search(measure.command) and not known.require and text.strip():
        code = 1  # for a tool that is silent when clean, only silence or its exit code can vouch for a zero
    return read_output(
        known.model_copy(update={"report": []}), output, Exit(code, 0), folder=folder
    )


def _combine(reading: Reading, opinion: Reading, measure: Measure, name: str) -> Reading:
    samples, sources, warnings = (
        dict(reading.samples),
        dict(reading.sources),
        list(reading.warnings),
    )
    for metric in measure.patterns:
        theirs = counterpart(metric, measure, preset(name))
        if theirs is None or (value := opinion.metrics.get(theirs)) is None:
            continue
        if metric not in samples:
            if theirs in _COUNTS:
                samples[metric], sources[metric] = (
                    [value],
                    f"the pattern missed, so the {name} preset read it",
                )
        elif abs(reading.metrics[metric] - value) > 0.01 and theirs != "seconds":
            warnings.append(
                f"Your pattern reads {metric} as {number(reading.metrics[metric])}, but the {name} preset reads "
                f"{theirs} as {number(value)}. To use the preset's, replace the pattern with 'preset: {name}'."
            )
    return replace(reading, samples=samples, sources=sources, warnings=warnings)
