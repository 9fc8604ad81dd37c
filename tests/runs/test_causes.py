"""Whether a repeated change is measured again depends on its cause, and never on any wording."""

import pytest

from tests.support.project import SCORE


def measurements(project, script, **keys):
    """How often three attempts at the same change are measured."""
    calls = project.outside / "calls"
    command = f"grep -q 11 score && echo >> {calls} && {{ {script}; }}; cat score"
    measure = SCORE["measure"] | {"command": command, "timeout": 30, "reject": ["^ERROR.*"]} | keys
    done = project.run("echo 11 > score", measure=measure, max_iterations=3)
    assert done.column("outcome") == ["broken"] * 3
    return calls.read_text().count("\n")


@pytest.mark.parametrize("words", ["request timed out after 5s", "the job was killed by SIGKILL"])
def test_a_tools_own_words_do_not_make_a_failure_look_like_chance(project, words):
    assert measurements(project, f"echo 'ERROR {words}'") == 1


def test_a_measure_command_that_failed_gets_one_more_chance(project):
    assert measurements(project, "echo ERROR; exit 1") == 2


def test_a_measurement_that_was_killed_is_taken_again(project):
    assert measurements(project, "kill -9 $$") == 3


@pytest.mark.parametrize(("failure", "runs"), [("kill -9 $$", 3), ("exit 1", 4)])
def test_a_repeat_meets_its_guard_again_only_if_it_was_cut_short(project, failure, runs):
    """One that is killed runs once in each attempt. One that fails gets three more looks."""
    calls = project.outside / "calls"
    guard = f": timed out after; grep -q 10 score || {{ echo >> {calls}; {failure}; }}"
    done = project.run("echo 11 > score", guards=[{"run": guard}], max_iterations=3)
    assert done.column("outcome") == ["rejected"] * 3
    assert calls.read_text().count("\n") == runs


@pytest.mark.parametrize(("failure", "asks"), [("kill -9 $$", 6), ("exit 1", 2)])
def test_a_judge_is_asked_about_a_repeat_only_if_it_was_cut_short(project, failure, asks):
    calls = project.outside / "calls"
    judge = {"command": f"echo >> {calls}; {failure}"}
    guards = [{"judge": "It is tidy"}]
    done = project.run("echo 11 > score", guards=guards, judge=judge, max_iterations=3)
    assert done.column("outcome") == ["broken"] * 3
    assert calls.read_text().count("\n") == asks
