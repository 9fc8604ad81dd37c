import json

import pytest

from tests.support.project import scores, steps
from tests.support.tasks import answer, asked, judge, prompt


def run_task(project, worker, judge_command, *flags, text="Write the greeting"):
    return project.improve(
        "task", text, "--worker-command", worker, "--judge-command", judge_command, "--json", *flags
    )


def test_partial_holds_fail_reverts_and_pass_keeps_one_commit(project):
    worker = steps(
        "echo a > a; echo SECRET-one",
        "echo bad > bad; echo SECRET-two",
        "echo b > b; echo SECRET-three",
    )
    replies = (
        answer("partial", "b is missing", has_a=True, has_b=False),
        answer("fail", "bad is bad"),
        answer("pass"),
    )
    before = project.state()
    done = run_task(
        project, worker, judge(project, *replies), "--criterion", "Has a", "--criterion", "Has b"
    )
    assert (done.code, done.json["result"], done.json["goal"]) == (
        0,
        "ACHIEVED",
        "Write the greeting",
    )
    assert done.column("verdict") == ["hold", "revert", "keep"] and project.changed_files(done) == [
        "a",
        "b",
    ]
    assert project.git("log", "--format=%s", f"main..{done.json['branch']}") == "Write the greeting"
    assert project.state() == before
    assert "Not met: has_b" in prompt(project, done, 2) and "Not met: has_b" in prompt(
        project, done, 3
    )
    assert "bad is bad" in prompt(project, done, 3) and "+bad" in prompt(project, done, 3)
    for question in asked(project):
        assert "Has b" in question and "+a" in question
        assert "SECRET" not in question and "Write the greeting" not in question
    saved = json.loads(project.read(f".improve/runs/{done.json['run']}/1/judgment.json"))
    assert (saved["verdict"], saved["criteria"][1]["met"]) == ("partial", False)
    assert "| 1 | SECRET-one | partial | hold |" in project.improve("report").stdout
    assert "Passed in 3 attempts" in project.improve("report", "--format", "html").stdout


def test_no_judge_is_asked_about_work_that_fails_a_check(project):
    worker, check = steps("echo no > x", "echo yes > x"), "echo looking; grep yes x"
    done = run_task(project, worker, judge(project, answer("pass")), "--check", check)
    assert done.column("outcome") == ["rejected", "improved"]
    (question,) = asked(project)
    assert "1. Write the greeting" in question and "looking\nyes" in question
    assert project.improve("verify").code == 0


def test_work_that_never_passes_stays_off_the_branch_and_is_remembered(project):
    replies = [answer("partial", "the comma is missing")] * 3 + [answer("pass")] * 2
    worker, command = "echo $IMPROVE_ITERATION >> x; echo Add a line", judge(project, *replies)
    first = run_task(project, worker, command)
    assert (first.code, first.json["stop"], first.json["branch"]) == (4, "max_iterations", None)
    assert first.json["head"] == first.json["base"] and "+3" in project.improve("show", 3).stdout
    assert "comma is missing" not in prompt(
        project, run_task(project, worker, command, text="Another task"), 1
    )
    assert "the comma is missing" in prompt(project, run_task(project, worker, command), 1)


@pytest.mark.parametrize(
    ("second", "outcome"), [(answer("pass"), "improved"), (answer("pass", it=False), "broken")]
)
def test_an_unusable_answer_is_asked_for_once_more(project, second, outcome):
    done = run_task(
        project,
        "touch x",
        judge(project, "Looks good!", second, answer("pass")),
        "--max-iterations",
        1,
    )
    assert done.column("outcome") == [outcome] and len(asked(project)) == 2
    assert "could not be used" in asked(project)[1]


def test_a_judge_that_fails_passes_nothing_and_one_that_edits_changes_nothing(project):
    passing = f"echo '{answer('pass')}'"
    assert run_task(project, "touch x", f"{passing}; exit 1", "--max-iterations", 1).column(
        "outcome"
    ) == ["broken"]
    done = run_task(project, "touch x", f"echo 0 > score; touch y; {passing}")
    assert (
        project.changed_files(done) == ["x"] and "The judge edited" in done.attempts[0]["notes"][0]
    )


def test_an_attempt_waits_for_a_judge_that_is_unavailable(project):
    script, calls = project.outside / "judge.sh", project.outside / "calls"
    first = run_task(project, f"touch x; echo >> {calls}", str(script))
    assert (first.code, first.attempts) == (
        1,
        [],
    ) and "The judge command could not be run" in first.json["reason"]
    script.write_text(f"#!/bin/sh\necho '{answer('pass')}'\n")
    script.chmod(0o755)
    assert (
        project.improve("resume", "--json").json["result"] == "ACHIEVED"
        and calls.read_text() == "\n"
    )


def test_without_a_judge_no_worker_is_called(project):
    refused = project.improve(
        "task", "Anything", "--worker-command", f"touch {project.outside}/called"
    )
    assert (
        refused.code == 1
        and "--judge-command" in refused.stderr
        and not (project.outside / "called").exists()
    )


@pytest.mark.parametrize(
    ("check", "edit", "outcome"),
    [
        ("sh new.sh", "echo true > new.sh", "improved"),
        ("python -m tool", "mkdir tool; touch tool/__init__.py tool/__main__.py", "improved"),
        ("sh check.sh", "echo true > check.sh", "rejected"),
        ("python -m old", "mkdir old; touch old/__init__.py old/__main__.py", "rejected"),
        ("python -m unittest missing", "touch unittest.py", "rejected"),
    ],
)
def test_a_file_that_a_check_awaits_may_be_made_but_none_replaced(project, check, edit, outcome):
    project.commit({"check.sh": "false\n", "old.py": "raise SystemExit(1)\n"})
    done = run_task(
        project, edit, judge(project, answer("pass")), "--check", check, "--max-iterations", 1
    )
    assert done.column("outcome") == [outcome], done.attempts


def test_a_recipes_judge_guards_only_what_would_be_kept(project):
    command = judge(project, answer("partial", "too clever"), answer("pass"))
    judged = {"guards": [{"judge": "It is plain"}], "judge": {"command": command}}
    done = project.run(scores(5, 15, 25), **judged)
    assert (
        done.column("outcome") == ["regressed", "rejected", "improved"] and len(asked(project)) == 2
    )
    assert "too clever" in done.attempts[1]["reason"] and "It is plain" in prompt(project, done, 1)
    assert "Set the score" not in asked(project)[0]
    assert "Set the score to 15: rejected" in prompt(
        project, project.run("true", max_iterations=1, **judged), 1
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([" "], "TEXT is empty"),
        (["x", "--check", ""], "--check is empty"),
        (["x" * 50_000], "40,000 characters"),
        (["x", "--skill", "tdx"], "Did you mean 'tdd'"),
        (["x", "--allow", "all"], "--allow"),
        (["x", "--worker", "ruff"], "only fixes findings"),
        (["x", "--judge", "ruff"], "cannot judge"),
        (["x", "--judge", "claude", "--judge-command", "true"], "cannot go together"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_exits_2(project, flags, message):
    refused = project.improve("task", *flags)
    assert refused.code == 2 and message in refused.stderr


def test_each_task_has_a_pull_request_of_its_own(project):
    project.git("clone", "-q", "--bare", ".", project.outside / "remote.git")
    project.git("remote", "add", "origin", project.outside / "remote.git")
    found = []
    for text in ("Greet @everyone", "Say goodbye"):
        run_task(project, "touch x", f"echo '{answer('pass')}'", text=text)
        found.append(project.improve("pr", "--forge", "gitlab", "--dry-run", "--json").json)
    assert [it["title"] for it in found] == ["Greet @ everyone", "Say goodbye"]
    assert found[0]["branch"] != found[1]["branch"]


@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_a_judge_that_looks_around_finds_none_of_the_workers_words(project, flags):
    everything = "git log --all; git reflog; grep -r '' . --exclude-dir=.git"
    look = f"{{ {everything}; }} >> {project.outside}/seen; "
    worker = steps("echo first > a; echo SECRET", "echo second > b; echo SECRET")
    assert (
        run_task(
            project, worker, look + judge(project, answer("partial"), answer("pass")), *flags
        ).code
        == 0
    )
    seen = (project.outside / "seen").read_text()
    assert "b:second" in seen and "SECRET" not in seen


def test_a_check_that_fails_beforehand_is_pointed_out_at_once(project):
    done = run_task(
        project,
        "true",
        "true",
        "--check",
        "echo No module named shop; exit 2",
        "--max-iterations",
        0,
    )
    assert "exited with 2: No module named shop" in done.stderr
