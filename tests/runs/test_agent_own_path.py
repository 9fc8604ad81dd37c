"""An agent drives a run in a project that runs only at its own path."""

import os
import re

import pytest

from improve.errors import ImproveError
from improve.mcp import child
from improve.record.run_folders import runs
from tests.support.project import SCORE


@pytest.fixture
def during(tmp_path):
    """A script that the next measurement runs once, before it reads the score."""
    return tmp_path / "during.sh"


@pytest.fixture
def begin(project, during):
    def begin(**keys):
        once = f"if [ -e {during} ]; then mv {during} {during}.ran; . {during}.ran; fi"
        command = f"{once}; echo built > out.local; cat {project.root}/score"
        measure = SCORE["measure"] | {"command": command}
        return child.begin(project.recipe(measure=measure, **keys))

    return begin


def cancel():
    """Shell text that ends the call as the server does, and waits to be stopped."""
    return f"kill -TERM {os.getpid()}; sleep 30"


def status(project):
    return project.git("status", "--porcelain", "-uall", "--", ":!loop-log.tsv").split()


def test_an_absolute_path_is_measured_in_the_checkout_through_a_revert_and_keeps(project, begin):
    begun = begin()
    assert begun["best"] == {"score": 10} and "in the checkout itself" in begun["notes"][0]
    assert len(runs(project.root)) == 1

    project.write({"score": "5\n", "new.txt": "new\n"})
    worse = child.decide(None, "Go down")
    assert (worse["verdict"], worse["metrics"], worse["notes"]) == ("revert", {"score": 5}, [])
    assert project.read("score") == "10\n" and status(project) == []

    project.write({"score": "15\n", "new.txt": "new\n"})
    written = (project.root / "score").stat()
    assert child.decide(None, "Go up")["verdict"] == "keep"
    assert (project.root / "score").stat().st_ctime_ns == written.st_ctime_ns
    assert project.git("show", "HEAD:new.txt") == "new" and status(project) == []

    project.write({"score": "25\n"})
    assert child.decide(None, "Arrive")["result"] == "ACHIEVED"
    assert project.git("show", "HEAD:score") == "25" and status(project) == []


def test_a_baseline_that_fails_only_in_a_copy_is_taken_in_the_checkout(project):
    (project.root / ".git" / "only-here").touch()
    measure = SCORE["measure"] | {"command": "test -e .git/only-here && cat score"}
    assert child.begin(project.recipe(measure=measure))["best"] == {"score": 10}


def test_a_baseline_that_fails_everywhere_leaves_no_run(project):
    with pytest.raises(ImproveError, match="baseline cannot be measured"):
        child.begin(project.recipe(measure=SCORE["measure"] | {"command": "false"}))
    assert runs(project.root) == []


@pytest.mark.parametrize(("score", "verdict"), [(5, "revert"), (15, "keep")])
def test_what_is_saved_meanwhile_is_named_and_can_be_put_back(
    project, begin, during, score, verdict
):
    begin()
    during.write_text("echo later > notes.txt; echo draft > draft.txt")
    project.write({"score": f"{score}\n"})
    answer = child.decide(None, "Change")
    assert answer["verdict"] == verdict
    note = answer["notes"][-1]
    assert note.endswith("draft.txt, notes.txt")
    folder = re.search(r"\.improve/\S+/removed", note)[0]
    saved = {name: project.read(f"{folder}/{name}") for name in ("draft.txt", "notes.txt")}
    assert saved == {"draft.txt": "draft\n", "notes.txt": "later\n"}
    assert folder in project.improve("report").stdout

    project.write(saved | {"score": "16\n"})
    assert child.decide(None, "Further")["verdict"] == "keep"
    assert {name: project.read(name) for name in saved} == saved


def test_a_cancelled_decision_leaves_the_edit_and_what_was_saved(project, begin, during):
    begin(scope=["score", "new.txt"])
    during.write_text(f"echo later > notes.txt; {cancel()}")
    project.write({"score": "15\n", "new.txt": "new\n"})
    with pytest.raises(ImproveError, match="No decision"):
        child.decide(None, "Go up")
    assert status(project) == ["M", "notes.txt", "M", "score", "??", "new.txt"]
    with pytest.raises(ImproveError, match=r"notes\.txt is out of scope"):  # it would be measured
        child.decide(None, "Go up")
    assert project.read("notes.txt") == "later\n"
    project.git("checkout", "notes.txt")
    assert child.decide(None, "Go up")["verdict"] == "keep"


def test_an_edit_that_is_taken_back_after_a_cancel_is_not_judged(project, begin, during):
    begin()
    during.write_text(cancel())
    project.write({"score": "15\n"})
    with pytest.raises(ImproveError, match="No decision"):
        child.decide(None, "Go up")
    project.git("checkout", "score")
    with pytest.raises(ImproveError, match="Nothing has changed"):
        child.decide(None, "Again")
    assert child.finish(None)["best"] == {"score": 10} and project.read("score") == "10\n"


def test_a_cancel_while_best_is_measured_brings_the_edit_back(project, tmp_path):
    armed = tmp_path / "armed"
    command = (
        f"if [ -e {armed} ] && [ ! -e new.txt ]; then {cancel()}; fi; "
        f"echo >> {tmp_path}/count; echo $(cat {project.root}/score).$(wc -l < {tmp_path}/count)"
    )
    measure = {"command": command, "patterns": {"score": r"([\d.]+)"}}
    child.begin(project.recipe(measure=measure))
    armed.touch()
    project.write({"score": "15\n", "new.txt": "new\n"})
    with pytest.raises(ImproveError, match="No decision"):
        child.decide(None, "Go up")
    assert (project.read("score"), project.read("new.txt")) == ("15\n", "new\n")


def test_a_resume_after_a_cancel_judges_the_attempt_and_leaves_a_later_edit(project, begin, during):
    begin()
    during.write_text(cancel())
    project.write({"score": "15\n"})
    with pytest.raises(ImproveError, match="No decision"):
        child.decide(None, "Go up")
    project.write({"score": "3\n"})
    assert project.improve("resume", "--json").column("verdict") == ["keep"]
    assert (project.git("show", "HEAD:score"), project.read("score")) == ("15", "3\n")


def test_what_a_cancelled_call_had_moved_is_named_in_the_next_answer(project, begin, during):
    guard = during.with_name("guard.sh")
    guard.write_text("true")
    begin(guards=[{"run": f"sh {guard}"}])
    during.write_text("echo draft > draft.txt")
    guard.write_text(cancel())
    project.write({"score": "15\n"})
    with pytest.raises(ImproveError, match="No decision"):
        child.decide(None, "Go up")
    guard.write_text("true")
    assert child.decide(None, "Go up")["notes"][-1].endswith("saved: draft.txt")
