"""Reads the report files that measuring tools write."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.parsers import expat

MAX_STREAMED = 10**9
MAX_JSON = 100_000_000  # JSON is parsed whole
_UNPARSED = ("invalid-syntax", "syntax-error", "E999", "E902", "E0001")


class BadReport(Exception):
    """The file does not hold a finished measurement.

    The message completes 'the report PATH ...'.
    """


@dataclass(frozen=True)
class Parsed:
    """What one report file says."""

    metrics: dict[str, float]
    passed: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)
    uncovered: dict[str, list[int]] | None = None


def _json(path: Path) -> Any:
    if path.stat().st_size > MAX_JSON:
        raise BadReport("is over 100 MB, the limit for JSON")
    return json.loads(path.read_bytes())


def _xml(path: Path, on_element: Callable[[str, dict[str, str]], None]) -> None:
    def refuse(*_: object) -> None:
        raise BadReport("declares XML entities, which no report needs")

    parser = expat.ParserCreate()
    parser.StartElementHandler = on_element
    parser.EntityDeclHandler = refuse
    with path.open("rb") as file:
        parser.ParseFile(file)


def _coverage(covered: Any, total: Any) -> Parsed:
    if not float(total):
        raise BadReport("counts no lines, so nothing was measured")  # some tools call that 100%
    # Rounded down, so that 79.99996 does not meet a goal of 80.
    percentage = 1_000_000 * int(covered) // int(total) / 10_000
    return Parsed({"coverage": percentage, "statements": int(total)})


@dataclass
class _JunitCase:
    name: str
    state: str = "pass"


def _junit(path: Path) -> Parsed:
    cases: list[_JunitCase] = []
    declares_failures = False

    def on_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal declares_failures
        if tag == "testcase":
            parts = [attributes[key] for key in ("classname", "name") if attributes.get(key)]
            cases.append(_JunitCase("::".join(parts)))
        elif tag == "testsuite":
            failures = sum(int(attributes.get(key) or 0) for key in ("failures", "errors"))
            declares_failures = declares_failures or failures > 0
        elif tag == "error" and attributes.get("message") == "collection failure":
            raise BadReport(f"shows a test file that could not be loaded ({cases[-1].name})")
        elif cases and tag in ("failure", "error"):
            cases[-1].state = "fail"
        elif cases and tag == "skipped" and cases[-1].state == "pass":
            cases[-1].state = "skip"

    _xml(path, on_element)
    passed = Counter(case.name for case in cases if case.state == "pass")
    failed = Counter(case.name for case in cases if case.state == "fail")
    if declares_failures and not failed:
        raise BadReport("shows a suite that failed before its tests ran")
    if not cases:
        raise BadReport("holds no test")
    return Parsed({"pass": passed.total(), "fail": failed.total()}, dict(passed), dict(failed))


def _cobertura(path: Path) -> Parsed:
    root: dict[str, str] = {}

    def on_element(tag: str, attributes: dict[str, str]) -> None:
        if tag == "coverage":
            root.update(attributes)

    _xml(path, on_element)
    if "lines-valid" in root and "lines-covered" in root:
        return _coverage(root["lines-covered"], root["lines-valid"])
    return Parsed({"coverage": round(100 * float(root["line-rate"]), 4)})


@dataclass
class _LcovSource:
    """A source file in an LCOV report. It may have several records, one for each test."""

    records: int = 0
    stated: dict[str, int] = field(default_factory=dict)  # LH and LF: lines hit and found
    is_hit: dict[str, bool] = field(default_factory=dict)  # by line, in any record

    def covered_and_total(self) -> tuple[int, int]:
        if self.records == 1 and self.stated.keys() == {"LH", "LF"}:
            return self.stated["LH"], self.stated["LF"]
        return sum(self.is_hit.values()), len(self.is_hit)

    def uncovered(self) -> list[int]:
        return [int(line) for line, is_hit in self.is_hit.items() if not is_hit]


def _lcov(path: Path) -> Parsed:
    sources = _lcov_sources(path)
    counts = [source.covered_and_total() for source in sources.values()]
    uncovered = {name: source.uncovered() for name, source in sources.items() if source.is_hit}
    parsed = _coverage(sum(covered for covered, _ in counts), sum(total for _, total in counts))
    return replace(parsed, uncovered=uncovered)


def _lcov_sources(path: Path) -> dict[str, _LcovSource]:
    sources: dict[str, _LcovSource] = {}
    source = None
    # Streamed, since it may be too large to decode at once.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            key, _, value = line.strip().partition(":")
            if key == "SF":
                source = sources.setdefault(value, _LcovSource())
                source.records += 1
            elif key == "end_of_record":
                source = None
            elif source and key in ("LF", "LH"):
                source.stated[key] = int(value)
            elif source and key == "DA":
                number, hits = value.split(",")[:2]
                source.is_hit[number] = source.is_hit.get(number, False) or float(hits) > 0
    if source:
        raise BadReport("ends in the middle of a record")
    return sources


def _coverage_json(path: Path) -> Parsed:
    totals = _json(path)["totals"]  # its own percentage blends in branches
    return _coverage(totals["covered_lines"], totals["num_statements"])


def _istanbul(path: Path) -> Parsed:
    lines = _json(path)["total"]["lines"]
    return _coverage(lines["covered"], lines["total"])


def _sarif(path: Path) -> Parsed:
    runs = _json(path)["runs"]
    if not runs:
        raise BadReport("holds no run")
    levels = Counter(level for run in runs for level in _sarif_levels(run))
    return Parsed({"errors": levels["error"], "warnings": levels["warning"]})


def _sarif_levels(run: dict[str, Any]) -> Iterator[str]:
    """Yields the level of each finding that is not suppressed."""
    if not all(call.get("executionSuccessful", True) for call in run.get("invocations") or []):
        raise BadReport("says that the tool did not finish")
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    usual = {rule.get("id"): rule.get("defaultConfiguration", {}).get("level") for rule in rules}
    for result in run["results"]:
        if result.get("ruleId", "") in (None, *_UNPARSED):
            raise BadReport("shows a file that could not be parsed, which hides its findings")
        if result.get("kind", "fail") == "fail" and not result.get("suppressions"):
            # With no level anywhere, "error" cannot make `errors == 0` falsely true.
            yield result.get("level") or usual.get(result.get("ruleId")) or "error"


def _ruff_json(path: Path) -> Parsed:
    findings = _json(path)
    if not isinstance(findings, list):
        raise TypeError
    if any(finding["code"] in (None, *_UNPARSED) for finding in findings):
        raise BadReport("shows a file that could not be parsed, which hides its findings")
    return Parsed({"errors": len(findings)})


def _hyperfine(path: Path) -> Parsed:
    first = _json(path)["results"][0]
    if any(code != 0 for code in first.get("exit_codes", [])):
        raise BadReport("shows that the timed command failed")
    return Parsed({"seconds": float(first["mean"])})


@dataclass(frozen=True)
class Format:
    """A kind of report: the metrics that it gives, and its parser."""

    metrics: tuple[str, ...]
    parse: Callable[[Path], Parsed]


FORMATS = {
    "junit": Format(("pass", "fail"), _junit),
    "cobertura": Format(("coverage", "statements"), _cobertura),
    "lcov": Format(("coverage", "statements"), _lcov),
    "coverage-json": Format(("coverage", "statements"), _coverage_json),
    "istanbul-summary": Format(("coverage", "statements"), _istanbul),
    "sarif": Format(("errors", "warnings"), _sarif),
    "ruff-json": Format(("errors",), _ruff_json),
    "hyperfine": Format(("seconds",), _hyperfine),
}


def read_report(format_name: str, path: Path) -> Parsed:
    if path.stat().st_size > MAX_STREAMED:
        raise BadReport("is over 1 GB, which is the limit")
    try:
        parsed = FORMATS[format_name].parse(path)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        expat.ExpatError,
    ):
        raise BadReport(f"is cut short, or is not in the {format_name} format") from None
    if not all(math.isfinite(value) and value >= 0 for value in parsed.metrics.values()):
        raise BadReport("holds a value that cannot be right")
    return parsed
