"""What `improve resume` does with a recipe that was edited."""

import os
import pty
import shlex
import signal
import subprocess
import sys

import pytest
import yaml

from improve.mcp import child
from improve.recipe import load, presets
from improve.record.inbox import Inbox
from tests.support.project import SCORE, hang, scores, steps
from tests.support.tasks import prompt

CLIMB = "echo $(($(cat score) + 1)) > score"
FALL = "echo $IMPROVE_ITERATION > score"


def resume(project, *flags):
    return project.improve("resume", "--json", *flags)


def recipe_text(worker, **keys):
    return yaml.safe_dump(SCORE | {"worker": {"command": worker}} | keys)


def named_command(outcome):
    return outcome.stderr.partition("in a new run:\n")[2].splitlines()[0].strip()


def paste(project, outcome, cwd=None):
    """Run the command that was named in a shell, and give the new run's record."""
    improve = f'improve() {{ {shlex.quote(sys.executable)} -m improve "$@"; }}'
    script = f"{improve}; {named_command(outcome)}"
    done = subprocess.run(["sh", "-c", script], cwd=cwd or project.root, capture_output=True)
    assert done.returncode in (0, 3, 4), done.stderr
    return project.improve("report", "--format", "json")


def test_a_new_prompt_and_limit_are_taken_and_stay(project):
    project.run(CLIMB, prompt="Old words", max_iterations=1)
    project.recipe(CLIMB, prompt="New words", max_iterations=2, profile="echo hot spot")
    resumed = resume(project)
    assert "New words" in prompt(project, resumed, 2) and "hot spot" in prompt(project, resumed, 2)
    assert resumed.json["notes"] == [
        "From iteration 2, the run takes the edited prompt, max_iterations (2), profile."
    ]
    (project.outside / "recipe.yaml").unlink()
    again = resume(project, "--max-iterations", 3)
    assert "New words" in prompt(project, again, 3) and "is no longer there" in again.stderr


def test_flags_and_rewording_are_no_edit(project):
    flags = ("--worker-command", CLIMB, "--goal", "score >= 30", "--max-iterations", 1)
    project.run("exit 1", *flags, max_iterations=9, max_time="1h", scope="score")
    project.recipe("exit 1", max_iterations=9, max_time="60m", scope=["score"], tolerate=0)
    resumed = resume(project)
    assert (len(resumed.attempts), resumed.json["goal"]) == (1, "score >= 30")
    assert "note:" not in resumed.stderr


def test_a_newer_bundled_recipe_is_no_edit(project, monkeypatch):
    bundled = project.outside / "bundled"
    bundled.mkdir()
    for module in (load, presets):
        monkeypatch.setattr(module, "BUNDLED", bundled)
    (bundled / "base.yaml").write_text(recipe_text(CLIMB, prompt="Old words"))
    project.run(extends="base", max_iterations=1)
    (bundled / "base.yaml").write_text(recipe_text(CLIMB, prompt="New words", min_delta=5))
    project.recipe(extends="base", max_iterations=2)
    resumed = resume(project)
    assert "Old words" in prompt(project, resumed, 2) and "min_delta" not in resumed.stderr


def test_edits_of_an_extended_file_and_an_own_preset_are_noticed(project):
    parent, preset = project.outside / "parent.yaml", project.outside / "preset.yaml"
    preset.write_text(yaml.safe_dump(SCORE["measure"]))
    parent.write_text(recipe_text(CLIMB, measure="./preset.yaml", max_iterations=1))
    project.run(extends="parent.yaml")
    preset.write_text(yaml.safe_dump(SCORE["measure"] | {"command": "echo 99"}))
    parent.write_text(recipe_text(CLIMB, measure="./preset.yaml", max_iterations=2))
    resumed = resume(project)
    assert resumed.json["best"] == {"score": 12}
    assert "does not take the edited measure" in resumed.stderr


def test_the_latest_word_on_a_limit_wins(project):
    project.run(CLIMB, "--max-iterations", 1, max_iterations=9)
    project.recipe(CLIMB, max_iterations=2)
    assert len(resume(project).attempts) == 2
    project.recipe(CLIMB, max_iterations=8)
    assert len(resume(project, "--max-iterations", 3).attempts) == 3
    assert len(resume(project).attempts) == 3
    project.recipe(CLIMB)
    assert len(resume(project).attempts) == 3  # removing the key does not lift the flag


def test_a_removed_key_goes_back_to_its_default(project):
    project.run(CLIMB, prompt="Old words", max_iterations=1)
    project.recipe(CLIMB)
    resumed = resume(project)
    assert len(resumed.attempts) == 5 and "Old words" not in prompt(project, resumed, 2)


def test_a_worker_flag_outlasts_an_edit_of_options_but_not_of_the_worker(project):
    project.run({"command": "exit 1"}, "--worker-command", CLIMB, max_iterations=1)
    project.recipe({"command": "exit 1", "timeout": 50}, max_iterations=2)
    assert resume(project).json["best"] == {"score": 12}
    project.recipe("echo 20 > score", max_iterations=3)
    assert resume(project).json["best"] == {"score": 20}


def test_a_stalled_run_goes_on_with_a_new_worker(project):
    assert project.run(FALL, stall=2).json["stop"] == "stall"
    assert len(resume(project).attempts) == 2
    project.recipe(scores(0, 0, 3, 20), stall=2)
    resumed = resume(project)
    assert (resumed.json["stop"], resumed.column("verdict")) == ("goal", ["revert"] * 3 + ["keep"])
    assert project.improve("report", "--format", "json").json == resumed.json


def test_a_stalled_run_gets_a_whole_new_turn_with_a_new_prompt(project):
    project.run(FALL, stall=2, max_iterations=9)
    project.recipe(FALL, stall=2, max_iterations=9, prompt="Go up")
    assert len(resume(project).attempts) == 4
    assert len(resume(project).attempts) == 4


def test_unchanged_workers_keep_their_counts_wherever_they_move(project):
    once, stalls = {"command": CLIMB, "attempts": 1}, {"command": FALL}
    assert len(project.run([once, stalls], stall=1, max_iterations=9).attempts) == 2
    new = {"command": "echo 15 > score", "attempts": 1}
    project.recipe([stalls, once, new], stall=1, max_iterations=9)
    assert resume(project).column("metrics")[2:] == [{"score": 15}]
    project.recipe([once | {"attempts": 2}], stall=1, max_iterations=9)
    assert resume(project).column("metrics")[3:] == [{"score": 16}]
    project.recipe([stalls], stall=1, max_iterations=9)
    assert resume(project).column("metrics")[4:] == [{"score": 5}]


def test_a_paid_attempt_of_a_removed_worker_still_gets_its_verdict(project):
    measure = SCORE["measure"] | {"command": f"grep -q 15 score && {hang(project)}; cat score"}
    workers = [{"command": CLIMB, "attempts": 1}, {"command": "echo 15 > score"}]
    with project.hanging("run", project.recipe(workers, measure=measure)):
        pass
    project.recipe("echo 20 > score", measure=measure)
    assert [it["score"] for it in resume(project).column("metrics")] == [11, 15, 20]


def test_another_measuring_is_not_taken_and_the_named_command_works(project, monkeypatch):
    worker = f"{CLIMB}; echo 'Go up'"
    flags = ("--worker-command", worker, "--goal", "score >= 14", "--scope", "score")
    project.run(None, *flags, "--max-iterations", 1, "--log", "my log.tsv")
    guards = ["score <= 11"]
    project.recipe(guards=guards, prompt="New words")
    project.write({"sub/file": ""})
    monkeypatch.chdir(project.root / "sub")
    resumed = resume(project, "--max-iterations", 2)
    assert resumed.json["best"] == {"score": 12}
    assert "does not take the edited guards" in resumed.json["notes"][0]
    assert str(project.outside) not in resumed.stdout
    assert named_command(resume(project)) == named_command(resumed)

    project.recipe(guards=["score <= 13"])
    new = paste(project, resumed, cwd=project.root / "sub")
    assert (new.json["base"], new.json["goal"]) == (resumed.json["head"], "score >= 14")
    assert new.column("outcome") == ["improved", "rejected"]
    assert project.log("my log.tsv")[-1]["run"] == new.json["run"]
    assert "--scope score" in named_command(resumed)


def test_a_finished_run_names_the_command_for_its_new_goal(project):
    done = project.run(CLIMB, "--goal", "score >= 11")
    journal = project.root / f".improve/runs/{done.json['run']}/journal.jsonl"
    stored = journal.read_bytes()
    project.recipe(CLIMB, goal="score >= 12")
    resumed = resume(project)
    assert (resumed.code, resumed.json, journal.read_bytes()) == (0, done.json, stored)
    new = paste(project, resumed)
    assert (new.json["baseline"], new.json["best"]) == ({"score": 11}, {"score": 12})


def test_a_stalled_run_spends_nothing_on_a_measuring_that_was_edited(project):
    project.run(FALL, stall=1)
    project.recipe(CLIMB, stall=1, min_delta=1)
    resumed = resume(project)
    assert len(resumed.attempts) == 1 and "--from" in named_command(resumed)


@pytest.mark.parametrize("text", ["goal: [", recipe_text(CLIMB, promt="x"), "extends: gone.yaml"])
def test_an_invalid_file_is_reported_and_the_stored_recipe_goes_on(project, text):
    project.run(CLIMB, max_iterations=1)
    (project.outside / "recipe.yaml").write_text(text)
    resumed = resume(project, "--max-iterations", 2)
    assert len(resumed.attempts) == 2 and "recipe.yaml:" in resumed.stderr


def test_a_file_that_the_recipe_has_come_to_extend_is_protected(project):
    worker = steps(CLIMB, f"{CLIMB}; echo 'prompt: Mine' > parent.yaml")
    project.commit({"r.yaml": recipe_text(worker), "parent.yaml": "prompt: Yours"})
    project.improve("run", "r.yaml", "--max-iterations", 1)
    project.write({"r.yaml": recipe_text(worker, extends="parent.yaml")})
    assert "parent.yaml is protected" in resume(project, "--max-iterations", 2).column("reason")[1]


def test_in_place_takes_an_edit_made_after_the_ending(project):
    project.run(CLIMB, "--in-place", max_iterations=1)
    project.recipe(CLIMB, max_iterations=2)
    assert len(resume(project).attempts) == 2


@pytest.mark.parametrize("is_committed", [False, True])
def test_in_place_names_one_command_for_a_tracked_recipe(project, is_committed):
    project.commit({"r.yaml": recipe_text(CLIMB, max_iterations=1)})
    project.improve("run", "r.yaml", "--in-place")
    project.write({"r.yaml": recipe_text(CLIMB, max_iterations=2)})
    if is_committed:
        project.git("commit", "-qm", "Edit", "r.yaml")
    refused = project.improve("resume")
    assert refused.code == 1 and "edited max_iterations: git tracks" in refused.stderr
    assert "--discard" not in refused.stderr and "Go back" not in refused.stderr
    assert paste(project, refused).json["baseline"] == {"score": 11}
    assert project.read("score") == "13\n"


@pytest.mark.parametrize(
    ("name", "signum"),
    [("r.yaml", signal.SIGKILL), ("r.local", signal.SIGKILL), ("../r.yaml", signal.SIGTERM)],
)
def test_in_place_never_takes_a_workers_edit(project, name, signum):
    tamper = f"echo 'prompt: Own words' >> {name}; {hang(project)}"
    worker = project.outside / "worker.sh"
    worker.write_text(f"test -e {project.outside}/hung || {{ {tamper}; }}; {CLIMB}")
    project.commit({name: recipe_text(f"sh {worker}")})
    with project.hanging("run", name, "--in-place") as (process, _):
        os.kill(process.pid, signum)
        process.communicate(timeout=60)
    first = resume(project, "--discard", "--max-iterations", 1)
    assert ("may be a worker's" in first.stderr) == (name != "r.yaml")
    project.write({name: project.read(name) + ("stall: 7\n" if name != "r.yaml" else "")})
    second = resume(project, "--max-iterations", 2)
    assert "Own words" not in prompt(project, second, 1) + prompt(project, second, 2)


def test_an_agent_that_drives_a_run_cannot_edit_its_recipe(project):
    child.begin(project.recipe(max_iterations=1))
    project.recipe(max_iterations=9)
    project.write({"score": "11\n"})
    decided = child.decide(None, "Go up")
    assert decided["over"] and "edit" not in project.improve("report").stdout


def test_in_place_blames_no_attempt_for_a_change_after_a_stop(project):
    project.commit({"r.yaml": recipe_text(CLIMB, max_iterations=1)})
    project.improve("run", "r.yaml", "--in-place")
    project.write({"r.yaml": recipe_text(CLIMB, max_iterations=2), "score": "3\n"})
    refused = project.improve("resume").stderr
    assert "which the run did not make" in refused and "improve run" not in refused


def test_a_flag_applies_again_once_its_key_is_as_it_was(project):
    # The file's own worker is a command, so that a failure of this test calls no agent.
    project.run("echo 1 > score", "--worker-command", CLIMB, "--max-iterations", 1)
    project.recipe("./nope.sh")
    assert "edited worker (`./nope.sh`)" in resume(project, "--max-iterations", 2).stderr
    project.recipe("echo 1 > score")
    assert resume(project, "--max-iterations", 3).json["best"] == {"score": 13}


def test_a_limit_of_a_resume_applies_again_once_its_key_is_as_it_was(project):
    project.run(CLIMB, max_iterations=1)
    project.recipe(CLIMB, max_iterations=9)
    resume(project, "--max-iterations", 2)
    project.recipe(CLIMB, max_iterations=3)
    resume(project)
    project.recipe(CLIMB, max_iterations=9)
    assert len(resume(project).attempts) == 3


def test_a_prompt_waits_for_as_long_as_a_measuring_edit_does(project):
    project.run(CLIMB, max_iterations=1)
    project.recipe(CLIMB, max_iterations=2, min_delta=1, prompt="New words")
    resumed = resume(project)
    assert "New words" not in prompt(project, resumed, 2)
    assert "Nor does it take the edited prompt" in resumed.stderr
    project.recipe(CLIMB, max_iterations=3, prompt="New words")
    assert "New words" in prompt(project, resume(project), 3)


@pytest.mark.parametrize(
    ("keys", "answer", "code"), [({"min_delta": 1}, "", 1), ({"promt": "x"}, "y", 3)]
)
def test_a_person_is_asked_before_the_stored_recipe_goes_on(project, keys, answer, code):
    run = project.run(CLIMB, max_iterations=1).json["run"]
    journal = project.root / f".improve/runs/{run}/journal.jsonl"
    stored = journal.read_bytes()
    project.recipe(CLIMB, max_iterations=1, **keys)
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    with project.spawn("resume", "--max-iterations", 2, stdin=theirs) as process:
        _, stderr = process.communicate(timeout=60)
    os.close(ours)
    os.close(theirs)
    explanation, asked, _ = stderr.partition("[y/N]")
    assert asked and next(iter(keys)) in explanation
    assert (process.returncode, journal.read_bytes() == stored) == (code, code == 1)


def test_the_command_for_a_new_run_says_that_steering_stays_behind(project):
    run = project.run(CLIMB, max_iterations=1).json["run"]
    project.recipe(CLIMB, max_iterations=1, min_delta=1)
    assert "steering" not in resume(project).stderr
    Inbox.of(project.root / ".git", run).add_steering("Mind the gap")
    assert "in `prompt`:\n  - Mind the gap" in resume(project).stderr


def test_a_stalled_run_says_which_edit_continues_it_and_then_has_whole_rounds(project):
    project.run(FALL, "--jobs", 2, stall=2, max_iterations=4)
    assert "if you edit `prompt` or `worker` in ../recipe.yaml" in resume(project).stderr
    project.recipe(FALL, stall=2, max_iterations=4, prompt="Go up")
    assert sorted(resume(project).column("launched")) == [1, 2, 3, 4]


def test_a_worker_that_is_tried_again_has_whole_rounds(project):
    assert project.run("exit 1", "--jobs", 2, stall=2, max_iterations=4).json["stop"] == "error"
    assert sorted(resume(project).column("launched")) == [1, 2, 3, 4]
