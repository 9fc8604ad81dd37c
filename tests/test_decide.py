from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.decide import (
    Cause,
    Ending,
    Progress,
    decide,
    next_step,
    result_of,
    stalled,
    verdict_for,
    worse_tests,
)
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe
from improve.record.events import Iteration


def recipe(goal, **keys):
    patterns = dict.fromkeys(["coverage", "errors", "fail", "pass", "x"], r"(\d+)")
    return Recipe.model_validate(
        {"goal": goal, "measure": {"command": "true", "patterns": patterns}, **keys}
    )


def outcome(rules, before, after):
    return decide(rules, Reading.of(before), Reading.of(after)).outcome


@dataclass
class Attempt:
    verdict: str
    outcome: str = "regressed"
    reason: str = ""
    worker_index: int = 0
    cause: Cause | None = None
    overtaken: bool = False
    dropped_by: int | None = None
    is_kept = Iteration.is_kept
    is_lost = Iteration.is_lost


def test_more_coverage_is_a_keep():
    assert (
        verdict_for(outcome(recipe("coverage >= 90"), {"coverage": 78.3}, {"coverage": 81.1}))
        == "keep"
    )


def test_no_errors_left_is_a_keep_and_ends_the_run():
    rules = recipe("errors == 0")
    assert verdict_for(outcome(rules, {"errors": 10}, {"errors": 0})) == "keep"
    assert next_step(rules, Progress(0, [Attempt("keep")], {})).stop == "goal"


def test_more_coverage_with_a_failing_test_is_a_revert():
    rules = recipe("coverage >= 80", guards=["fail == 0"])
    assert outcome(rules, {"coverage": 70, "fail": 0}, {"coverage": 85, "fail": 1}) == "rejected"
    assert verdict_for("rejected", tolerate=5) == "revert"


@pytest.mark.parametrize(
    ("min_delta", "before", "after", "expected"),
    [
        (0.3, 0.4, 0.7, "improved"),  # 0.29999999999999993 in binary
        (0.5, 70, 70.4, "unchanged"),
        ("10%", 50, 54.9, "unchanged"),
        ("10%", 50, 55, "improved"),
        (5, 79, 80, "improved"),  # it reaches the goal
    ],
)
def test_min_delta(min_delta, before, after, expected):
    assert outcome(recipe("x >= 80", min_delta=min_delta), {"x": before}, {"x": after}) == expected


def test_swapping_one_failure_for_another_is_noticed():
    best = Reading({"x": [1], "fail": [1]}, passed={"a": 1, "b": 2})
    swapped = Reading({"x": [2], "fail": [1]}, passed={"a": 1, "b": 1, "c": 1})
    assert decide(recipe("maximize x"), best, swapped).reason == "1 test no longer passes: b"
    assert worse_tests(best, swapped).reason == "1 test no longer passes: b"
    assert worse_tests(best, best) is None


def test_cases_of_one_test_are_told_apart_but_may_change_their_ids():
    best = Reading({"fail": [1]}, passed={"f[1]": 1, "g[0x7f]": 1}, failed={"f[2]": 1})
    assert (
        worse_tests(
            best, Reading({"fail": [1]}, passed={"f[1]": 1, "g[0x99]": 1}, failed={"f[2]": 1})
        )
        is None
    )
    swapped = Reading({"fail": [1]}, passed={"f[2]": 1, "g[0x7f]": 1}, failed={"f[1]": 1})
    assert worse_tests(best, swapped).reason == "1 test no longer passes: f[1]"
    traded = Reading({"fail": [1]}, passed=best.passed, failed={"h": 1})
    assert worse_tests(best, traded).reason == "1 new test fails: h"


def test_a_runner_that_stops_naming_its_tests_loses_none():
    best = Reading({"pass": [1], "fail": [0]}, passed={"a": 1})
    assert worse_tests(best, Reading.of({"pass": 2, "fail": 0})) is None
    assert (
        worse_tests(best, Reading.of({"pass": 0, "fail": 0})).reason == "1 test no longer passes: a"
    )


values = st.floats(-1e9, 1e9).map(lambda value: round(value, 4))
SIGNS = {"maximize x": 1, "x >= 5": 1, "x > 5": 1, "minimize x": -1, "x <= 5": -1, "x < 5": -1}


@given(st.sampled_from(sorted(SIGNS)), values, values)
def test_the_outcome_follows_the_goals_direction(goal, before, after):
    ahead = (after - before) * SIGNS[goal]
    expected = "improved" if ahead > 0 else "regressed" if ahead < 0 else "unchanged"
    assert outcome(recipe(goal), {"x": before}, {"x": after}) == expected


@given(st.integers(-50, 50), st.integers(-99, 99), st.integers(-99, 99))
def test_an_exact_goal_is_approached_from_either_side(target, before, after):
    improved = outcome(recipe(f"x == {target}"), {"x": before}, {"x": after}) == "improved"
    assert improved == (abs(after - target) < abs(before - target))


@given(values, values, st.integers(0, 5), st.integers(0, 5))
def test_nothing_is_kept_past_a_guard_or_without_a_metric(before, after, failed, failing):
    rules = recipe("maximize x", guards=["fail <= best"])
    kept = (
        outcome(rules, {"x": before, "fail": failed}, {"x": after, "fail": failing}) == "improved"
    )
    assert kept == (after > before and failing <= failed)
    assert outcome(rules, {"x": before, "fail": failed}, {"x": after}) == "broken"


@given(st.text("krh", max_size=12), st.integers(1, 4))
def test_a_stall_is_reverts_in_a_row_with_holds_passed_over(letters, limit):
    attempts = [Attempt({"k": "keep", "r": "revert", "h": "hold"}[letter]) for letter in letters]
    assert bool(stalled(attempts, limit)) == letters.replace("h", "").endswith("r" * limit)


def test_a_fixer_neither_stalls_nor_uses_up_the_default_iterations():
    reverts = [Attempt("revert")] * 20
    assert next_step(recipe("maximize x", worker="ruff"), Progress(1, reverts, {})) == 0
    in_turn = recipe("maximize x", worker=["ruff", "claude"])
    assert next_step(in_turn, Progress(1, reverts, {0: Ending("exhausted", "")})) == 1
    capped = recipe("maximize x", worker="ruff", max_iterations=20)
    assert next_step(capped, Progress(1, reverts, {})).stop == "max_iterations"


def test_the_order_of_stops_is_goal_error_stall_limits():
    rules = recipe("x >= 5", max_iterations=3, max_cost=1)
    failed, reverted = [Attempt("revert", "failed")] * 3, [Attempt("revert")] * 3
    cases = [(5, failed), (1, failed), (1, reverted), (1, [Attempt("keep")] * 3), (1, [])]
    stops = [
        next_step(rules, Progress(best, attempts, {}, spent=1)).stop for best, attempts in cases
    ]
    assert stops == ["goal", "error", "stall", "max_iterations", "max_cost"]
    assert result_of("interrupted", rules.goal, kept=False) == "PARTIAL"
