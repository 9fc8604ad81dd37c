import os
import subprocess

import pytest

import improve
from improve.record.events import Ended
from improve.record.journal import Listener
from improve.runs.options import Options
from improve.runs.start import start_run
from improve.workspace.folders import cache_folder
from tests.support.project import scores, steps


def test_gains_are_kept_and_losses_reverted_until_the_goal(project):
    run = project.run(scores(12, 11, 12, 25))
    assert (run.code, run.json["result"], run.json["stop"]) == (0, "ACHIEVED", "goal")
    assert run.column("outcome") == ["improved", "regressed", "unchanged", "improved"]
    assert run.column("verdict") == ["keep", "revert", "revert", "keep"]
    assert (run.json["baseline"], run.json["best"]) == ({"score": 10}, {"score": 25})
    assert project.git("rev-parse", run.json["branch"]) == run.json["head"]
    assert project.git("show", f"{run.json['branch']}:score") == "25"


def test_a_keep_is_one_commit_even_if_the_worker_made_several(project):
    run = project.run(
        "echo 15 > score; git commit -qam one; echo 25 > score; git commit -qam two; echo Raise it"
    )
    assert project.git("log", "--format=%s", f"main..{run.json['branch']}") == "Raise it"
    assert "score: 10 → 25" in project.git("log", "-1", "--format=%b", run.json["branch"])


def test_a_revert_leaves_nothing_for_the_next_attempt(project):
    mess = (
        "echo 1 > score; echo x > new.txt; mkdir -p a/b empty/inner; echo x > a/b/c; "
        "echo x > hidden.local; "
        "rm notes.txt; git add -A; git commit -qm mess; git init -q nested; "
        "git branch stray; echo y > late.txt"
    )
    seen = project.outside / "seen"
    look = (
        f"(find . -path ./.git -prune -o -print | sort; git log --format=%s; git branch) > {seen}"
    )
    project.run(steps(look), max_iterations=1)
    pristine = seen.read_text()
    run = project.run(steps(mess, look), max_iterations=2)
    assert run.column("outcome") == ["regressed", "unchanged"]
    assert seen.read_text() == pristine


def test_ignored_output_of_a_reverted_attempt_goes_with_it(project):
    measure = {
        "command": "touch built-$(cat score).local; cat score",
        "patterns": {"score": r"(\d+)"},
    }
    run = project.run(steps("echo 5 > score", "echo *.local"), measure=measure, max_iterations=2)
    assert run.column("action")[1] == "built-10.local"


def test_the_user_can_edit_commit_and_switch_branches_meanwhile(project):
    user = (
        f"(cd {project.root}; git switch -qc other; echo 99 > score; git commit -qam mine; "
        "echo wip > notes.txt)"
    )
    base = project.git("rev-parse", "HEAD")
    run = project.run(steps(f"{user}; echo 15 > score", "echo 1 > score", "echo 20 > score"))
    assert [attempt["metrics"]["score"] for attempt in run.attempts] == [15, 1, 20]
    assert project.git("rev-parse", f"{run.json['head']}~2") == base
    assert (project.git("branch", "--show-current"), project.read("notes.txt")) == (
        "other",
        "wip\n",
    )


def test_uncommitted_work_is_left_out_untouched_and_named(project):
    project.write({"score": "19\n", "draft.txt": "draft\n", "notes.txt": "staged\n"})
    project.git("add", "notes.txt")
    before = project.state()
    run = project.run(scores(20))
    assert run.json["baseline"] == {"score": 10}
    assert "Uncommitted work is left out of this run: notes.txt, score, draft.txt" in run.stderr
    assert project.state() == before


def test_a_goal_that_holds_at_the_baseline_calls_no_worker(project):
    run = project.run(f"touch {project.outside}/called", goal="score >= 10")
    assert (run.code, run.attempts, run.json["branch"]) == (0, [], None)
    assert not (project.outside / "called").exists()


@pytest.mark.parametrize(
    ("values", "keys", "ending"),
    [
        ((1, 2, 3), {}, ("STALLED", "stall", 4)),
        ((11, 1, 2, 3), {}, ("STALLED", "stall", 4)),
        ((11, 1, 2, 3), {"goal": "maximize score"}, ("PARTIAL", "stall", 3)),
        ((11, 12, 13, 14, 15, 20), {}, ("PARTIAL", "max_iterations", 3)),
        ((1, 1), {"max_iterations": 2}, ("STALLED", "max_iterations", 4)),
        ((1, 20), {"max_iterations": 2}, ("ACHIEVED", "goal", 0)),
        ((1, 1), {"max_iterations": 2, "stall": 2}, ("STALLED", "stall", 4)),
        ((5, 0), {"goal": "score == 0"}, ("ACHIEVED", "goal", 0)),
    ],
)
def test_endings(project, values, keys, ending):
    run = project.run(scores(*values), **keys)
    assert (run.json["result"], run.json["stop"], run.code) == ending


@pytest.mark.parametrize(
    ("require", "value", "code"),
    [("progress", 11, 0), ("progress", 1, 4), ("nothing", 1, 0), ("goal", 11, 3)],
)
def test_require_decides_what_exit_zero_takes(project, require, value, code):
    assert project.run(scores(value), "--require", require, max_iterations=1).code == code


def test_a_worker_that_always_fails_is_an_error_whatever_is_required(project):
    run = project.run("echo no such model >&2; exit 3", "--require", "nothing")
    assert (run.code, run.json["stop"], run.column("outcome")) == (1, "error", ["failed"] * 3)
    assert "The worker was the cause" in run.json["reason"]
    assert "no such model" in run.json["reason"]


def test_a_change_counts_after_a_plain_non_zero_exit_but_not_after_a_signal(project):
    run = project.run(steps("echo 30 > score; kill -9 $$", "echo 20 > score; exit 1"))
    assert run.column("outcome") == ["failed", "improved"]


def test_guard_commands_run_only_for_a_gain_and_forbidden_changes_are_never_measured(project):
    calls = project.outside / "calls"
    measure = {
        "command": f"echo measure >> {calls}; cat score",
        "patterns": {"score": r"(\d+)"},
        "noise": "none",
    }
    run = project.run(
        steps(
            "echo 1 > score",
            "echo 30 > score; echo x > notes.txt",
            "true",
            "echo 13 > score",
            "echo 20 > score",
        ),
        measure=measure,
        guards=[{"run": f"echo guard >> {calls}; ! grep 13 score"}],
        protect=["notes.txt"],
        stall=5,
    )
    assert run.column("outcome") == ["regressed", "rejected", "unchanged", "rejected", "improved"]
    both = ["measure", "guard"]
    second_look = ["guard"] * 4
    assert calls.read_text().split() == [*both, "measure", *both, *second_look, *both, *both]


def test_a_change_that_cannot_be_measured_is_broken_and_not_zero(project):
    run = project.run(steps("echo oops > score", "rm score"), goal="score == 0", max_iterations=2)
    assert (run.column("outcome"), run.column("metrics")) == (["broken"] * 2, [None] * 2)


def test_the_measurements_litter_is_in_no_commit(project):
    measure = {"command": "date > results.out; cat score", "patterns": {"score": r"(\d+)"}}
    litter = (
        "echo 20 > score; date > results.out; mkdir __pycache__; "
        "touch __pycache__/a.pyc .coverage loop-log.tsv"
    )
    assert project.changed_files(project.run(litter, measure=measure)) == ["score"]


def test_a_tracked_log_is_appended_to_and_never_committed(project):
    project.run(scores(11), max_iterations=1)
    project.commit()
    run = project.run("echo 20 > score; echo forged >> loop-log.tsv")
    assert project.changed_files(run) == ["score"]
    assert [row["iteration"] for row in project.log()] == ["0", "1", "0", "1"]


def test_a_list_of_workers_is_tried_in_order(project):
    in_turn = [
        {"command": "no-such-agent"},
        {"command": "true"},
        {"command": scores(0, 0, 11), "attempts": 1},
    ]
    run = project.run([*in_turn, {"command": "echo 20 > score"}], stall=2)
    assert (run.column("outcome"), run.code) == (
        ["unchanged", "unchanged", "improved", "improved"],
        0,
    )


def test_a_branch_named_improve_does_not_block_the_runs_branch(project):
    project.git("branch", "improve")
    run = project.run(scores(20))
    assert project.git("rev-parse", run.json["branch"]) == run.json["head"]


def test_the_python_api_returns_the_same_record(project, capfd):
    os.chdir(project.outside)
    run = improve.run(project.recipe(scores(15, 30)), cwd=project.root, goal="score >= 30")
    assert isinstance(run, improve.Run)
    assert (run.result, run.best, run.iterations[1].action) == (
        "ACHIEVED",
        {"score": 30},
        "Set the score to 15",
    )
    assert capfd.readouterr() == ("", "")
    os.chdir(project.root)
    assert project.improve("report", "--format", "json").json == run.as_dict()
    with pytest.raises(improve.UsageError):
        improve.run("no-such-recipe")


def test_help_and_the_bare_import_load_nothing_heavy():
    code = (
        "import sys, improve.cli; "
        "print(*{'git', 'pydantic', 'rich', 'yaml', 'regex'} & sys.modules.keys())"
    )
    assert subprocess.check_output(["python3", "-c", code]).strip() == b""


def test_a_run_that_ends_in_an_error_frees_its_workspace_before_it_writes_the_ending(project):
    left = []

    class Watcher(Listener):
        def event(self, event, history):
            if isinstance(event, Ended):
                left.append((event.stop, list((cache_folder() / "workspaces").iterdir())))

    start_run(project.recipe("exit 1"), Options(), project.root, [Watcher()])
    assert left == [("error", [])]
