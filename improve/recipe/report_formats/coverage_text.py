"""The coverage formats that are lines of text: LCOV, and Go's profile."""

import re
from pathlib import Path

from improve.recipe.report_formats.base import BadReport, read_lines
from improve.recipe.report_formats.coverage import CodeBlock, CoverageReport, Covered, FileCoverage
from improve.recipe.report_formats.sources import SourceFinder

_ABOVE_ZERO = re.compile(r"0*[1-9]")  # a branch that was never reached has "-"
_GO_BLOCK = re.compile(r"(.+):(\d{1,7})\.(\d+),(\d{1,7})\.(\d+) (\d+) (\d+)")


def lcov(path: Path, sources: SourceFinder) -> CoverageReport:
    report = CoverageReport()
    file = None
    stated: dict[str, int] = {}
    for line in read_lines(path):
        key, _, value = line.partition(":")
        if key == "SF":
            file = FileCoverage(sources.find(value, path))
            stated = {}
        elif file is None:
            continue
        elif key == "DA":
            number, hits = value.split(",")[:2]
            file.statements.add(int(number), Covered.of_one(float(hits) > 0))
        elif key == "BRDA":
            place, _, hits = value.rpartition(",")
            file.branches.add(place, Covered.of_one(_ABOVE_ZERO.match(hits) is not None))
        elif key in ("LH", "LF", "BRH", "BRF"):
            stated[key] = int(value)
        elif key == "end_of_record":
            file.statements.stated = _stated(stated, "LH", "LF")
            file.branches.stated = _stated(stated, "BRH", "BRF")
            report.files.append(file)
            file = None
    if file:
        raise BadReport("ends in the middle of a record")
    return report


def _stated(stated: dict[str, int], hit: str, found: str) -> Covered | None:
    """Where the sums are missing or impossible, the record's lines are counted instead."""
    if hit in stated and found in stated and 0 <= stated[hit] <= stated[found]:
        return Covered(stated[hit], stated[found])
    return None


def go_cover(path: Path, sources: SourceFinder) -> CoverageReport:
    """With `-coverpkg`, each package's tests list every block again."""
    lines = read_lines(path)
    if not next(lines, "").startswith("mode: "):
        raise ValueError
    files: dict[str, FileCoverage] = {}
    for line in lines:
        if not line or line.startswith("mode: "):  # profiles may have been joined with cat
            continue
        block = _GO_BLOCK.fullmatch(line)
        if not block:
            raise ValueError
        name, *numbers = block.groups()
        *corners, statements, hits = map(int, numbers)
        if name not in files:
            files[name] = FileCoverage(sources.find_go(name))
        share = Covered(statements if hits else 0, statements)
        files[name].statements.add(CodeBlock(*corners), share)
    return CoverageReport(list(files.values()))
