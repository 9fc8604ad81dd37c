"""A finished command's output and exit code, read as metrics. Missing is never zero."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from improve import secrets
from improve.measure.patterns import (
    Names,
    OutputExcerpt,
    PatternSearch,
    SlowPattern,
    Tally,
    windows,
)
from improve.measure.reading import Reading
from improve.measure.reports import MissingReport, ReportFolders, UnusableReport, with_reports
from improve.process import Exit, read_tail
from improve.project.folder import ProjectFolder
from improve.project.managers import install_command
from improve.recipe.measure import Measure
from improve.text import count, last_line, metrics_line, number, one_line


def read_output(
    measure: Measure,
    output: Path,
    ended: Exit,
    *,
    folder: Path,
    reports_folder: Path | None = None,
    needed: Sequence[str] = (),
    baseline_code: int | None = None,
    complete: Callable[[Reading], Reading] = lambda reading: reading,
) -> Reading:
    """Read the metrics from a command's output and report files, or say why there are none.

    `baseline_code` is None at the baseline. `complete` may fill in what the patterns missed.
    """
    if ended.abnormal:
        why = f"the command {ended}"
        return Reading(error=why, exit_code=ended.code, output=read_tail(output), cut_short=True)
    try:
        matches = _Matches(measure, output)
    except SlowPattern as error:
        return Reading(error=str(error), exit_code=ended.code, output=read_tail(output))

    text = matches.excerpt.text
    first_code = ended.code if baseline_code is None else baseline_code
    blank = Reading(exit_code=ended.code, baseline_code=first_code, output=text)
    problem = matches.missing_package(folder) or matches.sign_of_failure(ended, text)
    problem = problem or _bad_exit(measure, ended, baseline_code, text)
    problem = problem or matches.bad_value(needed)
    if problem:
        return replace(blank, error=problem)

    folders = ReportFolders(folder, reports_folder)
    try:
        reading = with_reports(matches.added_to(blank), measure.report, folders)
    except MissingReport as path:
        why = f"the report {path} was not written by the command ({_ending(text)})"
        return replace(blank, error=why)
    except UnusableReport as error:
        return replace(blank, error=secrets.redact(one_line(str(error), 500)))
    return _checked(complete(reading), measure, needed)


class _Matches:
    """What all the patterns of a measure find, in one pass over the output."""

    def __init__(self, measure: Measure, output: Path) -> None:
        self.required = [(sign, PatternSearch(sign.pattern)) for sign in measure.require]
        self.rejected = [(sign, PatternSearch(sign.pattern)) for sign in measure.reject or []]
        self.tallies: dict[str, list[Tally]] = {}  # a metric may have several patterns
        self.excerpt = OutputExcerpt(Names(measure.passed))
        self.failed = Names(measure.failed)

        searches = [search for _, search in self.required + self.rejected]
        for name, captures in measure.patterns.items():
            self.tallies[name] = [Tally(capture) for capture in captures]
            searches += self.tallies[name]
        for window in windows(output):
            for search in searches:
                search.feed(window)
            self.excerpt.feed(window)
            self.failed.feed(window)

    def missing_package(self, folder: Path) -> str | None:
        """Say how to install the package that a `reject` sign shows to be missing."""
        for sign, search in self.rejected:
            if sign.missing and search.line is not None:
                registry, package = next(iter(sign.missing.items()))
                install = install_command(ProjectFolder(folder), registry, package)
                problem = sign.means or f"{package} is not installed"
                return f"{problem}. Run `{install}`"
        return None

    def sign_of_failure(self, ended: Exit, text: str) -> str | None:
        """Say why the tool did not really run, going by `reject` and `require`."""
        if ended.could_not_start:
            return None  # the exit code explains it better
        for sign, search in self.rejected:
            if search.line is not None:
                return f"{sign.means or 'the output matches a reject pattern'}: {search.line}"
        for sign, search in self.required:
            if search.line is None:
                unmatched = f"the output does not match the require pattern '{sign.pattern}'"
                return f"{sign.means or unmatched} (exit {ended.code}; {_ending(text)})"
        return None

    def bad_value(self, needed: Sequence[str]) -> str | None:
        """Say which needed metric was matched, but is no usable number."""
        for name, tallies in self.tallies.items():
            tally = _first_match(tallies)
            if name in needed and tally and (problem := _problem(tally)):
                return f"{name}: {problem}, in: {tally.line}"
        return None

    def added_to(self, blank: Reading) -> Reading:
        samples = {}
        sources = {}
        warnings = []
        for name, tallies in self.tallies.items():
            tally = _first_match(tallies)
            default = _default(tallies)
            if tally is None and default is not None:
                samples[name] = [default]
                sources[name] = "no line matched, so this is the default"
            elif tally and not _problem(tally):
                samples[name] = [tally.value]
                sources[name] = _source(tally)
                if tally.capture.pick is None and len(tally.distinct) > 1:
                    warnings.append(_ambiguous(name, tally))
        return replace(
            blank,
            samples=samples,
            sources=sources,
            warnings=warnings,
            passed=dict(self.excerpt.passed.found),
            failed=dict(self.failed.found),
        )


def _first_match(tallies: list[Tally]) -> Tally | None:
    return next((tally for tally in tallies if tally.matched), None)


def _problem(tally: Tally) -> str | None:
    if tally.problem:
        return tally.problem
    return None if math.isfinite(tally.value) else "it is out of range"


def _default(tallies: list[Tally]) -> float | None:
    for tally in tallies:
        if tally.capture.default is not None:
            return tally.capture.default
    return 0.0 if any(tally.capture.pick == "count" for tally in tallies) else None


def _source(tally: Tally) -> str:
    if tally.capture.pick in ("count", "sum") and tally.matched > 1:
        return f"{tally.capture.pick} of {count(tally.matched, 'line')}, ending with: {tally.line}"
    return tally.line or ""


def _ambiguous(name: str, tally: Tally) -> str:
    values = ", ".join(map(number, tally.distinct))
    return (
        f"The pattern for {name} matches different values ({values}) and the last one counts. "
        "Anchor the pattern, or set 'pick' to last, first, sum, min or max."
    )


def _ending(text: str) -> str:
    if not text.strip():
        return "it printed nothing"
    return f"it ended with: {one_line(last_line(text), 160)}"


def _bad_exit(measure: Measure, ended: Exit, baseline_code: int | None, text: str) -> str | None:
    code = ended.code
    if measure.exit_codes is not None:
        is_allowed = code in measure.exit_codes
        rule = f"exit_codes allows {measure.exit_codes}"
    elif baseline_code is not None:
        is_allowed = code <= baseline_code
        rule = f"it exited with {baseline_code} at the baseline"
    else:
        is_allowed = not ended.is_never_an_answer
        rule = "list that under exit_codes if it is normal"
    if is_allowed:
        return None
    if ended.could_not_start:
        return f"a program is not installed, not on PATH or not executable ({_ending(text)})"
    return f"the command exited with {code} ({rule}; {_ending(text)})"


def _checked(reading: Reading, measure: Measure, needed: Sequence[str]) -> Reading:
    """Refuse a reading that lacks a needed metric, or whose tool failed without a finding."""
    metrics = reading.metrics
    blank = Reading(exit_code=reading.exit_code, output=reading.output)
    has_findings = any(metrics.get(name) for name in measure.findings)
    if reading.exit_code and measure.findings and not has_findings:
        why = f"the command exited with {reading.exit_code} but reported no findings"
        return replace(blank, error=f"{why} ({_ending(reading.output)})")
    if missing := [name for name in needed if name not in metrics]:
        why = f"the output gives no value for {', '.join(missing)}"
        if metrics:
            why += f" (it does give {metrics_line(metrics)})"
        return replace(blank, error=why, missing=missing)
    return reading
