import json
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.project import hang, is_alive, scores, steps


@pytest.fixture
def without_nohup():
    """If the tests are started with nohup, a run inherits that and ignores SIGHUP."""
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, inherited)


@pytest.mark.usefixtures("without_nohup")
@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_with_its_branch_log_and_report(project, signum):
    worker = steps("echo 15 > score", f"echo 20 > score; echo half > half.txt; {hang(project)}")
    with project.hanging("run", project.recipe(worker), "--require", "nothing") as (
        process,
        worker_pid,
    ):
        process.send_signal(signum)
        report, _ = process.communicate(timeout=60)
    assert (process.returncode, is_alive(worker_pid)) == (128 + signum, False)
    assert "### Result: PARTIAL" in report
    assert report == next(project.root.glob(".improve/runs/*/report.md")).read_text()
    run = project.log()[1]["run"]
    assert project.git("show", f"improve/{run}:score") == "15"
    assert "+half" in project.improve("show", 2).stdout
    resumed = project.improve("resume", "--json")
    assert (resumed.code, resumed.json["branch"]) == (0, f"improve/{run}")
    assert [row["iteration"] for row in project.log()] == ["0", "1", "2"]


@pytest.mark.parametrize("supervisor_too", [False, True])
def test_after_a_kill_resume_goes_on_from_the_same_baseline(project, supervisor_too):
    worker = steps(
        "echo 15 > score", "echo 1 > score", f"{hang(project)}; echo 2 > score", "echo 3 > score"
    )
    with project.hanging("run", project.recipe(worker)) as (process, worker_pid):
        assert "not ended" in project.improve("log").stdout
        victims = [
            psutil.Process(process.pid),
            *(psutil.Process(process.pid).children() if supervisor_too else []),
        ]
        for stop in (psutil.Process.suspend, psutil.Process.kill):
            list(map(stop, victims))
    project.commit({"score": "99\n"})
    (project.outside / "recipe.yaml").unlink()
    resumed = project.improve("resume", "--json")
    assert (resumed.json["baseline"], resumed.json["best"]) == ({"score": 10}, {"score": 15})
    assert (resumed.json["stop"], len(resumed.attempts), is_alive(worker_pid)) == (
        "stall",
        4,
        False,
    )
    assert "Removed 0" in project.improve("clean").stdout


def test_an_attempt_that_was_paid_for_is_not_made_again(project):
    measure = {
        "command": f"grep -q 20 score && {hang(project)}; cat score",
        "patterns": {"score": r"(\d+)"},
    }
    recipe = project.recipe(
        f"echo 20 > score; echo call >> {project.outside}/calls", measure=measure
    )
    with project.hanging("run", recipe) as (process, _):
        process.kill()
    assert project.improve("resume").code == 0
    assert (project.outside / "calls").read_text() == "call\n"


DIE_AT = """
import os, sys
from improve.cli import cli
from improve.record.journal import Journal
kind, left, when = sys.argv.pop(1), int(sys.argv.pop(1)), sys.argv.pop(1)
store = Journal._store
def dying(self, line, durable):
    global left
    left -= f'"event": "{kind}"'.encode() in line
    if left or when != "before":
        store(self, line if left or when == "after" else line[:20], durable)
    if not left:
        os._exit(9)
Journal._store = dying
cli()
"""


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
@pytest.mark.parametrize(
    "moment",
    [
        "started 1 after",
        "iteration 2 before",
        "iteration 2 during",
        "iteration 2 after",
        "ended 1 after",
    ],
)
def test_a_kill_around_a_write_to_the_journal_loses_and_doubles_nothing(project, moment, flags):
    command = [
        sys.executable,
        "-c",
        DIE_AT,
        *moment.split(),
        "run",
        project.recipe(scores(15, 1, 20)),
        *flags,
    ]
    assert subprocess.run(command, capture_output=True).returncode == 9
    resumed = project.improve("resume", "--json", *["--discard"] * len(flags))
    assert resumed.column("verdict") == ["keep", "revert", "keep"]
    assert [row["iteration"] for row in project.log()] == ["0", "1", "2", "3"]
    kept = project.git("rev-list", f"{resumed.json['base']}..{resumed.json['branch']}").split()
    assert kept == resumed.column("commit")[::-2]
    assert project.git("status", "--porcelain") == "?? loop-log.tsv"
    assert (
        next(project.root.glob(".improve/runs/*/report.md")).read_text()
        == project.improve("report").stdout
    )


def test_a_limit_holds_until_it_is_raised(project):
    project.run(scores(11, 12, 20), max_iterations=1)
    assert len(project.improve("resume", "--json").attempts) == 1
    assert len(project.improve("resume", "--json", "--max-iterations", 2).attempts) == 2
    done = project.improve("resume", "--json", "--max-iterations", 9)
    assert (done.code, project.improve("resume", "--json").json, len(project.log())) == (
        0,
        done.json,
        4,
    )


def test_a_branch_that_the_user_has_taken_up_is_not_moved(project):
    first = project.run(scores(11, 20), max_iterations=1).json
    project.git("switch", "-q", first["branch"])
    second = project.improve("resume", "--json", "--max-iterations", 2).json
    assert project.git("rev-parse", first["branch"], second["branch"]).split() == [
        first["head"],
        second["head"],
    ]


@pytest.mark.parametrize("code", [127, 1])
def test_a_run_goes_on_once_its_worker_is_mended(project, code):
    assert (
        project.run(f"test -e {project.outside}/mended || exit {code}; echo 20 > score").code == 1
    )
    (project.outside / "mended").touch()
    assert project.improve("resume").code == 0


def test_a_live_run_cannot_be_resumed(project, monkeypatch):
    monkeypatch.setattr("improve.runs.resume.SWEEP_TIME", 0)
    with project.hanging("run", project.recipe(hang(project))):
        assert "is still going" in project.improve("resume").stderr


def test_two_runs_at_once_both_succeed_with_whole_rows(project):
    meet = (
        f"touch {project.outside}/at-$IMPROVE_RUN; until [ $(ls {project.outside}/at-* | "
        "wc -l) -eq 2 ]; do :; done"
    )
    recipe = project.recipe(f"{meet}; echo $((12 + IMPROVE_ITERATION)) > score", max_iterations=8)
    processes = [project.spawn("run", recipe, "--json") for _ in range(2)]
    runs = [json.loads(process.communicate(timeout=120)[0]) for process in processes]
    assert [run["result"] for run in runs] == ["ACHIEVED"] * 2
    rows = sorted((row["run"], int(row["iteration"]), len(row)) for row in project.log())
    assert rows == sorted((run["run"], number, 15) for run in runs for number in range(9))


def can_mount():
    return (
        shutil.which("unshare")
        and not subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode
    )


@pytest.mark.parametrize("where", ["repository", "workspace", "both"])
def test_a_full_disk_leaves_a_run_that_resumes(project, where):
    if not can_mount():
        pytest.skip("needs a mount namespace")
    (disk := project.outside / "disk").mkdir()
    fill = (
        f"test -e {project.outside}/filled || "
        f"{{ touch {project.outside}/filled; cat /dev/zero > {disk}/fill; }}"
    )
    recipe = project.recipe(steps("echo 15 > score", f"echo 20 > score; {fill}"))
    script = f"""
        mount -t tmpfs -o size=4m tmpfs {disk} || exit
        {"" if where == "workspace" else f"cp -a . {disk}/project; cd {disk}/project"}
        {"" if where == "repository" else f"export IMPROVE_CACHE_DIR={disk}/cache"}
        {sys.executable} -m improve run {recipe} >&2; echo $?
        rm {disk}/fill
        {sys.executable} -m improve resume >&2; echo $?
        cut -f 3,8 loop-log.tsv
    """
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == [
        "1",
        "0",
        "iteration",
        "verdict",
        "0",
        "baseline",
        "1",
        "keep",
        "2",
        "keep",
    ], done.stderr
    assert "The disk is full" in done.stderr
