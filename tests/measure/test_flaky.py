from hypothesis import given
from hypothesis import strategies as st

from improve.decide import worse_tests
from improve.measure import flaky
from improve.measure.reading import Reading

TESTS = ["a", "b", "c[1]", "c[2]"]
LINES = range(1, 9)
failing = st.sets(st.sampled_from(TESTS))
missing = st.sets(st.sampled_from(LINES))


def reading(failed=(), missed=()):
    metrics = {
        "pass": len(TESTS) - len(failed),
        "fail": len(failed),
        "statements": len(LINES),
        "coverage": 100 * (len(LINES) - len(missed)) / len(LINES),
    }
    return Reading(
        {name: [value] for name, value in metrics.items()},
        passed={name: 1 for name in TESTS if name not in failed},
        failed=dict.fromkeys(failed, 1),
        uncovered={"m.py": sorted(missed)},
    )


readings = st.builds(reading, failing, missing)


@given(st.lists(readings, min_size=1, max_size=4))
def test_the_readings_of_one_commit_agree_once_they_are_steadied(taken):
    first, *others = flaky.steadied_together(taken)[0]
    for other in others:
        assert (other.metrics, other.failed) == (first.metrics, first.failed)
        assert worse_tests(first, other) is None
    assert first.metrics["coverage"] <= min(it.metrics["coverage"] for it in taken)


@given(st.lists(readings, min_size=1, max_size=3), st.lists(readings, max_size=3))
def test_steadying_twice_changes_nothing_more(bests, attempts):
    for side in flaky.steadied_together(bests, attempts):
        for steadied in side:
            assert flaky.steadied(steadied, steadied) == steadied


@given(st.lists(readings, min_size=1, max_size=3), st.lists(readings, max_size=3))
def test_best_is_never_credited_with_a_test_that_it_was_not_seen_to_pass(bests, attempts):
    seen = {name for best in bests for name in best.passed}
    assert set(flaky.steadied_together(bests, attempts)[0][0].passed) == seen


def test_lines_that_only_an_attempt_sometimes_runs_can_still_be_earned():
    attempts = [reading(missed={1}), reading(missed={1, 2})]
    [best], _ = flaky.steadied_together([reading(missed={1, 2})], attempts)
    assert best.unsteady_lines == {}


def test_parameters_that_differ_in_each_run_are_no_flips():
    taken = [Reading(passed={f"test[{address}]": 1}) for address in ("0x1", "0x2")]
    assert flaky.steadied_together(taken)[0][0].flaky == {}


def test_a_test_that_is_only_sometimes_skipped_is_flaky():
    ran = Reading({"pass": [1], "skipped": [0]}, passed={"online": 1})
    skipped = Reading({"pass": [0], "skipped": [1]})
    _, [steadied, _] = flaky.steadied_together([ran], [skipped, ran])
    assert (steadied.metrics, steadied.flaky) == (ran.metrics, {"online": 1})
