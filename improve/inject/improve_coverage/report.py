"""Prints the coverage in the data that coverage.py has saved, and the lines that did not run."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import coverage

from .only_tests import chosen_tests
from .source import Layout, measured_files, named_source, source_files, tracked_modules

_MOST_ROWS = 40
_MOST_RANGES = 25


def main() -> None:
    given = _arguments()
    if chosen_tests() is not None:
        return
    cov = coverage.Coverage(config_file=given.rcfile or True)
    cov.load()
    with suppress(coverage.CoverageException):  # there may be no other process's data
        cov.combine()
    if "IMPROVE_ALL_LINES" in os.environ:
        cov.clear_exclude()  # a line under `# pragma: no cover` would look as if it had run
    if given.include:
        cov.set_option("report:include", given.include)
    layout = Layout(given.ships, given.tests, given.test_names, given.product)
    measured = measured_files(cov)
    if given.as_measured or named_source(cov) or cov.get_option("run:include"):
        files = [path for path in measured if not layout.is_test(path)]
    elif cov.get_option("report:include"):
        files = [path for path in {*measured, *tracked_modules()} if not layout.is_test(path)]
    else:
        files = source_files(sorted({*measured, *tracked_modules()}), layout)
    # After a failure the output should end with that, and not with a long list.
    print("\n".join(report(cov, files, given.omit, with_gaps=given.status == 0)))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="improve_coverage.report", description=__doc__)
    parser.add_argument("--status", type=int, default=0, help="the test runner's exit code")
    parser.add_argument("--rcfile", help="coverage.py's settings")
    parser.add_argument("--as-measured", action="store_true", help="the run named its source")
    for name in ("--ships", "--tests", "--test-names", "--product", "--include", "--omit"):
        parser.add_argument(name, nargs="+", default=[])
    return parser.parse_args()


def report(
    cov: Any, files: list[str], omit: Sequence[str] = (), with_gaps: bool = True
) -> Iterator[str]:
    """Yield the lines of the report on these files. improve gets their uncovered lines too."""
    yield "=== coverage of the source ==="
    if coverage.version_info < (5,):  # which brought the JSON report
        yield f"Too old: coverage.py {coverage.__version__}"
        return
    if not files:
        yield "No line coverage: no Python source file was found here"
        return
    try:
        details = _details(cov, files, omit)
    except coverage.CoverageException as error:
        yield f"No line coverage: {error}"
        return
    if "IMPROVE_UNCOVERED" in os.environ:
        uncovered = {path: entry["missing_lines"] for path, entry in details.items()}
        sizes = {path: entry["summary"]["num_statements"] for path, entry in details.items()}
        covered = None
        if "IMPROVE_LIST_COVERED" in os.environ:
            covered = {path: _covered(cov, path, entry) for path, entry in details.items()}
        with open(os.environ["IMPROVE_UNCOVERED"], "w", encoding="utf-8") as file:
            json.dump([uncovered, sizes, covered], file)
    if with_gaps:
        yield from _gaps(details)
    yield from _totals([entry["summary"] for entry in details.values()])


def _details(cov: Any, files: list[str], omit: Sequence[str]) -> dict[str, Any]:
    """Give coverage.py's JSON for each file. One that it cannot read is an error."""
    omitted = [*omit, *(cov.get_option("run:omit") or []), *(cov.get_option("report:omit") or [])]
    # A pattern such as `*/.*/*` may match the folder that the project is in, and so every file.
    above = os.path.dirname(os.getcwd()) + os.sep
    omitted = [pattern for pattern in omitted if not fnmatchcase(above, pattern)]
    include = cov.get_option("report:include") or cov.get_option("run:include")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = os.path.join(folder, "coverage.json")
        cov.json_report(files, outfile=path, omit=omitted, include=include)
        with open(path, encoding="utf-8") as file:
            return dict(json.load(file)["files"])


def _covered(cov: Any, path: str, entry: dict[str, Any]) -> list[int]:
    """The JSON may list lines that ran and are not counted, such as docstrings."""
    if len(entry["executed_lines"]) == entry["summary"]["covered_lines"]:
        return list(entry["executed_lines"])
    _, statements, _, missing, _ = cov.analysis2(path)
    return sorted(set(statements) - set(missing))


def _gaps(details: dict[str, Any]) -> Iterator[str]:
    gaps = sorted((len(entry["missing_lines"]), path) for path, entry in details.items())
    for missed, path in gaps[-_MOST_ROWS:]:
        if missed:
            size = details[path]["summary"]["num_statements"]
            yield f"{path} misses {missed} of {size}: {_ranges(details[path])}"


def _ranges(entry: dict[str, Any]) -> str:
    missing = set(entry["missing_lines"])
    statements = sorted(missing | set(entry["executed_lines"]))
    spans = []
    for is_missed, group in itertools.groupby(statements, lambda line: line in missing):
        if is_missed:
            lines = list(group)
            spans.append(str(lines[0]) if len(lines) == 1 else f"{lines[0]}-{lines[-1]}")
    if len(spans) > _MOST_RANGES:
        spans[_MOST_RANGES:] = ["..."]
    return ", ".join(spans)


def _totals(summaries: list[dict[str, int]]) -> Iterator[str]:
    def total(key: str) -> int:
        return sum(summary.get(key, 0) for summary in summaries)

    if branches := total("num_branches"):
        yield f"Branch coverage: {_percent(total('covered_branches'), branches)} of {branches}"
    if statements := total("num_statements"):
        covered = statements - total("missing_lines")
        yield f"Line coverage: {_percent(covered, statements)} of {statements} statements"


def _percent(part: int, whole: int) -> str:
    """Rounded down, so that 79.996 does not meet a goal of 80."""
    return f"{10_000 * part // whole / 100:.2f}%"


if __name__ == "__main__":
    main()
