"""A merged reading is what the whole suite would show. The suites here are seeded sets of lines."""

import random
from dataclasses import replace

import pytest

from improve.measure.merge import can_be_merged, merged
from improve.measure.reading import Reading

SIZES = {"a.py": 7, "b.py": 13, "c.py": 30}
LINES = [(path, line) for path, size in SIZES.items() for line in range(1, size + 1)]


def reading_of(tests, only_loaded):
    """`tests` maps names to the lines that they run. Some tools list only the files that load."""
    run = set().union(*tests.values())
    sizes = {path: size for path, size in SIZES.items() if not only_loaded or path in dict(run)}
    uncovered = {
        path: [n for at, n in LINES if at == path and (at, n) not in run] for path in sizes
    }
    total = sum(sizes.values())
    coverage = 10_000 * len(run) // total / 100 if total else 0
    metrics = Reading.of({"coverage": coverage, "statements": total, "pass": len(tests), "fail": 0})
    return replace(metrics, uncovered=uncovered, statements=sizes, passed=dict.fromkeys(tests, 1))


@pytest.mark.parametrize("only_loaded", [False, True])
def test_a_merged_reading_equals_the_whole_one_or_is_not_given(only_loaded):
    given = 0
    for seed in range(300):
        draw = random.Random(seed)

        def tests(prefix, least, draw=draw):
            names = [f"{prefix}{number}" for number in range(draw.randint(least, 3))]
            return {name: set(draw.sample(LINES, draw.randint(1, 5))) for name in names}

        others, old = tests("other", 1), tests("old", 0)
        loses_one = bool(old) and draw.random() < 0.2
        new = dict(list(old.items())[loses_one:]) | tests("new", 1)
        whole, before, after, truth = (
            reading_of(it, only_loaded) for it in (others | old, old, new, others | new)
        )
        assert can_be_merged(whole)
        found = merged(whole, before, after)
        assert found or loses_one, seed
        if found:
            given += 1
            assert (found.metrics, found.uncovered) == (truth.metrics, truth.uncovered), seed
            assert found.passed == truth.passed
    assert given > 200


def test_a_figure_that_is_not_one_of_lines_cannot_be_merged():
    reading = reading_of({"test": {("a.py", 1)}}, only_loaded=False)
    assert not can_be_merged(replace(reading, samples=reading.samples | {"coverage": [3.0]}))
