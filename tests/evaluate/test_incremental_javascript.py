"""Jest and Vitest measure a change by its own test files. Other runners measure it whole."""

import pytest

from tests.evaluate.test_mutants_javascript import RUNNERS, shop
from tests.support.bugs import run_offering


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha"])
def test_merged_readings_agree_with_the_whole_suite(node_project, runner):
    attempt = shop(node_project, runner)
    test = RUNNERS[runner][3].format
    first = test("a", "stock.reorder(9, 5)", "null")
    attempts = attempt(first), attempt(first + test("b", "stock.reorder(2, 5)", 6))
    whole = run_offering(node_project, *attempts, incremental="never", mutants=False)
    run = run_offering(node_project, *attempts, incremental="always", mutants=False)

    is_merged = runner != "mocha"
    assert run.column("merged")[:2] == [is_merged] * 2
    assert ("Each attempt is measured whole" in run.stderr) != is_merged
    assert run.json["best"] == whole.json["best"]
    for ours, theirs in zip(run.column("metrics"), whole.column("metrics"), strict=False):
        assert ours.items() <= theirs.items()
