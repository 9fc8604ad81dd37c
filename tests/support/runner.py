"""Executes action.yml's steps as GitHub's runner does, with the expressions that they use."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.forge import SERVER, TOKEN

CHECKOUT = Path(__file__).parents[2]
ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")


@dataclass
class Job:
    context: dict = field(default_factory=lambda: {"github.token": TOKEN, "!cancelled()": "true"})
    failed: list = field(default_factory=list)
    log: str = ""
    summary: str = ""
    action: dict = field(default_factory=lambda: ACTION)

    @property
    def outputs(self):
        outputs = self.action["outputs"]
        return {name: self.expand(output["value"]) for name, output in outputs.items()}

    def expand(self, text):
        return _EXPRESSION.sub(lambda found: self._value(found[1].strip()), text)

    def _value(self, expression):
        if " || " in expression:
            values = [self._value(part) for part in expression.split(" || ")]
            return next((value for value in values if value), "")
        if " && " in expression:
            holds = all(self._value(part) for part in expression.split(" && "))
            return "true" if holds else ""
        if found := re.fullmatch(r"(\S+) ([!=]=) '(.*)'", expression):
            name, operator, text = found.groups()
            is_equal = self._value(name) == text
            holds = is_equal if operator == "==" else not is_equal
            return "true" if holds else ""
        if expression.startswith("steps."):
            return self.context.get(expression, "")
        return self.context[expression]

    def execute(self, step, workspace, env):
        output = Path(tempfile.mkdtemp(dir=env["RUNNER_TEMP"]), "output")
        output.touch()
        env = (
            env
            | {name: self.expand(value) for name, value in step["env"].items()}
            | {"GITHUB_OUTPUT": str(output)}
        )
        command = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        folder = workspace / self.expand(step.get("working-directory", "."))
        done = subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, timeout=600
        )
        self.log += done.stdout + done.stderr
        if done.returncode:
            self.failed.append(step["id"])
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            self.context[f"steps.{step['id']}.outputs.{name}"] = value


def use_action(clone, inputs, installing_with=None, folder="", variables=None):
    """Runs the action that is in `folder` of this repository, in a clone.

    Without an environment to install with, the tests' interpreter stands in for the first step's.
    """
    action = yaml.safe_load((CHECKOUT / folder / "action.yml").read_text())
    job, temp = Job(action=action), Path(tempfile.mkdtemp(dir=clone.outside))
    assert inputs.keys() <= action["inputs"].keys()
    for name, spec in action["inputs"].items():
        job.context[f"inputs.{name}"] = str(inputs.get(name, job.expand(spec.get("default", ""))))
    env = {name: value for name, value in os.environ.items() if name != "GH_TOKEN"} | {
        "GITHUB_ACTION_PATH": str(CHECKOUT / folder),
        "GITHUB_ACTIONS": "true",
        "GITHUB_ENV": str(temp / "env"),
        "GITHUB_REF": "refs/heads/main",
        "GITHUB_SERVER_URL": SERVER,
        "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        "RUNNER_TEMP": str(temp),
    }
    env |= variables or {}
    install, *steps = action["runs"]["steps"]
    if installing_with:
        job.execute(install, clone.root, env | installing_with)
    else:
        job.context["steps.install.outputs.python"] = sys.executable
    for step in steps:
        if job.expand(step["if"]) if "if" in step else not job.failed:
            job.execute(step, clone.root, env)
    job.summary = (temp / "summary").read_text() if (temp / "summary").exists() else ""
    return job
