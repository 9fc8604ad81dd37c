import errno
import io
import json
import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from improve.cli import streams
from tests.support.project import scores
from tests.support.tasks import statuses, task, write_plan

needs_a_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def pipe():
    return os.pipe()


def sockets():
    return [end.detach() for end in socket.socketpair()]


@pytest.fixture
def abandoned(request):
    """A descriptor whose other end is closed: by default, a pipe's."""
    theirs, ours = getattr(request, "param", pipe)()
    os.close(theirs)
    yield ours
    os.close(ours)


def finish(project, *args, **options):
    with project.spawn(*args, **options) as process:
        _, errors = process.communicate()
    return process.returncode, errors


def test_no_command_minds_that_its_reader_has_left(project, abandoned):
    project.run(scores(20))
    commands = ["--help", "run --help", "schema", "log", "show 1 --patch", "report --format html"]
    for command in commands:
        assert finish(project, *command.split(), stdout=abandoned) == (0, ""), command


@pytest.mark.parametrize(("command", "code"), [("report", 1), ("run", 2), ("no-such-command", 2)])
def test_a_failure_that_nobody_reads_keeps_its_exit_code(project, abandoned, command, code):
    assert finish(project, command, stdout=abandoned, stderr=abandoned) == (code, None)


@pytest.mark.parametrize("abandoned", [pipe, sockets, pty.openpty], indirect=True)
def test_a_run_that_nobody_reads_goes_on_to_its_true_exit_code(project, abandoned):
    recipe = project.recipe(scores(1, 15), max_iterations=2)
    assert finish(project, "run", recipe, stdout=abandoned, stderr=abandoned) == (3, None)
    assert [row["verdict"] for row in project.log()] == ["baseline", "revert", "keep"]


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_run_needs_no_output_at_all(project, descriptor):
    recipe = project.recipe(scores(1, 15), max_iterations=2)
    code, _ = finish(project, "run", recipe, preexec_fn=lambda: os.close(descriptor))
    assert code == 3
    assert [row["verdict"] for row in project.log()] == ["baseline", "revert", "keep"]


def test_a_plan_that_nobody_reads_is_done_to_its_end(project, abandoned):
    write_plan(project, task("a"), task("b"))
    command = ["work", "--worker-command", "touch $IMPROVE_TASK"]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    assert finish(project, *command, stdout=abandoned, stderr=abandoned, env=unbuffered)[0] == 0
    assert statuses(project) == {"a": "done", "b": "done"}


def test_the_mcp_server_ends_quietly_when_its_client_has_left(project, abandoned):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}) + "\n"
    with project.spawn("mcp", stdin=subprocess.PIPE, stdout=abandoned) as process:
        _, errors = process.communicate(request)
    assert (process.returncode, errors) == (0, "")


def test_the_actions_steps_do_not_mind_either(abandoned):
    command = [sys.executable, "-m", "improve.cli.action", "--help"]
    assert subprocess.run(command, stdout=abandoned, stderr=abandoned).returncode == 0


class FailingDevice(io.FileIO):
    def write(self, data):
        raise OSError(errno.EIO, os.strerror(errno.EIO))


class FailingOutput(streams._Output, FailingDevice):
    pass


def test_an_input_output_error_on_a_file_is_not_hidden(tmp_path):
    with open(tmp_path / "out", "wb") as file, pytest.raises(OSError, match="Input/output"):
        FailingOutput(file.fileno()).write(b"lost")


def test_a_terminal_may_close_midway():
    theirs, ours = pty.openpty()
    output = streams._Output(ours)
    os.close(theirs)
    assert output.write(b"unread") == 6
    os.close(ours)


@needs_a_full_disk
def test_a_full_disk_fails_a_command_that_only_prints_but_not_a_run(project):
    with open("/dev/full", "w") as full:
        assert finish(project, "run", project.recipe(scores(20)), stdout=full, stderr=full)[0] == 0
        code, errors = finish(project, "show", 1, "--patch", stdout=full)
    assert code == 1
    assert errors.startswith("error: The disk is full") and errors.count("\n") == 1
