"""Tells best's readings which tests an attempt has renamed, so that those do not count as lost."""

from dataclasses import replace

from improve.checks.diff import Diff
from improve.checks.suites import changed_tests, replaced_tests
from improve.evaluate.evidence import Evidence
from improve.measure.flaky import function_of
from improve.measure.reading import Reading
from improve.measure.titles import ReportedNames


def with_renamed_tests(best: Evidence, diff: Diff) -> Evidence:
    if not any(reading.passed for reading in best.test_readings):
        return best
    matching = changed_tests(diff).matching
    pairs = [*matching.kept, *matching.merged, *replaced_tests(diff)]
    renamed = [(old, new) for old, new in pairs if (old.path, old.name) != (new.path, new.name)]

    def told(reading: Reading) -> Reading:
        names = ReportedNames(reading.passed if renamed else ())
        titles = {
            function_of(name): new.title for old, new in renamed for name in names.of(old.title)
        }
        return replace(reading, renamed=titles)

    tests = {command: told(reading) for command, reading in best.tests.items()}
    return replace(best, reading=told(best.reading), tests=tests)
