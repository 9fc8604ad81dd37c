import json
import signal

import pytest

from improve.tasks import plan_file
from improve.workers.base import Bill
from improve.workers.command import CommandWorker
from tests.support.project import hang
from tests.support.tasks import answer, asked, judge, statuses, task, write_plan

MAKE = "touch $IMPROVE_TASK; echo Touch $IMPROVE_TASK"


def work(project, worker=MAKE, *flags):
    return project.improve("work", "--worker-command", worker, "--json", *flags)


def commits(project):
    return project.git("log", "--reverse", "--format=%s", "main..plan").split("\n")


def test_a_blocked_task_takes_its_dependants_along_and_a_retry_frees_them(project):
    project.commit(
        {
            "CLAUDE.md": "Use tabs.\n",
            ".claude/skills/house/SKILL.md": "---\nname: house\n---\nBe brief.\n",
        }
    )
    write_plan(
        project,
        task("late", dependencies=["first"], skills=["tdd", "house"], priority=1, dependancies=[]),
        task("hard", priority=3),
        task("after", dependencies=["hard"]),
        task("first", priority=2, notes="Mind the gap"),
    )
    done = work(
        project,
        f"cat > {project.outside}/$IMPROVE_TASK; test $IMPROVE_TASK = hard || {{ {MAKE}; }}",
    )
    assert (done.code, done.json["result"], done.json["branch"]) == (3, "PARTIAL", "plan")
    assert statuses(project) == {
        "late": "done",
        "hard": "blocked",
        "after": "blocked",
        "first": "done",
    }
    assert [item["attempts"] for item in done.json["tasks"]] == [1, 3, 0, 1]
    assert (
        commits(project) == ["first: Make first", "late: Make late"]
        and "Did you mean 'dependencies'" in done.stderr
    )
    assert project.git("branch", "--format=%(refname:short)").split() == ["main", "plan"]
    told = (project.outside / "late").read_text()
    assert all(
        text in told
        for text in ("Use tabs.", "Be brief.", "Work test first", "Mind the gap", "Touch first")
    )
    assert "| hard | Make hard | blocked |" in project.improve("report").stdout
    assert "2 of 4 tasks done" in project.improve("report", "--format", "html").stdout
    assert work(project).json["iterations"] == []
    again = work(project, MAKE, "--retry")
    assert (again.code, len(commits(project)), set(statuses(project).values())) == (0, 4, {"done"})


def test_a_recipe_task_is_one_commit_and_its_criteria_judge_the_whole(project):
    recipe, raising = project.recipe(), "echo $(($(cat score) + 5)) > score"
    write_plan(
        project,
        {"id": "R", "title": "Score", "recipe": recipe, "acceptance_criteria": ["It is even"]},
    )
    done = work(project, raising, "--judge-command", judge(project, answer("pass")))
    assert (done.code, commits(project), project.git("show", "plan:score")) == (
        0,
        ["R: Score"],
        "20",
    )
    (question,) = asked(project)
    assert "-10\n+20" in question


def test_a_recipe_that_falls_short_or_cannot_be_measured_blocks_only_its_task(project):
    project.write(
        {"broken.yaml": "goal: n > 1\nmeasure: {command: 'false', patterns: {n: '(1)'}}\n"}
    )
    short, broken = (
        {"id": name, "title": name, "recipe": path}
        for name, path in [("S", project.recipe()), ("B", "broken.yaml")]
    )
    write_plan(project, short, broken, task("A"))
    work(project, f"echo 11 > score; {MAKE}", "--max-iterations", 1)
    assert statuses(project) == {"S": "blocked", "B": "blocked", "A": "done"} and commits(
        project
    ) == ["A: Make A"]


@pytest.mark.parametrize(
    ("signum", "command"), [(signal.SIGKILL, "work"), (signal.SIGINT, "resume")]
)
def test_work_that_is_cut_short_goes_on_without_paying_twice(project, signum, command):
    write_plan(project, task("A"), task("B", checks=[f"test -e B && {hang(project)}"]), task("C"))
    flags = ["--worker-command", f"echo $IMPROVE_TASK >> {project.outside}/calls; {MAKE}"]
    with project.hanging("work", *flags) as (process, _):
        assert "Another `improve work`" in work(project).stderr
        process.send_signal(signum)
        assert process.wait() == (130 if signum == signal.SIGINT else -9)
    assert statuses(project) == {"A": "done", "B": None, "C": None}
    done = project.improve(command, *flags * (command == "work"), "--json")
    assert (done.code, (project.outside / "calls").read_text().split()) == (0, ["A", "B", "C"])
    assert len(commits(project)) == 3 and [item["attempts"] for item in done.json["tasks"]] == [
        1,
        1,
        1,
    ]


def test_a_crash_between_the_branch_and_the_file_does_no_task_twice(project, monkeypatch):
    write_plan(project, task("A"))
    with monkeypatch.context() as patch:
        patch.setattr(plan_file, "set_statuses", lambda *_: open("/dev/null/full"))  # noqa: SIM115
        assert work(project).code == 1
    assert work(project, "false").code == 0 and commits(project) == ["A: Make A"]


def test_a_persons_edit_during_the_work_survives_and_the_workers_does_not(project):
    write_plan(project, task("A"))
    project.commit()
    edit = f"sed -i.local 's/Make A/Renamed/' {project.root}/tasks.json; echo '{{}}' > tasks.json"
    assert work(project, f"{edit}; {MAKE}").code == 0
    assert (
        "Renamed" in project.read("tasks.json")
        and project.git("diff", "--name-only", "main", "plan") == "A"
    )


def test_time_covers_the_plan_and_an_unavailable_worker_blocks_nothing(project):
    write_plan(project, task("A"), task("B"))
    assert work(project, "no-such-program").code == 1
    late = work(project, "sleep 30", "--max-time", 1)
    assert (late.code, late.json["stop"], statuses(project)) == (
        4,
        "max_time",
        {"A": None, "B": None},
    )


@pytest.mark.parametrize(
    ("second", "fields", "code", "message"),
    [
        (task("B", dependencies=["B"]), {}, 2, "B → B"),
        (task("B", skills=["nope"]), {}, 2, "task B: There is no skill"),
        (task("B", recipe="lnt"), {}, 2, "task B: There is no recipe"),
        (task("B", acceptance_criteria=["x"]), {}, 1, "need a judge"),
        (task("B"), {"branch": "main"}, 1, "is checked out"),
        (task("B"), {"branch": "main/x"}, 2, "beside main"),
        (task("B"), {"branch": "a..b"}, 2, "not a name"),
        (task("B"), {"branch": "-x"}, 2, "not a name"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_before_any_call(project, second, fields, code, message):
    write_plan(project, task("A"), second, **fields)
    refused = work(project, f"touch {project.outside}/called")
    assert (
        refused.code == code
        and message in refused.stderr
        and not (project.outside / "called").exists()
    )


def test_the_planner_changes_nothing_runs_nothing_and_overwrites_nothing(project):
    check = f"touch {project.outside}/ran\rtrue"
    good = (
        "Here it is:\n```json\n"
        + json.dumps({"tasks": [task("T1", checks=[check], status="done", why="x")]})
        + "\n```"
    )
    planner = "echo 0 > score; " + judge(
        project, json.dumps({"tasks": [task("T1", dependencies=["T9"])]}), good
    )
    planned = project.improve("plan", "Tidy up", "--planner-command", planner)
    assert (
        planned.code == 0
        and r"ran\rtrue" in planned.stdout
        and "T1 depends on T9" in asked(project)[1]
    )
    written = json.loads(project.read("tasks.json"))
    assert (written["goal"], written["branch"]) == ("Tidy up", "improve/plan-tidy-up")
    assert (written["tasks"][0]["status"], written["tasks"][0]["why"]) == ("pending", "x")
    assert project.read("score") == "10\n" and not (project.outside / "ran").exists()
    assert (
        project.improve("plan", "Again", "--planner-command", planner).code == 2
        and len(asked(project)) == 2
    )
    assert project.improve("plan", "Again", "--planner-command", "echo no", "--force").code == 1
    assert json.loads(project.read("tasks.json")) == written


def test_a_deleted_branch_is_missed_unless_its_work_was_taken(project):
    write_plan(project, task("A"))
    head = work(project).json["head"]
    project.git("branch", "-D", "plan")
    for refused in (work(project), project.improve("resume")):
        assert refused.code == 1 and f"git branch plan {head[:12]}" in refused.stderr
    project.commit({"A": ""})  # as a squash would
    assert work(project).code == 0


def test_a_merged_branch_goes_on_from_the_last_commit(project):
    second = task("B", checks=["test -e B -a -e mine"], status="blocked")
    write_plan(project, task("A"), second, branch="improve/plan")
    work(project)
    project.git("merge", "improve/plan")
    project.commit({"mine": ""})
    assert work(project, MAKE, "--retry").code == 0


@pytest.mark.parametrize("edit", ["s/test -e A/test -e other/", "s/pending/blocked/"])
def test_a_task_that_is_edited_while_it_runs_is_not_done_on_its_old_terms(project, edit):
    write_plan(project, task("A", status="pending"))
    done = work(
        project, f"sed -i.old '{edit}' {project.root}/tasks.json; {MAKE}", "--max-iterations", 1
    )
    assert (statuses(project), done.json["branch"]) == (
        {"A": "blocked"},
        None,
    ) and "was edited" in done.stderr


def test_a_task_with_nothing_to_do_says_how_to_go_on(project):
    write_plan(project, task("A", checks=["true"]))
    assert "set the task's status to done" in work(project, "true", "--max-iterations", 1).stderr


def test_a_new_budget_does_not_count_what_the_unfinished_task_has_spent(project, monkeypatch):
    monkeypatch.setattr(CommandWorker, "bill", lambda *_: Bill(1))
    write_plan(project, task("A"))
    assert work(project, "true", "--max-cost", 1).json["stop"] == "max_cost"
    assert work(project, "true", "--max-cost", 1).json["tasks"][0]["attempts"] == 2


@pytest.mark.parametrize("invented", [{"skills": ["nope"]}, {"recipe": "nope"}])
def test_a_planner_may_not_invent_a_skill_or_recipe(project, invented):
    planner = judge(
        project, json.dumps({"tasks": [task("A", **invented)]}), json.dumps({"tasks": [task("A")]})
    )
    assert (
        project.improve(
            "plan", "Go", "--planner-command", planner, "--output", "score/plan.json"
        ).code
        == 2
    )
    assert (
        project.improve("plan", "Go", "--planner-command", planner).code == 0
        and "'nope'" in asked(project)[1]
    )


def test_the_report_is_written_through_a_link(project):
    write_plan(project, task("first"))
    link, target = project.outside / "link.md", project.outside / "target.md"
    target.write_text("old")
    link.symlink_to(target)
    assert work(project, MAKE, "--report", str(link)).code == 0
    assert link.is_symlink() and "1 of 1 task done" in target.read_text()


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([" "], "GOAL is empty."),
        (["Go", "--planner", "claude", "--planner-command", "x"], "--planner and --planner-comm"),
        (["Go", "--planner-command", " "], "--planner-command: expected"),
        (["Go", "--planner-command", "x", "--model", "m"], "--model: this planner takes no"),
        (["Go", "--planner", "ruff"], "an agent or --planner-command."),
        (["Go", "--planner", "CONTEXT"], "--planner: there is no 'CONTEXT'."),
        (["Go", "--output", "score/TEXT--worker"], "score/TEXT--worker cannot be written."),
    ],
)
def test_plan_names_its_own_flags_and_quotes_the_user_exactly(project, args, said):
    refused = project.improve("plan", *args)
    assert refused.code == 2
    assert said in refused.stderr
