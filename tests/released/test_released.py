"""What releases left behind, in folders named VERSION-COMMIT. capture.py tells each story.

A failure here means that what users have stored breaks: never edit a fixture.
"""

import json
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from improve.mcp import child
from tests.released.capture import PLAN_WORKER
from tests.support.forge import Origin
from tests.support.tasks import prompt, statuses

RELEASES = Path(__file__).parent


def stored(scenario="*"):
    """Runs the test once for each release that has this scenario."""
    folders = sorted(path.parent for path in RELEASES.glob(f"*/{scenario}/repository.fast-import"))
    assert folders
    ids = [folder.relative_to(RELEASES).as_posix() for folder in folders]
    return pytest.mark.parametrize("folder", folders, ids=ids)


def fast_import(repository, path):
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, cwd=repository.root, input=path.read_bytes(), check=True)


@pytest.fixture
def printed(folder, empty):
    """Restores the project as the release left it, and returns what that printed, by name."""
    fast_import(empty, folder / "repository.fast-import")
    empty.git("reset", "-q", "--hard", "main")
    shutil.copytree(folder / "state", empty.root / ".improve")
    empty.write({".improve/.gitignore": "*\n"})
    for name in ("loop-log.tsv", "tasks.json"):
        if (folder / name).exists():
            shutil.copy(folder / name, empty.root)
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("printed/*.json")}


@pytest.fixture
def same_day(printed, monkeypatch):
    """Sets the clock to an hour after the stored run, since lessons fade."""
    timestamp = printed["report"]["iterations"][-1]["timestamp"]
    then = datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp()
    clock = time.time
    offset = then + 3600 - clock()
    monkeypatch.setattr(time, "time", lambda: clock() + offset)


def known_to(then, now):
    """Today's value, without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: known_to(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(known_to, then, now))
    return now


def runs_in(printed):
    """The records of runs and plans, among all that a release printed."""
    records = [record for record in printed.values() if "iterations" in record]
    assert records
    return records


def resume(project, then, *flags):
    """Resumes the latest run, which must reach its goal and keep its earlier rows as they were."""
    log = project.read("loop-log.tsv")
    resumed = project.improve("resume", "--json", *flags)
    assert (resumed.code, resumed.json.get("run")) == (0, then["run"]), resumed.stderr
    earlier = resumed.json["iterations"][: len(then["iterations"])]
    assert known_to(then["iterations"], earlier) == then["iterations"]
    assert project.read("loop-log.tsv").startswith(log)
    assert len(project.log()) == len(resumed.json["iterations"])
    return resumed


def worker_calls():
    calls = Path.home() / "calls"
    return calls.read_text().split() if calls.exists() else []


@stored()
def test_the_json_report_keeps_every_field_and_value(empty, printed):
    for then in runs_in(printed):
        now = empty.improve("report", then["run"], "--format", "json").json
        assert known_to(then, now) == then


@stored()
@pytest.mark.parametrize("form", ["md", "html"])
def test_the_report_has_the_result_and_every_attempt(empty, printed, form):
    for then in runs_in(printed):
        report = empty.improve("report", then["run"], "--format", form).stdout
        assert then["result"] in report
        actions = [row["action"] for row in then["iterations"] if row["iteration"]]
        assert [action for action in actions if action not in report] == []


@stored()
def test_show_has_the_reason_of_every_attempt(empty, printed):
    for then in runs_in(printed):
        for row in then["iterations"][1:]:
            shown = empty.improve("show", row.get("run", then["run"]), row["iteration"])
            assert shown.code == 0
            assert row["reason"] in shown.stdout


@stored("serial")
def test_log_lists_both_runs(empty, printed):
    assert [line for line in empty.improve("log").stdout.splitlines() if "score >= 20" in line] == [
        f"{printed['stopped']['run']}  score >= 20  PARTIAL (max_iterations)",
        f"{printed['finished']['run']}  score >= 20  ACHIEVED (goal)",
    ]


@stored("serial")
def test_show_has_a_rejected_attempts_reason_output_and_patch(empty, printed):
    shown = empty.improve("show", printed["finished"]["run"], 3).stdout
    assert "the guard 'test ! -e broken' exited with 1" in shown
    assert "worker.txt)\nBreak the guard\n" in shown
    assert "-14\n+30\n" in shown


@stored("serial")
@pytest.mark.parametrize(("name", "score"), [("finished", 21), ("stopped", 15)])
def test_the_claim_is_verified(empty, printed, name, score):
    audit = empty.improve("verify", printed[name]["run"], "--json").json
    assert (audit["verified"], audit["before"], audit["after"]) == (
        True,
        {"score": 10},
        {"score": score},
    )


@stored("serial")
def test_resuming_the_finished_run_repeats_its_ending(empty, printed):
    then, log = printed["finished"], empty.read("loop-log.tsv")
    again = empty.improve("resume", then["run"], "--json")
    assert (again.code, known_to(then, again.json), empty.read("loop-log.tsv")) == (0, then, log)


@stored("serial")
def test_the_stopped_run_goes_on_from_its_best_commit_and_adds_to_its_log(empty, printed):
    then, log = printed["stopped"], empty.read("loop-log.tsv")
    resumed = empty.improve("resume", "--max-iterations", 3, "--json")
    assert (resumed.code, resumed.json["run"], resumed.column("verdict")) == (
        0,
        then["run"],
        ["keep", "revert", "keep"],
    )
    assert empty.git("rev-parse", f"{then['branch']}^") == then["head"]
    assert empty.git("show", f"{then['branch']}:score") == "22"
    before, added = empty.read("loop-log.tsv").rsplit("\n", 2)[:2]
    assert (f"{before}\n", added.split("\t")[1:3]) == (log, [then["run"], "3"])


@stored("waiting")
def test_a_waiting_attempt_is_decided_and_not_paid_for_again(empty, printed):
    resumed = resume(empty, printed["report"])
    assert resumed.column("metrics") == [{"score": 14}, {"score": 17}, {"score": 20}]
    assert resumed.column("verdict") == ["keep"] * 3
    assert worker_calls() == ["3"]
    assert resumed.json["usage"]["command"]["calls"] == 3
    subjects = empty.git("log", "--format=%s", f"main..{resumed.json['branch']}")
    assert subjects.splitlines() == [f"Set the score to {score}" for score in (20, 17, 14)]


@stored("agent")
def test_a_cancelled_decision_is_asked_for_again_and_the_agent_goes_on(empty, printed, monkeypatch):
    monkeypatch.delattr("improve.runs.agent_driven.StandInWorkspace")  # it measured in the checkout
    assert empty.read("score") == "14\n"  # the release took the edit out
    assert child.decide(None, "Again")["verdict"] == "keep"
    assert empty.read("score") == "17\n"
    empty.write({"score": "20\n"})
    assert child.decide(None, "Set the score to 20")["result"] == "ACHIEVED"
    subjects = empty.git("log", "-3", "--format=%s").splitlines()
    assert subjects == [f"Set the score to {score}" for score in (20, 17, 14)]


@stored("agent")
def test_a_person_resumes_an_agents_run_beside_an_edit_of_their_own(empty, printed):
    empty.write({"driven.yaml": "mine\n"})
    assert empty.improve("resume", "--json").column("verdict") == ["keep", "keep"]
    assert (empty.read("score"), empty.git("diff", "HEAD", "--name-only")) == (
        "17\n",
        "driven.yaml",
    )


@stored("parallel")
def test_several_waiting_attempts_are_kept_with_the_largest_gain_first(empty, printed):
    resumed = resume(empty, printed["report"])
    assert resumed.column("launched") == [2, 3, 1]
    assert resumed.column("metrics") == [{"score": 15}, {"score": 18}, {"score": 20}]
    assert resumed.column("verdict") == ["keep"] * 3
    assert worker_calls() == []
    assert empty.changed_files(resumed) == ["part2", "part3", "part5"]
    assert "worker.txt)\nAdd 5\n" in empty.improve("show", 1).stdout


@stored("two_workers")
def test_the_second_worker_still_has_the_turn(empty, printed):
    resumed = resume(empty, printed["report"], "--max-iterations", 9)
    assert resumed.column("action") == ["First"] * 3 + ["Second"] * 2
    assert empty.git("show", f"{resumed.json['branch']}:score") == "20"


@stored("judged_task")
def test_a_task_builds_on_its_held_attempt_and_is_judged_again(empty, printed):
    resumed = resume(empty, printed["report"], "--max-iterations", 3)
    assert resumed.column("verdict") == ["revert", "hold", "keep"]
    assert [it["verdict"] for it in resumed.column("judgment")] == ["fail", "partial", "pass"]
    assert "It has no name" in prompt(empty, resumed, 3)
    branch = resumed.json["branch"]
    assert empty.git("show", f"{branch}:greeting") == "Hello\nAda"
    assert empty.git("rev-list", "--count", f"main..{branch}") == "1"


@stored("plan")
@pytest.mark.parametrize(
    "command", [["resume"], ["work", "--worker-command", PLAN_WORKER]], ids=["resume", "work"]
)
def test_a_plan_is_finished_from_the_task_that_was_cut_off(empty, printed, command):
    then = printed["report"]
    done = empty.improve(*command, "--json")
    assert (done.code, done.json["run"], done.json["best"]) == (0, then["run"], {"done": 3})
    first, second, _ = done.json["tasks"]
    assert known_to(then["tasks"][0], first) == then["tasks"][0]
    assert second["runs"] == then["tasks"][1]["runs"]
    assert statuses(empty) == {"first": "done", "second": "done", "third": "done"}
    assert empty.git("rev-parse", "plan~2") == then["head"]
    assert empty.changed_files(done) == ["first", "second", "third"]


@stored("memory")
def test_lessons_keep_their_ids_scores_and_evidence(empty, printed, same_day):
    then = printed["lessons"]
    now = empty.improve("memory", "list", "--json").json
    assert known_to(then, now) == then
    lessons = [item for item in now["lessons"] if item["kind"] != "group"]
    assert {item["text"]: (item["status"], item["approved"]) for item in lessons} == {
        "Always use pathlib instead of os.path": ("applied", False),
        "Never use tabs": ("applied", True),
        "Never add docstrings": ("rejected", False),
        "Always use single quotes": ("quiet", False),
    }


@stored("memory")
def test_only_the_applied_lessons_reach_a_resumed_run_and_a_new_one(empty, printed, same_day):
    resumed = resume(empty, printed["report"], "--max-iterations", 2)
    new = empty.improve("run", "told.yaml", "--json", "--max-iterations", 1)
    for told in (prompt(empty, resumed, 2), prompt(empty, new, 1)):
        assert "- Code style: Always use pathlib instead of os.path. Never use tabs.\n" in told
        assert "docstrings" not in told
        assert "single quotes" not in told


@stored("reverts")
def test_learn_derives_the_same_lessons_from_the_reverts(empty, printed, same_day):
    learned = empty.improve("learn", "--json").json
    assert known_to(printed["learn"], learned) == printed["learn"]
    now = empty.improve("memory", "list", "--json").json
    assert known_to(printed["lessons"], now) == printed["lessons"]
    by_attempt = {item["evidence"][0]["quote"][-1]: item["text"] for item in now["lessons"]}
    assert by_attempt == {
        "1": (
            "Check that a file may be edited before you touch it; "
            "one stray edit reverts the whole change"
        ),
        "2": "Changes keep breaking test_shop.py::test_price, so read that test first",
        "3": "Check each new test against the code; failing ones revert the change",
        "4": "Make sure that `test ! -e broken` passes before you finish; changes keep failing it",
    }


@pytest.fixture
def origin(folder, empty, printed, monkeypatch):
    monkeypatch.setenv("IMPROVE_FORGE", "gitlab")
    remote = Origin.of(empty)
    fast_import(remote, folder / "origin.fast-import")
    return remote


@stored("pull_request")
def test_a_run_that_was_pushed_is_not_pushed_again(empty, printed, origin):
    before = origin.refs()
    again = empty.improve("pr", "--json").json
    assert (again["result"], again["branch"]) == ("unchanged", printed["pr"]["branch"])
    assert origin.refs() == before


@stored("pull_request")
def test_a_fresh_clone_continues_the_pull_request_from_its_receipt(printed, origin, monkeypatch):
    then = printed["pr"]
    receipt = f"refs/improve/pr/{then['branch'].removeprefix('improve-pr/')}:receipt.json"
    (share,) = json.loads(origin.git("show", receipt))["shares"]
    clone = origin.clone()
    monkeypatch.chdir(clone.root)
    run = clone.improve("run", "nightly.yaml", "--continue-pr", "--json").json
    assert (run["base"], run["best"]) == (then["head"], {"score": 18})
    now = clone.improve("pr", "--json").json
    assert (now["result"], now["title"]) == ("updated", "Improve score: 10 → 18")
    assert origin.tip(then["branch"]) == run["head"]
    first, second = json.loads(origin.git("show", receipt))["shares"]
    assert known_to(share, first) == share
    assert (second["run"], second["before"], second["after"]) == (run["run"], 14, 18)
