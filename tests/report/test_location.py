import asyncio
import re
import shutil

import pytest

from improve.mcp import server
from tests.support.project import scores
from tests.support.tasks import task, write_plan

LOSSES = {
    "deleted": ["branch -D {branch}"],
    "renamed": ["branch -m {branch} other"],
    "reset": ["branch -f {branch} main"],
    "reused": ["commit --allow-empty -m Other", "branch -f {branch} main"],
    "hidden by a tag": ["tag {branch} main"],
}


def lose(project, how, branch):
    for command in LOSSES[how]:
        project.git(*command.format(branch=branch).split())


def advised(text):
    return set(re.findall(r"git merge ([\w/-]+)", text))


def reports(project):
    return [project.improve("report", "--format", form).stdout for form in ("md", "html")]


@pytest.mark.parametrize("how", LOSSES)
def test_every_view_advises_the_commit_once_the_branch_has_lost_the_work(project, how):
    run = project.run(scores(20)).json
    lose(project, how, run["branch"])
    resumed = project.improve("resume", "--report", "again.md")
    views = [resumed.stdout, resumed.stderr, project.read("again.md"), *reports(project)]
    views.append(asyncio.run(server.server.call_tool("report", {})).content[0].text)
    for view in views:
        assert advised(view) == {run["head"]}
        assert f"improve/{run['run']}" not in view
    assert "The work is 1 commit. To take it:" in resumed.stderr
    assert project.improve("report", "--format", "json").json == run | {"branch": None}
    project.git("merge", "--no-edit", run["head"])
    assert project.read("score") == "20\n"


def test_a_branch_that_has_gained_commits_is_still_advised(project):
    run = project.run(scores(20)).json
    project.git("switch", "-q", run["branch"])
    project.commit({"more": "work\n"})
    project.git("switch", "-q", "main")
    assert advised(project.improve("resume").stderr) == {run["branch"]}


@pytest.mark.parametrize(
    ("start", "place"), [("main", "`main`"), ("--detach", "the detached HEAD")]
)
def test_work_that_has_left_the_checkout_is_offered_as_a_commit(project, start, place):
    project.git("switch", "-q", start)
    run = project.run(scores(20), "--in-place").json
    assert f", on {place}\n" in project.improve("report").stdout
    project.git("reset", "-q", "--hard", run["base"])
    for view in [project.improve("resume").stderr, *reports(project)]:
        assert advised(view) == {run["head"]}


def test_an_in_place_run_that_has_not_ended_names_its_branch(project):
    project.run(scores(20), "--in-place")
    (journal,) = project.root.glob(".improve/runs/*/journal.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    assert ", on `main`\n" in project.improve("report").stdout


def test_a_journal_without_its_repository_still_has_a_report(project):
    run = project.run(scores(20)).json
    shutil.rmtree(project.root / ".git")
    assert advised(project.improve("report").stdout) == {run["head"]}


@pytest.mark.parametrize("how", ["deleted", "reused"])
def test_a_plans_report_advises_the_commit_once_the_branch_has_lost_the_work(project, how):
    write_plan(project, task("a"))
    worked = project.improve("work", "--worker-command", "touch a", "--json").json
    assert advised(project.improve("report").stdout) == {"plan"}
    lose(project, how, "plan")
    for view in reports(project):
        assert advised(view) == {worked["head"]}
    assert project.improve("report", "--format", "json").json["branch"] is None
    refused = project.improve("resume")
    assert not advised(refused.stderr) and worked["head"][:12] in refused.stderr


def assert_said_to_be_on_main(project):
    markdown, page = reports(project)
    assert ", on `main`\n" in markdown
    assert not advised(markdown + page)
    assert project.improve("report", "--format", "json").json["branch"] == "main"


def test_work_that_was_rebased_in_place_is_still_on_its_branch(project):
    run = project.run(scores(15, 20), "--in-place").json
    project.git("switch", "-q", "-c", "upstream", run["base"])
    project.commit({"more": "work\n"})
    project.git("rebase", "-q", "upstream", "main")
    assert_said_to_be_on_main(project)
    project.git("switch", "-q", "upstream")
    assert_said_to_be_on_main(project)


@pytest.mark.parametrize("taking", ["merge --no-edit {head}", "cherry-pick {base}..{head}"])
def test_work_that_was_taken_is_not_offered_again(project, taking):
    run = project.run(scores(15, 20)).json
    project.commit({"more": "work\n"})
    project.git(*taking.format(**run).split())
    lose(project, "deleted", run["branch"])
    assert_said_to_be_on_main(project)
    assert "The work is 2 commits on main.\n" in project.improve("resume").stderr


def test_work_that_was_taken_in_part_is_still_offered(project):
    run = project.run(scores(15, 20)).json
    project.commit({"more": "work\n"})
    project.git("cherry-pick", f"{run['head']}^")
    lose(project, "deleted", run["branch"])
    assert advised(project.improve("report").stdout) == {run["head"]}


def test_a_plans_report_names_its_branch_until_the_work_is_merged(project):
    write_plan(project, task("a"))
    worked = project.improve("work", "--worker-command", "touch a", "--json").json
    assert advised(project.improve("report", worked["run"]).stdout) == {"plan"}
    project.git("merge", "--no-edit", "plan")
    project.git("branch", "-d", "plan")
    assert_said_to_be_on_main(project)
