"""A change of test files is measured by running only those."""

import pytest

from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, offering, python_tests
from tests.support.slow_shop import KEYS, LABEL, TAX, make_shop, rows, run, whole_runs

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(empty):
    return make_shop(empty)


def test_the_whole_suite_runs_twice_and_gives_the_same_figures(shop):
    attempts = [
        {NEW_TESTS: python_tests(EXACT)},
        {"tests/test_wrong.py": python_tests("assert stock.label('a', 2) == ''")},
        {"tests/test_idle.py": python_tests("assert stock.reorder(9, 1) == 0")},
        {NEW_TESTS: python_tests(EXACT, LABEL)},
        {"tests/test_tax.py": TAX},
    ]
    merged = run(shop, *attempts, mutants=True, allow=[], salvage=False)
    assert whole_runs(shop) == 2
    whole = run(shop, *attempts, incremental="never", salvage=False)
    *ours, last = rows(merged, "verdict", "outcome", "metrics")
    assert ours == rows(whole, "verdict", "outcome", "metrics")
    assert last == ("baseline", None, whole.json["best"])
    assert rows(merged, "merged") == [(True,)] * 5 + [(False,)]
    assert "with 3 of 5 attempts kept" in merged.stderr
    assert shop.improve("verify", merged.json["run"]).code == 0


def test_unittest_runs_by_file_too(empty):
    def case(name, body):
        top = "import unittest\n\nfrom shop import stock\n\n\n"
        return f"{top}class Test(unittest.TestCase):\n    def test_{name}(self):\n        {body}\n"

    old = case("old", f"assert open('{empty.outside}/whole-runs', 'a').write('x') and stock")
    empty.commit(PYTHON | {"tests/test_prices.py": old})
    result = run(empty, {NEW_TESTS: case("new", EXACT)}, {"tests/test_l.py": case("l", LABEL)})
    assert [it[0] for it in rows(result, "verdict")] == ["keep", "keep", "baseline"]
    assert rows(result, "metrics")[1] == rows(result, "metrics")[2]
    assert whole_runs(empty) == 2


@pytest.mark.parametrize(
    "also",
    [
        {"tests/conftest.py": "import os\n"},
        {"tests/data.json": "{}"},
        {"tests/test_base.py": "def test_base():\n    assert 1 + 1 == 2 != 3\n"},
        {"tests/test_prices.py": PYTHON["tests/test_prices.py"].replace("prices.total", "sum")},
    ],
    ids=["fixtures", "data", "a file that others import", "lines that no longer run"],
)
def test_a_change_that_may_matter_to_other_tests_is_measured_whole(shop, also):
    base = "def test_base():\n    assert 1 + 1 == 2\n"
    shop.commit({"tests/test_base.py": base, "tests/test_user.py": "from . import test_base\n"})
    result = run(shop, {NEW_TESTS: python_tests(EXACT)} | also)
    assert rows(result, "merged") == [(False,)]
    assert whole_runs(shop) >= 2


def test_a_quick_suite_is_measured_whole_unless_asked(shop):
    result = run(shop, {NEW_TESTS: python_tests(EXACT)}, incremental="auto")
    assert rows(result, "verdict", "merged") == [("keep", False)]


def test_replays_under_jobs_need_no_whole_run(shop):
    worker = offering(shop, {NEW_TESTS: python_tests(EXACT)}, {"tests/test_tax.py": TAX})
    result = shop.run(worker, "--jobs", "2", **KEYS, max_iterations=2, max_cost=None)
    assert rows(result, "verdict", "overtaken")[:2] == [("keep", False), ("keep", True)]
    assert whole_runs(shop) == 2


def test_a_metric_that_cannot_be_merged_is_measured_whole(shop):
    shop.commit({".coveragerc": "[run]\nbranch = True\n"})
    measure = {"extent": ["statements", "branches"]}
    result = run(shop, {NEW_TESTS: python_tests(EXACT)}, measure=measure)
    assert rows(result, "verdict", "merged") == [("keep", False)]
