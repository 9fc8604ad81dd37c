"""The whole suite has the last word on keeps that were measured by their own files."""

import csv

import pytest

from improve.mcp import child
from improve.record.history import History
from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, offering, prompt_of, python_tests
from tests.support.project import hang
from tests.support.slow_shop import DISTURBS, KEYS, LABEL, TAX, make_shop, rows, run

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(empty):
    return make_shop(empty)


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
    assert "with 2 of 3 attempts kept" in report and "| dropped |" in report
    assert "→" not in shop.git("log", "-1", "--format=%B", branch)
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
    monkeypatch.setattr(History, "seconds_reserved", property(seconds_reserved))
    first = offering(shop, {NEW_TESTS: python_tests(EXACT)})
    worker = f'[ "$IMPROVE_ITERATION" = 2 ] && exec sleep 600; {first}'
    result = shop.run(worker, **KEYS, max_time=1000)
    assert result.json["stop"] == "max_time"
    assert [it[0] for it in rows(result, "verdict")] == ["keep", "baseline"]
    assert "unconfirmed" not in result.stderr


def seconds_reserved(history):
    """Leave each step after the first keep five seconds, however slow this machine is."""
    return 1000 - history.elapsed - 5 if history.keeps else 0


def test_an_attempt_that_runs_out_of_time_waits_for_a_resume(shop, monkeypatch):
    may_end = shop.outside / "may-end"
    slow = f"import os, time\n\ntime.sleep(0 if os.path.exists('{may_end}') else 600)\n{TAX}"
    worker = offering(shop, {NEW_TESTS: python_tests(EXACT)}, {"tests/test_tax.py": slow})
    with monkeypatch.context() as patch:
        patch.setattr(History, "seconds_reserved", property(seconds_reserved))
        assert shop.run(worker, **KEYS, max_time=1000).column("verdict") == ["keep", "baseline"]
    may_end.touch()
    resumed = shop.improve("resume", "--max-iterations", "2", "--json")
    assert resumed.column("verdict") == ["keep", "baseline", "keep", "baseline"]
    assert "def test_rate" in shop.improve("show", "3").stdout


def test_the_reserved_time_confirms_keeps_that_were_measured_whole(shop, monkeypatch):
    monkeypatch.setattr(History, "seconds_reserved", property(lambda it: 1000 * len(it.keeps)))
    attempt = {NEW_TESTS: python_tests(EXACT), "tests/conftest.py": "import os\n"}
    result = shop.run(offering(shop, attempt), **KEYS, max_time=1000)
    assert result.json["stop"] == "max_time" and "unconfirmed" not in result.stderr


def test_work_that_has_failed_once_gets_no_branch_if_the_search_is_cut_short(shop):
    first = shop.outside / "has-failed"
    waits_the_second_time = f"test ! -e {first} || {hang(shop)}; touch {first}"
    old = (
        "import os\n\nfrom shop import prices\n\n\ndef test_total():\n"
        f"    if prices.total is len:\n        os.system({waits_the_second_time!r})\n"
        "    assert prices.total([1, 2]) == 3\n"
    )
    shop.commit({"tests/test_prices.py": old})
    recipe = shop.recipe(offering(shop, {"tests/test_a.py": DISTURBS}), **KEYS, max_iterations=1)
    with shop.hanging("run", recipe) as (process, _):
        process.terminate()
        report, _ = process.communicate(timeout=60)
    assert "not fit to merge" in str(report) and "not fit to merge" in shop.improve("log").stdout
    assert shop.git("for-each-ref", "refs/heads/improve") == ""
    assert rows(shop.improve("resume", "--json"), "dropped_by") == [(2,), (None,)]


def test_a_test_that_was_renamed_and_then_edited_is_not_missed(shop):
    renamed = PYTHON["tests/test_prices.py"].replace("test_total", "test_sums_up")
    edited = renamed.replace("[1, 2]) == 3", "[10, 20, 5]) == 35")
    result = run(
        shop,
        {"tests/test_prices.py": renamed, "tests/test_tax.py": TAX},
        {"tests/test_prices.py": edited, NEW_TESTS: python_tests(EXACT)},
    )
    assert rows(result, "verdict", "dropped_by") == [("keep", None)] * 2 + [("baseline", None)]


def test_one_chance_failure_in_the_search_blames_no_keep(shop):
    once = shop.outside / "once"
    is_midway = "os.path.exists('tests/test_label.py') and not os.path.exists('tests/test_a.py')"
    fails_once = f"{is_midway} and not os.path.exists('{once}') and open('{once}', 'w')"
    old = f"{PYTHON['tests/test_prices.py']}    import os\n    assert not ({fails_once})\n"
    shop.commit({"tests/test_prices.py": old})
    result = run(shop, {"tests/test_label.py": python_tests(LABEL)}, {"tests/test_a.py": DISTURBS})
    assert once.exists()
    assert rows(result, "dropped_by") == [(None,), (3,), (None,)]


def test_every_keep_that_gains_only_by_itself_is_dropped(shop):
    function = "def {}():\n    if 'X' in os.environ:\n        return 1\n    return 2 - 1\n"
    source = "\n\n".join(["import os\n", function.format("a"), function.format("b")])
    test = "from shop import env\n\n\ndef test_{0}():\n    assert env.{0}() == 1\n"
    old = f"import os\nos.environ['X'] = ''\n{test.format('a')}    assert env.b() == 1\n"
    shop.commit({"shop/env.py": source, "tests/test_0.py": old})
    result = run(shop, *({f"tests/test_{name}.py": test.format(name)} for name in "ab"))
    assert rows(result, "dropped_by") == [(3,), (3,), (None,)]
    assert result.json["branch"] is None


def test_a_dropped_change_is_not_measured_again_and_counts_toward_a_stall(shop):
    worker = offering(shop, *[{"tests/test_a.py": DISTURBS}] * 4)
    result = shop.run(worker, **KEYS | {"goal": "coverage >= 55"}, stall=2)
    assert result.column("verdict") == ["keep", "baseline", "revert"]
    assert "the same change as attempt 1" in result.column("reason")[2]
    assert result.json["stop"] == "stall"


def test_an_agent_that_drives_the_run_hears_that_its_change_was_dropped(shop):
    child.begin(shop.recipe(**KEYS | {"goal": "coverage >= 55"}))
    shop.write({"tests/test_a.py": DISTURBS})
    answer = child.decide(None, "Test reorder")
    assert answer["verdict"] == "revert" and "test_total" in answer["reason"]
    assert not (shop.root / "tests/test_a.py").exists()
    shop.write({NEW_TESTS: python_tests(EXACT)})
    assert child.decide(None, "Test it properly")["verdict"] == "keep"
    assert shop.improve("report", "--format", "json").json["result"] == "ACHIEVED"
