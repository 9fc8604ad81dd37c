import pytest

from improve.forge.start import find_start
from improve.runs.options import Options
from tests.support.forge import ADDRESS, TOKEN


@pytest.fixture
def opened(project, hub, kept):
    """The branch of an open pull request, from 10 to 12."""
    kept(12)
    return project.improve("pr", "--json").json["branch"]


def test_a_run_becomes_one_pull_request_and_a_dry_run_or_a_repeat_changes_nothing(
    project, origin, hub, kept
):
    head, before, mine = kept(12), origin.refs(), project.git("branch", "-v")
    dry = project.improve("pr", "--dry-run")
    assert "Would push" in dry.stderr and "Improve Loop Report" in dry.stdout
    assert (origin.refs(), hub.writes) == (before, [])

    assert project.improve("pr", "--draft").stdout == f"{ADDRESS}/pull/1\n"
    [pull], pushed = hub.pulls, origin.refs()
    assert (pull["title"], pull["baseRefName"], pull["draft"]) == (
        "Improve score: 10 → 12",
        "main",
        True,
    )
    assert origin.tip(pull["headRefName"]) == head and "Reach 12" in pull["body"]
    assert f"git merge origin/{pull['headRefName']}" in pull["body"]

    pull["body"] = pull["body"].replace("\n", "\r\n")
    assert project.improve("pr", "--json").json["result"] == "unchanged"
    assert (origin.refs(), hub.writes, project.git("branch", "-v")) == (pushed, ["create"], mine)


def test_gains_add_up_in_a_fresh_clone_and_what_a_person_added_stays(
    origin, hub, opened, monkeypatch
):
    [pull] = hub.pulls
    pull |= {"title": f"test: {pull['title']}", "body": f"Above\r\n{pull['body']}\r\nBelow"}
    theirs = origin.person(opened, {"notes.txt": "theirs\n"})
    origin.person("main", {"other": "moved on\n"})
    monkeypatch.chdir((clone := origin.as_a_runner_clones_it()).root)
    second = clone.run("echo 15 > score", "--continue-pr", "--max-iterations=1")
    assert second.json["base"] == theirs and "main has moved on" in second.stderr

    assert clone.improve("pr", "--json").json["result"] == "updated"
    assert origin.tip(opened) == second.json["head"]
    assert pull["title"] == "test: Improve score: 10 → 15"
    assert pull["body"].startswith("Above\n") and pull["body"].endswith("\nBelow")
    for expected in ("| 10 | 12 | 1 |", "| 12 | 15 | 1 |", "commits that improve did not make"):
        assert expected in pull["body"]


def test_a_closed_pull_request_gives_way_to_a_new_one_and_a_forks_is_not_ours(
    project, origin, hub, kept, opened
):
    hub.end("CLOSED")
    fork = hub.add(
        headRefName=opened, baseRefName="main", isCrossRepository=True, title="Theirs", body=""
    )
    assert project.improve("pr", "--json").json["result"] == "nothing"
    head = kept(11, continuing=True)
    assert project.improve("pr", "--json").json["title"] == "Improve score: 10 → 11"
    assert (origin.tip(opened), hub.writes, fork["title"]) == (head, ["create", "create"], "Theirs")


def test_a_commit_that_a_person_amended_outlives_its_pull_request(
    project, origin, hub, kept, opened
):
    theirs = origin.person(opened, {"notes.txt": "theirs\n"}, "commit --amend --no-edit")
    hub.end("MERGED")
    head = kept(13)
    assert project.improve("pr", "--json").json["branch"] == f"{opened}.2"
    assert origin.tip(opened) == theirs
    assert find_start(project.recipe(), Options(), project.root).commit == head


def test_work_that_was_closed_during_the_run_is_not_proposed_again(
    project, origin, hub, kept, opened
):
    kept(15, continuing=True)
    hub.end("CLOSED")
    before, refused = origin.refs(), project.improve("pr")
    assert refused.code == 1 and "git cherry-pick" in refused.stderr and origin.refs() == before


def test_refusals_name_their_fix_and_a_second_try_finishes_the_job(project, hub, kept, monkeypatch):
    kept(12)
    monkeypatch.delenv("GH_TOKEN")
    assert "Log in with `gh auth login`" in project.improve("pr").stderr
    monkeypatch.setenv("GH_TOKEN", "expired-dummy")
    assert "Log in with `gh auth login`" in project.improve("pr").stderr
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    hub.refusal = f"GitHub Actions is not permitted to create or approve pull requests {TOKEN}"
    refused = project.improve("pr")
    assert (
        refused.code == 1
        and "Settings > Actions > General" in refused.stderr
        and TOKEN not in refused.stderr
    )
    hub.refusal = None
    assert project.improve("pr", "--json").json["result"] == "created"


def test_labels_and_reviewers_are_added_also_to_a_request_that_is_open(project, hub, kept):
    kept(12)
    assert project.improve("pr", "--label=good first", "--label=a,b", "--draft").code == 0
    [pull] = hub.pulls
    assert (pull["added"]["labels"], pull["draft"]) == (["good first", "a,b"], True)
    assert project.improve("pr", "--reviewer=pat", "--reviewer=acme/qa").code == 0
    assert (pull["added"]["reviewers"], pull["added"]["team_reviewers"]) == (["pat"], ["qa"])

    hub.writes.clear()
    kept(15, continuing=True)
    project.improve("pr", "--label=good first")
    assert hub.writes == ["update"]

    hub.writes.clear()
    kept(18, continuing=True)
    project.improve("pr", "--label=a,b")  # which the last push did not name
    assert hub.writes == ["update"]
