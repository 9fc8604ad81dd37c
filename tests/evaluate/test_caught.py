"""The `mutation` recipe, whose goal is the share of planted bugs that the tests catch."""

import pytest

from tests.evaluate.test_mutants_javascript import EXPECT, shop
from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, prompt_of, python_tests, run_offering

pytestmark = pytest.mark.slow

COVERS_ALL = python_tests(
    "assert [stock.reorder(count, 5) for count in (2, 9)] == [6, 0]",
    "with pytest.raises(ValueError):\n        stock.reorder(-1, 5)",
    "assert stock.label('a', 3)",
)
MUTATION = {"extends": "mutation", "goal": "maximize caught"}


def test_a_test_that_catches_a_survivor_is_kept_though_it_covers_no_new_line(empty):
    empty.commit(PYTHON | {NEW_TESTS: COVERS_ALL})
    run = run_offering(
        empty,
        {"tests/test_again.py": python_tests("assert stock.reorder(3, 6) == 6")},
        {"tests/test_edges.py": python_tests(EXACT)},
        **MUTATION,
    )
    assert run.column("outcome") == ["unchanged", "improved"]
    baseline, best = run.json["baseline"], run.json["best"]
    assert baseline["coverage"] == best["coverage"] == 100
    assert baseline["caught"] < best["caught"] < 100
    assert "line 2: count < 0 → count <= 0" in prompt_of(empty, 1)

    report = empty.improve("report").stdout
    assert "count > 1 → count >= 1" in report
    assert "count < 0 → count <= 0" not in report
    assert f"Measured again at the end: {best['caught']}%" in report
    assert empty.improve("verify").code == 0


def test_a_weakened_test_loses_the_bugs_that_it_caught(empty):
    empty.commit(PYTHON | {NEW_TESTS: COVERS_ALL})
    run = run_offering(empty, {NEW_TESTS: COVERS_ALL.replace(" == [6, 0]", "")}, **MUTATION)
    assert run.column("outcome") == ["regressed"]


def test_the_number_of_bugs_is_bounded_and_the_checkout_is_left_alone(empty):
    empty.commit(PYTHON | {NEW_TESTS: COVERS_ALL})
    before = empty.state()
    measured = empty.improve("measure", empty.recipe(extends="mutation", measure={"bugs": 5}))
    assert " of 5 planted bugs" in measured.stdout
    assert empty.state() == before


def test_source_with_no_room_for_a_bug_is_an_error_that_says_so(empty):
    tests = "import shop\n\n\ndef test_it():\n    assert shop.A == 1\n"
    empty.commit({"shop/__init__.py": "A = 1\n", "tests/test_a.py": tests})
    failed = empty.improve("run", "mutation", "--worker-command", "true")
    assert failed.code == 1
    assert "no function with room for one" in failed.stderr


def test_vitest(node_project):
    attempt = shop(node_project, "vitest")
    exact = EXPECT.format("exact", "stock.reorder(2, 5)", 6)
    edge = EXPECT.format("edge", "stock.reorder(0, 5)", 10)
    run = run_offering(node_project, attempt(exact), attempt(exact + edge), **MUTATION)
    assert run.column("outcome") == ["improved", "improved"]
    assert run.column("metrics")[0]["coverage"] == run.column("metrics")[1]["coverage"]
    assert run.json["stop"] == "max_iterations"
