"""Take a reading: run the measure command and read what it left."""

from collections.abc import Sequence

from improve.measure.output import read_output
from improve.measure.reading import Reading
from improve.process import Site
from improve.recipe.measure import Measure


def take_reading(measure: Measure, site: Site, needed: Sequence[str] = (), baseline_code: int | None = None) -> Reading:
    for report in measure.report:
        (site.folder / report.path).unlink(missing_ok=True)
    ended = site.run(measure.command, measure.timeout)
    return read_output(measure, site.stdout, ended, folder=site.folder, needed=needed, baseline_code=baseline_code)
