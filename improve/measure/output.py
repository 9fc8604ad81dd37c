"""A finished command's output and exit code, read as metrics. Missing is never zero."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from improve import secrets
from improve.measure.patterns import Names, Search, SlowPattern, Tally, Transcript, windows
from improve.measure.reading import Reading
from improve.process import Exit, read_tail
from improve.recipe.measure import Measure
from improve.recipe.report_formats import BadReport, read_report
from improve.text import count, last_line, metrics_line, number, one_line


def read_output(
    measure: Measure,
    output: Path,
    ended: Exit,
    *,
    folder: Path,
    needed: Sequence[str] = (),
    baseline_code: int | None = None,
    complete: Callable[[Reading], Reading] = lambda reading: reading,
) -> Reading:
    """`baseline_code` is None when this is the baseline. `complete` may fill in what the patterns missed."""
    if ended.abnormal:
        why = f"the command {ended}"
        return Reading(error=why, exit_code=ended.code, output=read_tail(output), cut_short=True)
    try:
        scan = _Scan(measure, output)
    except SlowPattern as error:
        return Reading(error=str(error), exit_code=ended.code, output=read_tail(output))
    text = scan.transcript.text
    first_code = ended.code if baseline_code is None else baseline_code
    blank = Reading(exit_code=ended.code, baseline_code=first_code, output=text)
    if problem := scan.spoiled(ended.code, text) or _bad_exit(
        measure, ended.code, baseline_code, text
    ):
        return replace(blank, error=problem)
    try:
        reading = _with_reports(scan.reading(blank, needed), measure, folder)
    except BadReport as error:
        return replace(blank, error=str(error))
    return reading if reading.error else _checked(complete(reading), measure, needed)


class _Scan:
    def __init__(self, measure: Measure, output: Path) -> None:
        self.required = [(sign, Search(sign.pattern)) for sign in measure.require]
        self.rejected = [(sign, Search(sign.pattern)) for sign in measure.reject or []]
        self.tallies = {
            name: [Tally(c) for c in captures] for name, captures in measure.patterns.items()
        }
        self.transcript = Transcript(Names(measure.passed))
        self.failed = Names(measure.failed)
        signs = [search for _, search in self.required + self.rejected]
        for window in windows(output):
            for reader in (
                *signs,
                *(tally for tallies in self.tallies.values() for tally in tallies),
            ):
                reader.feed(window)
            self.transcript.feed(window)
            self.failed.feed(window)

    def spoiled(self, code: int, text: str) -> str | None:
        """Why the tool did not really run."""
        if code in (126, 127):
            return None  # the exit code explains it better
        for sign, search in self.rejected:
            if search.line is not None:
                return f"{sign.means or 'the output matches a reject pattern'}: {search.line}"
        for sign, search in self.required:
            if search.line is None:
                why = (
                    sign.means or f"the output does not match the require pattern '{sign.pattern}'"
                )
                return f"{why} (exit {code}; {_ending(text)})"
        return None

    def reading(self, blank: Reading, needed: Sequence[str]) -> Reading:
        samples, sources, warnings, problems = {}, {}, [], []
        for name, tallies in self.tallies.items():
            tally = next((tally for tally in tallies if tally.matched), None)
            if tally is None:
                if (default := _default(tallies)) is not None:
                    samples[name], sources[name] = (
                        [default],
                        "no line matched, so this is the default",
                    )
            elif tally.problem or not math.isfinite(tally.value):
                if name in needed:
                    problems.append(
                        f"{name}: {tally.problem or 'it is out of range'}, in: {tally.line}"
                    )
            else:
                samples[name], sources[name] = [tally.value], _source(tally)
                if tally.capture.pick is None and len(tally.distinct) > 1:
                    values = ", ".join(map(number, tally.distinct))
                    warnings.append(
                        f"The pattern for {name} matches different values ({values}) and the last one counts. "
                        "Anchor the pattern, or set 'pick' to last, first, sum, min or max."
                    )
        if problems:
            return replace(blank, error=problems[0])
        passed, failed = dict(self.transcript.passed.found), dict(self.failed.found)
        return replace(
            blank, samples=samples, sources=sources, warnings=warnings, passed=passed, failed=failed
        )


def _default(tallies: list[Tally]) -> float | None:
    for tally in tallies:
        if tally.capture.default is not None:
            return tally.capture.default
    return 0.0 if any(tally.capture.pick == "count" for tally in tallies) else None


def _source(tally: Tally) -> str:
    if tally.capture.pick in ("count", "sum") and tally.matched > 1:
        return f"{tally.capture.pick} of {count(tally.matched, 'line')}, ending with: {tally.line}"
    return tally.line or ""


def _ending(text: str) -> str:
    return (
        f"it ended with: {one_line(last_line(text), 160)}" if text.strip() else "it printed nothing"
    )


def _bad_exit(measure: Measure, code: int, baseline_code: int | None, text: str) -> str | None:
    if measure.exit_codes is not None:
        allowed, rule = code in measure.exit_codes, f"exit_codes allows {measure.exit_codes}"
    elif baseline_code is not None:
        allowed, rule = code <= baseline_code, f"it exited with {baseline_code} at the baseline"
    else:
        allowed, rule = code < 126, "list that under exit_codes if it is normal"
    if allowed:
        return None
    if code in (126, 127):
        return f"a program is not installed, not on PATH or not executable ({_ending(text)})"
    return f"the command exited with {code} ({rule}; {_ending(text)})"


def _with_reports(reading: Reading, measure: Measure, folder: Path) -> Reading:
    """A report is more exact than printed text, so it wins where both give a metric."""
    for report in measure.report if reading.error is None else ():
        try:
            if not (folder / report.path).is_file():
                raise BadReport(f"was not written by the command ({_ending(reading.output)})")
            parsed = read_report(report.format, folder / report.path)
        except BadReport as error:
            raise BadReport(
                secrets.redact(one_line(f"the report {report.path} {error}", 500))
            ) from None
        reading = replace(
            reading,
            samples=reading.samples | Reading.of(parsed.metrics).samples,
            sources=reading.sources
            | dict.fromkeys(parsed.metrics, f"{report.path} ({report.format})"),
            passed=parsed.passed or reading.passed,
            failed=parsed.failed or reading.failed,
            uncovered=parsed.uncovered
            and {p.removeprefix(f"{folder}/"): n for p, n in parsed.uncovered.items()},
        )
    return reading


def _checked(reading: Reading, measure: Measure, needed: Sequence[str]) -> Reading:
    metrics, blank = reading.metrics, Reading(exit_code=reading.exit_code, output=reading.output)
    if (
        reading.exit_code
        and measure.findings
        and not any(metrics.get(name) for name in measure.findings)
    ):
        why = f"the command exited with {reading.exit_code} but reported no findings ({_ending(reading.output)})"
        return replace(blank, error=why)
    if missing := [name for name in needed if name not in metrics]:
        seen = f" (it does give {metrics_line(metrics)})" if metrics else ""
        return replace(
            blank,
            error=f"the output gives no value for {', '.join(missing)}{seen}",
            missing=missing,
        )
    return reading
