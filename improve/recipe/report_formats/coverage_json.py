"""The coverage formats in JSON: coverage.py's, and Istanbul's summary."""

from pathlib import Path
from typing import Any

from improve.recipe.report_formats.base import read_json
from improve.recipe.report_formats.coverage import Counted, CoverageReport, Covered, FileCoverage
from improve.recipe.report_formats.sources import SourceFinder


def coverage_py(path: Path, sources: SourceFinder) -> CoverageReport:
    document = read_json(path)
    report = CoverageReport()
    # Its own percentage blends lines with branches.
    report.statements, report.branches = _python_shares(document["totals"])
    for name, details in document.get("files", {}).items():
        file = FileCoverage(sources.find(name, path))
        file.statements.stated, file.branches.stated = _python_shares(details["summary"])
        for state in ("executed", "missing"):
            share = Covered.of_one(state == "executed")
            for line in details.get(f"{state}_lines", []):
                file.statements.add(int(line), share)
            for jump in details.get(f"{state}_branches", []):
                file.branches.add(tuple(jump), share)
        report.files.append(file)
    return report


def _python_shares(summary: dict[str, Any]) -> tuple[Covered, Covered]:
    statements = Covered(int(summary["covered_lines"]), int(summary["num_statements"]))
    branches = Covered(int(summary.get("covered_branches", 0)), int(summary.get("num_branches", 0)))
    return statements, branches


def istanbul_summary(path: Path, sources: SourceFinder) -> CoverageReport:
    document = read_json(path)
    report = CoverageReport()
    report.statements, report.branches = _istanbul_shares(document.pop("total"))
    for name, summary in document.items():
        lines, branches = _istanbul_shares(summary)
        file = sources.find(name, path)
        report.files.append(FileCoverage(file, Counted(stated=lines), Counted(stated=branches)))
    return report


def _istanbul_shares(summary: dict[str, Any]) -> tuple[Covered, Covered]:
    lines = summary["lines"]
    branches = summary.get("branches", {"covered": 0, "total": 0})
    return (
        Covered(int(lines["covered"]), int(lines["total"])),
        Covered(int(branches["covered"]), int(branches["total"])),
    )
