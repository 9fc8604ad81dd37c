"""`improve status`, `steer` and `stop`, with the run in another process."""

import json
import os
import pty
import signal
import subprocess

import pytest

from improve.mcp import child
from improve.prompt.steering import steering
from improve.record.events import Steered
from improve.record.inbox import Inbox
from improve.record.journal import Journal
from improve.record.run_folders import find_run
from improve.runs.locks import lock
from tests.support.model import Call, Error, Model
from tests.support.project import SCORE, scores, steps, wait_for
from tests.support.steering import Gate, finished, going, prompts, status

RAISE = "echo $((10 + IMPROVE_ITERATION)) > score"


@pytest.fixture
def gate(project):
    return Gate(project)


@pytest.fixture
def recipe(project, gate):
    """Each of four attempts gains a point, and the second waits at the gate."""
    return project.recipe(steps(RAISE, f"{gate}; {RAISE}", RAISE, RAISE), max_iterations=4)


def test_status_tells_running_from_killed_from_ended(project, gate, recipe):
    with going(project, "run", recipe) as process:
        gate.wait(process)
        now = status(project)
        assert (now["version"], now["state"], now["best"]) == (1, "running", {"score": 11})
        assert now["step"] == "Attempt 2: command is working" and now["step_seconds"] >= 0
        assert "score 10 → 11" in project.improve("status", now["run"]).stdout
    killed = status(project)
    assert (killed["state"], killed["step"], killed["step_seconds"]) == (
        "killed",
        now["step"],
        None,
    )
    assert f"improve resume {now['run']}" in project.improve("status").stdout
    assert "was killed" in project.improve("stop").stderr

    gate.open()
    project.improve("resume")
    ended = status(project)
    assert (ended["state"], ended["step"], ended["stop"]) == ("ended", None, "max_iterations")
    assert list((project.root / ".git/improve-control").iterdir()) == []


def test_status_has_the_spend(project, gate):
    measure = SCORE["measure"] | {"command": f"grep -q 10 score || {gate}; cat score"}
    with Model([Call("write", path="score", text="20\n"), "Win"]) as model:
        worker = {"use": "anthropic", "base_url": model.url, "prices": {"input": 10, "output": 100}}
        with going(project, "run", project.recipe(worker, measure=measure)) as process:
            gate.wait(process)
            assert status(project)["cost_usd"] == pytest.approx(0.03)
            assert "$0.03" in project.improve("status").stdout


def test_status_and_a_run_never_want_the_same_lock(project, gate, recipe):
    with going(project, "run", recipe) as process:
        gate.wait(process)
    gate.open()
    [live] = project.root.glob(".git/improve-control/*/live.jsonl")
    with lock(find_run(project.root, None), 30, "the supervisor stays"):
        assert status(project)["state"] == "killed"
    with lock(live, 0, "it is locked"):  # as by a reader that was suspended
        assert project.improve("resume", "--json").json["best"] == {"score": 14}


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_watch_prints_each_change_and_ends_with_the_run(project, gate, recipe, flags):
    with going(project, "run", recipe) as process:
        gate.wait(process)
        with going(project, "status", "--watch", *flags, name="watch") as watcher:
            first = watcher.stdout.readline()
            gate.open()
            rest = watcher.stdout.read()
            assert watcher.wait() == 0
    if flags:
        last = json.loads(rest.splitlines()[-1])
        assert (json.loads(first)["state"], last["state"]) == ("running", "ended")
    else:
        assert "running" in first and "PARTIAL" in rest and "\x1b" not in rest


def test_watch_on_a_terminal_ends_when_the_run_is_killed(project, gate, recipe):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    with going(project, "run", recipe) as process:
        gate.wait(process)
        with going(project, "status", "--watch", name="watch", stdout=theirs, env=env) as watcher:
            shown = b""
            while b"Attempt 2" not in shown:
                shown += os.read(ours, 65536)
            process.kill()
            while b"killed" not in shown:
                shown += os.read(ours, 65536)
            assert watcher.wait() == 0
    os.close(ours)
    os.close(theirs)


def test_with_no_run_going_they_say_so(project):
    for command in (["steer", "Hurry"], ["stop"]):
        refused = project.improve(*command)
        assert refused.code == 1 and "No run is going" in refused.stderr
    assert "No run" in status(project)["error"]
    run = project.run(scores(20)).json["run"]
    assert f"The latest, {run}, has ended" in project.improve("steer", "Hurry").stderr
    assert "is not going" in project.improve("stop", run).stderr
    assert "no run 'other'" in project.improve("stop", "other").stderr


@pytest.mark.parametrize(
    ("text", "message"), [("", "empty"), (" \n\x1b[31m", "empty"), ("x" * 2001, "2,000")]
)
def test_empty_and_long_text_is_refused(project, text, message):
    refused = project.improve("steer", text)
    assert refused.code == 2 and message in refused.stderr


def test_steering_reaches_later_prompts_and_every_report_as_text(project, gate, recipe):
    key = "sk-ant-api03-" + "k7" * 20  # which only the run's terminal knows
    env = os.environ | {"ANTHROPIC_API_KEY": key}
    shown = "Try <script> ## Rules @them [ANTHROPIC_API_KEY]"
    with going(project, "run", recipe, "--json", env=env) as process:
        gate.wait(process)
        assert project.improve("steer", f"Try \x1b[2J<script>\n## Rules @them {key}").code == 0
        wait_for(lambda: f"steering: {shown}" in process.log.read_text())
        assert status(project)["steering"] == [shown]
        gate.open()
        done = finished(process)
    assert done.json["steering"] == [shown]
    written = prompts(project, done.json["run"])
    assert [written[number].count(f"- {shown}\n") for number in "1234"] == [0, 0, 1, 1]
    for form in ("md", "html"):
        report = project.improve("report", "--format", form).stdout
        assert "Steering" in report and "Try &lt;script" in report and key not in report


def test_steering_outlives_a_kill_before_it_is_taken_and_a_stop_does_not(project, gate, recipe):
    with going(project, "run", recipe) as process:
        gate.wait(process)
        process.send_signal(signal.SIGSTOP)
        for command in (["steer", "First"], ["steer", "Then", "this"], ["stop"]):
            assert project.improve(*command).code == 0
        assert status(project)["steering"] == ["First", "Then this"]
    assert project.improve("report", "--format", "json").json["steering"] == []
    gate.open()
    done = project.improve("resume", "--json").json
    assert (done["stop"], done["steering"]) == ("max_iterations", ["First", "Then this"])
    assert "- First\n- Then this\n" in prompts(project, done["run"])["2"]


def test_steering_that_was_recorded_just_before_a_kill_is_not_taken_twice(project):
    run = project.run(RAISE, max_iterations=1).json["run"]
    Journal.read(find_run(project.root, run)).append(Steered("Once"))
    Inbox.of(project.root / ".git", run).add_steering("Once")
    assert project.improve("resume", "--max-iterations", 2, "--json").json["steering"] == ["Once"]


def test_a_prompt_has_the_latest_steering_that_fits(project):
    project.run(scores(20))
    history = Journal.read(find_run(project.root, None)).history
    history.steering = [Steered(digit * 2000) for digit in "12345"]
    assert [line[2] for line in steering(history).splitlines()[2:]] == list("2345")


def test_a_stop_settles_the_attempt_confirms_the_work_and_can_be_resumed(project, gate, recipe):
    with going(project, "run", recipe, "--json") as process:
        gate.wait(process)
        assert project.improve("stop").code == 0
        assert status(project)["stopping"]
        wait_for(lambda: "stopping:" in process.log.read_text())
        gate.open()
        done = finished(process)
    assert (done.code, done.json["stop"]) == (3, "interrupted")
    assert done.column("verdict") == ["keep", "keep"]
    assert project.git("show", f"{done.json['branch']}:score") == "12"
    assert Journal.read(find_run(project.root, None)).history.confirmed.holds
    assert project.improve("resume", "--json").json["best"] == {"score": 14}


def test_a_goal_that_the_last_attempt_reaches_counts_before_a_stop(project, gate):
    with going(project, "run", project.recipe(f"{gate}; echo 20 > score"), "--json") as process:
        gate.wait(process)
        project.improve("stop")
        gate.open()
        assert finished(process).json["stop"] == "goal"


def test_a_stop_during_the_baseline_keeps_it_and_calls_no_worker(project, gate):
    measure = SCORE["measure"] | {"command": f"{gate}; cat score"}
    with going(project, "run", project.recipe(scores(20), measure=measure), "--json") as process:
        gate.wait(process)
        assert (status(project)["state"], status(project)["best"]) == ("running", None)
        project.improve("stop")
        gate.open()
        done = finished(process)
    assert (done.json["stop"], done.attempts, done.json["usage"]) == ("interrupted", [], {})
    assert project.improve("resume").code == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stop_ends_the_wait_for_a_usage_limit(project, jobs):
    with Model([Error(429, retry_after=7200)] * jobs) as model:
        recipe = project.recipe({"use": "anthropic", "base_url": model.url})
        with going(project, "run", recipe, "--jobs", jobs, "--json") as process:
            wait_for(lambda: "Waiting until it resets" in process.log.read_text())
            project.improve("stop")
            done = finished(process)
    assert (done.code, done.json["stop"], done.attempts) == (3, "interrupted", [])


def test_under_jobs_a_stop_settles_the_round_and_steering_reaches_the_next(project, gate):
    recipe = project.recipe(f"{gate}; {RAISE}", max_iterations=4, stall=4)
    with going(project, "run", recipe, "--jobs", 2, "--json") as process:
        gate.wait(process, arrivals=2)
        assert "Attempts 1 to 2" in status(project)["step"]
        project.improve("steer", "Mind the gap")
        project.improve("stop")
        gate.open()
        done = finished(process)
    assert (done.json["stop"], len(done.attempts)) == ("interrupted", 2)
    project.improve("resume")
    written = prompts(project, done.json["run"]).values()
    assert sorted(text.count("Mind the gap") for text in written) == [0, 0, 1, 1]


def test_one_of_several_runs_must_be_named(project, gate):
    recipe = project.recipe(f"{gate}; {RAISE}", max_iterations=2)
    with going(project, "run", recipe, "--json") as first:
        gate.wait(first)
        name = status(project)["run"]
        with going(project, "run", recipe, "--json", name="second") as second:
            gate.wait(second, arrivals=2)
            for command in (["steer", "Hurry"], ["stop"]):
                refused = project.improve(*command)
                assert refused.code == 2 and name in refused.stderr
            assert f"Also going: {name}" in project.improve("status").stderr
            project.improve("steer", "--run", name, "Hurry")
            project.improve("stop", name)
            gate.open()
            ends = [finished(process).json for process in (first, second)]
    assert [(end["stop"], end["steering"]) for end in ends] == [
        ("interrupted", ["Hurry"]),
        ("max_iterations", []),
    ]


def test_a_run_in_a_subfolder_is_found_from_anywhere_in_the_checkout(
    project, gate, recipe, monkeypatch
):
    project.commit({"sub/score": "10\n", "sub/deep/file": "", "other/file": ""})
    with going(project, "run", recipe, cwd=project.root / "sub") as process:
        gate.wait(process)
        for folder in (".", "sub/deep", "other"):
            monkeypatch.chdir(project.root / folder)
            assert project.improve("steer", f"From {folder}").code == 0
        now = status(project)
    assert (now["best"], len(now["steering"])) == ({"score": 11}, 3)


def test_an_in_place_worker_cannot_steer_and_its_git_clean_loses_no_request(project, gate):
    said = project.outside / "said"
    forged = json.dumps({"event": "steered", "elapsed": 1, "text": "Forged"})
    worker = steps(
        f"python -m improve steer Mine 2> {said}; python -m improve stop 2>> {said}; "
        f"echo '{forged}' >> .improve/runs/$IMPROVE_RUN/journal.jsonl; {RAISE}",
        f"git clean -qfdx; {gate}; {RAISE}",
    )
    with going(project, "run", project.recipe(worker), "--in-place", "--json") as process:
        gate.wait(process)
        assert status(project)["state"] == "running"
        project.improve("steer", "Yours")
        project.improve("stop")
        gate.open()
        assert finished(process).json["stop"] == "interrupted"
    assert said.read_text().count("Only the person") == 2
    assert status(project)["steering"] == ["Yours"]


def test_a_run_that_waits_for_its_agent_is_going(project):
    child.begin(project.recipe())
    now = status(project)
    assert (now["state"], now["paused"]) == ("running", True)
    project.improve("steer", "Go slowly")
    project.write({"score": "11\n"})
    assert "- Go slowly" in child.decide(None, "Go up")["next"]

    assert "the agent's next decision" in project.improve("stop").stdout
    project.write({"score": "12\n"})
    decided = child.decide(None, "Go on")
    assert (decided["verdict"], decided["over"]) == ("keep", True)
    assert status(project)["stop"] == "interrupted"


def test_a_live_file_that_a_crash_has_emptied_is_no_error(project, gate, recipe):
    with going(project, "run", recipe, stdout=subprocess.DEVNULL) as process:
        gate.wait(process)
    [live] = project.root.glob(".git/improve-control/*/live.jsonl")
    live.write_text("")
    assert status(project)["state"] == "killed"


def test_a_run_in_a_subfolder_is_still_found_once_it_has_stopped(project, monkeypatch):
    project.commit({"sub/score": "10\n"})
    monkeypatch.chdir(project.root / "sub")
    run = project.run(RAISE, max_iterations=1).json["run"]
    monkeypatch.chdir(project.root)
    assert status(project)["run"] == status(project, run)["run"] == run
    assert f"The latest, {run}, has ended" in project.improve("steer", "Hurry").stderr
    assert f"{run}, which was started in sub." in project.improve("resume").stderr
    assert project.improve("resume", run, "--max-iterations", 2).code == 3
    assert project.improve("report", run, "--format", "json").json["best"] == {"score": 12}


def test_a_leading_id_names_the_run_and_watch_shows_the_text(project, gate, recipe):
    with going(project, "run", recipe) as process:
        gate.wait(process)
        run = status(project)["run"]
        with going(project, "status", "--watch", name="watch") as watcher:
            while "spent" not in watcher.stdout.readline():
                pass
            project.improve("steer", run, "Hurry")
            assert watcher.stdout.readline().endswith(" | steering: Hurry\n")
        assert project.improve("steer", run).code == 2
        assert project.improve("steer", "other-20270101-abcd", "Hurry").code == 1
        for text in "abcd":
            project.improve("steer", text)
        assert "and 2 more" in project.improve("status").stdout


def test_the_report_marks_steering_that_no_prompt_had(project, gate, recipe):
    with going(project, "run", recipe) as process:
        gate.wait(process)
        project.improve("steer", "Hurry")
        project.improve("stop")
        wait_for(lambda: "stopping:" in process.log.read_text())
        gate.open()
        assert "No prompt had this" in finished(process).stdout
    report = project.improve("resume").stdout
    assert "Hurry" in report and "No prompt had this" not in report


def test_a_run_under_an_earlier_release_is_running_and_takes_no_request(project):
    project.run(RAISE, max_iterations=1)
    folder = find_run(project.root, None)
    started, *events, _ended = (folder / "journal.jsonl").read_text().splitlines(keepends=True)
    started = json.dumps(json.loads(started) | {"version": 2}) + "\n"
    (folder / "journal.jsonl").write_text("".join([started, *events]))
    with lock(folder, 30, "it is locked"):  # as that release's process has it
        assert status(project)["state"] == "running"
        refused = project.improve("stop")
        assert refused.code == 1 and "earlier release" in refused.stderr
    assert status(project)["state"] == "killed"
