"""Runs the `improve` command with a real agent program, which can reach a scripted model and nothing else."""

import functools
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.model import Model, Request
from tests.support.project import Outcome

KEY = "dummy-key-for-the-scripted-model"
_QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
# A socket stays in the network namespace where it was made. So the model's is made in there and handed out to
# the test, whose script can then hold any function.
_LAUNCH = """
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as channel, socket.create_server(("127.0.0.1", 0)) as listener:
    socket.send_fds(channel, [b"."], [listener.fileno()])
    os.environ["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
os.execv(sys.executable, [sys.executable, "-m", "improve", *sys.argv[2:]])
"""


@functools.cache
def _own_network(path):
    """The start of a command line that runs the rest with only a loopback. Empty where that is not possible."""
    unshare, ip = (shutil.which(name, path=f"{path}:/usr/sbin:/sbin") for name in ("unshare", "ip"))
    for flags in ("-n", "-rn") if unshare and ip else ():
        prefix = [unshare, flags, "/bin/sh", "-c", '"$0" link set lo up && exec "$@"', ip]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
            return prefix
    return []


@dataclass
class Conversation(Outcome):
    requests: list[Request]


class ClaudeCode:
    """`machine` is what the `isolated` fixture returns. That fixture has also emptied the environment and HOME."""

    def __init__(self, machine, folder):
        if not (program := machine.get("IMPROVE_TEST_CLAUDE")):
            pytest.skip("IMPROVE_TEST_CLAUDE does not name a Claude Code program")
        assert os.access(program, os.X_OK), f"IMPROVE_TEST_CLAUDE names {program}, which is not a program"
        (folder / "claude").symlink_to(Path(program).resolve())
        self._prefix = _own_network(machine["PATH"])
        self.env = os.environ | dict.fromkeys(_QUIET, "1")
        self.env |= {"PATH": f"{folder}:{os.environ['PATH']}", "ANTHROPIC_API_KEY": KEY, "TMPDIR": str(folder)}

    def run(self, script, *args, cwd=None):
        """`improve run ARGS --json`, with the model following the script."""
        ours, theirs = socket.socketpair()
        command = [*self._prefix, sys.executable, "-c", _LAUNCH, str(theirs.fileno()), "run", *args, "--json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with ours, theirs, subprocess.Popen(command, cwd=cwd, env=self.env, pass_fds=[theirs.fileno()], **pipes) as run:
            try:
                theirs.close()
                descriptors = socket.recv_fds(ours, 1, 1)[1]
                assert descriptors, run.stderr.read()
                with Model(script, socket.socket(fileno=descriptors[0])) as model:
                    stdout, stderr = run.communicate(timeout=120)
            finally:
                run.terminate()
        return Conversation(run.returncode, stdout, stderr, model.requests)
