"""New tests may take the place of old ones, if they catch the same planted bugs."""

import pytest

from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, prompt_of, python_tests, run_offering

OLD = python_tests(EXACT).replace("test_0", "test_reorder_amounts")
GAIN = "assert stock.label('a', 2) == '2 As'"
REWRITTEN = [
    "assert stock.reorder(0, 9) == 18",
    "assert stock.reorder(8, 9) == 2",
    "assert stock.reorder(9, 9) == stock.reorder(30, 9) == 0",
]


def test_tests_that_catch_the_same_bugs_replace_an_old_one_and_weaker_ones_do_not(empty):
    empty.commit(PYTHON | {NEW_TESTS: OLD})
    weaker = ["assert stock.reorder(8, 9) >= 0", REWRITTEN[2]]
    run = run_offering(
        empty, {NEW_TESTS: python_tests(*weaker, GAIN)}, {NEW_TESTS: python_tests(*REWRITTEN, GAIN)}
    )
    assert run.column("verdict") == ["revert", "keep"]
    assert f"{NEW_TESTS}:6 deletes test_reorder_amounts; keep" in run.column("reason")[0]
    assert "No new test notices: shop/stock.py:7 missing * 2 → a wrong value" in prompt_of(empty, 2)
    assert "has new tests in place of test_reorder_amounts" in run.attempts[1]["notes"][0]
    assert empty.improve("verify").code == 0


@pytest.mark.parametrize(
    ("old", "keys"),
    [
        (OLD.replace("[10,", "[11,"), {}),
        (OLD.replace(EXACT, "assert stock.__name__ or stock.reorder(77, 88)"), {}),
        (OLD + "\n\ndef test_sorting():\n    assert sorted('yx') == ['x', 'y']\n", {}),
        (OLD, {"mutants": False}),
    ],
    ids=["it failed", "it caught no bug", "another has no successor", "no bugs are planted"],
)
def test_a_test_counts_as_deleted_where_bugs_cannot_show_otherwise(empty, old, keys):
    empty.commit(PYTHON | {NEW_TESTS: old})
    run = run_offering(empty, {NEW_TESTS: python_tests(*REWRITTEN, GAIN)}, **keys)
    assert run.column("verdict") == ["revert"]
    assert "deletes test_reorder_amounts" in run.column("reason")[0]
