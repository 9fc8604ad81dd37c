"""Reading trees and blobs, through git processes that stay between requests."""

import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from improve.errors import ImproveError
from improve.git.command import Git, GitError
from improve.git.objects import ABSENT, ObjectReader
from improve.git.repository import Repository
from improve.process import interrupts
from tests.support.project import Project, is_alive, wait_for

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


def helpers(project):
    """The living processes that this one has started in the project."""
    alive = [child for child in psutil.Process().children() if is_alive(child.pid)]
    return [child for child in alive if child.cwd() == str(project.root)]


@pytest.fixture
def fake_git(project, tmp_path, monkeypatch):
    """Makes a reader whose git is a shell script."""

    def reader(script, timeout=60, version="2.34.0"):
        tells_version = f'case "$*" in *" version") exec echo git version {version};; esac'
        lines = ["#!/bin/sh", f"PATH={os.environ['PATH']}", tells_version, script]
        (tmp_path / "git").write_text("\n".join(lines))
        (tmp_path / "git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        return ObjectReader(Git(project.root, timeout=timeout))

    return reader


def test_remembered_answers_equal_fresh_ones(project):
    repository = Repository(project.root)
    commits = [repository.head()]
    for command in (
        "rm score; mkdir score; touch score/a",
        "rm -r score; ln -s a score; chmod +x notes.txt",
    ):
        subprocess.run(command, shell=True, check=True)
        project.commit()
        commits.append(repository.head())
        assert repository.tree_of("HEAD") == project.git("rev-parse", "HEAD^{tree}").strip()
    for old, new in [(0, 1), (1, 0), (2, 0), (1, 2)]:
        fresh = Repository(project.root)
        assert repository.files(commits[new]) == fresh.files(commits[new])
        assert repository.changes(commits[old], commits[new]) == fresh.changes(
            commits[old], commits[new]
        )


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_odd_contents_and_names_come_back_whole(tmp_path, object_format):
    project = Project.create(tmp_path / "other", f"--object-format={object_format}")
    files = {"a\nb": b"", "c d": b"\n\0\xff\n", os.fsdecode(b"\xff"): b"x" * 1_000_000}
    old, new = project.commit(), project.commit(files)
    repository = Repository(project.root)
    changes = repository.changes(old, new)
    assert [(change.path, change.old_mode) for change in changes] == [(it, ABSENT) for it in files]
    assert repository.blobs([change.new_blob for change in changes]) == list(files.values())


def test_inherited_variables_do_not_lead_to_another_repository(project, tmp_path, monkeypatch):
    other = Project.create(tmp_path / "other")
    old, new = project.git("rev-parse", "HEAD"), project.commit({"score": "11\n"})
    monkeypatch.setenv("GIT_DIR", str(other.root / ".git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other.root / ".git/objects"))
    repository = Repository(project.root)
    [change] = repository.changes(old, new)
    assert repository.blobs([change.new_blob]) == [b"11\n"]


def test_threads_get_their_own_answers(project):
    repository = Repository(project.root)
    contents = [b"%d" % number * 5000 for number in range(8)]
    names = [repository.store(content) for content in contents]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda name: repository.blobs([name] * 100), names))
    assert answers == [[content] * 100 for content in contents]
    assert len(helpers(project)) == 1


def test_large_requests_work_and_a_process_that_died_is_replaced(project):
    repository = Repository(project.root)
    commits = [repository.head(), project.commit({"a": ""}), project.commit({"b": ""})]
    name = repository.store(b"x" * 100)
    assert repository.blobs([name] * 5000) == [b"x" * 100] * 5000
    repository.changes(commits[0], commits[1])
    for child in helpers(project):
        child.kill()
    assert repository.blobs([name]) == [b"x" * 100]
    assert [change.path for change in repository.changes(commits[1], commits[2])] == ["b"]


def test_a_missing_object_is_an_error_that_spoils_no_later_answer(project):
    repository = Repository(project.root)
    name, missing = repository.store(b"x"), "1" * 40
    with pytest.raises(GitError, match=f"{missing} missing"):
        repository.blobs([missing, name])
    assert repository.blobs([name]) == [b"x"]
    repository.objects.remember_tree(missing, missing)
    with pytest.raises(GitError, match="is missing"):
        repository.changes("HEAD", missing)


def test_a_git_that_is_too_old_is_refused_by_name(fake_git):
    with pytest.raises(ImproveError, match=r"needs git 2\.34 or newer, and .*/git is 2\.9\.5\."):
        fake_git("", version="2.9.5")


def test_refs_move_all_or_none_and_a_failure_spoils_no_later_move(project):
    repository = Repository(project.root)
    head = repository.head()
    repository.set_refs({"refs/improve/a": head})
    with pytest.raises(GitError, match="refs/improve/a/below"):
        repository.set_refs({"refs/improve/b": head, "refs/improve/a/below": head})
    project.git("pack-refs", "--all")  # by another process, while ours stays
    repository.set_refs({"refs/improve/a": None, "refs/improve/c": head})
    assert project.git("for-each-ref", "--format=%(refname)", "refs/improve") == "refs/improve/c"


def test_half_an_answer_is_an_error(fake_git):
    reader = fake_git('read name; echo "fatal: corrupt" >&2; printf "$name blob 9\\nhalf"')
    with pytest.raises(GitError, match="fatal: corrupt"):
        reader.blobs(["1" * 40])


def test_a_git_that_never_answers_is_ended(project, fake_git):
    with pytest.raises(GitError, match="it ran for over"):
        fake_git("sleep 60", timeout=0.5).blobs(["1" * 40])
    assert helpers(project) == []


def test_warnings_do_not_fill_the_pipe(fake_git):
    reader = fake_git('while read name; do printf "%1000s" >&2; echo "$name blob 1"; echo x; done')
    assert reader.blobs(["1" * 40] * 200) == [b"x"] * 200


def test_an_interrupt_in_mid_answer_spoils_no_later_answer(project, fake_git):
    name, flag = Repository(project.root).store(b"whole"), project.outside / "halfway"
    reader = fake_git(
        f'test -e {flag} && exec git "$@"\n'
        f'read name; printf "$name blob 5\\nwh"; sleep 0.1; touch {flag}; sleep 60'
    )

    def interrupt():
        wait_for(flag.exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with pytest.raises(interrupts.Interrupted), interrupts.raising():
        threading.Thread(target=interrupt).start()
        reader.blobs([name])
    gc.collect()
    assert helpers(project) == []
    assert reader.blobs([name]) == [b"whole"]


def test_the_processes_are_out_of_the_terminals_reach_and_end_with_the_repository(project):
    repository = Repository(project.root)
    [change] = repository.changes(repository.head(), project.commit({"a": ""}))
    repository.blobs([change.new_blob])
    assert [os.getsid(child.pid) == child.pid for child in helpers(project)] == [True, True]
    del repository
    assert helpers(project) == []


def test_the_processes_end_when_we_are_killed(project):
    project.commit({"a": ""})
    script = (
        "import pathlib; from improve.git.repository import Repository\n"
        "repository = Repository(pathlib.Path())\n"
        "repository.blobs([repository.changes('HEAD^', 'HEAD')[0].new_blob])\n"
        "input('ready\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        children = process.children()
        process.kill()
    assert len(children) == 2
    assert wait_for(lambda: not any(is_alive(child.pid) for child in children))
