"""A failure that the recipe caused is not held against an idea once the recipe has changed."""

import pytest

from improve.decide import CUT_SHORT, TOO_SMALL, Cause
from improve.prompt.recent_failures import latest_runs, recent_failures
from improve.recipe.schema import Recipe
from improve.record.events import Criterion, Iteration, Judgment, Started
from improve.record.journal import Journal
from tests.support.project import SCORE
from tests.support.tasks import prompt

RUN, LIMIT, TESTS = {"run": "make check"}, "score <= 50", {"tests": "pytest"}
TIDY, SHORT = {"judge": "It is tidy"}, {"judge": "It is short"}
GUARDS = [RUN, LIMIT, TESTS, TIDY, SHORT]
THEN = SCORE | {"guards": GUARDS, "scope": "score", "min_delta": 2}
UNTIDY = Judgment("fail", "", [Criterion("It is tidy", False), Criterion("It is short", True)])
FAILURES = {
    "scope": {"outcome": "rejected", "cause": Cause("check", "scope")},
    "syntax": {"outcome": "rejected", "cause": Cause("check", "syntax")},
    "guard": {"outcome": "rejected", "cause": Cause("guard_exit", "make check")},
    "test": {"outcome": "rejected", "cause": Cause("lost_test", "test_a")},
    "timeout": {"outcome": "broken", "cause": CUT_SHORT},
    "judged": {"outcome": "rejected", "judgment": UNTIDY},
    "small": {"outcome": "unchanged", "delta": 1},
    "same": {"outcome": "unchanged", "delta": 0},
    "worse": {"outcome": "regressed", "delta": -1},
    "crash": {"outcome": "failed"},
}


def recalled(folder, failures, keys):
    started = Started("run-1", Recipe.model_validate(THEN).as_data(), "base", None, "log")
    journal = Journal.create(folder, started)
    journal.append(started)
    journal.append(Iteration(0, "(baseline)", "baseline"))
    for number, (name, fields) in enumerate(failures.items(), 1):
        journal.append(Iteration(number, name, "revert", commit="c", **fields))
    recipe = Recipe.model_validate(THEN | keys)
    lines = recent_failures(latest_runs(folder, recipe, "run"), recipe, [])
    return {line.split()[1].rstrip(":") for line in lines}


def guards(old, *new):
    return {"guards": [*(guard for guard in GUARDS if guard != old), *new]}


@pytest.mark.parametrize(
    ("keys", "dropped"),
    [
        ({"prompt": "New", "goal": "score >= 99", "max_cost": 1}, ""),
        (guards(None, {"run": "make more"}), ""),
        ({"scope": "*"}, "scope"),
        ({"allow": "syntax"}, "syntax"),
        ({"allow": "tests"}, ""),
        ({"min_delta": 1}, "small"),
        ({"goal": "minimize score"}, "small same worse"),
        (guards(RUN, {"run": "make less"}), "guard timeout"),
        (guards(RUN, RUN | {"timeout": 9}), "timeout"),
        (guards(TESTS), "test timeout"),
        (guards(TIDY), "judged"),
        (guards(SHORT), ""),
        ({"measure": SCORE["measure"] | {"timeout": 9}}, "timeout"),
        ({"measure": SCORE["measure"] | {"command": "x"}}, "test timeout small same worse"),
        ({"worker": "codex"}, "crash"),
    ],
)
def test_only_the_failures_that_a_change_touches_are_dropped(tmp_path, keys, dropped):
    told = set()
    for name, fields in FAILURES.items():
        told |= recalled(tmp_path / name, {name: fields}, keys)
    assert set(FAILURES) - told == set(dropped.split())


def test_a_gain_too_small_to_show_is_no_failure(tmp_path):
    failures = {"tiny": {"outcome": "unchanged", "cause": TOO_SMALL}, "worse": FAILURES["worse"]}
    assert recalled(tmp_path, failures, {}) == {"worse"}


def told(project, *flags, **keys):
    return prompt(project, project.run("true", *flags, max_iterations=1, **keys), 1)


def test_a_failed_metric_guard_and_a_narrowed_scope_are_told_until_they_change(project):
    project.run("echo 15 > score; echo Go high", guards=["score <= 12"], max_iterations=1)
    assert "Go high" in told(project, guards=["score <= 12", "score >= 0"])
    assert "Go high" not in told(project, guards=["score <= 16"])
    project.run("echo x > notes.txt; echo Stray", "--scope", "score", max_iterations=1)
    assert "Stray" in told(project, "--scope", "score")
    assert "Stray" not in told(project)


def test_a_lesson_is_left_out_once_the_scope_that_taught_it_has_changed(project):
    for _ in range(3):
        project.run("echo x > notes.txt", scope="score", max_iterations=1)
    assert "one stray edit" not in told(project, scope=["score", "notes.txt"])
    assert "one stray edit" in told(project, scope="score", prompt="New words")
    assert "one stray edit" in told(project, name="another")
