"""A run that an agent drives, through the functions that the tools call."""

import signal
import subprocess

import pytest

from improve.errors import ImproveError
from improve.mcp import child
from improve.prompt.metric import MetricPromptWriter
from improve.runs.local import LocalExecutor
from improve.workspace.stand_in import StandInWorkspace
from tests.support.project import SCORE


def test_keeps_are_committed_and_reverts_are_saved(project):
    project.write({"mine.txt": "untracked\n", "key.local": "ignored\n"})
    begun = child.begin(project.recipe())
    assert (
        begun["best"] == {"score": 10}
        and "score >= 20" in begun["next"]
        and "`decide`" in begun["next"]
    )

    project.write({"score": "5\n", "new.txt": "new\n"})
    worse = child.decide(None, "Go down")
    assert (worse["verdict"], worse["outcome"], worse["over"]) == ("revert", "regressed", False)
    assert "Go down: reverted" in worse["next"]
    assert project.read("score") == "10\n" and not (project.root / "new.txt").exists()
    assert "+new" in project.improve("show", 1, "--patch").stdout

    project.write({"score": "25\n", "new.txt": "new\n", "__pycache__/x.pyc": "litter"})
    project.git("add", "score")
    better = child.decide(None, "Go up")
    assert (better["verdict"], better["over"], better["result"]) == ("keep", True, "ACHIEVED")
    assert project.git("show", "--name-only", "--format=%s").split() == [
        "Go",
        "up",
        "new.txt",
        "score",
    ]
    assert (
        project.git("status", "--porcelain", "-uno") == ""
        and project.read("mine.txt") == "untracked\n"
    )
    assert [(row["verdict"], row["worker"]) for row in project.log()[1:]] == [
        ("revert", "mcp"),
        ("keep", "mcp"),
    ]
    assert project.improve("verify").code == 0


@pytest.mark.parametrize("stray", ["notes.txt", "new.txt", "settings.local", "CLAUDE.md"])
def test_a_change_that_may_be_the_users_is_neither_judged_nor_touched(project, stray):
    child.begin(project.recipe(scope=["score", "*.local", "*.md"]))
    project.write({"score": "15\n", stray: "changed\n"})
    before = project.state()
    with pytest.raises(ImproveError, match=stray):
        child.decide(None, "Both")
    assert project.state() == before and len(project.log()) == 1


def test_finishing_leaves_unjudged_edits_alone(project):
    child.begin(project.recipe())
    with pytest.raises(ImproveError, match="Nothing has changed"):
        child.decide(None, "Nothing")
    project.write({"score": "12\n"})
    child.decide(None, "A little")
    project.write({"score": "13\n"})
    assert child.finish(None)["result"] == "PARTIAL"
    with pytest.raises(ImproveError, match="has ended"):
        child.decide(None, "Too late")
    assert project.read("score") == "13\n" and project.git("show", "HEAD:score") == "12"


def test_the_limit_and_the_checks_hold_for_a_guest(project):
    child.begin(project.recipe(), max_iterations=1)
    project.write({"score": "30\n", "broken.py": "def (\n"})
    answer = child.decide(None, "Break the syntax")
    assert (answer["outcome"], answer["over"], answer["result"]) == ("rejected", True, "STALLED")
    project.write({"score": "30\n"})
    with pytest.raises(ImproveError, match="limit of 1 attempt"):
        child.decide(None, "One more")


def test_a_commit_of_the_agents_own_is_refused(project):
    child.begin(project.recipe())
    head = project.commit({"score": "30\n"})
    with pytest.raises(ImproveError, match="HEAD has moved"):
        child.decide(None, "Committed")
    assert project.git("rev-parse", "HEAD") == head


def test_a_dirty_checkout_is_refused_in_the_tools_words(project):
    project.write({"notes.txt": "unsaved\n"})
    with pytest.raises(ImproveError, match=r"notes\.txt.*call `run`"):
        child.begin(project.recipe())


def test_a_run_with_its_own_worker_takes_no_guest(project):
    project.run("true", "--max-iterations", 0)
    project.write({"score": "30\n"})
    with pytest.raises(ImproveError, match="worker of its own"):
        child.decide(None, "Mine")


def test_measure_reads_uncommitted_work_and_logs_nothing(project):
    project.write({"score": "21\n"})
    answer = child.measure(project.recipe())
    assert (answer["metrics"], answer["goal"], answer["goal_met"]) == (
        {"score": 21},
        SCORE["goal"],
        True,
    )
    assert not (project.root / "loop-log.tsv").exists()


@pytest.fixture
def meanwhile(project, monkeypatch):
    """Has a command run in the checkout during the next decision, after its snapshot."""
    commands = []
    evaluate = LocalExecutor.evaluate

    def disturbed(*arguments):
        if commands:
            subprocess.run(commands.pop(), shell=True, cwd=project.root, check=True)
        return evaluate(*arguments)

    monkeypatch.setattr(LocalExecutor, "evaluate", disturbed)
    return commands.append


def test_what_is_saved_during_a_revert_stays_and_holds_nothing_up(project, meanwhile):
    saving = (
        "echo mine >> notes.txt; git add notes.txt; echo draft > draft.txt; echo x > swap.local; "
        "echo more >> src/edited; echo next > src/next"
    )
    child.begin(project.recipe(scope=["score", "src/"]))
    meanwhile(saving)
    project.write({"score": "5\n", "src/edited": "one\n", "src/gone": "two\n"})
    project.git("add", "score")
    answer = child.decide(None, "Go down")
    assert answer["verdict"] == "revert"
    assert "draft.txt, notes.txt, src/edited" in answer["edited_meanwhile"]
    assert project.git("status", "--porcelain", "-uall", "--", ":!loop-log.tsv").splitlines() == [
        "M  notes.txt",
        "?? draft.txt",
        "?? src/edited",
        "?? src/next",
    ]
    assert project.read("src/edited") == "one\nmore\n"
    assert "+two" in project.improve(*answer["saved"].split("`")[1].split()[1:]).stdout

    project.write({"score": "15\n"})
    assert child.decide(None, "Go up")["verdict"] == "keep"
    kept = project.git("show", "--name-only", "--format=").split()
    assert kept == ["score", "src/edited", "src/next"]
    assert project.git("diff", "--cached", "--name-only") == "notes.txt"
    assert (project.read("draft.txt"), project.read("swap.local")) == ("draft\n", "x\n")


def test_a_keep_commits_the_snapshot_and_leaves_a_later_edit_uncommitted(project, meanwhile):
    project.commit({"old": "x\n", "folder/file": "x\n"})
    child.begin(project.recipe())
    meanwhile("echo 17 > score; echo back > old")
    project.git("rm", "-rq", "old", "folder")
    project.write({"score": "15\n", "folder": "now a file\n"})
    assert child.decide(None, "Go up")["metrics"] == {"score": 15}
    assert (project.git("show", "HEAD:score"), project.read("score")) == ("15", "17\n")
    status = project.git("status", "--porcelain", "--", ":!loop-log.tsv")
    assert status.split() == ["M", "score", "??", "old"]


def test_a_commit_made_during_the_decision_stays_and_the_answer_names_the_keep(project, meanwhile):
    committing = "echo mine >> notes.txt; git commit -qm Mine notes.txt"
    child.begin(project.recipe())
    meanwhile(committing)
    project.write({"score": "25\n"})
    answer = child.decide(None, "Go up")
    assert (project.git("log", "-1", "--format=%s"), project.read("score")) == ("Mine", "25\n")
    kept = answer["notes"][-1].rpartition("git merge ")[2]
    assert project.git("show", f"{kept}:score") == "25"
    assert f"git merge {kept}" in project.improve("report").stdout


def test_after_a_commit_during_the_decision_the_advice_can_be_followed(project, meanwhile):
    child.begin(project.recipe())
    meanwhile("echo mine >> notes.txt; git commit -qm Mine notes.txt")
    project.write({"score": "15\n"})
    answer = child.decide(None, "Go up")
    assert "Call `finish`" in answer["next"] and child.finish(None)["over"]
    project.git("checkout", "score")
    project.git(*answer["notes"][-1].rpartition("run: git ")[2].split())
    assert project.git("show", "HEAD:score") == "15"


def test_finishing_after_a_cancel_confirms_the_keeps_and_judges_nothing(project, monkeypatch):
    child.begin(project.recipe())
    project.write({"score": "15\n"})
    child.decide(None, "Go up")
    project.write({"score": "17\n"})
    with monkeypatch.context() as cancelled, pytest.raises(ImproveError, match="was cancelled"):
        cancelled.setattr(LocalExecutor, "evaluate", lambda *_: signal.raise_signal(signal.SIGTERM))
        child.decide(None, "Further")
    assert child.finish(None)["result"] == "PARTIAL"
    assert (project.git("show", "HEAD:score"), project.read("score")) == ("15", "17\n")
    assert [row["verdict"] for row in project.log()] == ["baseline", "keep", "revert"]
    report = project.improve("report").stdout
    assert "unconfirmed" not in report and "SIGTERM" not in report


def test_an_edit_that_gains_nothing_and_its_staged_version_are_both_named(project):
    child.begin(project.recipe())
    project.write({"notes.txt": "staged\n"})
    project.git("add", "notes.txt")
    project.write({"notes.txt": "edited\n"})
    answer = child.decide(None, "Write a note")
    assert "+edited" in project.improve(*answer["saved"].split("`")[1].split()[1:]).stdout
    staged = answer["notes"][-1].removesuffix(".").split()[-1]
    assert project.git("show", f"{staged}:notes.txt") == "staged"


def test_untracked_files_are_measured_and_what_the_command_builds_is_no_stray(project):
    project.write({"tools/read.sh": "echo built > out.local; cat score\n"})
    recipe = project.recipe(measure=SCORE["measure"] | {"command": "sh tools/read.sh"})
    assert child.begin(recipe)["notes"] == []
    assert not (project.root / "out.local").exists()
    project.write({"score": "25\n"})
    child.measure(recipe)
    answer = child.decide(None, "Go up")
    assert (answer["result"], answer["notes"]) == ("ACHIEVED", [])


def test_the_branch_follows_a_keep_whose_call_was_killed(project, monkeypatch):
    child.begin(project.recipe())
    project.write({"score": "15\n"})
    with monkeypatch.context() as killed:
        killed.setattr(StandInWorkspace, "close", lambda *_: None)
        child.decide(None, "Go up")
    assert project.git("show", "HEAD:score") == "10"
    project.write({"score": "16\n"})
    assert child.decide(None, "Further")["verdict"] == "keep"
    assert project.git("log", "-2", "--format=%s").splitlines() == ["Further", "Go up"]


def test_a_call_that_is_cancelled_just_after_a_revert_leaves_the_edit(project, monkeypatch):
    child.begin(project.recipe())
    project.write({"score": "5\n"})
    monkeypatch.setattr(MetricPromptWriter, "write", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert child.decide(None, "Go down")["verdict"] == "revert"
    assert project.read("score") == "5\n"
