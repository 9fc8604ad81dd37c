"""Takes a reading: runs the measure command and reads what it left."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from improve.measure.reading import Reading
from improve.measure.reports import old_reports_aside, with_reports_folder
from improve.measure.second_opinion import read_with_presets
from improve.process import Site
from improve.recipe.measure import REPORTS_VARIABLE, Measure

_LINES = TypeAdapter(dict[str, list[int]])


def take_reading(
    measure: Measure, site: Site, needed: Sequence[str] = (), baseline_code: int | None = None
) -> Reading:
    lines = site.scratch / "uncovered.json"
    lines.unlink(missing_ok=True)
    with with_reports_folder(site) as site, old_reports_aside(measure.report, site):
        reports_folder = Path(site.env[REPORTS_VARIABLE])
        ended = site.adding({"IMPROVE_UNCOVERED": str(lines)}).run(measure.command, measure.timeout)
        reading = read_with_presets(
            measure,
            site.stdout,
            ended,
            folder=site.folder,
            reports_folder=reports_folder,
            needed=needed,
            baseline_code=baseline_code,
        )
    # A workspace's path will change, so the output must not name it.
    output = reading.output.replace(str(reports_folder), f"${REPORTS_VARIABLE}")
    reading = replace(reading, output=output.replace(f"{site.folder}/", ""))
    with suppress(FileNotFoundError, ValidationError):
        reading = replace(reading, uncovered=_LINES.validate_json(lines.read_bytes()))
    return reading
