import os
import pty
import subprocess
from pathlib import Path

from tests.support.project import Project, scores, steps, wait_for


def test_stdout_is_the_report_and_stderr_ends_with_the_merge_command(project):
    run = project.improve(
        "run", project.recipe(scores(1, 20)), "--report", "out/report.md", "--log", "out/my.tsv"
    )
    assert run.stdout.startswith(
        "## Improve Loop Report\n\n### Goal\nscore >= 20\n\n### Result: ACHIEVED\n"
    )
    assert (
        "### Iterations\n| # | Action | Score | Verdict |\n|---|--------|-------|---------|\n"
        "| 0 | (baseline) | 10 | - |\n| 1 | Set the score to 1 | 1 | revert |\n"
        "| 2 | Set the score to 20 | 20 | keep |\n"
    ) in run.stdout
    assert run.stdout.endswith("### Log\nRecorded in out/my.tsv\n")
    saved = next(project.root.glob(".improve/runs/*/report.md")).read_text()
    assert run.stdout == saved == project.read("out/report.md") == project.improve("report").stdout
    assert len(project.log("out/my.tsv")) == 3
    assert "\x1b" not in run.stderr
    subprocess.run(run.stderr.splitlines()[-1], shell=True, check=True, capture_output=True)
    assert project.read("score") == "20\n"


def test_a_run_adds_only_the_log_to_git_status(project):
    project.run(scores(20))
    assert project.git("status", "--porcelain") == "?? loop-log.tsv"
    assert not list(Path(os.environ["IMPROVE_CACHE_DIR"], "workspaces").iterdir())


def test_a_terminal_shows_the_current_step_with_its_time(project):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    done, shown = project.outside / "done", b""
    worker = f"until [ -e {done} ]; do sleep 0.05; done; echo 20 > score"
    with project.spawn("run", project.recipe(worker), stderr=theirs, env=env) as process:
        os.close(theirs)
        while b"Attempt 1: command is working" not in shown or b"  1s" not in shown:
            shown += os.read(ours, 4096)
        done.touch()
        while b"git merge" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0


def test_show_has_a_reverted_attempts_patch_output_and_reason(project):
    run = project.run(
        steps("echo 3 > score; echo new > extra.txt; echo Lower it"), max_iterations=1
    )
    project.run(scores(20))
    project.git("gc", "-q", "--prune=now")
    shown = project.improve("show", run.json["run"], 1).stdout
    for part in (
        "Lower it",
        "revert (regressed)",
        "score 10 → 3",
        "+++ b/extra.txt",
        "-10\n+3",
        "\n3\n",
    ):
        assert part in shown
    assert "Set the score to 20" in project.improve("show", 1).stdout
    patch = project.improve("show", run.json["run"], 1, "--patch").stdout
    subprocess.run(["git", "apply"], input=patch, text=True, check=True)
    assert project.read("extra.txt") == "new\n"
    assert "no iteration 9" in project.improve("show", 9).stderr


def test_log_lists_every_run_the_latest_first(project):
    first, second = (project.run(scores(value), max_iterations=1).json["run"] for value in (1, 20))
    listed = project.improve("log").stdout
    assert listed.index(second) < listed.index(first) < listed.index("regressed")
    assert second not in project.improve("log", first).stdout
    assert "There is no run 'x'" in project.improve("log", "x").stderr


def test_measure_reads_the_checkout_as_it_is(project):
    project.write({"score": "12.5\n"})
    measured = project.improve("measure", project.recipe(), "--json")
    assert (measured.code, measured.json["metrics"], measured.json["error"]) == (
        0,
        {"score": 12.5},
        None,
    )
    project.write({"score": "none\n"})
    missed = project.improve("measure", project.recipe(), "--json")
    assert (missed.code, missed.json["metrics"]) == (1, None)
    assert "no value for score" in missed.json["error"]


def test_clean_removes_a_killed_runs_workspace_and_spares_a_live_one(project):
    where = project.outside / "where"
    with project.spawn(
        "run", project.recipe(f"pwd > {where}.new; mv {where}.new {where}; sleep 60")
    ) as process:
        workspace = Path(wait_for(lambda: where.exists() and where.read_text().strip()))
        assert "1 workspace in use" in project.improve("clean").stdout
        assert workspace.exists()
        process.kill()
    refs = project.git("for-each-ref")
    assert "Removed 1 leftover" in project.improve("clean").stdout
    assert not workspace.exists()
    assert (project.git("for-each-ref"), len(project.log())) == (refs, 1)


def test_the_demo_keeps_reverts_and_achieves(project):
    (Path.home() / ".gitconfig").unlink()
    os.chdir(project.outside)
    assert project.improve("demo").code == 0
    demo = Project(project.outside / "improve-demo")
    rows = demo.log()
    assert [row["action"][:8] for row in rows if row["verdict"] == "revert"] == ["Fix F401"]
    demo.git("merge", "-q", f"improve/{rows[0]['run']}")
    subprocess.run(["python3", "-m", "unittest"], cwd=demo.root, check=True, capture_output=True)
    example = Project(Path(__file__).parents[2]).log("loop-log.tsv.example")
    assert [(row["value"], row["verdict"]) for row in example] == [
        (row["value"], row["verdict"]) for row in rows
    ]
    assert "overwrites nothing" in project.improve("demo", "improve-demo").stderr


def test_no_command_prints_a_workflow_command_from_outside(project):
    hostile = r"printf '::error::x\n##[error]x %s\n'"
    measure = {
        "command": f"{hostile} $(cat score)",
        "patterns": {"score": r"x (\d+)"},
        "noise": "none",
    }
    outcomes = [
        project.run(f"echo 15 > score; {hostile} | tee new", measure=measure, max_iterations=1)
    ]
    outcomes += [
        project.improve(*args)
        for args in (["show", 1], ["log"], ["measure", project.outside / "recipe.yaml"])
    ]
    outcomes.append(project.run("true", measure=measure | {"patterns": {"score": r"y (\d+)"}}))
    for outcome in outcomes:
        printed = outcome.stdout + outcome.stderr
        assert "[error]" in printed and "##[" not in printed
        assert not any(line.lstrip().startswith("::") for line in printed.split("\n"))


def test_a_missing_agent_does_not_hide_a_worker_that_could_not_run(project):
    run = project.run(
        [{"command": "echo 11 > score", "attempts": 1}, {"command": "no-such-tool"}, "auto"]
    )
    assert (run.code, run.json["stop"]) == (1, "error")


def test_a_reader_that_has_left_changes_no_exit_code(project):
    with project.spawn("run", project.recipe("echo 20 > score")) as process:
        process.stdout.close()
        assert "BrokenPipe" not in process.stderr.read() and process.wait() == 0
