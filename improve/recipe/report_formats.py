"""Report files that a measuring tool writes."""

import json
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.parsers import expat

MAX_STREAMED = 10**9
MAX_JSON = 100_000_000  # JSON is parsed whole
_UNPARSED = ("invalid-syntax", "syntax-error", "E999", "E902", "E0001")


class BadReport(Exception):
    """The file does not hold a finished measurement. The message completes 'the report PATH ...'."""


@dataclass(frozen=True)
class Parsed:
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
    parser.StartElementHandler, parser.EntityDeclHandler = on_element, refuse
    with path.open("rb") as file:
        parser.ParseFile(file)


def _coverage(covered: Any, total: Any) -> Parsed:
    if not float(total):
        raise BadReport("counts no lines, so nothing was measured")  # some tools call that 100%
    # Rounded down, so that 79.99996 does not meet a goal of 80.
    return Parsed(
        {"coverage": 1_000_000 * int(covered) // int(total) / 10_000, "statements": int(total)}
    )


def _junit(path: Path) -> Parsed:
    cases: list[list[str]] = []  # name and state
    declared = 0

    def on_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal declared
        if tag == "testcase":
            cases.append(
                ["::".join(filter(None, map(attributes.get, ("classname", "name")))), "pass"]
            )
        elif tag == "testsuite":
            declared = max(
                declared, sum(int(attributes.get(key) or 0) for key in ("failures", "errors"))
            )
        elif tag == "error" and attributes.get("message") == "collection failure":
            raise BadReport(f"shows a test file that could not be loaded ({cases[-1][0]})")
        elif cases and (
            tag in ("failure", "error") or (tag == "skipped" and cases[-1][1] == "pass")
        ):
            cases[-1][1] = "skip" if tag == "skipped" else "fail"

    _xml(path, on_element)
    passed, failed = (
        Counter(name for name, state in cases if state == wanted) for wanted in ("pass", "fail")
    )
    if not cases or (declared and not failed):
        raise BadReport(
            "shows a suite that failed before its tests ran" if declared else "holds no test"
        )
    return Parsed({"pass": passed.total(), "fail": failed.total()}, dict(passed), dict(failed))


def _cobertura(path: Path) -> Parsed:
    root: dict[str, str] = {}
    _xml(path, lambda tag, attributes: root.update(attributes if tag == "coverage" else {}))
    if "lines-valid" in root and "lines-covered" in root:
        return _coverage(root["lines-covered"], root["lines-valid"])
    return Parsed({"coverage": round(100 * float(root["line-rate"]), 4)})


def _lcov(path: Path) -> Parsed:
    """A source file may have several records, one per test; their lines are then united."""
    lines: dict[str, dict[str, bool]] = {}
    totals: dict[str, list[dict[str, int]]] = {}
    source = None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            key, _, value = line.strip().partition(":")
            if key == "SF":
                totals.setdefault(source := value, []).append({})
            elif key == "end_of_record":
                source = None
            elif source is not None and key in ("LF", "LH"):
                totals[source][-1][key] = int(value)
            elif source is not None and key == "DA":
                number, hits = value.split(",")[:2]
                seen = lines.setdefault(source, {})
                seen[number] = seen.get(number, False) or float(hits) > 0
    if source is not None:
        raise BadReport("ends in the middle of a record")
    covered = total = 0
    for name, records in totals.items():
        stated, hit = (
            records[0] if len(records) == 1 and len(records[0]) == 2 else {},
            lines.get(name, {}),
        )
        covered, total = (
            covered + stated.get("LH", sum(hit.values())),
            total + stated.get("LF", len(hit)),
        )
    missed = {
        name: [int(line) for line, hit in seen.items() if not hit] for name, seen in lines.items()
    }
    return replace(_coverage(covered, total), uncovered=missed)


def _coverage_json(path: Path) -> Parsed:
    totals = _json(path)["totals"]  # its own percentage blends in branches
    return _coverage(totals["covered_lines"], totals["num_statements"])


def _istanbul(path: Path) -> Parsed:
    lines = _json(path)["total"]["lines"]
    return _coverage(lines["covered"], lines["total"])


def _sarif(path: Path) -> Parsed:
    levels: Counter[str] = Counter()
    if not (runs := _json(path)["runs"]):
        raise BadReport("holds no run")
    for run in runs:
        if not all(call.get("executionSuccessful", True) for call in run.get("invocations") or []):
            raise BadReport("says that the tool did not finish")
        rules = run.get("tool", {}).get("driver", {}).get("rules") or []
        usual = {
            rule.get("id"): rule.get("defaultConfiguration", {}).get("level") for rule in rules
        }
        for result in run["results"]:
            if result.get("ruleId", "") in (None, *_UNPARSED):
                raise BadReport("shows a file that could not be parsed, which hides its findings")
            if result.get("kind", "fail") == "fail" and not result.get("suppressions"):
                # With no level anywhere, counting it as an error cannot make `errors == 0` falsely true.
                levels[result.get("level") or usual.get(result.get("ruleId")) or "error"] += 1
    return Parsed({"errors": levels["error"], "warnings": levels["warning"]})


def _ruff_json(path: Path) -> Parsed:
    if not isinstance(findings := _json(path), list):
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
