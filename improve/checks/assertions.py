"""Refuses new tests that have no assertion. Whether one is any good is for planted bugs to show."""

from collections.abc import Iterator

from improve.checks.diff import Diff, Objection
from improve.checks.suites import are_too_many, changed_tests, unparsed_files
from improve.checks.suites.helpers import SharedHelpers


def check(diff: Diff) -> Iterator[Objection]:
    if "tests" in diff.recipe.allow:  # otherwise that check says so
        yield from unparsed_files(diff)
    helpers = SharedHelpers(diff.new)
    added = changed_tests(diff).matching.added
    weak = [test for test in added if not helpers.lets_assert(test)]
    refuses = are_too_many(weak, diff)
    for test in weak:
        message = f"{test.name} has no assertion; assert what the code returns or does"
        yield Objection(test.path, test.line, message, refuses)
