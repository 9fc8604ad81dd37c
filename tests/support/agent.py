"""Runs `improve` with a real agent program, which can reach only a scripted model."""

import functools
import json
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
URL = "http://scripted-model.invalid"  # in a recipe, a variable or `settings`: its address
_QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_MODELS_FETCH",
)
_PROVIDER = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{URL}/v1", "apiKey": KEY}}
_ENV = {
    "claude": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": URL},
    "codex": {"CODEX_API_KEY": KEY},
    "gemini": {"GEMINI_API_KEY": KEY},
    "opencode": {
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {"provider": {"own": _PROVIDER | {"models": {"model": {}}}}}
        )
    },
    "aider": {"OPENAI_API_KEY": KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
}
_HOME = {
    "gemini": {
        ".gemini/settings.json": {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        }
    },
    # Without a price list, it tries to download one.
    "aider": {".aider/caches/model_prices_and_context_window.json": {"none": {}}},
}
# A socket stays in the network namespace where it was made. So the model's is made in there and
# handed out to the test, whose script can then hold any function.
_LAUNCH = f"""
import os, pathlib, socket, sys
channel = socket.socket(fileno=int(sys.argv[1]))
with channel, socket.create_server(("127.0.0.1", 0)) as listener:
    socket.send_fds(channel, [b"."], [listener.fileno()])
    url = "http://127.0.0.1:%d" % listener.getsockname()[1]
recipes = [word for word in sys.argv[2:] if word.endswith(".yaml")]
for path in map(pathlib.Path, recipes + os.environ.pop("SETTINGS_FILES", "").splitlines()):
    if path.is_file() and {URL!r} in path.read_text():
        path.write_text(path.read_text().replace({URL!r}, url))
os.environ.update((name, value.replace({URL!r}, url)) for name, value in list(os.environ.items()))
os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
"""
_EXEC = "import os, sys; os.execvp(sys.argv[1], sys.argv[1:])"
# Nothing on the command line asks a question by itself.
_ASK = """
import dataclasses, json, os, pathlib, sys, tempfile, yaml
from improve.process import Shell, Site
from improve.recipe.worker import WorkerSpec
from improve.workers import worker_for
from improve.workers.base import Question
worker = worker_for(WorkerSpec(**yaml.safe_load(open(sys.argv[1]))["worker"]), os.environ)
site = Site(Shell(), pathlib.Path.cwd(), dict(os.environ), pathlib.Path(tempfile.mkdtemp()))
schema = {"type": "object", "required": ["verdict"]}
answer = worker.ask(Question(site, site.folder, sys.argv[2], schema))
print(json.dumps({"answer": answer, **dataclasses.asdict(worker.bill(site.scratch))}))
site.shell.close()
"""


@functools.cache
def _own_network(path):
    """The start of a command line that runs the rest with only a loopback, or else nothing."""
    unshare, ip = (shutil.which(name, path=f"{path}:/usr/sbin:/sbin") for name in ("unshare", "ip"))
    for flags in ("-n", "-rn") if unshare and ip else ():
        prefix = [unshare, flags, "/bin/sh", "-c", '"$0" link set lo up && exec "$@"', ip]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
            return prefix
    return []


@dataclass
class Conversation(Outcome):
    requests: list[Request]


class RealAgent:
    """An installed agent program, set up to talk to a scripted model.

    `machine` is what the `isolated` fixture returns, which has emptied the environment and HOME.
    """

    def __init__(self, name, machine, folder):
        variable = f"IMPROVE_TEST_{name.upper()}"
        if not (program := machine.get(variable)):
            pytest.skip(f"{variable} does not name a program")
        assert os.access(program, os.X_OK), f"{variable} names {program}, which is not a program"
        self.name, self._prefix = name, _own_network(machine["PATH"])
        if not self._prefix and name != "claude":
            pytest.skip(
                f"{name} would reach for the network, and there is no way here to cut it off"
            )
        (folder / name).symlink_to(Path(program).resolve())
        if name in ("codex", "gemini"):
            (folder / "node").symlink_to(shutil.which("node", path=machine["PATH"]))
        self.env = os.environ | dict.fromkeys(_QUIET, "1") | _ENV[name]
        self.settings(_HOME.get(name, {}))
        (folder / "tmp").mkdir()
        self.env |= {"PATH": f"{folder}:{os.environ['PATH']}", "TMPDIR": str(folder / "tmp")}

    def settings(self, files):
        """Write the user's files, from HOME. A value that is not text is written as JSON."""
        for name, content in files.items():
            path = Path.home() / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_text(text)
            if URL in text:
                self.env["SETTINGS_FILES"] = f"{path}\n{self.env.get('SETTINGS_FILES', '')}"

    def run(self, script, *args, cwd=None):
        """`improve run ARGS --json`, with the model following the script."""
        return self.improve(script, "run", *args, "--json", cwd=cwd)

    def improve(self, script, *args, cwd=None):
        return self._python(script, ["-m", "improve", *map(str, args)], cwd)

    def itself(self, script, *args):
        """The agent program as a person starts it, with the `improve` command on its PATH."""
        folder = Path(self.env["PATH"].partition(":")[0])
        if not (folder / "improve").exists():
            (folder / "improve").symlink_to(Path(sys.executable).with_name("improve"))
        return self._python(script, ["-c", _EXEC, self.name, *map(str, args)], None)

    def ask(self, script, recipe, question):
        """Put a question to the recipe's worker. It prints the answer and the bill as JSON."""
        return self._python(script, ["-c", _ASK, recipe, question], None)

    def _python(self, script, args, cwd):
        ours, theirs = socket.socketpair()
        command = [*self._prefix, sys.executable, "-c", _LAUNCH, str(theirs.fileno()), *args]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        with (
            ours,
            theirs,
            subprocess.Popen(
                command, cwd=cwd, env=self.env, pass_fds=[theirs.fileno()], **pipes
            ) as run,
        ):
            try:
                theirs.close()
                descriptors = socket.recv_fds(ours, 1, 1)[1]
                assert descriptors, run.stderr.read()
                with Model(script, socket.socket(fileno=descriptors[0])) as model:
                    self.process = run
                    stdout, stderr = run.communicate(timeout=300)
            finally:
                run.terminate()
        return Conversation(run.returncode, stdout, stderr, model.requests)


ClaudeCode = functools.partial(RealAgent, "claude")
