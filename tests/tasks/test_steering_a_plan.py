"""`improve status`, `steer` and `stop` under `improve work`."""

import signal

import pytest

from tests.support.steering import Gate, finished, going, prompts, status
from tests.support.tasks import statuses, task, write_plan


@pytest.fixture
def gate(project):
    return Gate(project)


@pytest.fixture
def work(project, gate):
    write_plan(project, task("a"), task("b"), task("c", dependencies=["a"]))
    return ["work", "--json", "--worker-command", f"{gate}; touch $IMPROVE_TASK"]


def first_prompt(project, outcome, name):
    [runs] = [it["runs"] for it in outcome.json["tasks"] if it["id"] == name]
    return prompts(project, runs[0])["1"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stop_ends_the_plan_and_steering_reaches_later_tasks(project, gate, work, jobs):
    with going(project, *work, "--jobs", jobs) as process:
        gate.wait(process, arrivals=jobs)
        now = status(project)
        assert (now["state"], now["best"], len(now["active"])) == ("running", {"done": 0}, jobs)
        assert "a: Attempt 1: command is working" in now["step"]
        assert project.improve("steer", "Be brief").code == 0
        assert now["run"] in project.improve("stop", now["active"][0]["run"]).stdout
        gate.open()
        stopped = finished(process)
    assert (stopped.code, stopped.json["stop"]) == (3, "interrupted")
    assert list(statuses(project).values()).count("done") == jobs
    assert stopped.stderr.count("steering: Be brief") == stopped.stderr.count("stopping:") == 1
    assert (status(project)["state"], status(project)["best"]) == ("ended", {"done": jobs})

    done = project.improve("resume", "--json")
    assert (done.code, done.json["steering"]) == (0, ["Be brief"])
    assert first_prompt(project, done, "c").count("Be brief") == 1
    for form in ("md", "html"):
        assert "Be brief" in project.improve("report", "--format", form).stdout


def test_a_task_that_is_stopped_between_attempts_stays_pending(project, gate):
    write_plan(project, task("a"))
    worker = f"{gate}; if test $IMPROVE_ITERATION = 1; then touch wrong; else touch a; fi"
    with going(project, "work", "--json", "--worker-command", worker) as process:
        gate.wait(process)
        project.improve("steer", "Call it a")
        project.improve("stop")
        gate.open()
        assert finished(process).json["stop"] == "interrupted"
    assert statuses(project)["a"] in (None, "pending")
    done = project.improve("resume", "--json")
    [run] = done.json["tasks"][0]["runs"]
    assert done.code == 0 and prompts(project, run)["2"].count("Call it a") == 1


def test_a_killed_plan_keeps_its_steering_and_forgets_its_stop(project, gate, work):
    with going(project, *work) as process:
        gate.wait(process)
        process.send_signal(signal.SIGSTOP)
        project.improve("steer", "Be brief")
        project.improve("stop")
    killed = status(project)
    assert (killed["state"], killed["step"]) == ("killed", "a: Attempt 1: command is working")
    gate.open()
    done = project.improve(*work)
    assert (done.code, done.json["steering"]) == (0, ["Be brief"])
    assert "Resuming at the first attempt." in done.stderr
    assert "No prompt had" not in project.improve("report").stdout
    assert [first_prompt(project, done, name).count("Be brief") for name in "abc"] == [1, 1, 1]


def test_new_work_has_the_steering_of_an_unfinished_plan_only(project, gate, work):
    write_plan(project, task("a", checks=["test -e other"]))
    with going(project, *work, "--max-iterations", 1) as process:
        gate.wait(process)
        project.improve("steer", "Be brief")
        gate.open()
        assert finished(process).json["stop"] == "exhausted"
    write_plan(project, task("a"))
    assert "Be brief" in first_prompt(project, project.improve(*work), "a")
    write_plan(project, task("a", status="done"), task("b"))
    assert "Be brief" not in first_prompt(project, project.improve(*work), "b")
