import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from improve.process import interrupts, run_program, supervisor
from tests.support.project import is_alive, wait_for

WITH_CHILD = "sleep 60 & echo $! > new; mv new pid; wait"


def child_is_alive(folder):
    return is_alive(int((folder / "pid").read_text()))


def test_large_input_and_both_outputs_are_passed_whole():
    data = bytes(range(256)) * 4000
    done = run_program(["sh", "-c", "cat; echo late >&2; exit 3"], stdin=data, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (3, data, b"late\n")


def test_input_need_not_be_read():
    assert run_program(["true"], stdin=b"x" * 1_000_000, timeout=60).returncode == 0


def test_the_deadline_ends_a_group_that_ignores_sigterm(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "GRACE", 0.1)
    with pytest.raises(subprocess.TimeoutExpired):
        run_program(["sh", "-c", f"trap '' TERM; {WITH_CHILD}"], cwd=tmp_path, timeout=1)
    assert wait_for(lambda: not child_is_alive(tmp_path), 20)


def test_a_signal_ends_a_program_that_another_thread_runs(tmp_path):
    with pytest.raises(interrupts.Interrupted), interrupts.raising(), ThreadPoolExecutor() as pool:
        running = pool.submit(run_program, ["sh", "-c", WITH_CHILD], cwd=tmp_path, timeout=60)
        wait_for((tmp_path / "pid").exists)
        signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
    assert isinstance(running.exception(), interrupts.Interrupted)
    assert not child_is_alive(tmp_path)


@pytest.mark.parametrize("kill", [os.killpg, os.kill])
def test_sigkill_to_us_or_our_group_ends_a_program_and_its_children(tmp_path, kill):
    command = ["sh", "-c", f"cat; {WITH_CHILD}"]
    code = f"from improve.process import run_program; run_program({command}, timeout=60)"
    with psutil.Popen([sys.executable, "-c", code], cwd=tmp_path, start_new_session=True) as caller:
        wait_for((tmp_path / "pid").exists)
        family = caller.children(recursive=True)
        kill(caller.pid, signal.SIGKILL)
    assert wait_for(lambda: not any(is_alive(member.pid) for member in family), 20)
    assert not child_is_alive(tmp_path)


def test_a_program_that_has_ended_leaves_no_process_behind():
    before = set(psutil.Process().children())
    run_program(["true"], timeout=60)
    assert set(psutil.Process().children()) <= before
