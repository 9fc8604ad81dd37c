"""After a slip, the next attempt keeps the target once, and is asked to mend it."""

import pytest

from improve.decide import CHANCE, CUT_SHORT, Cause
from improve.mcp import child
from improve.prompt import sections
from improve.prompt.near_miss import near_misses
from improve.record.events import Iteration, Started
from improve.record.history import History
from tests.support.project import SCORE

FINDINGS = {
    "goal": "errors == 0",
    "measure": {
        "command": "grep -Hn -o 'X10[0-9]' *.txt | sed 's/:X/:1: X/'; cat *.txt | grep -c X10",
        "patterns": {"errors": r"^(\d+)$"},
        "noise": "none",
    },
    "guards": [{"run": "if grep -h slip *.txt; then exit 1; fi"}],
}
FILES = {"a.txt": "X101\nX101\nX101\n", "b.txt": "X102\nX102\n", "c.txt": "X103\n"}


def prompts_of(project, worker, *flags, **keys):
    project.run(f"cat > {project.outside}/p$IMPROVE_ITERATION; {worker}", *flags, **keys)
    return [path.read_text() for path in sorted(project.outside.glob("p[0-9]"))]


def history_with(worker="auto", **fields):
    recipe = SCORE | {"worker": worker, "guards": ["score <= 30"]}
    history = History.begin(Started("run", recipe, "a" * 40, "main", "log"))
    history.apply(Iteration(0, "(baseline)", "baseline", metrics={"score": 10}))
    usual = {
        "outcome": "rejected",
        "commit": "b",
        "tree": "t",
        "metrics": {"score": 12},
        "delta": 2,
    }
    history.apply(Iteration(1, "Try", "revert", **usual | fields))
    return history


def test_a_near_miss_keeps_its_target_once(empty):
    empty.commit(FILES)
    worker = "echo slip $IMPROVE_ITERATION > a.txt"
    first, second, third = prompts_of(empty, worker, max_iterations=3, **FINDINGS)
    assert "3 findings: X101" in first and "## Mend" not in first
    for part in ("3 findings: X101", "## Mend attempt 1", "> +slip 1", "> slip 1", "exited with 1"):
        assert part in second
    assert "2 findings: X102" in third
    assert "## Mend" not in third and "> slip" not in third


def test_under_jobs_one_attempt_mends_and_the_others_take_other_targets(empty):
    empty.commit(FILES)
    worker = "test $IMPROVE_ITERATION != 2 || echo slip > b.txt"
    prompts = prompts_of(empty, worker, "--jobs", 2, max_iterations=4, stall=9, **FINDINGS)
    assert "X102" in prompts[2] and "## Mend attempt 2" in prompts[2]
    assert "X102" not in prompts[3] and "## Mend" not in prompts[3]


def test_an_agent_that_drives_the_run_is_asked_only_once(empty):
    empty.commit(FILES)
    child.begin(empty.recipe(**FINDINGS))
    asked = []
    for text in ("slip 1\n", "slip 2\n"):
        empty.write({"a.txt": text})
        asked.append("## Mend" in child.decide(None, "Try")["next"])
    assert asked == [True, False]


def test_after_a_keep_in_part_the_prompt_shows_the_rest(empty):
    empty.commit(FILES)
    worker = "echo slip > a.txt; echo fine > b.txt"
    _, second = prompts_of(empty, worker, max_iterations=2, salvage=True, **FINDINGS)
    assert "Only a part of attempt 1 was kept" in second
    assert "without a.txt; as a whole, the guard" in second
    assert "> +slip" in second and "+fine" not in second


@pytest.mark.parametrize(
    ("fields", "is_near"),
    [
        ({"cause": Cause("guard_exit")}, True),
        ({"cause": Cause("new_finding", "F821")}, True),
        ({"cause": Cause("check", "stability")}, True),
        ({"cause": Cause("check", "syntax"), "metrics": None, "delta": None}, True),
        ({"cause": Cause("new_test_fails"), "metrics": {"score": 10}, "delta": 0}, True),
        ({"outcome": "broken", "metrics": None, "delta": None}, True),
        ({"cause": Cause("metric_guard", "score"), "metrics": {"score": 31}, "delta": 21}, True),
        ({"cause": CHANCE}, True),
        ({}, False),  # as the holdout's refusal is
        ({"cause": Cause("lost_test"), "metrics": {"score": 9}, "delta": -1}, False),
        ({"cause": Cause("check", "secrets")}, False),
        ({"cause": Cause("check", "measurement")}, False),
        ({"cause": Cause("guard_exit"), "worker": "ruff"}, False),
        ({"cause": Cause("guard_exit"), "mends": 0}, False),
        ({"outcome": "regressed"}, False),
    ],
)
def test_the_cause_and_the_gain_decide_what_is_a_near_miss(fields, is_near):
    assert bool(near_misses(history_with(**fields), width=1)) == is_near


@pytest.mark.parametrize("cause", [CHANCE, CUT_SHORT])
def test_what_chance_may_have_reverted_is_not_forbidden(cause):
    history = history_with(cause=cause)
    assert "Do not repeat" not in sections.earlier_attempts(history)
    history.apply(Iteration(2, "Other", "revert", "regressed", commit="c"))
    assert sections.earlier_attempts(history).endswith(
        "again: attempt 1.\nDo not repeat attempt 2."
    )


def test_flaky_tests_are_named():
    assert "chase their failures: test_dice." in sections.flaky(history_with(flaky=["test_dice"]))


@pytest.mark.parametrize(("outcome", "commit"), [("failed", "c"), ("unchanged", None)])
def test_an_attempt_that_was_never_judged_is_not_forbidden(outcome, commit):
    history = history_with(outcome=outcome, commit=commit)
    assert "Do not repeat" not in sections.earlier_attempts(history)
    history.apply(Iteration(2, "Other", "revert", "regressed", commit="c"))
    assert sections.earlier_attempts(history).endswith("Do not repeat attempt 2.")


def test_a_dropped_keep_is_listed_before_later_keeps():
    history = history_with()
    for number in range(2, 14):
        history.apply(Iteration(number, "Add tests", "keep", "improved", commit="c"))
    history.apply(Iteration(14, "(whole suite)", "baseline", drops={2: "it breaks a test"}))
    assert "2. Add tests: reverted when the whole suite ran" in sections.earlier_attempts(history)
