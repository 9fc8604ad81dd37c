"""`improve clean --older-than`, and the order and length of `improve log`."""

import os
import time

from improve.record.run_folders import runs
from tests.support.project import hang, scores, wait_for


def age(project, run, days):
    then = time.time() - days * 86_400
    os.utime(project.root / ".improve/runs" / run / "journal.jsonl", (then, then))


def test_old_runs_lose_their_journals_and_refs_and_keep_their_branches(project):
    old, recent = (project.run(scores(5, 20)).json for _ in range(2))
    age(project, old["run"], 31)
    age(project, recent["run"], 29)
    assert (
        "Removed 1 run older than 30 days."
        in project.improve("clean", "--older-than", "30d").stdout
    )
    assert [folder.name for folder in runs(project.root)] == [recent["run"]]
    refs = project.git("for-each-ref", "refs/improve")
    assert recent["run"] in refs and old["run"] not in refs
    assert project.git("rev-parse", old["branch"]) == old["head"]
    assert old["run"] in (project.root / "loop-log.tsv").read_text()


def test_a_run_that_is_going_or_whose_work_is_on_no_branch_stays(project):
    worker = f"{scores(15)}; [ $IMPROVE_ITERATION = 1 ] || {hang(project)}"
    with project.hanging("run", project.recipe(worker)) as (process, _):
        assert "stays: it is still going" in project.improve("clean", "--older-than", "0").stdout
        process.kill()
    wait_for(lambda: "has not ended" in project.improve("clean", "--older-than", "0").stdout)
    assert len(runs(project.root)) == 1


def test_the_log_begins_with_the_latest_run_and_is_short_on_a_terminal(project, monkeypatch):
    names = [project.run(scores(), max_iterations=0).json["run"] for _ in range(3)]
    names.append(project.run(scores(), max_iterations=11, stall=20).json["run"])
    piped = project.improve("log").stdout
    assert sorted(names, key=piped.index) == names[::-1]

    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    short = project.improve("log").stdout
    assert names[0] not in short and "1 older run: improve log --all" in short
    assert f"2 earlier: improve log {names[3]}" in short
    assert project.improve("log", "--all").stdout.count("baseline)") == 4


def test_a_run_that_has_saved_the_users_edits_stays(project):
    project.commit({"mine.txt": "old\n"})
    project.run(scores(15), "--in-place", max_iterations=1)
    project.write({"mine.txt": "my work\n"})
    project.improve("resume", "--discard")
    assert "stays: it holds files or edits" in project.improve("clean", "--older-than", "0").stdout
    assert project.git("log", "--all", "--oneline", "-Smy work")
