"""Holds a run at a chosen step, so that a test can be the person at another terminal."""

from contextlib import contextmanager

from tests.support.project import Outcome, wait_for


class Gate:
    """A place in a command at which it waits until the test opens it."""

    def __init__(self, project, name="gate"):
        self.reached = project.outside / f"{name}.reached"
        self.opened = project.outside / f"{name}.opened"

    def __str__(self):
        return f"{{ echo >> {self.reached}; until test -e {self.opened}; do sleep 0.02; done; }}"

    def wait(self, process, arrivals=1):
        def has_arrived():
            assert process.poll() is None, process.log.read_text()
            return self.reached.exists() and len(self.reached.read_text()) >= arrivals

        wait_for(has_arrived)

    def open(self):
        self.opened.touch()


@contextmanager
def going(project, *args, name="run", **options):
    """A command as a process of its own. Its standard error is in the file `process.log`."""
    log = project.outside / f"{name}.log"
    with log.open("w") as stderr, project.spawn(*args, stderr=stderr, **options) as process:
        process.log = log
        try:
            yield process
        finally:
            process.kill()


def finished(process):
    stdout, _ = process.communicate(timeout=90)
    return Outcome(process.returncode, stdout, process.log.read_text())


def status(project, *args):
    return project.improve("status", "--json", *args).json


def prompts(project, run):
    """The text of each prompt of a run, by its folder's name."""
    paths = (project.root / ".improve/runs" / run).glob("*/prompt.md")
    return {path.parent.name: path.read_text() for path in paths}
