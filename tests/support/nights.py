"""A project whose score is the number of distinct words in words/, and its pull request."""

import os
import re
from contextlib import contextmanager

from tests.support.project import steps

WORDS = {
    "goal": "maximize score",
    "measure": {
        "command": "cat words/* | sort -u | wc -l",
        "patterns": {"score": r"(\d+)"},
        "noise": "none",
    },
}


def adding(*changes):
    """A worker for `a=apple`, which writes that word to words/a. Iterations do not matter to it."""
    commands = []
    for change in changes:
        name, word = change.split("=")
        commands.append(f"echo {word} > words/{name}; echo Add {word}")
    count = 'calls="$HOME/calls-$IMPROVE_RUN"; echo >> "$calls"; n=$(($(wc -l < "$calls")))'
    return f"{count}; {steps(*commands).replace('$IMPROVE_ITERATION', '$n')}"


def night(project, *changes, flags=("--refresh",), **keys):
    """Bring main up to date, and run as a nightly job does."""
    project.git("pull", "-q", "origin", "main")
    keys = WORDS | {"max_iterations": len(changes)} | keys
    return project.run(adding(*changes), "--continue-pr", *flags, **keys)


def words_on(origin, branch):
    names = origin.git("ls-tree", "--name-only", f"{branch}:words").split()
    return {name: origin.git("show", f"{branch}:words/{name}") for name in names}


def log_of(origin, branch):
    return origin.git("log", "--reverse", "--format=%an: %s", f"main..{branch}").splitlines()


@contextmanager
def second_job(origin):
    clone, before = origin.as_a_runner_clones_it(), os.getcwd()
    os.chdir(clone.root)
    try:
        yield clone
    finally:
        os.chdir(before)


def exported(project):
    file = project.outside / "work.json"
    done = project.improve("pr", "--export", file)
    assert done.code == 0, done.stderr
    return file


def imported(origin, file, *flags):
    with second_job(origin) as clone:
        return clone.improve("pr", "--import", file, "--json", *flags)


def turned_down(project, **keys):
    """How many changes the next run is told of."""
    run = project.run("true", "--continue-pr", "--max-iterations=0", **keys)
    assert "error" not in run.json, run.stderr
    return int([0, *re.findall(r"turned down (\d+)", run.stderr)][-1])
