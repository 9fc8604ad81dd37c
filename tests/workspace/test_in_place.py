import pytest

from tests.support.project import hang, scores, steps

MINE = {
    "draft.txt": "draft\n",
    "key.local": "key\n",
    "data/a.txt": "a\n",
    "cache.local/deep/b": "b\n",
}


def in_place(project, worker, **keys):
    return project.run(worker, "--in-place", **keys)


@pytest.mark.parametrize("detached", [False, True])
def test_keeps_land_on_head(project, detached):
    if detached:
        project.git("switch", "-q", "--detach")
    run = in_place(project, scores(15, 1, 20))
    assert (run.json["branch"], project.git("rev-parse", "HEAD")) == (
        None if detached else "main",
        run.json["head"],
    )
    assert (project.read("score"), project.git("status", "--porcelain")) == (
        "20\n",
        "?? loop-log.tsv",
    )
    assert project.git("branch", "--list", "improve/*") == ""


@pytest.mark.parametrize("staged", [False, True])
def test_uncommitted_changes_are_refused(project, staged):
    project.write({"notes.txt": "edited\n"})
    project.git("add", *(["notes.txt"] if staged else ["score"]))
    before = project.state()
    assert "your changes to notes.txt" in in_place(project, scores(20)).json["error"]
    assert project.state() == before


@pytest.mark.parametrize(
    "mess",
    [
        "touch data/new new.local; mkdir -p x/y; git init -q nested",
        ": > .gitignore; git add -A; git commit -qm all",
        "echo 'data/' >> .gitignore; touch data/new",
        "git clean -qfdx",
        "rm -rf data cache.local draft.txt; echo changed > key.local",
        "git checkout -q --detach; echo x > notes.txt; git commit -qam away",
        "touch .git/index.lock; rm notes.txt",
    ],
)
def test_a_revert_leaves_the_checkout_as_it_was(project, mess):
    project.write(MINE)
    (project.root / "empty").mkdir()
    earlier = project.run(scores(1), max_iterations=1).json["run"]
    files, refs, views = project.state()
    run = in_place(project, f"{mess}; echo 1 > score", max_iterations=1)
    assert run.column("outcome") == ["regressed"]
    assert project.state() == (files, refs, views)
    assert (len(project.log()), project.improve("report", earlier).code) == (4, 0)
    assert (project.root / "empty").exists() or "clean" in mess
    assert not (project.root / ".git/improve").exists()


def test_the_users_untracked_files_are_never_committed(project):
    project.write(MINE)
    run = in_place(
        project, ": > .gitignore; echo 20 > score; touch data/new; git add -A; git commit -qm all"
    )
    assert project.changed_files(run) == [".gitignore", "data/new", "score"]
    assert all(project.read(name) == text for name, text in MINE.items())


def test_whatever_a_revert_removes_can_be_recovered(project):
    in_place(
        project,
        "echo 1 > score; echo tracked-work > new.txt; echo ignored-work > new.local",
        max_iterations=1,
    )
    shown = project.improve("show", 1).stdout
    assert "+tracked-work" in shown
    folder = shown.partition("no commit holds are in ")[2].partition("\n")[0]
    assert project.read(f"{folder}/new.local") == "ignored-work\n"


def test_a_tracked_log_blocks_nothing_and_is_not_reverted(project):
    in_place(project, scores(11), max_iterations=1)
    project.commit()
    for _ in range(2):
        assert in_place(project, scores(1), max_iterations=1).code == 4
    assert len(project.log()) == 6


def test_an_interrupt_puts_the_checkout_back_and_a_second_run_is_refused_meanwhile(project):
    worker = steps(
        "echo 15 > score", f"echo 20 > score; touch half; git commit -qam mine; {hang(project)}"
    )
    with project.hanging("run", project.recipe(worker), "--in-place") as (process, _):
        assert (
            "Another --in-place run"
            in project.improve("run", project.recipe(worker), "--in-place").stderr
        )
        process.terminate()
        process.communicate(timeout=60)
    assert (project.read("score"), project.git("status", "--porcelain")) == (
        "15\n",
        "?? loop-log.tsv",
    )
    project.write({"later.txt": "mine"})
    assert (project.improve("resume").code, project.read("later.txt")) == (0, "mine")


def test_after_a_kill_changes_are_cleared_only_with_discard_and_saved_first(project):
    project.write(MINE)
    worker = (
        f"{{ test -e {project.outside}/hung || rm draft.txt; }}; echo 20 > score; {hang(project)}"
    )
    with project.hanging("run", project.recipe(worker), "--in-place") as (process, _):
        process.kill()
    project.write({"notes.txt": "staged by a person\n"})
    project.git("add", "notes.txt")
    project.write({"notes.txt": "typed by a person\n", "fresh.txt": "new by a person\n"})
    before = project.state()
    refused = project.improve("resume")
    assert (refused.code, "--discard" in refused.stderr, project.state()) == (1, True, before)
    resumed = project.improve("resume", "--discard", "--json")
    assert (resumed.code, project.changed_files(resumed), project.read("notes.txt")) == (
        0,
        ["score"],
        "mine\n",
    )
    assert all(project.read(name) == text for name, text in MINE.items())
    assert all(
        f"+{how} by a person" in project.improve("show", 1).stdout
        for how in ("staged", "typed", "new")
    )


def test_a_persons_commit_is_never_overwritten(project):
    commit = "grep -q 15 score && git commit -q --allow-empty -m 'By a person'"
    run = in_place(
        project,
        scores(15),
        measure={"command": f"{commit}; cat score", "patterns": {"score": r"(\d+)"}},
    )
    assert (run.code, "HEAD moved" in run.json["reason"]) == (1, True)
    assert "has moved since" in project.improve("resume", "--discard").stderr
    assert project.git("log", "-1", "--format=%s") == "By a person"
