"""Damage that git does not see. tests/test_faults.py has the many kinds that only need undoing."""

import os
import stat

import pytest

from tests.support.project import hang, is_alive, scores, steps

modes = pytest.mark.parametrize("flags", [[], ["--in-place"]], ids=["workspace", "in-place"])


@modes
def test_a_folder_with_ignored_files_must_stay_a_folder(project, flags):
    project.commit({"src/a.txt": "a\n"})
    project.write({"src/key.local": "key\n"})
    run = project.run("echo 20 > score; mv src lib; ln -s lib src", *flags, max_iterations=1)
    assert (run.column("outcome"), project.read("src/key.local")) == (["rejected"], "key\n")
    assert "in place of src" in run.column("reason")[0]


@modes
def test_a_folder_with_only_caches_may_become_a_link(project, flags):
    project.commit({"src/a.txt": "a\n", ".gitignore": "__pycache__/\n"})
    measure = {
        "command": "mkdir -p src/__pycache__; touch src/__pycache__/a; cat score",
        "patterns": {"score": r"(\d+)"},
    }
    assert (
        project.run("echo 20 > score; mv src lib; ln -s lib src", *flags, measure=measure).code == 0
    )


def test_a_link_to_the_checkout_is_never_kept(project):
    run = project.run(
        f"echo 20 > score; ln -sf {project.root}/notes.txt notes.txt", max_iterations=1
    )
    assert (run.column("outcome"), "to your checkout" in run.column("reason")[0]) == (
        ["rejected"],
        True,
    )


def test_a_measurement_that_replaces_the_workspace_does_not_reach_the_checkout(project):
    command = 'cat score; here=$PWD; cd /; rm -rf "$here"; ln -s "$OUTSIDE/project" "$here"'
    before, measure = project.state(), {"command": command, "patterns": {"score": r"(\d+)"}}
    run = project.run(scores(15, 20), measure=measure, env={"OUTSIDE": str(project.outside)})
    assert (run.code, project.state()) == (0, before)


def test_the_runners_tools_come_back(project):
    worker = steps('rm -r "$(dirname "$IMPROVE_PROMPT_FILE")"', "ruff --version && echo 20 > score")
    assert project.run(worker).code == 0


def test_the_users_own_oddities_are_left_alone_in_place(project):
    project.commit({"src/a.txt": "a\n", "sealed/b.txt": "b\n"})
    project.git("init", "-q", "src")
    os.mkfifo(project.root / "pipe")
    os.link(project.root / "notes.txt", project.outside / "twin")
    for name, mode in {"sealed": 0o555, "notes.txt": 0o444}.items():
        (project.root / name).chmod(mode)
    assert project.run(scores(1, 20), "--in-place").code == 0
    assert [
        stat.S_IMODE((project.root / name).stat().st_mode) for name in ("sealed", "notes.txt")
    ] == [0o555, 0o444]
    assert (project.root / "pipe").is_fifo() and (project.root / "src/.git/HEAD").exists()
    assert (project.root / "notes.txt").samefile(project.outside / "twin")


def test_what_a_measurement_deletes_in_an_ignored_folder_is_not_brought_back(project):
    project.write({"out.local/stale": "x", "out.local/mine": "mine"})
    measure = {"command": "rm -f out.local/stale; cat score", "patterns": {"score": r"(\d+)"}}
    run = project.run(
        "ls out.local; rm out.local/mine; echo 20 > score", "--in-place", measure=measure
    )
    assert (run.column("notes"), os.listdir(project.root / "out.local")) == (
        [["Restored untracked files that the worker changed or deleted: out.local"]],
        ["mine"],
    )


def test_a_resume_in_place_gets_past_a_killed_gits_locks_and_keeps_what_was_overwritten(project):
    project.write({"key.local": "key\n"})
    worker = f"echo lost > key.local; echo 20 > score; {hang(project)}"
    with project.hanging("run", project.recipe(worker), "--in-place") as (process, _):
        process.kill()
    project.write({f".git/{name}.lock": "" for name in ("index", "HEAD", "refs/heads/main")})
    resumed = project.improve("resume", "--discard", "--json")
    assert (resumed.code, list(project.root.glob(".git/**/*.lock"))) == (0, [])
    assert project.read(f"{resumed.json['notes'][-1].split()[-1]}/key.local") == "key\n"


def test_a_killed_attempts_ignored_files_and_empty_folders_are_cleared(project):
    (project.root / "mine").mkdir()
    mess = "mkdir empty; echo half > new.local"
    worker = f"test -e {project.outside}/hung || {{ {mess}; }}; {hang(project)}; echo 20 > score"
    with project.hanging("run", project.recipe(worker), "--in-place") as (process, _):
        process.kill()
    assert "changes to new.local" in project.improve("resume").stderr
    assert (project.improve("resume", "--discard").code, (project.root / "new.local").exists()) == (
        0,
        False,
    )
    assert next(project.root.glob(".improve/runs/*/1/removed/new.local")).read_text() == "half\n"
    assert ((project.root / "mine").exists(), (project.root / "empty").exists()) == (True, False)


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_git_that_is_still_writing_does_not_outlive_the_run(project, stop):
    project.commit({".gitattributes": "notes.txt filter=slow\n"})
    project.git("config", "filter.slow.smudge", f"{hang(project)}; cat")
    with project.hanging("run", project.recipe(scores(20))) as (process, filter_pid):
        getattr(process, stop)()
        process.wait(60)
    assert (project.improve("resume").code, is_alive(filter_pid)) == (0, False)
