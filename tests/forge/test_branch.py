"""What happens to the branch. It is the same on both forges, and GitLab needs only git."""

import pytest

import improve
from improve.errors import ImproveError
from improve.forge.remote import Remote
from improve.git.repository import Repository
from tests.support.forge import ADDRESS
from tests.support.project import scores


@pytest.fixture
def opened(project, gitlab, kept):
    kept(12)
    return project.improve("pr", "--json").json["branch"]


def refusal(project, origin, *flags):
    before, done = origin.refs(), project.improve("pr", *flags)
    assert done.code in (1, 2) and origin.refs() == before
    return done.stderr


def test_push_options_open_the_merge_request(project, gitlab):
    project.run(r"echo 12 > score; printf '%s\n' 'Reach\n/merge'", "--max-iterations=1")
    assert project.improve("pr", "--draft").stdout == f"{ADDRESS}/-/merge_requests/1\n"
    options = gitlab.options()
    lines = options.pop("description").split("\\n")
    assert "## Improve Loop Report" in lines and not any(
        line.startswith("/merge") for line in lines
    )
    flags = dict.fromkeys(["create", "draft", "remove_source_branch"], "")
    assert options == {"target": "main", "title": "Improve score: 10 → 12", **flags}
    assert project.improve("pr", "--json").json["result"] == "unchanged"


def test_a_merge_request_that_gitlab_refuses_is_an_error(project, gitlab, kept):
    gitlab.write(
        {
            "answer": (
                "WARNINGS: Error encountered with push options 'merge_request.create': No access\n"
            )
        }
    )
    kept(12)
    done = project.improve("pr")
    assert done.code == 1 and "refused the merge request: No access" in done.stderr


def test_a_commit_pushed_during_the_run_is_merged_and_said_to_be_unmeasured(
    project, gitlab, kept, opened
):
    ours = kept(15, continuing=True)
    theirs = gitlab.person(opened, {"notes.txt": "theirs\n"})
    assert "did not measure" in project.improve("pr", "--json").json["body"]
    assert gitlab.git("log", "-1", "--format=%P", opened).split() == [theirs, ours]
    assert project.improve("pr", "--json").json["result"] == "unchanged"


def test_a_conflict_or_a_rewrite_during_the_run_pushes_nothing(project, gitlab, kept, opened):
    kept(15, continuing=True)
    gitlab.person(opened, {"score": "13\n"})
    assert "do not merge" in refusal(project, gitlab)
    gitlab.person(opened, {}, "reset --hard HEAD~", "commit --amend -m Reworded")
    assert "was rewritten" in refusal(project, gitlab)


def test_a_resumed_run_is_counted_once_and_keeps_what_a_person_added(project, gitlab):
    project.run(scores(12, 15), "--max-iterations=1")
    branch = project.improve("pr", "--json").json["branch"]
    theirs = gitlab.person(branch, {"a": ""})
    ours = project.improve("resume", "--max-iterations=2", "--json").json["head"]
    done = project.improve("pr", "--json").json
    assert done["title"] == "Improve score: 10 → 15" and "2 runs" not in done["body"]
    assert gitlab.git("log", "-1", "--format=%P", branch).split() == [theirs, ours]


def test_a_push_that_comes_between_the_look_and_ours_wins(project, origin):
    theirs = origin.person("main", {"a": ""})
    seen, ours = project.git("rev-parse", "HEAD"), project.commit()
    with pytest.raises(ImproveError, match="just now"):
        Remote(Repository(project.root), None).push("main", ours, seen, f"{ours}:refs/improve/pr/x")
    assert origin.refs() == f"{theirs} commit\trefs/heads/main"


def test_a_fresh_run_replaces_only_our_own_work_and_only_if_no_worse(project, gitlab, kept, opened):
    kept(11)
    assert "--continue-pr" in refusal(project, gitlab)
    head = kept(14)
    assert project.improve("pr").code == 0 and gitlab.tip(opened) == head
    gitlab.person(opened, {"a": ""})
    kept(16)
    assert "did not start from" in refusal(project, gitlab)


def test_gains_of_the_base_are_not_claimed(project, gitlab, kept, opened):
    gitlab.person("main", {"score": "14\n"})
    gitlab.person(opened, {"a": ""}, "commit -m Mine", "merge -X theirs origin/main")
    kept(15, continuing=True)
    assert project.improve("pr", "--json").json["title"] == "Improve score to 15"


def test_a_change_in_how_it_is_measured_is_not_claimed(project, gitlab, kept, opened):
    kept(19, continuing=True, drift=6)
    done = project.improve("pr", "--json").json
    assert (
        done["title"] == "Improve score to 19"
        and "different numbers for one commit" in done["body"]
    )


def test_continuing_from_python_with_the_goal_met_and_then_after_a_squash(project, gitlab, opened):
    run = improve.run(project.recipe("true"), goal="score >= 12", continue_pr=True)
    assert (run.result, run.base, run.branch) == ("ACHIEVED", gitlab.tip(opened), None)
    done = project.improve("pr", "--json")
    assert (done.code, done.json["result"]) == (0, "nothing")
    gitlab.person("main", {}, f"merge --squash origin/{opened}", "commit -m Squashed")
    assert (
        "No merge request is open"
        in project.run("true", "--continue-pr", "--max-iterations=0").stderr
    )


def test_the_current_branch_is_never_pushed_to(project, gitlab, kept, opened):
    project.git("switch", "-q", opened)
    kept(15)
    assert "is the current branch" in refusal(project, gitlab)


def test_what_cannot_be_published_is_refused_with_the_fix(project, origin, kept):
    project.commit({"private": "not yet\n"})
    kept(12)
    assert "1 commit that origin/main lacks" in refusal(project, origin, "--forge=gitlab")
    assert "no branch 'next'" in refusal(project, origin, "--forge=gitlab", "--base=next")
    assert "need the `gh` program" in refusal(project, origin)
    assert "Did you mean 'origin'" in refusal(project, origin, "--remote=orign")
    project.git("remote", "remove", "origin")
    assert "git remote add" in refusal(project, origin)


@pytest.mark.parametrize(
    "flags", ["--continue-pr --in-place", "--from=HEAD --in-place", "--from=nowhere"]
)
def test_a_start_that_makes_no_sense_is_a_usage_error(project, flags):
    assert project.run("true", *flags.split()).code == 2


def test_labels_and_reviewers_go_with_the_push(project, gitlab, kept):
    kept(12)
    assert "--reviewer: " in refusal(project, gitlab, "--reviewer=pat\n/merge")
    assert "--label: " in refusal(project, gitlab, "--label=a\nb")
    project.improve("pr", "--label=tests", "--reviewer=pat", "--reviewer=sam")
    options = gitlab.options()
    assert options["label"] == "tests"
    assert options["description"].endswith("\\n/assign_reviewer @pat @sam")


def test_a_receipt_of_a_newer_improve_is_not_overwritten(project, gitlab, kept, monkeypatch):
    kept(12)
    project.improve("pr")
    kept(15, continuing=True)
    monkeypatch.setattr("improve.forge.receipt.VERSION", 0)
    assert "A newer improve" in refusal(project, gitlab)


def test_a_remote_that_is_a_folder_gets_the_branch_alone(project):
    folder = project.outside / "plain.git"
    project.git("init", "-q", "--bare", folder)
    project.git("remote", "add", "origin", folder)
    project.git("push", "-q", "origin", "main")
    head = project.run(scores(12), "--max-iterations=1").json["head"]
    done = project.improve("pr", "--json").json
    assert done["message"].endswith("so open one into main yourself.")
    assert project.git("-C", folder, "rev-parse", done["branch"]) == head
    assert project.improve("pr", "--json").json["result"] == "unchanged"
    assert project.improve("pr", "--dry-run", "--json").json["result"] == "unchanged"
