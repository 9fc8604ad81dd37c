"""Finds the report files that a command wrote, and adds what they say to its reading."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from improve.files import remove
from improve.measure.reading import Reading
from improve.process import Site
from improve.recipe.measure import REPORTS_VARIABLE, Report
from improve.recipe.report_formats import BadReport, read_reports


class MissingReport(Exception):
    """The command did not write a report. The message is the recipe's path for it."""


class UnusableReport(Exception):
    """A report holds no finished measurement. The message names it, and says why."""


@dataclass(frozen=True)
class ReportFolders:
    """The two folders that a report's path may start from."""

    project: Path
    scratch: Path | None = None  # $IMPROVE_REPORTS

    def files(self, report: Report) -> list[Path]:
        in_scratch = report.path_in_scratch
        start = self.project if in_scratch is None else self.scratch
        if start is None:
            return []
        pattern = Path(in_scratch or report.path)
        if (start / pattern).is_file():  # a name may hold brackets
            return [start / pattern]
        if pattern.is_absolute():
            start = Path(pattern.anchor)
            pattern = pattern.relative_to(start)
        return sorted(path for path in start.glob(str(pattern)) if path.is_file())

    def name_of(self, path: Path) -> str:
        if self.scratch and path.is_relative_to(self.scratch):
            return f"${REPORTS_VARIABLE}/{path.relative_to(self.scratch)}"
        return str(path).removeprefix(f"{self.project}/")


@contextmanager
def with_reports_folder(site: Site) -> Iterator[Site]:
    """Give a site whose commands have an empty folder in $IMPROVE_REPORTS, and then remove it."""
    folder = site.scratch / "reports"
    remove(folder)
    folder.mkdir(parents=True)
    try:
        yield site.adding({REPORTS_VARIABLE: str(folder)})
    finally:
        remove(folder)


@contextmanager
def old_reports_aside(reports: Sequence[Report], site: Site) -> Iterator[None]:
    """Move earlier reports away. One may be the user's, so it returns if no new one comes."""
    site.scratch.mkdir(parents=True, exist_ok=True)
    folders = ReportFolders(site.folder)
    paths = {path for report in reports for path in folders.files(report)}
    aside = {}
    try:
        for index, path in enumerate(paths):
            aside[path] = shutil.move(path, site.scratch / f"old-report-{index}")
        yield
    finally:
        for path, place in aside.items():
            if not path.exists() and path.parent.is_dir():
                shutil.move(place, path)


def with_reports(reading: Reading, reports: Sequence[Report], folders: ReportFolders) -> Reading:
    """Add the reports' metrics. They are more exact than printed text, so they win over that."""
    written = []
    for report in reports:
        files = folders.files(report)
        if report.optional:
            files = [file for file in files if file.stat().st_size]
        if files:
            written.append(report)
        elif not report.optional:
            raise MissingReport(report.path)
    for format_name in dict.fromkeys(report.format for report in written):
        alike = [report for report in written if report.format == format_name]
        reading = _with_format(reading, alike, folders)
    return replace(reading, reports=[report.path for report in written])


def _with_format(reading: Reading, reports: list[Report], folders: ReportFolders) -> Reading:
    """Add reports that share a format, as if they were one."""
    format_name = reports[0].format
    named = ", ".join(report.path for report in reports)
    paths = dict.fromkeys(path for report in reports for path in folders.files(report))
    exclude = [glob for report in reports for glob in report.exclude]
    try:
        parsed = read_reports(format_name, list(paths), folders.project, exclude)
    except BadReport as error:
        name = folders.name_of(error.path) if error.path else named
        raise UnusableReport(f"the report {name} {error}") from None
    return replace(
        reading,
        samples=reading.samples | Reading.of(parsed.metrics).samples,
        sources=reading.sources | dict.fromkeys(parsed.metrics, f"{named} ({format_name})"),
        passed=parsed.passed or reading.passed,
        failed=parsed.failed or reading.failed,
        uncovered=reading.uncovered if parsed.uncovered is None else parsed.uncovered,
        covered=parsed.covered or reading.covered,
        statements=parsed.statements or reading.statements,
        findings=[*(reading.findings or []), *parsed.findings] or None,
    )
