import pytest

from improve.record.migration import upgraded


@pytest.mark.parametrize(
    ("reason", "kind", "subject"),
    [
        ("its machine was lost: tcp://10.0.0.2:4000", "machine_lost", ""),
        ("secrets: a.py:1 holds the value of GH_TOKEN", "check", "secrets"),
        ("2 tests no longer pass: t.py::a[1], t.py::b", "lost_test", "t.py::a[1]"),
        ("1 new test fails: t.py::c", "new_test_fails", ""),
        ("the guard 'grep 'x' y' exited with 1", "guard_exit", "grep 'x' y"),
        ("the check 'pytest' timed out after 5s", "cut_short", ""),
    ],
)
def test_an_old_rows_sentence_gives_its_cause(reason, kind, subject):
    row = {"event": "iteration", "verdict": "revert", "reason": reason}
    assert upgraded(row) == row | {"cause": {"kind": kind, "subject": subject}}


def test_an_attempt_that_waits_gets_the_cause_of_its_failure():
    attempt = {"event": "proposed", "failure": "its machine was lost: tcp://10.0.0.2:4000"}
    assert upgraded(attempt)["cause"]["kind"] == "machine_lost"


@pytest.mark.parametrize(
    "event",
    [
        {"event": "iteration", "verdict": "revert", "reason": "it timed out after", "cause": None},
        {"event": "iteration", "verdict": "keep", "reason": "1 → 2; as a whole, x was killed by"},
        {"event": "iteration", "verdict": "revert", "reason": "score 10 → 9"},
        {"event": "proposed", "failure": None},
        {"event": "ended", "reason": "The worker timed out after 5s"},
    ],
)
def test_any_other_event_is_left_alone(event):
    assert upgraded(event) == event


@pytest.mark.parametrize(
    ("worker", "target", "divisible"),
    [("ruff", "F401 I001", False), ("ruff", "F401", True), ("claude", "findings F401", True)],
)
def test_a_batch_that_waits_is_still_not_split_by_file(worker, target, divisible):
    attempt = {"event": "proposed", "worker": worker, "target": target}
    assert upgraded(attempt).get("divisible", True) == divisible
