"""Gives a linter's or a type checker's reading its findings, one by one."""

from dataclasses import replace
from pathlib import Path

from improve import secrets
from improve.measure.findings import printed_findings
from improve.measure.reading import Reading
from improve.recipe.measure import Measure
from improve.recipe.report_formats import ReportedFinding
from improve.text import as_displayed, decode, one_line

_MOST_BYTES = 100_000_000  # the output is parsed whole


def finding_count(measure: Measure, reading: Reading) -> float:
    return sum(reading.metrics.get(name, 0) for name in measure.finding_metrics)


def with_findings(reading: Reading, measure: Measure, output: Path, folder: Path) -> Reading:
    """Add the findings, unless some are not shown: fixing one would then bring up the next."""
    total = finding_count(measure, reading)
    if total == 0:
        return replace(reading, findings=[])
    findings = reading.findings or _printed(output, folder)  # a report's come first
    if len(findings) < total:
        return replace(reading, findings=None)
    return replace(reading, findings=[_safe_to_show(finding, folder) for finding in findings])


def _printed(output: Path, folder: Path) -> list[ReportedFinding]:
    if output.stat().st_size > _MOST_BYTES:
        return []
    text = secrets.redact(as_displayed(decode(output.read_bytes())))
    return [
        ReportedFinding(it.path, it.line, "" if it.rule == it.path else it.rule, it.message)
        for it in printed_findings(_from_folder(text, folder))
    ]


def _safe_to_show(finding: ReportedFinding, folder: Path) -> ReportedFinding:
    path = _from_folder(finding.path, folder).removeprefix("./")
    message = one_line(secrets.redact(_from_folder(finding.message, folder)))
    return ReportedFinding(path, finding.line, one_line(finding.rule, 120), message)


def _from_folder(text: str, folder: Path) -> str:
    """Take out the workspace's path, which differs from one reading to another."""
    return text.replace(f"{folder}/", "")
