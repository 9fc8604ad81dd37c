"""`--refresh`, and the size of a pull request that has several runs."""

import pytest

from tests.support.nights import (
    WORDS,
    exported,
    imported,
    log_of,
    night,
    second_job,
    turned_down,
    words_on,
)
from tests.support.project import hang


def published(project):
    done = project.improve("pr", "--json")
    assert done.code == 0, done.stderr
    return done.json


def refusal(project, origin):
    before, done = origin.refs(), project.improve("pr")
    assert done.code == 1 and origin.refs() == before
    return done.stderr


def test_the_work_is_measured_again_on_the_new_base_and_uses_up_no_attempt(project, gitlab, words):
    base = gitlab.person("main", {"words/m": "melon\n"})
    run = night(project, "c=cherry")
    assert (run.json["base"], run.column("verdict")) == (base, ["keep"] * 3)
    assert published(project)["title"] == "Improve score: 2 → 5"
    assert log_of(gitlab, words) == ["Test: Add apple", "Test: Add berry", "Test: Add cherry"]
    assert gitlab.git("merge-base", "main", words) == base
    assert published(project)["result"] == "unchanged"


def test_a_base_that_has_not_moved_leaves_the_commits_as_they_are(project, gitlab, words):
    tip = gitlab.tip(words)
    assert night(project, "c=cherry").json["base"] == tip


def test_what_conflicts_or_gains_nothing_is_dropped_and_the_reviewer_is_told(
    project, gitlab, words
):
    gitlab.person("main", {"words/a": "apricot\n", "words/m": "berry\n"})
    run = night(project, "c=cherry", stall=1, tolerate=2)
    assert run.column("verdict") == ["revert", "revert", "keep"]
    first_screen = published(project)["body"].partition("<details>")[0]
    assert "dropped 'Add apple': it conflicts" in first_screen
    assert "dropped 'Add berry': score is no better" in first_screen
    assert log_of(gitlab, words) == ["Test: Add cherry"]
    assert turned_down(project, **WORDS) == 0

    gitlab.person("main", {"words/n": "nut\n"})
    night(project)
    assert "dropped 'Add apple'" in published(project)["body"]


@pytest.mark.parametrize(
    ("failures", "stop"), [("$n = 2", "max_iterations"), ("$n -ge 2", "error")]
)
def test_a_measurement_that_fails_by_chance_drops_nothing(project, gitlab, words, failures, stop):
    gitlab.person("main", {"words/m": "melon\n"})
    count = f"echo >> {project.outside}/calls; n=$(($(wc -l < {project.outside}/calls)))"
    command = f"{count}; test {failures} && exit 3; {WORDS['measure']['command']}"
    assert night(project, measure=WORDS["measure"] | {"command": command}).json["stop"] == stop
    published(project)
    assert log_of(gitlab, words) == ["Test: Add apple", "Test: Add berry"]


def test_a_shallow_clone_does_not_take_old_commits_for_a_persons(project, gitlab, words):
    gitlab.person("main", {}, *["commit --allow-empty -m Work"] * 60)
    gitlab.person(words, {}, "merge --no-edit origin/main")
    gitlab.person("main", {"words/m": "melon\n"})
    recipe = project.recipe("true", **WORDS, max_iterations=0)
    with second_job(gitlab) as clone:
        clone.improve("run", recipe, "--continue-pr", "--refresh")
        file = exported(clone)
    assert imported(gitlab, file).code == 0
    assert log_of(gitlab, words) == ["Test: Add apple", "Test: Add berry"]


def test_a_request_with_nothing_left_is_emptied(project, gitlab, words):
    base = gitlab.person("main", {"words/m": "apple\nberry\n"})
    night(project)
    assert imported(gitlab, exported(project)).code == 0
    assert gitlab.tip(words) == base


def test_a_persons_commit_stays_with_what_it_builds_on(project, gitlab, words):
    gitlab.person(words, {"words/a": "apple\nalmond\n"})
    for melon in ("melon", "mango"):
        gitlab.person("main", {"words/b": "banana\n", "words/m": f"{melon}\n"})
        night(project)
        assert "commits that improve did not make" in published(project)["body"]
        assert log_of(gitlab, words) == ["Test: Add apple", "Pat: Mine"]
        assert words_on(gitlab, words)["m"] == melon
    assert words_on(gitlab, words)["a"] == "apple\nalmond"


@pytest.mark.parametrize(
    ("theirs", "why"),
    [
        ({"words/m": "mine\n"}, "would conflict"),
        ({".github/workflows/ci.yml": ""}, "changes .github/workflows/ci.yml"),
    ],
)
def test_a_request_is_not_rebuilt_at_the_cost_of_a_persons_commit(
    project, gitlab, words, theirs, why
):
    tip = gitlab.person(words, theirs)
    gitlab.person("main", {"words/m": "melon\n"})
    run = night(project, "c=cherry")
    assert f"It is not rebuilt, because Pat's commit {tip[:12]} (Mine) {why}" in run.stderr
    published(project)
    assert gitlab.git("rev-parse", f"{words}~") == tip


def test_a_plain_merge_is_straightened_and_one_with_edits_is_left(project, gitlab, words):
    gitlab.person("main", {"words/m": "melon\n"})
    gitlab.person(words, {}, "merge --no-edit origin/main")
    gitlab.person("main", {"words/n": "nut\n"})
    night(project)
    published(project)
    assert log_of(gitlab, words) == ["Test: Add apple", "Test: Add berry"]

    gitlab.person("main", {"words/a": "apricot\n"})
    gitlab.person(words, {}, "merge --no-edit -X ours origin/main")
    gitlab.person("main", {"words/o": "olive\n"})
    assert "is a merge with edits of its own" in night(project).stderr


def test_a_commit_that_is_pushed_during_the_run_is_put_on_top(project, gitlab, words):
    gitlab.person("main", {"words/m": "melon\n"})
    night(project)
    gitlab.person(words, {"notes.txt": "theirs\n"})
    published(project)
    assert log_of(gitlab, words) == ["Test: Add apple", "Test: Add berry", "Pat: Mine"]
    assert gitlab.git("merge-base", "main", words) == gitlab.tip("main")


def test_what_happened_to_the_request_during_the_run_is_never_overwritten(project, gitlab, words):
    gitlab.person("main", {"words/m": "melon\n"})
    night(project)
    gitlab.person(words, {"words/m": "mine\n"})
    assert "would conflict" in refusal(project, gitlab)
    gitlab.person(words, {}, "reset --hard HEAD~", "commit --amend -m Reworded")
    assert "was rewritten" in refusal(project, gitlab)
    gitlab.git("branch", "-D", words)
    assert "is no longer open" in refusal(project, gitlab)


def test_a_rebuild_that_was_cut_short_is_not_pushed_until_it_is_resumed(project, gitlab, words):
    gitlab.person("main", {"words/m": "melon\n"})
    command = f"test -e words/b && {hang(project)}; {WORDS['measure']['command']}"
    keys = WORDS | {"measure": WORDS["measure"] | {"command": command}, "max_iterations": 0}
    with project.hanging("run", project.recipe("true", **keys), "--continue-pr", "--refresh") as (
        process,
        _,
    ):
        process.terminate()
        process.wait()
    assert "ended before it had rebuilt" in published(project)["message"]
    assert project.improve("resume", "--json").column("verdict") == ["keep", "keep"]
    assert published(project)["title"] == "Improve score: 2 → 4"


def test_a_claimed_bug_outlasts_the_rebuild(project, gitlab, words):
    worker = "echo cherry > words/c; echo 'BUG: sort is slow'; echo Add cherry"
    project.run(worker, "--continue-pr", **WORDS, max_iterations=1)
    published(project)
    gitlab.person("main", {"words/m": "melon\n"})
    night(project)
    assert "- sort is slow" in published(project)["body"].partition("<details>")[0]


def test_the_size_is_that_of_the_whole_request_and_not_of_what_the_base_gained(
    project, gitlab, words
):
    gitlab.person("main", {"long": "line\n" * 50})
    for flags in ([], ["--refresh"]):
        run = night(project, "c=cherry", "d=date", flags=flags, max_changed_lines=3)
        assert (run.json["stop"], run.column("action")[-1]) == ("max_changed_lines", "Add cherry")


def test_refresh_needs_a_pull_request_to_continue(project):
    done = project.run("true", "--refresh")
    assert done.code == 2 and "needs --continue-pr" in done.stderr


def test_the_reviewer_is_told_of_a_failing_test_that_a_person_has_built_on(project, gitlab, words):
    gitlab.person(words, {"words/a": "apple\nalmond\n"})
    gitlab.person("main", {"words/m": "melon\n"})
    command = f"echo FAILED test_apple; {WORDS['measure']['command']}"
    night(project, measure=WORDS["measure"] | {"command": command, "failed": r"FAILED (\w+)"})
    first_screen = published(project)["body"].partition("<details>")[0]
    assert "These tests fail on the rebuilt branch: test_apple" in first_screen
