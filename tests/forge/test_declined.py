"""What a reviewer has turned down is not offered again."""

import time

import pytest

from improve.checks.declined import marks_of
from improve.checks.diff import FileDiff
from tests.support.nights import WORDS, log_of, night, turned_down
from tests.support.tasks import prompt


def test_a_closed_request_is_remembered_beyond_the_next_one(project, gitlab, words, monkeypatch):
    gitlab.git("branch", "-D", words)
    run = night(project, "elsewhere=apple", "c=cherry")
    assert run.column("verdict") == ["revert", "keep"]
    assert "repeats 'Add apple', which a reviewer turned down" in run.attempts[0]["reason"]
    assert "> Add berry (words/b)" in prompt(project, run, 1)
    project.improve("pr")
    assert night(project, "b=berry").column("verdict") == ["revert"]

    later = time.time() + 91 * 86_400
    monkeypatch.setattr("improve.forge.declined.time", type("Time", (), {"time": lambda: later}))
    assert night(project, "b=berry").column("verdict") == ["keep"]


@pytest.mark.parametrize("how", [["revert --no-edit HEAD"], ["reset --hard HEAD~"]])
@pytest.mark.parametrize("moved", [{}, {"words/m": "melon\n"}, {"words/b": "banana\n"}])
def test_a_commit_that_was_taken_off_the_branch_stays_off(project, gitlab, words, how, moved):
    gitlab.person(words, {}, *how)
    if moved:
        gitlab.person("main", moved)
    run = night(project, "x=berry", "c=cherry")
    assert "turned down 1 change" in run.stderr
    assert run.column("verdict")[-2:] == ["revert", "keep"]
    assert project.improve("pr").code == 0
    assert gitlab.git("merge-base", "main", words) == gitlab.tip("main")
    assert "Test: Add apple" in log_of(gitlab, words)
    assert night(project, "x=berry").column("verdict") == ["revert"]


def test_what_was_merged_was_not_turned_down(project, gitlab, words):
    gitlab.person("main", {}, f"merge --squash origin/{words}", "commit -m Squashed")
    gitlab.git("branch", "-D", words)
    assert turned_down(project, **WORDS) == 0


def test_what_our_own_later_commit_replaced_was_not_turned_down(project, gitlab, kept):
    for score in (12, 15, 17):
        kept(score, continuing=True)
        project.improve("pr")
    assert turned_down(project) == 0


def test_a_push_for_which_no_request_could_be_opened_was_not_turned_down(project, hub, kept):
    hub.refusal = "not permitted to create"
    kept(12)
    assert project.improve("pr").code == 1
    assert turned_down(project) == 0


def test_a_file_that_a_reviewer_renames_was_not_turned_down(project, gitlab, words):
    gitlab.person(words, {}, "mv words/a words/z", "commit -m Rename")
    assert turned_down(project, **WORDS) == 0


def test_what_github_merged_was_not_turned_down_whatever_became_of_it(project, origin, hub, kept):
    kept(12)
    branch = project.improve("pr", "--json").json["branch"]
    hub.end("MERGED")
    origin.git("branch", "-D", branch)
    origin.person("main", {"score": "10\n", "other": ""})
    assert turned_down(project) == 0
    hub.pulls[0]["state"] = "CLOSED"
    assert turned_down(project) == 1


def test_a_commit_that_was_carried_through_a_rebuild_is_remembered(project, gitlab, words):
    gitlab.person(words, {"words/a": "apple\nalmond\n"})
    gitlab.person("main", {"words/m": "melon\n"})
    night(project)
    project.improve("pr")
    gitlab.git("branch", "-D", words)
    assert turned_down(project, **WORDS) == 2


def marks(path, old, new):
    added, removed = marks_of([FileDiff(path, old, new)])
    return added | removed


def test_marks_ignore_layout_and_tell_removals_apart_by_file():
    assert marks("a", None, b"f('x', 1)\n") == marks("b", b"y\n", b'y\n\nf("x",1)\n')
    assert marks("a", b"import os\n", b"").isdisjoint(marks("b", b"import os\n", b""))
    assert marks("a", b"x\ny\n", b"y\nx\n")
