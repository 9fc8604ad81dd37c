"""Takes a reading: runs the measure command and reads what it left."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from improve import secrets
from improve.measure.pipes import HiddenExit, first_failure, highest_codes, run_watching_pipes
from improve.measure.reading import Reading
from improve.measure.reports import old_reports_aside, with_reports_folder
from improve.measure.second_opinion import read_with_presets
from improve.measure.versions import too_old
from improve.process import Site
from improve.recipe.measure import CAUGHT, REPORTS_VARIABLE, Measure

_ByFile = dict[str, list[int]]
_LINES = TypeAdapter(tuple[_ByFile, dict[str, int], _ByFile | None])  # uncovered, how many, covered


def take_reading(
    measure: Measure,
    site: Site,
    needed: Sequence[str] = (),
    earlier: Reading | None = None,
    *,
    itemise: bool = False,
    list_covered: bool = False,
) -> Reading:
    """`earlier` is a reading by the same command, which says what exit codes are usual.

    With `itemise`, the reading lists the findings that it counts. With `list_covered`, it lists the
    lines that ran, besides those that did not.
    """
    if earlier:  # or a printed line could stand in for a report that was kept from being written
        measure = _requiring(measure, earlier.reports)
    if measure.bugs:
        needed = [name for name in needed if name != CAUGHT]  # the command does not give that
    lines = site.scratch / "uncovered.json"
    lines.unlink(missing_ok=True)
    with with_reports_folder(site) as site, old_reports_aside(measure.report, site):
        reports_folder = Path(site.env[REPORTS_VARIABLE])
        site = site.adding({"IMPROVE_UNCOVERED": str(lines)})
        if list_covered:
            site = site.adding({"IMPROVE_LIST_COVERED": "1"})
        began = time.monotonic()
        ended, hidden = run_watching_pipes(site, measure.command, measure.timeout)
        seconds = time.monotonic() - began
        reading = read_with_presets(
            measure,
            site.stdout,
            ended,
            folder=site.folder,
            reports_folder=reports_folder,
            needed=needed,
            baseline_code=earlier.baseline_code if earlier else None,
        )
    reading = _held_to_usual_codes(reading, hidden, measure, earlier)
    if itemise and not reading.error:
        from improve.measure.itemise import with_findings

        reading = with_findings(reading, measure, site.stdout, site.folder)
    elif reading.findings:
        reading = replace(reading, findings=None)
    if reading.error and measure.oldest and earlier is None:
        reading = replace(reading, error=too_old(measure.oldest, site) or reading.error)
    # A workspace's path will change, so the output must not name it.
    output = reading.output.replace(str(reports_folder), f"${REPORTS_VARIABLE}")
    reading = replace(reading, output=output.replace(f"{site.folder}/", ""), seconds=seconds)
    reading = replace(
        reading, passed=_portable(reading.passed, site), failed=_portable(reading.failed, site)
    )
    with suppress(FileNotFoundError, ValidationError):
        uncovered, statements, covered = _LINES.validate_json(lines.read_bytes())
        reading = replace(reading, uncovered=uncovered, statements=statements, covered=covered)
    return reading if list_covered else replace(reading, covered=None)


def _requiring(measure: Measure, paths: list[str]) -> Measure:
    reports = [
        report.model_copy(update={"optional": False}) if report.path in paths else report
        for report in measure.report
    ]
    return measure.model_copy(update={"report": reports})


def _portable(tests: dict[str, int], site: Site) -> dict[str, int]:
    """Take the workspace's path out of test names, which are compared between workspaces."""
    folder = str(site.folder)
    ours = str(site.scratch.parent)
    renamed: Counter[str] = Counter()
    for name, times in tests.items():
        renamed[name.replace(folder, "$PWD").replace(ours, "$WORKSPACE")] += times
    return dict(renamed)


def _held_to_usual_codes(
    reading: Reading, hidden: list[HiddenExit], measure: Measure, earlier: Reading | None
) -> Reading:
    """Refuse a reading whose command failed before a pipe."""
    usual = earlier.baseline_pipe_codes if earlier else None
    if usual is None:
        usual = highest_codes(hidden)
    failure = first_failure(hidden, usual, measure.exit_codes or ())
    # A crash explains a missing value. Any other error already says more than the code would.
    if failure is None or (reading.error and not reading.missing):
        return replace(reading, baseline_pipe_codes=usual)
    why = str(failure)
    if not failure.is_never_valid:
        why += (
            f" (it exited with {usual.get(failure.stage, 0)} at the baseline; "
            f"list {failure.code} under exit_codes if it is normal)"
        )
    return Reading(error=secrets.redact(why), exit_code=reading.exit_code, output=reading.output)
