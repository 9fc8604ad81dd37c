"""Repositories as they come: a keep, a revert and another keep must work in each."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import Project, scores, steps

ODD_NAME = os.fsdecode(
    b"caf\xe9 -*[x]\n.txt" if sys.platform == "linux" else "café -*[x]\n.txt".encode()
)


def clone(project, *options):
    project.commit({"deep/file": "x\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, project.root.as_uri(), "../clone")
    return Project(project.outside / "clone")


def shallow_and_detached(project):
    (copy := clone(project, "--depth=1")).git("switch", "-q", "--detach")
    return copy


def partial(project):
    return clone(project, "--filter=blob:none")


def sparse(project):
    (copy := clone(project)).git("sparse-checkout", "set", "--sparse-index", "elsewhere")
    return copy


def no_identity(project):
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")


def failing_hooks(project):
    for hook in ("pre-commit", "reference-transaction", "post-index-change", "post-checkout"):
        project.write(
            {
                f".git/hooks/{hook}": (
                    f'#!/bin/sh\ntest -z "$GIT_WORK_TREE" || touch {project.root}/ran\nexit 1\n'
                )
            }
        )
        (project.root / ".git/hooks" / hook).chmod(0o755)


def required_signing(project):
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "false")


def linked_worktree(project):
    project.git("worktree", "add", "-q", "../linked")
    return Project(project.outside / "linked")


def autocrlf(project):
    project.git("config", "core.autocrlf", "true")
    (project.root / "notes.txt").unlink()
    project.git("checkout", "notes.txt")


def split_index(project):
    project.git("config", "core.splitIndex", "true")
    project.git("update-index", "--split-index", "--index-version", "4")


def sha256(project):
    (other := Project.create(project.outside / "sha", "--object-format=sha256")).commit(
        {"score": "10\n"}
    )
    return other


def odd_names(project):
    project.commit({ODD_NAME: "x"})
    project.write({f"untracked {ODD_NAME}": "x"})
    return Project(project.root.rename(project.outside / "my 'pro ject' é"))


def submodule(project):
    (library := Project.create(project.outside / "library")).commit({"lib.txt": "lib\n"})
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib"
    )
    project.commit()


KINDS = [
    shallow_and_detached,
    partial,
    sparse,
    no_identity,
    failing_hooks,
    required_signing,
    linked_worktree,
]
KINDS += [autocrlf, split_index, sha256, odd_names, submodule]
modes = pytest.mark.parametrize("flags", [[], ["--in-place"]], ids=["workspace", "in-place"])


@modes
@pytest.mark.parametrize("kind", KINDS)
def test_keep_revert_keep(project, kind, flags):
    project = kind(project) or project
    os.chdir(project.root)
    before, status = project.state(), project.git("status", "--porcelain")
    add = r"""mkdir -p new; echo x > "new/$(printf 'a b\303\251')" """
    run = project.run(
        steps(f"echo 15 > score; {add}", "echo 1 > score; rm -f -- *.txt", "echo 20 > score"),
        *flags,
    )
    assert run.column("verdict") == ["keep", "revert", "keep"]
    assert project.changed_files(run) == [r'"new/a b\303\251"', "score"]
    if flags:
        assert project.git("status", "--porcelain", "--", ":!loop-log.tsv") == status
    else:
        assert project.state() == before
    assert project.improve("show", 2).code == 0


@modes
def test_a_submodule_is_there_and_an_edit_in_it_is_rejected_and_undone(project, flags):
    submodule(project)
    worker = steps(
        "echo 20 > score; echo x > lib/lib.txt; touch lib/new",
        "echo 20 > score; echo $(ls lib; cat lib/*)",
    )
    run = project.run(worker, *flags)
    assert (run.column("outcome"), run.column("action")[1]) == (
        ["rejected", "improved"],
        "lib.txt lib",
    )


@modes
def test_large_files_are_real_in_the_workspace_and_pointers_in_the_commit(project, flags):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "score filter=lfs -text\n", "score": "11\n"})
    run = project.run(scores(15, 1, 20), *flags)
    assert [attempt["metrics"]["score"] for attempt in run.attempts] == [15, 1, 20]
    assert project.git("show", f"{run.json['head']}:score").startswith("version https://git-lfs")
    assert project.git("cat-file", "--filters", f"{run.json['head']}:score") == "20"


def test_a_line_ending_edit_does_not_survive(project):
    autocrlf(project)
    run = project.run(steps("echo mine > notes.txt", "wc -c < notes.txt"), max_iterations=2)
    assert run.column("action")[1] == "6"


def test_inherited_git_variables_reach_neither_git_nor_the_worker(project, monkeypatch):
    before = project.state()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
        patch.setenv("GIT_DIR", str(project.root / ".git"))
        assert project.run("echo 20 > score; git add -A; git commit -qm mine").code == 0
    assert project.state() == before


def test_garbage_collection_during_a_measurement_loses_nothing(project):
    measure = {
        "command": 'git --git-dir "$REPOSITORY" gc -q --prune=now; cat score',
        "patterns": {"score": r"(\d+)"},
    }
    run = project.run(scores(15, 20), measure=measure, env={"REPOSITORY": f"{project.root}/.git"})
    assert (run.code, project.git("fsck", "--no-dangling")) == (0, "")


@modes
def test_a_measurement_that_edits_tracked_files_is_undone_and_reported(project, flags):
    measure = {
        "command": "cat score; echo 0 > score; rm notes.txt",
        "patterns": {"score": r"(\d+)"},
    }
    run = project.run(steps("echo $(($(cat score) + 10)) > score"), *flags, measure=measure)
    assert (run.code, project.changed_files(run), project.read("notes.txt")) == (
        0,
        ["score"],
        "mine\n",
    )
    assert "edited tracked files, which were restored: score, notes.txt" in run.stderr


@modes
def test_stale_bytecode_never_decides(project, flags):
    project.commit({"value.py": "N = 10\n", ".gitignore": "__pycache__/\n"})
    command = "touch -t 202001010000 value.py; python3 -c 'import value; print(value.N)'"
    worker = steps("echo 'N = 15' > value.py", "echo 'N = 11' > value.py", "date > notes.txt")
    subprocess.run(command, shell=True, check=True, capture_output=True)
    run = project.run(
        worker,
        *flags,
        measure={"command": command, "patterns": {"score": r"(\d+)"}},
        max_iterations=3,
    )
    assert [attempt["metrics"]["score"] for attempt in run.attempts] == [15, 11, 15]
