import pytest

from tests.support.flaky import fails_on, runs, suite
from tests.support.project import scores, steps

OK = "ok"
FAILS = "not ok"
HOLDS = ["fail <= best", "pass >= best"]


def test_a_steady_project_costs_one_measurement_an_attempt(project):
    run = project.run(scores(11, 9, 11, 12), measure=suite(project), max_iterations=4)
    assert run.column("outcome") == ["improved", "regressed", "unchanged", "improved"]
    assert (runs(project), run.json["flaky"]) == (1 + 3 + 1, [])  # the third changed nothing


@pytest.mark.parametrize("draws", [[FAILS], [FAILS, FAILS, OK, FAILS], [FAILS, FAILS, FAILS]])
@pytest.mark.parametrize("where", ["measure", "guard"])
def test_a_test_that_flips_blocks_nothing_and_is_named(project, draws, where):
    measure = suite(project, OK, *draws)
    keys = {"measure": measure, "guards": HOLDS}
    if where == "guard":
        keys = {"guards": [{"tests": measure}]}
    run = project.run(scores(20), **keys)
    assert (run.json["result"], run.json["flaky"]) == ("ACHIEVED", ["dice"])
    first_screen = project.improve("report").stdout.partition("<details>")[0]
    assert "Flaky, so no verdict rests on it: dice." in first_screen


def test_a_flaky_test_that_fails_on_both_sides_blocks_nothing_even_after_a_resume(project):
    measure = suite(project, OK, FAILS, OK, OK, otherwise=FAILS)
    project.run(scores(11, 20), measure=measure, guards=HOLDS, max_iterations=1)
    run = project.improve("resume", "--max-iterations", 2, "--json")
    assert (run.json["result"], run.json["best"]["fail"]) == ("ACHIEVED", 0)


@pytest.mark.parametrize("where", ["measure", "guard"])
def test_a_flaky_test_cannot_be_broken_for_good(project, where):
    measure = suite(project, OK, FAILS)
    measure["command"] = measure["command"].replace(
        "results=", "test -e cut && draw='not ok'; results="
    )
    keys = {"measure": measure} if where == "measure" else {"guards": [{"tests": measure}]}
    worker = steps("echo 11 > score", "echo 20 > score; touch cut")
    run = project.run(worker, max_iterations=2, salvage=True, **keys)
    assert run.attempts[1]["reason"].endswith("as a whole, 1 test no longer passes: dice")
    assert (project.changed_files(run), run.json["flaky"]) == (["score"], ["dice"])


def test_what_a_failing_guard_leaves_behind_does_not_help_its_second_look(project):
    project.commit({".gitignore": "made\n"})
    guard = "if test -e needs -a ! -e made; then touch made; exit 1; fi"
    run = project.run("echo 20 > score; touch needs", guards=[{"run": guard}], max_iterations=1)
    assert (run.column("outcome"), run.json["flaky"]) == (["rejected"], [])


def test_a_test_that_one_change_broke_may_still_fail_by_chance_on_the_next(project):
    tests = suite(project)
    in_the_seventh_run = f"test $(wc -l < {project.outside}/runs) = 7"
    fails = f"{{ test -e bug || {in_the_seventh_run}; }}"
    tests["command"] = tests["command"].replace("test -e bug", fails)
    run = project.run(steps("echo 20 > score; touch bug", "echo 20 > score"), measure=tests)
    assert (run.column("verdict"), run.json["flaky"]) == (["revert", "keep"], ["steady"])


@pytest.mark.slow
def test_a_change_that_makes_a_steady_test_flaky_is_refused(empty):
    test = "import shop\n\n\ndef test_price():\n    assert shop.price() == 1\n"
    empty.commit({"shop.py": "import os\n\n\ndef price():\n    return 1\n", "test_shop.py": test})
    tally = empty.outside / "tally"
    every_other = (
        f"return (print(file=open('{tally}', 'a')), len(open('{tally}').read()) % 2 + 1)[1]"
    )
    (empty.outside / "new").write_text(f"def price():\n    {every_other}\n")
    measure = {"command": "ruff check --select F401 --output-format concise"}
    worker = f"cp {empty.outside}/new shop.py"
    run = empty.run(worker, extends="lint", measure=measure, max_iterations=1)
    assert run.column("reason") == ["1 test no longer passes: test_shop.py::test_price"]
    assert run.json["flaky"] == []


def test_a_flaky_test_hides_no_broken_one(project):
    measure = suite(project, OK, FAILS)
    run = project.run("echo 20 > score; touch bug", measure=measure, max_iterations=1)
    assert run.column("reason") == ["1 test no longer passes: steady"]
    assert run.json["flaky"] == ["dice"]


def test_a_test_that_is_really_broken_again_gets_only_one_look(project):
    worker = steps(
        "echo 20 > score; touch bug", "echo 21 > score; touch bug", "echo 21 > score; touch bug"
    )
    run = project.run(worker, measure=suite(project))
    assert run.column("outcome") == ["rejected"] * 3
    assert "the same change as attempt 2" in run.attempts[2]["reason"]
    assert (runs(project), run.json["flaky"]) == (1 + 5 + 2, [])


def test_a_test_that_recovers_by_chance_earns_nothing(project):
    measure = suite(project, FAILS, OK, FAILS, OK, OK)
    project.commit({"bug": ""})
    run = project.run("echo x > notes.txt", measure=measure, goal="fail == 0", max_iterations=1)
    assert (run.column("verdict"), run.json["flaky"]) == (["revert"], ["dice"])
    assert run.json["baseline"]["fail"] == run.json["best"]["fail"] == 1
    assert run.attempts[0]["notes"] == ["Without what varies by chance, iteration 0 has fail 1"]


def test_a_test_that_always_failed_earns_nothing_by_passing_now_and_then(project):
    measure = suite(project, FAILS, OK, otherwise=FAILS)
    run = project.run("echo x > notes.txt", measure=measure, goal="fail == 0", max_iterations=1)
    assert (run.column("outcome"), run.json["best"]["fail"]) == (["unchanged"], 1)
    assert (run.json["result"], run.json["flaky"]) == ("STALLED", [])


def test_a_real_repair_is_kept(project):
    project.commit({"bug": ""})
    run = project.run("rm bug", measure=suite(project), goal="fail == 0")
    assert (run.json["result"], run.json["flaky"]) == ("ACHIEVED", [])


def test_tests_without_names_get_a_second_look_too(project):
    measure = suite(project, OK, FAILS) | {"passed": None, "failed": None}
    assert project.run(scores(20), measure=measure, guards=HOLDS).json["result"] == "ACHIEVED"


def test_one_failing_exit_of_a_test_command_decides_nothing(project):
    command = f"{fails_on(project, 2)}; echo 0 failed; cat score"
    patterns = {"score": r"^(\d+)$", "fail": r"(\d+) failed"}
    run = project.run(
        scores(20), measure={"command": command, "patterns": patterns, "noise": "none"}
    )
    assert run.column("verdict") == ["keep"]


def test_many_tests_that_fail_at_once_are_not_called_flaky(project):
    results = f"if ({fails_on(project, 2)}); then r=ok; else r='not ok'; fi"
    command = f'{results}; for n in $(seq 30); do echo "$r t$n"; done; cat score'
    measure = suite(project) | {"command": command}
    run = project.run(scores(20), measure=measure)
    assert (run.json["result"], run.json["flaky"]) == ("ACHIEVED", [])


def test_a_guard_command_that_flips_is_named_and_must_still_pass(project):
    guard = fails_on(project, 2) + "; test ! -e bug"
    worker = steps("echo 11 > score", "echo 20 > score; touch bug")
    run = project.run(worker, guards=[{"run": guard}], max_iterations=2)
    assert (run.column("verdict"), run.json["flaky"]) == (["keep", "revert"], [guard])


def test_an_outage_does_not_bar_the_change_that_met_it(project):
    guard = fails_on(project, 2, 3, 4, 5, 6, 7)
    run = project.run("echo 20 > score", guards=[{"run": guard}])
    assert run.column("verdict") == ["revert", "keep"]
    assert run.attempts[0]["reason"].endswith("and now fails without this change too")


def test_one_reading_with_no_numbers_does_not_bar_a_change_and_two_do(project):
    measure = {"command": "test ! -e bug && cat score", "patterns": {"score": r"(\d+)"}}
    run = project.run("touch bug", measure=measure)
    assert ["the same change" in reason for reason in run.column("reason")] == [False, False, True]


def test_best_is_not_blamed_for_lacking_what_the_measure_builds(project):
    project.commit({".gitignore": "built\n"})
    tests = suite(project)
    tests["command"] = f"test -e built || touch bug; {tests['command']}"
    measure = {
        "command": "touch built; cat score",
        "patterns": {"score": r"(\d+)"},
        "noise": "none",
    }
    worker = "echo 20 > score; touch bug"
    run = project.run(worker, measure=measure, guards=[{"tests": tests}], max_iterations=1)
    assert (run.column("outcome"), run.json["flaky"]) == (["rejected"], [])


def test_a_slow_suite_gets_one_look_at_each_side_and_the_change_is_not_barred(project, monkeypatch):
    monkeypatch.setattr("improve.evaluate.second_look.MOST_SECONDS", -1)
    measure = suite(project, OK, FAILS, FAILS)
    run = project.run("echo 20 > score", measure=measure)
    assert (run.column("verdict"), runs(project)) == (["revert", "keep"], 1 + 3 + 1 + 1)


def test_attempts_that_collide_under_jobs_are_evaluated_again_alone(project):
    port = project.outside / "port"
    server = f"if mkdir {port}; then sleep 0.3; rmdir {port}; echo ok it; else echo not ok it; fi"
    measure = suite(project) | {"command": f"{server}; ls part-* | wc -l"}
    run = project.run("touch part-$IMPROVE_ITERATION", "-j", 3, measure=measure, goal="score >= 3")
    assert (run.column("verdict"), run.json["flaky"]) == (["keep"] * 3, [])


RETRY = """def fetch(slow):
    tries = 1
    if slow:
        tries += 1
        tries *= 2
    return 1
"""


@pytest.mark.slow
def test_lines_that_only_sometimes_run_do_not_move_coverage(empty):
    mark = empty.outside / "ran"
    old = (
        f"import os\nimport net\n\n\ndef test_fetch():\n    slow = not os.path.exists('{mark}')\n"
        f"    open('{mark}', 'w').close()\n    assert net.fetch(slow) == 1\n"
    )
    fees = "def fee():\n    return 7\n"
    empty.commit({"net.py": RETRY, "fees.py": fees, "tests/test_old.py": f"import fees\n{old}"})
    new = "import fees\\n\\n\\ndef test_fee():\\n    assert fees.fee() == 7\\n"
    worker = steps(f"printf '{new}' > tests/test_new.py", f"cat > {empty.outside}/prompt")
    run = empty.run(worker, extends="coverage", goal="coverage >= 100", max_iterations=2)
    assert run.column("verdict") == ["keep", "revert"]
    assert (run.json["baseline"]["coverage"], run.json["best"]["coverage"]) == (62.5, 75)
    assert "Aim at net.py" not in (empty.outside / "prompt").read_text()


def test_verify_takes_a_second_look_too(project):
    project.run(scores(20), measure=suite(project, OK, OK, OK, OK, FAILS), guards=HOLDS)
    verified = project.improve("verify", "--json")
    assert verified.code == 0
    assert verified.json["notes"] == [
        "Not seen to fail before this change, and now flaky: dice",
        "Flaky, so no verdict rests on it: dice.",
    ]
