"""Reads the report files that measuring tools write."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from improve.project.paths import glob_matcher
from improve.recipe.report_formats import coverage_json, coverage_text, coverage_xml, linters
from improve.recipe.report_formats.base import BadReport, Parsed, ReportedFinding
from improve.recipe.report_formats.coverage import CoverageReport, merge_coverage
from improve.recipe.report_formats.hyperfine import hyperfine
from improve.recipe.report_formats.junit import junit
from improve.recipe.report_formats.named_results import named_results
from improve.recipe.report_formats.sources import SourceFinder

__all__ = ["FORMATS", "BadReport", "CoverageFormat", "Parsed", "ReportedFinding", "read_reports"]

MAX_STREAMED = 10**9
_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    expat.ExpatError,
)


@dataclass(frozen=True)
class Format:
    """A kind of report that gives its metrics directly."""

    parse: Callable[[Path], Parsed]
    metrics: tuple[str, ...]
    adds_up: bool = True  # over several files


@dataclass(frozen=True)
class CoverageFormat:
    """A kind of report that gives the coverage of each source file."""

    parse: Callable[[Path, SourceFinder], CoverageReport]
    metrics: tuple[str, ...] = ("coverage", "statements", "branches")


FORMATS: dict[str, Format | CoverageFormat] = {
    "junit": Format(junit, ("pass", "fail")),
    "named-results": Format(named_results, ("pass", "fail")),
    "cobertura": CoverageFormat(coverage_xml.cobertura),
    "lcov": CoverageFormat(coverage_text.lcov),
    "coverage-json": CoverageFormat(coverage_json.coverage_py),
    "istanbul-summary": CoverageFormat(coverage_json.istanbul_summary),
    "go-cover": CoverageFormat(coverage_text.go_cover, ("coverage", "statements")),
    "jacoco": CoverageFormat(coverage_xml.jacoco),
    "clover": CoverageFormat(coverage_xml.clover),
    "sarif": Format(linters.sarif, ("errors", "warnings")),
    "ruff-json": Format(linters.ruff_json, ("errors",)),
    "hyperfine": Format(hyperfine, ("seconds",), adds_up=False),
}


def read_reports(
    format_name: str, paths: Sequence[Path], folder: Path, exclude: Sequence[str] = ()
) -> Parsed:
    """Read files of one format as one report. Source files are named from `folder`."""
    kind = FORMATS[format_name]
    if isinstance(kind, CoverageFormat):
        parsed = _read_coverage(format_name, kind, paths, folder, exclude)
    else:
        parsed = _read_counts(format_name, kind, paths)
    _check_values(parsed.metrics)
    return parsed


def _read_coverage(
    format_name: str,
    kind: CoverageFormat,
    paths: Sequence[Path],
    folder: Path,
    exclude: Sequence[str],
) -> Parsed:
    sources = SourceFinder(folder)
    reports = []
    for path in paths:
        with _reading(path, format_name):
            reports.append(kind.parse(path, sources))
    if sources.ambiguous and len(reports) > 1:
        raise BadReport(
            f"names {min(sources.ambiguous)}, which fits several files. "
            "Have each package write its report inside its own folder"
        )
    if exclude and not any(report.files for report in reports):
        raise BadReport("names no files, so 'exclude' cannot apply")
    return merge_coverage(reports, glob_matcher(exclude))


def _read_counts(format_name: str, kind: Format, paths: Sequence[Path]) -> Parsed:
    if len(paths) > 1 and not kind.adds_up:
        raise BadReport(f"matches {len(paths)} files, whose values cannot be added. Name one")
    metrics: dict[str, float] = {}
    passed: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    findings: list[ReportedFinding] = []
    for path in paths:
        with _reading(path, format_name):
            parsed = kind.parse(path)
        for name, value in parsed.metrics.items():
            metrics[name] = metrics.get(name, 0) + value
        passed.update(parsed.passed)
        failed.update(parsed.failed)
        findings += parsed.findings
    if not metrics:
        raise BadReport("holds no test")
    return Parsed(metrics, dict(passed), dict(failed), findings=findings)


@contextmanager
def _reading(path: Path, format_name: str) -> Iterator[None]:
    """Turn whatever goes wrong with one file into a `BadReport` that names it."""
    try:
        if path.stat().st_size > MAX_STREAMED:
            raise BadReport("is over 1 GB, which is the limit")
        yield
        return
    except BadReport as error:
        problem = error
    except _MALFORMED:
        problem = BadReport(f"is cut short, or is not in the {format_name} format")
    except OSError as error:
        problem = BadReport(f"cannot be read ({error.strerror})")
    problem.path = path
    raise problem


def _check_values(metrics: Mapping[str, float]) -> None:
    if not all(math.isfinite(value) and value >= 0 for value in metrics.values()):
        raise BadReport("holds a value that cannot be right")
