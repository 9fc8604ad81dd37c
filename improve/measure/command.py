"""Takes a reading: runs the measure command and reads what it left."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from improve.measure.reading import Reading
from improve.measure.second_opinion import read_with_presets
from improve.process import Site
from improve.recipe.measure import Measure

_LINES = TypeAdapter(dict[str, list[int]])


def take_reading(
    measure: Measure, site: Site, needed: Sequence[str] = (), baseline_code: int | None = None
) -> Reading:
    lines = site.scratch / "uncovered.json"
    lines.unlink(missing_ok=True)
    with _old_reports_aside(measure, site):
        ended = site.adding({"IMPROVE_UNCOVERED": str(lines)}).run(measure.command, measure.timeout)
        reading = read_with_presets(
            measure,
            site.stdout,
            ended,
            folder=site.folder,
            needed=needed,
            baseline_code=baseline_code,
        )
    # A workspace's path will change, so the output must not name it.
    reading = replace(reading, output=reading.output.replace(f"{site.folder}/", ""))
    with suppress(FileNotFoundError, ValidationError):
        reading = replace(reading, uncovered=_LINES.validate_json(lines.read_bytes()))
    return reading


@contextmanager
def _old_reports_aside(measure: Measure, site: Site) -> Iterator[None]:
    """Move earlier reports away. One may be the user's, so it returns if no new one comes."""
    site.scratch.mkdir(parents=True, exist_ok=True)
    paths = {site.folder / report.path for report in measure.report}
    aside = {
        path: site.scratch / f"old-report-{n}" for n, path in enumerate(paths) if path.is_file()
    }
    for path, place in aside.items():
        shutil.move(path, place)
    try:
        yield
    finally:
        for path, place in aside.items():
            if not path.exists() and path.parent.is_dir():
                shutil.move(place, path)
