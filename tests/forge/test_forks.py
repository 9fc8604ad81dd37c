"""The project's origin is pat/shop, a fork of acme/shop."""

import pytest

from tests.support.forge import ADDRESS, FORK


@pytest.fixture
def fork(project, origin):
    return origin.fork_for(project)


@pytest.fixture
def forked_hub(hub, fork):
    hub.fork = fork
    return hub


def test_the_branch_goes_to_the_fork_and_the_pull_request_upstream(
    project, origin, fork, forked_hub, kept
):
    origin.person("main", {"other": "the fork lacks this\n"})
    project.git("pull", "-q", f"{ADDRESS}.git", "main")
    head, before = kept(12), origin.refs()
    opened = project.improve("pr", "--json").json
    assert opened["url"] == f"{ADDRESS}/pull/1" and "main of acme/shop" in opened["message"]
    assert (fork.tip(opened["branch"]), origin.refs()) == (head, before)
    assert "origin/" not in opened["body"]

    other = forked_hub.add(
        headRefName=f"sam:{opened['branch']}", baseRefName="main", title="Sam's", body=""
    )
    kept(15, continuing=True)
    assert "leave out --in-fork" in project.improve("pr", "--in-fork").stderr
    assert project.improve("pr", "--json").json["result"] == "updated"
    assert (forked_hub.pulls[0]["title"], other["title"]) == ("Improve score: 10 → 15", "Sam's")


def test_commits_of_the_forks_own_are_not_sent_upstream(project, forked_hub, kept):
    project.git("remote", "add", "upstream", f"{ADDRESS}.git")
    project.commit({"ours": "only here\n"})
    project.git("push", "-q", "origin", "main")
    kept(12)
    refused = project.improve("pr")
    assert "1 commit that upstream/main lacks" in refused.stderr and "--in-fork" in refused.stderr
    assert project.improve("pr", "--in-fork").stdout == f"{FORK}/pull/1\n"
    kept(15, continuing=True)
    assert project.improve("pr").stdout == f"{FORK}/pull/1\n"
    assert forked_hub.writes == ["create", "update"]


def test_a_job_opens_its_pull_request_in_its_own_repository(project, forked_hub, kept, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    kept(12)
    assert project.improve("pr").stdout == f"{FORK}/pull/1\n"


@pytest.mark.parametrize(("flags", "target"), [([], "acme/shop"), (["--in-fork"], "pat/shop")])
def test_gitlab_is_told_the_project_at_each_push(project, gitlab, fork, kept, flags, target):
    project.git("remote", "add", "upstream", f"{ADDRESS}.git")
    kept(12)
    assert project.improve("pr", "--json", *flags).json["result"] == "created"
    assert fork.options()["target_project"] == target
    kept(15, continuing=True)
    assert project.improve("pr", "--json").json["title"] == "Improve score: 10 → 15"
    assert fork.options()["target_project"] == target


def test_a_merge_upstream_ends_the_merge_request_though_the_fork_is_behind(
    project, gitlab, fork, kept
):
    project.git("remote", "add", "upstream", f"{ADDRESS}.git")
    head = kept(12)
    project.improve("pr")
    project.git("push", "-q", "upstream", f"{head}:main")
    assert "main already has the work" in project.improve("pr").stderr
