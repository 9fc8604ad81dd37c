"""A change of test files is measured by running those, and the whole suite has the last word."""

import csv

import pytest

from improve.record import history as history_module
from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, offering, prompt_of, python_tests
from tests.support.bugs import run_offering as run_plain
from tests.support.project import hang

LABEL = "assert stock.label('a', 2) == '2 As'"
TAX = "from shop import tax\n\n\ndef test_rate():\n    assert tax.rate() == 20\n"
DISTURBS = python_tests(f"{EXACT}\n    from shop import prices\n    prices.total = len")
KEYS = {"extends": "coverage", "goal": "maximize coverage", "gates": False, "mutants": False}
KEYS |= {"allow": ["stability"], "incremental": "always"}


@pytest.fixture
def shop(empty):
    """Its last test file notes each time that it is run."""
    counter = (
        f"def test_counted():\n    assert open('{empty.outside}/whole-runs', 'a').write('x')\n"
    )
    tax = "def rate():\n    return 20\n"
    empty.commit(PYTHON | {"shop/tax.py": tax, "tests/test_z.py": counter})
    return empty


def whole_runs(project):
    return len((project.outside / "whole-runs").read_text())


def run(project, *attempts, **keys):
    return run_plain(project, *attempts, **{"mutants": False, "incremental": "always"} | keys)


def rows(result, *names):
    return [tuple(row[name] for name in names) for row in result.json["iterations"][1:]]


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


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=["separate", "in place"])
def test_a_keep_that_disturbs_an_old_test_is_dropped_and_the_others_stay(shop, flags):
    result = run(
        shop,
        {"tests/test_label.py": python_tests(LABEL)},
        {"tests/test_a.py": DISTURBS},
        {"tests/test_tax.py": TAX},
        flags=flags,
    )
    assert rows(result, "verdict", "dropped_by") == [
        ("keep", None),
        ("keep", 4),
        ("keep", None),
        ("baseline", None),
    ]
    branch = result.json["branch"]
    changed = shop.git("diff", "--name-only", result.json["base"], branch).split()
    assert changed == ["tests/test_label.py", "tests/test_tax.py"]
    assert shop.git("rev-parse", branch) == result.json["head"]
    assert result.json["best"]["pass"] == 4

    why = "1 test no longer passes: tests/test_prices.py::test_total"
    report = shop.improve("report").stdout
    assert f"Iteration 2 was dropped when the whole suite ran: {why}" in report.replace("\\", "")
    assert "with 2 of 3 attempts kept" in report
    *_, last = csv.DictReader((shop.root / "loop-log.tsv").open(), delimiter="\t")
    assert (last["commit"], last["reason"]) == (
        result.json["head"],
        f"iteration 2 is dropped: {why}",
    )
    assert shop.improve("verify").code == 0
    assert shop.improve("report", "--format", "html").code == 0


def test_a_run_goes_on_after_a_drop_takes_it_back_from_its_goal(shop):
    attempts = {"tests/test_a.py": DISTURBS}, {NEW_TESTS: python_tests(EXACT)}
    worker = offering(shop, attempts[0], {}, attempts[1])
    result = shop.run(worker, **KEYS | {"goal": "coverage >= 55"})
    assert [it[0] for it in rows(result, "verdict")] == ["keep", "baseline", "keep", "baseline"]
    assert result.json["result"] == "ACHIEVED"
    assert "reverted when the whole suite ran: 1 test no longer passes" in prompt_of(shop, 3)


def test_what_builds_on_a_dropped_keep_goes_with_it_and_no_branch_is_left(shop):
    more = f"{DISTURBS}\n\ndef test_label():\n    {LABEL}\n"
    result = run(shop, {"tests/test_a.py": DISTURBS}, {"tests/test_a.py": more})
    assert rows(result, "dropped_by") == [(3,), (3,), (None,)]
    assert (result.json["result"], result.json["branch"]) == ("STALLED", None)
    assert result.json["head"] == result.json["base"]


def test_a_keep_that_costs_more_lines_than_it_covers_is_dropped(shop):
    skips = "import os\n\nfrom shop import stock\n\n\ndef test_it():\n"
    skips += "    assert 'SKIP' in os.environ or stock.reorder(2, 5) == 6\n"
    shop.commit({"tests/test_reorder.py": skips})
    spoils = TAX.replace("def test", "import os; os.environ['SKIP'] = ''\n\n\ndef test")
    result = run(shop, {"tests/test_a.py": spoils}, {"tests/test_label.py": python_tests(LABEL)})
    assert rows(result, "dropped_by") == [(3,), (None,), (None,)]
    assert "it gains nothing: coverage " in result.json["iterations"][3]["reason"]


def test_an_interrupted_run_says_what_is_unconfirmed_and_a_resume_settles_it(shop):
    first = offering(shop, {"tests/test_a.py": DISTURBS}, {"tests/test_tax.py": TAX})
    worker = f'[ "$IMPROVE_ITERATION" = 3 ] && {{ {hang(shop)}; }}; {first}'
    recipe = shop.recipe(worker, **KEYS)
    with shop.hanging("run", recipe) as (process, _):
        process.terminate()
        report, _ = process.communicate(timeout=60)
    assert "for iterations 1, 2 only the changed test files were run" in str(report)

    resumed = shop.improve("resume", "--max-iterations", "2", "--json")
    assert rows(resumed, "dropped_by") == [(3,), (None,), (None,)]
    branches = shop.git("for-each-ref", "--format=%(objectname)", "refs/heads/improve")
    assert branches == resumed.json["head"]


def test_a_slow_worker_is_cut_short_in_time_for_the_whole_suite(shop, monkeypatch):
    monkeypatch.setattr(history_module.History, "seconds_reserved", property(seconds_reserved))
    first = offering(shop, {NEW_TESTS: python_tests(EXACT)})
    worker = f'[ "$IMPROVE_ITERATION" = 2 ] && exec sleep 600; {first}'
    result = shop.run(worker, **KEYS, max_time=1000)
    assert result.json["stop"] == "max_time"
    assert [it[0] for it in rows(result, "verdict")] == ["keep", "baseline"]
    assert "unconfirmed" not in result.stderr


def seconds_reserved(history):
    """Leave the second attempt two seconds, however slow this machine is."""
    return 1000 - history.elapsed - 2 if history.keeps else 0


def test_replays_under_jobs_need_no_whole_run(shop):
    worker = offering(shop, {NEW_TESTS: python_tests(EXACT)}, {"tests/test_tax.py": TAX})
    result = shop.run(worker, "--jobs", "2", **KEYS, max_iterations=2, max_cost=None)
    assert rows(result, "verdict", "overtaken")[:2] == [("keep", False), ("keep", True)]
    assert whole_runs(shop) == 2
