"""Each mistake gets one message that names the cause, before any worker is called."""

import os

import pytest

from tests.support.project import SCORE, scores


def refused(project, code, *flags, **keys):
    called = project.outside / "called"
    run = project.run(keys.pop("worker", f"touch {called}"), *flags, **keys)
    assert (run.code, run.json["result"], run.json["version"]) == (code, None, 1)
    assert not called.exists()
    assert run.stderr.lower().count("error:") >= 1
    assert "Traceback" not in run.stderr
    return run.json["error"]


def measure(**keys):
    return {"measure": SCORE["measure"] | keys}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"max_iteration": 3}, "max_iteration: unknown key. Did you mean 'max_iterations'?"),
        (measure(timout=3), "measure.timout: unknown key. Did you mean 'timeout'?"),
        (measure(patterns={"score": "(oops"}), "does not compile"),
        (measure(patterns={"score": r"\d+"}), "has no group"),
        (measure(timeout="soon"), "not a duration"),
        (measure(preset="pytests"), "Did you mean 'pytest'?"),
        ({"goal": "scor >= 3"}, "no metric named 'scor'. Did you mean 'score'?"),
        ({"goal": "better"}, "is not a goal"),
        ({"guards": ["fail == 0"]}, "no metric named 'fail'"),
        ({"guards": ["make test"]}, "write 'run: COMMAND'"),
        ({"worker": {"use": "claud"}}, "Did you mean 'claude'?"),
        ({"worker": {"use": "ruff", "model": "big"}}, "the ruff worker has no such option"),
        ({"stall": 0}, "greater than or equal to 1"),
        ({"scope": ["../other"]}, "leaves the folder"),
    ],
)
def test_a_bad_recipe_exits_2_with_file_and_line(project, keys, expected):
    message = refused(project, 2, **keys)
    assert expected in message
    assert message.partition("recipe.yaml:")[2][0].isdigit()
    assert not (project.root / ".improve").exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--goal", "speed > 1"], "--goal: 'measure' reads no metric named 'speed'"),
        (["--worker", "nobody"], "--worker: unknown worker"),
        (["--worker", "ruff", "--worker-command", "true"], "cannot go together"),
        (["--model", "big"], "takes no model"),
        (["--max-iterations", "-1"], "--max-iterations"),
        (["--max-cost", "lots"], "--max-cost: 'lots' is not a number"),
        (["--report", "loop-log.tsv"], "would overwrite"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_a_bad_flag_exits_2(project, flags, expected):
    assert expected in refused(project, 2, *flags)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (measure(command="no-such-tool"), "no-such-tool"),
        (measure(command="echo only words"), "only words"),
        (measure(command="cat score; kill -9 $$"), "SIGKILL"),
        (measure(command="cat score; exit 3", exit_codes=[0]), "exited with 3"),
        (measure(require="finished"), "require pattern 'finished'"),
        (measure(reject="10"), "reject pattern: 10"),
        (measure(command="sleep 30", timeout=0.2), "timed out"),
        ({"guards": ["score < 5"]}, "At the baseline the guard 'score < 5' does not hold"),
        ({"guards": [{"run": "echo three tests failed; exit 1"}]}, "    three tests failed"),
        ({"setup": "echo no registry; false"}, "    no registry"),
        ({"copy": ["data.bin"]}, "there is no 'data.bin'"),
    ],
)
def test_a_run_that_cannot_start_exits_1_and_leaves_no_trace(project, keys, expected):
    assert expected in refused(project, 1, **keys)
    assert project.git("for-each-ref", "refs/improve") == ""
    assert not (project.root / "loop-log.tsv").exists()
    assert "No run was started" in project.improve("report").stderr


def test_a_baseline_that_needs_an_uncommitted_file_says_so(project):
    project.write({"bench.sh": "cat score"})
    assert "(bench.sh). Commit it, or list it under 'copy'" in refused(
        project, 1, **measure(command="sh bench.sh")
    )


def test_no_commit(empty):
    assert "no commit yet" in refused(empty, 1)


def test_no_repository(project):
    os.chdir(project.outside)
    assert "not in a git repository" in refused(project, 1)


def test_no_git(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.outside))
    assert "git is not installed" in refused(project, 1)


@pytest.mark.parametrize("flag", ["--log", "--report"])
def test_an_output_that_cannot_be_written(project, flag):
    assert f"Name another file with {flag}" in refused(project, 1, flag, "score/inside")


@pytest.mark.parametrize(
    ("name", "expected"), [("lnt", "Did you mean 'lint'?"), (".", "is a folder")]
)
def test_a_recipe_that_is_not_there(project, name, expected):
    run = project.improve("run", name)
    assert (run.code, run.stdout) == (2, "")
    assert expected in run.stderr


def test_a_missing_worker_program_is_an_error_and_no_iteration(project):
    run = project.run("no-such-agent --fix")
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert "no-such-agent" in run.json["reason"]


def test_a_bug_of_ours_exits_70_without_a_traceback(project, monkeypatch):
    from click.testing import CliRunner

    from improve.cli import cli

    monkeypatch.setattr("improve.runs.loop.verdict_for", None)
    monkeypatch.setattr("tempfile.tempdir", str(project.outside))
    result = CliRunner().invoke(cli, ["run", project.recipe(scores(20))])
    assert result.exit_code == 70
    assert "Traceback" not in result.stderr
    assert "Traceback" in next(project.outside.glob("improve-bug-*")).read_text()
