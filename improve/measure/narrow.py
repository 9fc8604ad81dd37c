"""Narrows a reading of coverage to some of the lines. Pure."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from improve.measure.reading import Reading
from improve.project.languages import LANGUAGES
from improve.project.tests import is_test_code
from improve.text import listing

TOTAL_COVERAGE = "total_coverage"  # the metric that keeps the figure for all lines
_OF_ALL_LINES = ("branches", "coverage_with_branches")


def narrowed_to(reading: Reading, lines: Mapping[str, Collection[int]]) -> Reading:
    """Count only these lines, of which only those that the tool counts. With none, all is covered.

    The reading must list its covered lines. Paths are from the command's folder.
    """
    if reading.error:
        return reading
    if reading.uncovered is None or reading.covered is None:
        why = "the command gives no coverage by line, so the changed lines cannot be counted"
        return Reading(error=why, output=reading.output, seconds=reading.seconds)

    uncovered = {}
    covered = {}
    for path in sorted(lines.keys() & reading.uncovered.keys()):
        uncovered[path] = sorted(set(lines[path]).intersection(reading.uncovered[path]))
        covered[path] = sorted(set(lines[path]).intersection(reading.covered.get(path, ())))
    statements = {path: len(uncovered[path]) + len(covered[path]) for path in uncovered}
    total = sum(statements.values())
    run = sum(map(len, covered.values()))

    samples = {name: it for name, it in reading.samples.items() if name not in _OF_ALL_LINES}
    samples["coverage"] = [10_000 * run // total / 100 if total else 100]  # rounded down
    samples["statements"] = [total]
    if "coverage" in reading.samples:
        samples[TOTAL_COVERAGE] = reading.samples["coverage"]
    sources = reading.sources | dict.fromkeys(("coverage", "statements"), "the changed lines")
    sources[TOTAL_COVERAGE] = reading.sources.get("coverage", "")
    return replace(
        reading,
        samples=samples,
        sources=sources,
        uncovered=uncovered,
        covered=covered,
        statements=statements,
        warnings=reading.warnings + _about_files_left_out(lines.keys() - uncovered.keys()),
    )


def _about_files_left_out(paths: set[str]) -> list[str]:
    suffixes = tuple(suffix for language in LANGUAGES.values() for suffix in language.suffixes)
    sources = sorted(path for path in paths if path.endswith(suffixes) and not is_test_code(path))
    if not sources:
        return []
    return [
        "Coverage does not count these changed files, because its settings leave them out or no "
        f"test loads them: {listing(sources, 5)}."
    ]
