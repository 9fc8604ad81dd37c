import os
import subprocess
import sys

import psutil
import pytest

from improve.process import Shell, Site, read_tail, supervisor
from tests.support.project import is_alive, wait_for

DETACH = (
    "import os; os.fork() and os._exit(0); os.setsid(); print(os.getpid(), flush=True); "
    "os.execvp('sleep', ['sleep', '60'])"
)
DAEMON = f'python3 -c "{DETACH}" > pid; until [ -s pid ]; do sleep 0.01; done'


@pytest.fixture
def site(tmp_path):
    with Shell() as shell:
        yield Site(shell, tmp_path, dict(os.environ), tmp_path / "scratch")


def pid_in(folder):
    return int((folder / "pid").read_text())


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("sleep 60 & echo $! > pid", "exited with 0"),  # it holds the output open
        (DAEMON, "exited with 0"),
        (f"{DAEMON}; sleep 60", "timed out after 1s"),
        (
            "trap '' TERM; env -i /bin/sh -c 'echo $$ > pid; while :; do :; done' & wait",
            "timed out after 1s",
        ),
        (f"{DAEMON}; kill -9 $PPID; sleep 60", "ended the process that supervises it"),
    ],
)
def test_nothing_outlives_a_command(site, command, ending):
    assert str(site.run(command, 1 if "timed" in ending else 30)) == ending
    assert not is_alive(pid_in(site.folder))
    assert site.run("true", 30).code == 0


def test_a_daemon_is_found_by_its_environment_where_orphans_cannot_be_adopted(site, monkeypatch):
    script = site.folder / "supervisor.py"
    with open(supervisor.__file__) as source:
        script.write_text(source.read().replace('sys.platform != "linux"', "True"))
    monkeypatch.setattr(supervisor, "__file__", str(script))
    assert site.run(DAEMON, 30).code == 0
    assert not is_alive(pid_in(site.folder))


def test_reading_the_terminal_or_standard_input_does_not_wait(site):
    site.run("cat; cat /dev/tty || echo no terminal", 30)
    assert read_tail(site.stdout).endswith("no terminal\n")


def test_a_large_input_need_not_be_read(site):
    (large := site.folder / "large").write_bytes(b"x" * 5_000_000)
    assert site.run("echo done", 30, stdin=large).code == 0


def test_endless_output_is_stopped(site, monkeypatch):
    monkeypatch.setattr("improve.process.shell.MAX_OUTPUT", 100_000)
    assert "which is the limit" in str(site.run("yes", 30))


def test_a_killed_runner_leaves_nothing_running(tmp_path):
    runner = (
        "import os, pathlib, sys; from improve.process import Shell, Site; "
        "here = pathlib.Path.cwd(); "
        "Site(Shell(), here, os.environ, here).run(sys.argv[1], 60)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", runner, f"{DAEMON}; touch ready; sleep 60"], cwd=tmp_path
    ) as process:
        wait_for((tmp_path / "ready").exists)
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.kill()
    assert wait_for(lambda: not any(map(is_alive, [pid_in(tmp_path), *family])), 20)
