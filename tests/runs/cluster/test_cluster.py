"""Real `dask scheduler` and `dask worker` processes on loopback, each with a home and cache."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import pytest

from improve.measure.reading import Reading
from improve.record.events import Proposed
from improve.runs.cluster.connection import Connection
from improve.runs.cluster.messages import masked
from tests.support.project import Project, hang, is_alive, wait_for
from tests.support.slow_shop import DISTURBS, TAX, make_shop, rows, run
from tests.support.tasks import statuses, task, write_plan

pytestmark = pytest.mark.slow

LINES = {"command": "cat parts/* | wc -l", "patterns": {"score": r"(\d+)"}, "noise": "none"}


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes, self.file = folder, {}, folder / "scheduler.json"

    def start(self, name, *arguments):
        (home := self.folder / name).mkdir()
        env = os.environ | {
            "HOME": str(home),
            "IMPROVE_CACHE_DIR": str(home / "cache"),
            "TMPDIR": str(home),
        }
        env |= {"MACHINE": name, "ANTHROPIC_API_KEY": f"the-key-of-{name}"}
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            self.file,
        ]
        with (home / "log").open("w") as log:
            command = [Path(sys.executable).with_name("dask"), *arguments, *local]
            self.processes[name] = subprocess.Popen(
                command, env=env, cwd=home, stdout=log, stderr=log
            )

    def says(self, name, text):
        return text in (self.folder / name / "log").read_text()


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start("scheduler", "scheduler", "--port", "0")
        for name in ("one", "two"):
            cluster.start(name, "worker", "--no-nanny", "--nthreads", "1")
        wait_for(lambda: all(cluster.says(name, "Registered to") for name in ("one", "two")))
        cluster.address = json.loads(cluster.file.read_text())["address"]
        yield cluster
    finally:
        for process in cluster.processes.values():
            process.kill()
            process.wait()


def test_a_lost_machine_costs_one_attempt_and_a_stopped_runner_leaves_nothing_running(
    project, cluster, monkeypatch
):
    project.commit({"parts/base": "1\n"})
    project.git("clone", "-q", "--depth=1", f"file://{project.root}", project.outside / "shallow")
    project = Project(project.outside / "shallow")
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-key-of-the-runner")
    killed, hung = project.outside / "killed", project.outside / "hung"
    worker = f"""
        test "$ANTHROPIC_API_KEY" = the-key-of-$MACHINE || exit 1
        case $PWD in */$MACHINE/cache/*) ;; *) exit 1;; esac
        echo x > parts/$IMPROVE_ITERATION; echo $MACHINE
        rm notes.txt; mkdir -p .omx; echo x > .omx/log
        case $IMPROVE_ITERATION in
        4) echo $MACHINE > {killed}; kill -9 $(cat {project.outside}/$MACHINE); sleep 100;;
        5) test -e {hung} || {{ echo $$ > {hung}.new; mv {hung}.new {hung}; sleep 100; }};;
        esac"""
    for name in ("one", "two"):
        (project.outside / name).write_text(str(cluster.processes[name].pid))
    measure = LINES | {"command": f"rm notes.txt; {LINES['command']}"}
    recipe = project.recipe(worker, measure=measure, goal="score >= 5", max_iterations=5, stall=1)

    for signum in (signal.SIGINT, signal.SIGKILL):
        hung.unlink(missing_ok=True)
        arguments = (
            ["run", recipe, "--jobs", 2, "--cluster", cluster.address]
            if signum == signal.SIGINT
            else ["resume"]
        )
        with project.hanging(*arguments) as (process, shell):
            process.send_signal(signum)
            assert process.wait() == (130 if signum == signal.SIGINT else -9), process.stderr.read()
        wait_for(lambda: not is_alive(shell))
    done = project.improve("resume", "--json")

    assert (done.code, done.column("outcome")) == (0, ["improved"] * 3 + ["failed", "improved"]), (
        done.stderr
    )
    assert {*done.column("action")[:2]} == {"one", "two"} and "was lost" in done.attempts[3][
        "reason"
    ]
    assert project.changed_files(done) == ["parts/1", "parts/2", "parts/3", "parts/5"]
    assert (
        "the run ended during it" in project.improve("show", 5).stdout and len(project.log()) == 6
    )
    assert (
        "bundle" not in project.git("for-each-ref") and project.git("fsck", "--no-dangling") == ""
    )
    assert project.improve("verify").code == 0

    hung.unlink()
    with project.hanging(
        "run", project.recipe(hang(project), measure=LINES), "--cluster", cluster.address
    ) as both:
        cluster.processes["scheduler"].kill()
        assert both[0].wait() == 1
    wait_for(lambda: not is_alive(both[1]), 20)


def test_an_address_where_nothing_listens_is_refused(project, monkeypatch):
    monkeypatch.setattr("improve.runs.cluster.connection.CONNECT_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        refused = project.run("true", "--cluster", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert refused.code == 1 and "No Dask scheduler answers" in refused.stderr
    assert "unknown address scheme" in project.run("true", "--cluster", "http://127.0.0.1:1").stderr


def test_a_machine_without_improve_is_refused_before_it_gets_a_task(project, monkeypatch):
    client = Mock(status="running", nthreads=lambda: {"bare": 1})
    client.run.side_effect = Exception("ModuleNotFoundError: No module named 'improve'")
    monkeypatch.setattr("improve.runs.cluster.connection.Client", lambda *_, **__: client)
    refused = project.run("true", "--cluster", "tcp://127.0.0.1:1")
    assert "Install this version of improve" in refused.stderr and not client.submit.called


# As in an older Dask, the handlers do not take today's arguments.
OLDER_SCHEDULER = """
def dask_setup(scheduler):
    scheduler.handlers["identity"] = lambda: {}
    scheduler.handlers["versions"] = lambda: {"packages": {"distributed": "2024.1.0"}}
    scheduler.handlers["register-client"] = lambda comm: None
"""


def test_a_scheduler_of_another_version_is_named_with_the_fix(project, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    (preload := cluster.folder / "older.py").write_text(OLDER_SCHEDULER)
    cluster.start("scheduler", "scheduler", "--port", "0", "--preload", preload)
    with cluster.processes["scheduler"] as scheduler:
        try:
            wait_for(lambda: cluster.says("scheduler", "Run preload setup"))
            address = json.loads(cluster.file.read_text())["address"]
            refused = project.run("true", "--cluster", address)
        finally:
            scheduler.kill()
    ours = version("distributed")
    assert refused.code == 1 and f"Dask 2024.1.0, and this machine has {ours}" in refused.stderr
    assert f"pip install 'dask[distributed]=={ours}'" in refused.stderr


def test_nothing_that_is_sent_holds_a_key(project, cluster, monkeypatch):
    key = "sk-test-0f9e8d7c6b5a43210f9e8d7c"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    sent = []
    submit = Connection.submit

    def recording(self, where, function, argument, *rest):
        sent.append(pickle.dumps(argument))
        return submit(self, where, function, argument, *rest)

    monkeypatch.setattr(Connection, "submit", recording)
    worker = f": {key}; echo 20 > score; improve-check"
    done = project.run(worker, "--cluster", cluster.address)
    assert done.column("verdict") == ["keep"]
    assert done.column("action") == ["This change would be kept (improved): score 10 → 20"]
    assert sent and not any(key.encode() in request for request in sent)


def test_keys_are_masked_at_any_depth(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "the-key-of-one")
    attempt = Proposed(1, 0, "command", "", "a", "b", 0, failure=f"bad {key}", notes=[key])
    sent = masked(([attempt], {"check": Reading(output=key)}))
    assert key not in repr(sent) and sent[0][0].failure == "bad [ANTHROPIC_API_KEY]"


def test_the_tasks_of_a_plan_spread_over_the_machines_and_a_replay_calls_no_worker(
    project, cluster
):
    write_plan(project, task("A"), task("B"))
    (begun := project.outside / "begun").mkdir()
    worker = (
        f"touch $IMPROVE_TASK {begun}/$MACHINE; until test $(ls {begun} | wc -l) = 2; "
        "do sleep 0.02; done"
    )
    flags = ("--jobs", 2, "--cluster", cluster.address, "--max-time", 60)
    done = project.improve("work", "--worker-command", worker, *flags)
    assert (done.code, statuses(project)) == (0, {"A": "done", "B": "done"}), done.stderr
    journals = "".join(
        path.read_text() for path in project.root.glob(".improve/runs/*/journal.jsonl")
    )
    assert journals.count('"event": "spent"') == 2


def test_a_keep_is_found_at_fault_and_dropped_on_other_machines(empty, cluster):
    attempts = {"tests/test_a.py": DISTURBS}, {"tests/test_tax.py": TAX}
    result = run(make_shop(empty), *attempts, flags=("--cluster", cluster.address))
    assert rows(result, "merged", "dropped_by") == [(True, 3), (True, None), (False, None)]
    changed = empty.git("diff", "--name-only", result.json["base"], result.json["branch"])
    assert changed == "tests/test_tax.py"
