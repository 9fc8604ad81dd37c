"""Gives every test a fresh HOME, a short list of programs and none of the machine's variables."""

import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Named one by one, so that no test can pick up an installed agent.
PROGRAMS = (
    "awk basename bash cat chmod cp cut date dd diff dirname du echo env expr false find git "
    "git-lfs grep head kill ln ls make mkdir mkfifo mktemp mount mv nohup perl printf ps pwd "
    "readlink rm rmdir sed seq setsid sh sleep sort tail tee test touch tr true uname unshare wc "
    "which xargs yes"
)
MACHINE_PATH = os.environ["PATH"]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, since many tests wait for a signal or a deadline."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0)) + 1
    return os.cpu_count() + 1


def pytest_collection_finish():
    """Keeps the garbage collector from searching all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name in PROGRAMS.split():
        if found := shutil.which(name, path=MACHINE_PATH):
            (folder / name).symlink_to(found)
    for name in ("python", "python3"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, programs, monkeypatch):
    """Returns the machine's own variables, for the few tests that install something."""
    machine = dict(os.environ)
    home = tmp_path_factory.mktemp("home")
    for name in machine.keys() - {"PYTEST_CURRENT_TEST", "TMPDIR"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(programs))
    # Our own plugins would double the start-up time of every pytest that a test runs.
    monkeypatch.setenv(
        "PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:anyio -p no:xdist -p no:platformdirs"
    )
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("IMPROVE_CACHE_DIR", str(home / "cache"))
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setattr("improve.secrets._declared", {})  # the keys that an earlier recipe named
    monkeypatch.setattr("improve.secrets._from_files", set())
    monkeypatch.setattr("improve.secrets._public", set())
    # Each variation still runs. The tests of the repeats themselves set this back.
    monkeypatch.setattr("improve.evaluate.stability.MOST_RUNS", 5)
    return machine


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """A repository with no commit, which is also the working folder."""
    project = Project.create(Path(tmp_path, "project").resolve())
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def project(empty):
    """A repository whose metric, `score`, is the number in the file `score`."""
    empty.commit({"score": "10\n", "notes.txt": "mine\n", ".gitignore": "*.local\n"})
    return empty


@pytest.fixture
def node_project(empty, isolated, tmp_path, monkeypatch):
    """An empty repository with Node, and the test runners and linters in node_modules."""
    if not (packages := isolated.get("IMPROVE_TEST_JS")):
        pytest.skip("IMPROVE_TEST_JS is not set")
    programs = tmp_path / "node"
    programs.mkdir()
    for name in ("node", "npm"):
        (programs / name).symlink_to(shutil.which(name, path=isolated["PATH"]))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{programs}")
    # A workspace would copy all that a linked node_modules holds. It leaves these links as links.
    (empty.root / "node_modules").mkdir()
    for package in Path(packages).iterdir():
        (empty.root / "node_modules" / package.name).symlink_to(package)
    return empty


@pytest.fixture
def bubblewrap(isolated, tmp_path, monkeypatch):
    """Puts bwrap on the PATH."""
    if not (found := shutil.which("bwrap", path=isolated["PATH"])):
        pytest.skip("bubblewrap is not installed")
    programs = tmp_path / "bubblewrap"
    programs.mkdir()
    (programs / "bwrap").symlink_to(found)
    # The `python` on the PATH is a script, which does not show where this environment is.
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{programs}:{Path(sys.executable).parent}")
