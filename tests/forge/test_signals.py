"""A signal to improve ends the git or gh that it is waiting for."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.forge import SERVER
from tests.support.project import hang, is_alive, wait_for

SIGNALS = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT]


def write_script(path, command):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)


def assert_all_ends(project, signum, *args, code=None):
    def as_in_a_terminal():
        for each in SIGNALS:
            signal.signal(each, signal.SIG_DFL)

    command = [sys.executable, "-m", *args]
    with psutil.Popen(command, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal) as process:
        wait_for(lambda: (project.outside / "hung").exists() or process.poll() is not None)
        family = process.children(recursive=True)
        process.send_signal(signum)
        _, said = process.communicate()
    assert process.returncode == (code or 128 + signum), said
    assert family
    assert [child for child in family if is_alive(child.pid)] == []


@pytest.mark.parametrize("signum", SIGNALS)
def test_a_push_ends_and_changes_nothing(project, gitlab, kept, signum):
    kept(12)
    before = gitlab.refs()
    write_script(gitlab.root / "hooks/pre-receive", hang(project))
    assert_all_ends(project, signum, "improve", "pr")
    assert gitlab.refs() == before


def test_gh_ends_before_a_run_has_begun(project, origin, tmp_path, monkeypatch):
    write_script(tmp_path / "bin/gh", hang(project))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    run = ("run", project.recipe("true"), "--continue-pr")
    assert_all_ends(project, signal.SIGTERM, "improve", *run)


def test_gh_ends_with_a_python_caller(project, origin, tmp_path, monkeypatch):
    write_script(tmp_path / "bin/gh", hang(project))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    call = f"improve.run({str(project.recipe('true'))!r}, continue_pr=True)"
    project.write({"caller.py": f"import improve\n{call}\n"})
    assert_all_ends(project, signal.SIGTERM, "caller", code=-signal.SIGTERM)


def test_the_actions_push_ends(project, gitlab, kept, monkeypatch):
    kept(12)
    write_script(gitlab.root / "hooks/pre-receive", hang(project))
    monkeypatch.setenv("GITHUB_SERVER_URL", SERVER)
    monkeypatch.setenv("INPUT_RUN", "run-1")
    monkeypatch.setenv("INPUT_DRAFT", "false")
    assert_all_ends(project, signal.SIGTERM, "improve.cli.action", "pr")
