"""A run that an agent drives, through the functions that the tools call."""

import pytest

from improve.errors import ImproveError
from improve.mcp import child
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
