"""`improve pr --export` in one clone, and `--import` in another."""

import base64
import json
import os
import random
import subprocess

import pytest

from improve.forge.export import MOST_BYTES, Exported
from tests.support.forge import TOKEN
from tests.support.nights import exported, imported, log_of, night, second_job
from tests.support.project import scores
from tests.support.tasks import task, write_plan


def refusal(origin, file):
    before, done = origin.refs(), imported(origin, file)
    assert done.code == 1 and origin.refs() == before, done.stdout
    return done.stderr


def forged(file, old="", new="", **fields):
    """Edit a file as the first job's code could, checksum and all."""
    content = Exported.model_validate_json(file.read_bytes())
    journals = [text.replace(old, new) for text in content.journals]
    content = content.model_copy(update={"journals": journals, **fields})
    content.checksum = content.digest()
    file.write_text(content.model_dump_json())
    return file


def with_head(project, file, old, new):
    """Put another commit in the place of the run's."""
    revisions = f"{new}\n^{project.git('rev-parse', 'origin/main')}\n".encode()
    command = ["git", "pack-objects", "-q", "--revs", "--stdout"]
    pack = subprocess.run(command, input=revisions, capture_output=True, check=True).stdout
    return forged(file, old, new, commits=base64.b64encode(pack).decode())


def test_the_second_job_opens_what_the_first_would_have(project, gitlab):
    head = project.run(scores(12, 15), "--max-iterations=2").json["head"]
    before = gitlab.refs()
    file = exported(project)
    assert gitlab.refs() == before and "score 10 → 15" in json.loads(file.read_text())["report"]
    expected = project.improve("pr", "--dry-run", "--json").json
    for number in range(3):
        gitlab.person("main", {"other": str(number)})

    done = imported(gitlab, file).json
    assert (done["result"], gitlab.tip(done["branch"])) == ("created", head)
    assert all(done[key] == expected[key] for key in ("branch", "base", "title", "body"))
    assert imported(gitlab, file).json["result"] == "unchanged"


def test_a_run_that_kept_nothing_makes_a_file_that_pushes_nothing(project, gitlab):
    project.run("true", "--max-iterations=0")
    done = imported(gitlab, exported(project))
    assert (done.code, done.json["result"]) == (0, "nothing")


def test_importing_runs_nothing_of_the_project(project, gitlab):
    project.run(scores(12), "--max-iterations=1", setup=f"touch {project.outside}/ran")
    (project.outside / "ran").unlink()
    file = exported(project)
    with second_job(gitlab) as clone:
        for hook in ("pre-push", "reference-transaction"):
            clone.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch {project.outside}/ran\n"})
            (clone.root / ".git/hooks" / hook).chmod(0o755)
        with clone.spawn("pr", "--import", file) as process:
            assert process.stderr.read().count("\n") == 1 and process.wait() == 0
    assert not (project.outside / "ran").exists()


def test_a_damaged_large_or_newer_file_is_refused(project, gitlab, kept):
    kept(12)
    file = exported(project)
    whole = file.read_bytes()
    chance = random.Random(1)
    places = [place for place, byte in enumerate(whole) if chr(byte).isalpha()]
    damaged = [whole[:at] + b"~" + whole[at + 1 :] for at in chance.sample(places, 30)]
    with second_job(gitlab) as clone:
        for content in [*damaged, whole[:-40], b"", b"[]", b"[" * 100_000, b'{"version": "x"}']:
            file.write_bytes(content)
            done = clone.improve("pr", "--import", file)
            assert done.code == 1 and "is damaged" in done.stderr, content
    file.write_bytes(whole.replace(b'"version": 1', b'"version": 2', 1))
    assert "newer improve" in refusal(gitlab, file)
    file.write_bytes(whole + b" " * MOST_BYTES)
    assert "over 20 MB" in refusal(gitlab, file)
    assert "There is no file" in refusal(gitlab, project.outside)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"run": "run-1"', '"run": "a\\n/merge"'),
        ('"metrics": {"score": 12}', '"metrics": {}'),
        ('"metrics": {"score": 12}', '"metrics": {"score": NaN}'),
        ('"event": "ended"', '"event": "other"'),
        ('"commit": "', '"commit": "--output='),
    ],
)
def test_a_journal_that_makes_no_sense_is_refused(project, gitlab, kept, old, new):
    kept(12)
    assert "is damaged" in refusal(gitlab, forged(exported(project), old, new))


def test_commits_that_are_broken_or_missing_are_refused(project, gitlab, kept):
    head = kept(12)
    file = exported(project)
    assert "lacks the commits" in refusal(gitlab, forged(file, head, "1" * 40))
    assert "cannot read" in refusal(
        gitlab, forged(file, commits=base64.b64encode(b"PACK").decode())
    )


def test_commits_that_do_not_descend_from_the_base_are_refused(project, gitlab, kept):
    head = kept(12)
    orphan = project.git("commit-tree", "-m", "Orphan", f"{head}^{{tree}}")
    merge = project.git("commit-tree", "-m", "Merge", "-p", head, "-p", orphan, f"{head}^{{tree}}")
    for commit in (orphan, merge):
        file = with_head(project, exported(project), head, commit)
        assert "do not descend from main" in refusal(gitlab, file)
    project.commit({"private": ""})
    kept(13)
    assert "which neither main nor an open" in refusal(gitlab, exported(project))


@pytest.mark.parametrize(
    "path", [".github/workflows/a.yml", ".GitHub/Actions/b/action.yml", ".gitlab-ci.yml", ".github"]
)
def test_a_commit_that_touches_a_workflow_is_refused_even_if_the_next_undoes_it(
    project, gitlab, kept, path
):
    head = kept(12)
    project.git("switch", "-q", "--detach", head)
    project.commit({path: "on: push\n"})
    project.git("revert", "--no-edit", "HEAD")
    file = with_head(project, exported(project), head, project.git("rev-parse", "HEAD"))
    assert "changes a workflow" in refusal(gitlab, file)


def test_the_file_chooses_no_branch_and_gets_no_key_or_markup_out(
    project, gitlab, kept, monkeypatch
):
    gitlab.git("branch", "release", "main")
    kept(12)
    file = forged(exported(project), '"name": "recipe"', '"name": "../main [GH_TOKEN]"')
    forged(file, '"base_branch": "main"', '"base_branch": "release"', report="@everyone")
    forged(file, "Reach 12", "@everyone closes #1")
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    done = imported(gitlab, file).json
    assert done["branch"].startswith("improve-pr/main-gh_token-") and done["base"] == "main"
    assert "@everyone" not in done["body"] and "#1" not in done["body"]


def test_a_rebuild_that_leaves_out_a_persons_commit_is_refused(project, gitlab, words):
    old_tip = gitlab.tip(words)
    gitlab.person("main", {"words/m": "melon\n"})
    night(project)
    theirs = gitlab.person(words, {"notes.txt": "theirs\n"})
    file = forged(exported(project), old_tip, theirs)
    assert "has commits that this run's work lacks" in refusal(gitlab, file)


def test_a_file_cannot_call_a_persons_commit_its_own(project, gitlab, words):
    theirs = gitlab.person(words, {"notes.txt": "theirs\n"})
    night(project, "c=cherry")
    file = forged(exported(project), theirs, gitlab.tip("main"))
    assert f"calls {theirs[:12]} its own" in refusal(gitlab, file)


def test_the_work_of_another_folder_is_refused(project, gitlab, kept):
    gitlab.person("main", {"api/file": ""})
    kept(12)
    file = exported(project)
    with second_job(gitlab) as clone:
        os.chdir("api")
        assert "another folder than api/" in clone.improve("pr", "--import", file).stderr


@pytest.mark.parametrize(
    ("limit", "value", "why"),
    [("MOST_COMMITS", 0, "the limit is 0"), ("MOST_UNPACKED", 1_500_000, "over 100 MB")],
)
def test_too_many_commits_or_bytes_are_refused(project, gitlab, monkeypatch, limit, value, why):
    zeros = "head -c 1000000 /dev/zero"
    project.run(f"{zeros} > a; {zeros} | tr '\\0' x > b; echo 20 > score")
    monkeypatch.setattr(f"improve.forge.incoming.{limit}", value)
    assert why in refusal(gitlab, exported(project))


def test_a_plan_is_one_request_that_later_work_adds_to(project, gitlab):
    worker = "--worker-command=touch $IMPROVE_TASK"
    write_plan(project, task("a"), goal="Make two files")
    assert project.improve("work", worker).code == 0
    first = project.improve("pr", "--json").json
    assert (first["title"], gitlab.tip(first["branch"])) == (
        "Make two files",
        project.git("rev-parse", "plan"),
    )
    plan = json.loads(project.read("tasks.json"))
    write_plan(project, *plan["tasks"], task("b"), goal="Make two files")
    assert project.improve("work", worker).code == 0
    second = imported(gitlab, exported(project)).json
    assert (second["result"], second["branch"]) == ("updated", first["branch"])
    assert "2 of 2 tasks done" in second["body"] and len(log_of(gitlab, first["branch"])) == 2


def test_options_that_would_be_lost_are_refused(project):
    assert project.improve("pr", "--export=a", "--draft").code == 2
    assert project.improve("pr", "--import=a", "some-run").code == 2
