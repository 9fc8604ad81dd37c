"""A real git repository to run improve in."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml
from click.testing import CliRunner

from improve.cli import cli

SCORE = {
    "goal": "score >= 20",
    "measure": {"command": "cat score", "patterns": {"score": r"^(-?[\d.]+)$"}, "noise": "none"},
}


def steps(*commands):
    """A worker command that does one of these in each iteration, and nothing after the last."""
    cases = "".join(f"{number}) {command}\n;; " for number, command in enumerate(commands, 1))
    return f"case $IMPROVE_ITERATION in {cases}esac"


def scores(*values):
    return steps(*(f"echo {value} > score; echo Set the score to {value}" for value in values))


def hang(project):
    """A command that waits the first time it runs, for a test to interrupt."""
    flag = project.outside / "hung"
    return f"{{ test -e {flag} || {{ echo $$ > {flag}.new; mv {flag}.new {flag}; sleep 100; }}; }}"


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.01)
    return value


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def attempts(self):
        assert "iterations" in self.json, self.stderr
        return self.json["iterations"][1:]

    def column(self, name):
        return [attempt[name] for attempt in self.attempts]


@dataclass
class Project:
    root: Path

    @classmethod
    def create(cls, root, *init_options):
        root.mkdir(parents=True)
        project = cls(root)
        project.git("init", "-q", *init_options)
        return project

    @property
    def outside(self):
        """A folder for the test's own files."""
        return self.root.parent

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")
        return self.git("rev-parse", "HEAD")

    def recipe(self, worker=None, **keys):
        """Write a recipe outside the repository. Without `extends`, it aims for `score`."""
        if isinstance(worker, str):
            worker = {"command": worker}
        data = ({} if "extends" in keys else SCORE) | ({"worker": worker} if worker else {}) | keys
        path = self.outside / "recipe.yaml"
        path.write_text(yaml.safe_dump(data, sort_keys=False))
        return str(path)

    def improve(self, *args, input=None):
        """The command line, in this process and in the working folder."""
        result = CliRunner().invoke(cli, list(map(str, args)), input=input, catch_exceptions=False)
        assert result.exit_code != 70, Path(result.stderr.split()[-1].rstrip(".")).read_text()
        return Outcome(result.exit_code, result.stdout, result.stderr)

    def run(self, worker=None, *flags, **keys):
        return self.improve("run", self.recipe(worker, **keys), "--json", *flags)

    def spawn(self, *args, **options):
        """The command line as a process of its own, for signals and races."""
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "cwd": self.root,
        } | options
        return subprocess.Popen([sys.executable, "-m", "improve", *map(str, args)], **options)

    @contextmanager
    def hanging(self, *args):
        """A process that has reached its `hang`, and the id of the shell that hangs."""
        with self.spawn(*args) as process:
            try:
                wait_for(lambda: (self.outside / "hung").exists() or process.poll() is not None)
                yield process, int((self.outside / "hung").read_text())
            finally:
                process.kill()

    def log(self, name="loop-log.tsv"):
        with (self.root / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def changed_files(self, outcome):
        names = self.git("diff", "--name-only", outcome.json["base"], outcome.json["head"])
        return names.split("\n")

    def state(self):
        """All that is the user's: files, index, branches, tags, stash and config."""
        files = {
            str(path.relative_to(self.root)): os.readlink(path)
            if path.is_symlink()
            else path.read_bytes()
            for path in self.root.rglob("*")
            if (path.is_file() or path.is_symlink())
            and not {".git", ".improve", "loop-log.tsv"} & set(path.relative_to(self.root).parts)
        }
        refs = [line for line in self.git("for-each-ref").splitlines() if "/improve/" not in line]
        views = (
            "ls-files -s -v",
            "stash list",
            "config --local -l",
            "rev-parse --symbolic-full-name HEAD",
        )
        return files, refs, [self.git(*view.split()) for view in views]
