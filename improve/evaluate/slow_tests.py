"""Points out new tests that are slow for their suite, from the times that runners print. Pure."""

import re
from collections.abc import Mapping, Sequence

from improve.evaluate.some_tests import title_of
from improve.measure.reading import Reading
from improve.text import duration, one_line

_LEAST_SECONDS = 1
_TIMES_THE_AVERAGE = 10
_MOST_REMARKS = 3
_TIMED = (
    # pytest, and our own plugins. A test's set-up is left out, since others may share it.
    re.compile(r"^(?P<time>\d[\d.]*)(?P<unit>s) call +(?P<name>.+)$", re.MULTILINE),
    # Jest, Vitest, Bun and Go
    re.compile(r"^(?P<name>.{1,500}) [(\[]?(?P<time>\d[\d.]*) ?(?P<unit>m?s)[)\]]?$", re.MULTILINE),
    # node:test
    re.compile(r"ok \d+ - (?P<name>.+)\n +---\n +duration_(?P<unit>ms): (?P<time>\d[\d.]*)\n"),
)


def timings_in(output: str, tests: Sequence[str]) -> dict[str, float]:
    """Give the seconds that each of these tests took. One that is not listed was quick."""
    timings = dict.fromkeys(tests, 0.0)
    for pattern in _TIMED:
        for found in pattern.finditer(output):
            if found["time"].count(".") > 1:
                continue
            seconds = float(found["time"]) / (1000 if found["unit"] == "ms" else 1)
            if seconds < _LEAST_SECONDS:
                continue
            for test in tests:
                if f" {found['name'].strip()}".endswith(f" {title_of(test)}"):
                    timings[test] = seconds
    return timings


def slow_test_remarks(timings: Mapping[str, float], whole: Reading) -> list[str]:
    slow = {name: seconds for name, seconds in timings.items() if seconds >= _LEAST_SECONDS}
    rest = max(0.0, whole.seconds - sum(slow.values()))
    average = rest / max(1, sum(whole.passed.values()) - len(slow))
    remarks = []
    for name in sorted(slow, key=lambda name: -slow[name])[:_MOST_REMARKS]:
        if slow[name] > min(rest, _TIMES_THE_AVERAGE * average):
            remarks.append(
                f"The new test {one_line(name, 120)} is slow for this suite: it takes "
                f"{duration(slow[name])}, and the rest take {duration(rest)} together"
            )
    return remarks
