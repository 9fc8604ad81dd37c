"""Coverage as every format gives it, and the merging of several reports."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from improve.recipe.report_formats.base import BadReport, Parsed


@dataclass(frozen=True, order=True, slots=True)
class Covered:
    """How many of some lines, statements or branches ran."""

    covered: int = 0
    total: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.covered <= self.total:
            raise BadReport("holds a value that cannot be right")

    @staticmethod
    @cache  # a report may have millions of lines
    def of_one(has_run: bool) -> "Covered":
        return Covered(int(has_run), 1)

    @classmethod
    def sum(cls, shares: Iterable["Covered"]) -> "Covered":
        listed = list(shares)
        return cls(sum(share.covered for share in listed), sum(share.total for share in listed))

    @property
    def percentage(self) -> float:
        """Rounded down, so that 79.99996 does not meet a goal of 80."""
        return 1_000_000 * self.covered // self.total / 10_000


@dataclass
class Counted:
    """The statements, or the branches, of one file in one report."""

    items: dict[Hashable, Covered] = field(default_factory=dict)  # by their place in the file
    stated: Covered | None = None  # the tool's own sum

    def add(self, place: Hashable, share: Covered) -> None:
        """Note an item. Of several counts for one place, the highest stands."""
        if place not in self.items or share > self.items[place]:
            self.items[place] = share

    @property
    def share(self) -> Covered:
        return self.stated or Covered.sum(self.items.values())


@dataclass
class FileCoverage:
    """One record of a source file. A statement's place is its line, or a `CodeBlock`."""

    path: str
    statements: Counted = field(default_factory=Counted)
    branches: Counted = field(default_factory=Counted)


@dataclass(frozen=True, slots=True)
class CodeBlock:
    """Statements that run together, from one line and column to another."""

    first_line: int
    first_column: int
    last_line: int
    last_column: int


@dataclass
class CoverageReport:
    """One report: its records, and the totals that it states itself."""

    files: list[FileCoverage] = field(default_factory=list)
    statements: Covered | None = None
    branches: Covered | None = None
    rate: float | None = None  # all that some Cobertura reports give


def merge_coverage(reports: Sequence[CoverageReport], is_excluded: Callable[[str], bool]) -> Parsed:
    """Add up the files. A line that ran in any record of its file is covered."""
    records: dict[str, list[FileCoverage]] = {}
    for report in reports:
        for file in report.files:
            records.setdefault(file.path, []).append(file)
    kept = {path: group for path, group in records.items() if not is_excluded(path)}
    by_file = {path: _merged([it.statements for it in group]) for path, group in kept.items()}
    statements = Covered.sum(counted.share for counted in by_file.values())
    branches = Covered.sum(_merged([it.branches for it in group]).share for group in kept.values())

    if len(reports) == 1 and len(kept) == len(records):
        [report] = reports
        statements = report.statements or statements
        branches = report.branches or branches
        if report.rate is not None and not records:
            return Parsed({"coverage": round(100 * report.rate, 4)})
    elif any(_has_only_totals(report) for report in reports):
        raise BadReport("matches a report that names no files, so it cannot be merged with others")

    if not statements.total:  # some tools call that 100%
        outside = " outside 'exclude'" if len(kept) < len(records) else ""
        raise BadReport(f"counts no lines{outside}, so nothing was measured")
    metrics = {"coverage": statements.percentage, "statements": statements.total}
    if branches.total:
        metrics["branches"] = branches.percentage
    uncovered = {path: _uncovered(counted) for path, counted in by_file.items() if counted.items}
    sizes = {path: by_file[path].share.total for path in uncovered}
    covered = {path: _covered(by_file[path], missed) for path, missed in uncovered.items()}
    return Parsed(metrics, uncovered=uncovered or None, statements=sizes, covered=covered or None)


def _has_only_totals(report: CoverageReport) -> bool:
    counts_lines = report.statements is not None and report.statements.total > 0
    return not report.files and (counts_lines or report.rate is not None)


def _merged(records: list[Counted]) -> Counted:
    if len(records) == 1:
        return records[0]
    merged = Counted()
    uncounted = 0  # coverage.py lists a docstring that ran, but does not count it
    for record in records:
        if record.share.total and not record.items:
            raise BadReport(
                "gives totals for one file twice, and no lines to merge them by. "
                "Use a format with lines, such as lcov"
            )
        listed = Covered.sum(record.items.values())
        uncounted = max(uncounted, listed.covered - record.share.covered)
        for place, share in record.items.items():
            merged.add(place, share)
    merged.stated = Covered(merged.share.covered - uncounted, merged.share.total - uncounted)
    return merged


def _uncovered(statements: Counted) -> list[int]:
    places = [place for place, share in statements.items.items() if share.covered < share.total]
    return sorted(_lines_of(places))


def _covered(statements: Counted, uncovered: list[int]) -> list[int]:
    return sorted(_lines_of(statements.items).difference(uncovered))


def _lines_of(places: Iterable[Hashable]) -> set[int]:
    lines: set[int] = set()
    for place in places:
        if isinstance(place, CodeBlock):
            lines.update(range(place.first_line, place.last_line + 1))
        elif isinstance(place, int):
            lines.add(place)
    return lines
