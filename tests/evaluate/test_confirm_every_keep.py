import json
import signal

from tests.support.flaky import fails_on, runs, suite
from tests.support.project import SCORE, hang, scores, steps

UNCONFIRMED = "The work is unconfirmed: it was not measured again in a clean workspace."


def only_here(project):
    """Give a worker whose gain needs its workspace's path, and a guard that depends on that."""
    return "echo 15 > score; pwd > place", [
        {"run": 'test ! -e place || test "$(cat place)" = "$(pwd)"'}
    ]


def test_a_run_short_of_its_goal_is_confirmed_too(project):
    run = project.run(scores(15), measure=suite(project), max_iterations=1)
    assert (run.json["stop"], runs(project)) == ("max_iterations", 3)
    assert "Measured again at the end: 15." in project.improve("report").stdout
    assert "unconfirmed" not in run.stderr


def test_work_that_fails_in_a_clean_workspace_is_not_offered(project):
    worker, guards = only_here(project)
    run = project.run(worker, "--require", "progress", guards=guards, max_iterations=1)
    assert (run.json["stop"], run.json["branch"], run.code) == ("unconfirmed", None, 3)
    assert project.git("branch", "--list", "improve/*") == ""
    for text in (run.stderr, project.improve("report").stdout):
        assert "not fit to merge" in text
        assert "git merge" not in text
    assert project.git("show", f"{run.json['head']}:score") == "15"
    assert "failed in a clean workspace" in project.improve("pr", "--json").json["message"]


def test_a_gain_that_is_gone_in_a_clean_workspace_is_not_offered(project):
    command = 'if test "$(cat place)" = "$(pwd)"; then echo 15; else echo 10; fi'
    measure = {"command": command, "patterns": {"score": r"^(\d+)$"}, "noise": "none"}
    run = project.run("pwd > place", measure=measure, max_iterations=1)
    assert run.json["reason"] == "The work did not hold when measured again: score was 10."
    assert run.json["branch"] is None


def test_a_smaller_gain_is_offered_and_pointed_out(project):
    command = 'if test "$(cat place)" = "$(pwd)"; then echo 16; else cat score; fi'
    measure = {"command": command, "patterns": {"score": r"^(\d+)$"}, "noise": "none"}
    run = project.run("pwd > place; echo 15 > score", measure=measure, max_iterations=1)
    assert "measured again in a clean workspace, score was 15." in run.stderr
    assert run.json["branch"]


def test_one_chance_failure_does_not_undo_a_confirmation(project):
    run = project.run(scores(20), measure=suite(project, "ok", "ok", "not ok", "not ok"))
    assert (run.json["result"], run.json["flaky"]) == ("ACHIEVED", ["dice"])


def test_a_plan_survives_one_chance_failure_of_a_check(project):
    task = {"id": "T1", "title": "One", "checks": [fails_on(project, 3)]}
    project.commit({"tasks.json": json.dumps({"version": 1, "goal": "Work", "tasks": [task]})})
    assert project.improve("work", "--worker-command", "touch a").code == 0
    assert runs(project) == 4


def test_an_outage_at_the_end_is_not_held_against_the_work(project):
    measure = suite(project, "ok", "ok", otherwise="not ok")
    run = project.run(scores(15), measure=measure, max_iterations=1)
    assert "dice, and the starting commit fails there too." in run.stderr
    assert run.json["branch"]


def test_an_interrupted_run_says_that_it_is_unconfirmed_until_it_is_resumed(project):
    worker = steps("echo 15 > score", hang(project))
    with project.hanging("run", project.recipe(worker)) as (process, _):
        process.send_signal(signal.SIGINT)
        report, progress = process.communicate()
    assert UNCONFIRMED in report.partition("<details>")[0]
    assert UNCONFIRMED in progress

    resumed = project.improve("resume", "--max-iterations", 1)
    assert UNCONFIRMED not in resumed.stdout + resumed.stderr
    assert "Measured again at the end: 15." in resumed.stdout


def test_a_run_with_no_time_left_says_that_it_is_unconfirmed(project):
    run = project.run(steps("echo 15 > score", "sleep 60"), max_time=4)
    assert (run.json["stop"], run.column("verdict")) == ("max_time", ["keep"])
    assert UNCONFIRMED in run.stderr


def test_a_later_keep_is_confirmed_afresh(project):
    worker, guards = only_here(project)
    first = project.run(steps("echo 11 > score", worker), guards=guards, max_iterations=1)
    resumed = project.improve("resume", "--max-iterations", 2, "--json")
    assert (resumed.json["stop"], resumed.json["branch"]) == ("unconfirmed", None)
    assert project.git("rev-parse", first.json["branch"]) == first.json["head"]


def test_one_timeout_does_not_undo_a_confirmation(project):
    command = f"({fails_on(project, 3)}) || kill -9 $$; cat score"
    measure = {"command": command, "patterns": {"score": r"^(\d+)$"}, "noise": "none"}
    assert project.run(scores(20), measure=measure).json["result"] == "ACHIEVED"


def test_a_flaky_test_that_never_passes_in_a_clean_workspace_fails_the_work(project):
    measure = suite(project, "ok", "not ok")
    elsewhere = 'test -e place && test "$(cat place)" != "$(pwd)" && draw="not ok"; results='
    measure["command"] = measure["command"].replace("results=", elsewhere)
    run = project.run("echo 20 > score; pwd > place", measure=measure)
    assert run.json["reason"].endswith("dice, which was flaky, failed at every try.")
    assert run.json["branch"] is None


def test_a_branch_that_was_offered_unconfirmed_is_withdrawn_if_it_fails(project):
    worker, guards = only_here(project)
    recipe = project.recipe(steps(worker, hang(project)), guards=guards)
    with project.hanging("run", recipe) as (process, _):
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert project.git("branch", "--list", "improve/*")
    project.improve("resume", "--max-iterations", 1)
    assert project.git("branch", "--list", "improve/*") == ""


def test_a_finding_that_the_start_shows_in_a_clean_workspace_too_is_not_the_works(project):
    lacking = f"({fails_on(project, 1, 2)}) && echo 'a.py:1:1: E100 no such module'; true"
    errors = {"pattern": "^a.py:", "pick": "count"}
    guards = [{"findings": {"command": lacking, "patterns": {"errors": errors}}}]
    assert project.run(scores(20), guards=guards).json["result"] == "ACHIEVED"


def test_a_test_that_is_named_after_its_folder_is_the_same_in_each_workspace(project):
    measure = suite(project)
    measure["command"] += '\necho "ok is in $(pwd), below $(dirname "$(pwd)")"'
    run = project.run(scores(20), measure=measure)
    assert (run.json["result"], run.json["flaky"]) == ("ACHIEVED", [])


def test_a_confirmed_branch_stays_when_later_work_fails(project):
    place = project.outside / "workspace"
    only_there = f'test "$(cat score)" != 15 || test "$(cat {place})" = "$PWD"'
    measure = SCORE["measure"] | {"command": f"{only_there} && cat score"}
    worker = steps("echo 12 > score", f'echo 15 > score; echo "$PWD" > {place}')
    first = project.run(worker, measure=measure, max_iterations=1).json
    assert project.improve("resume", "--max-iterations", "2", "--json").json["branch"] is None
    assert project.git("rev-parse", first["branch"]) == first["head"]
