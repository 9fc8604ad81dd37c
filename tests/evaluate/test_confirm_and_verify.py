import shutil

import pytest

from tests.support.project import scores, steps


def reads(command):
    return {"measure": {"command": command, "patterns": {"score": r"^(\d+)$"}, "noise": "none"}}


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_goal_that_rests_on_something_no_commit_holds_is_unconfirmed(project, flags):
    doctored = reads(
        "mkdir -p out.local/.cache; touch out.local/.cache/made; "
        "cat out.local/.cache/score 2>&- || cat score"
    )
    run = project.run("echo 99 > out.local/.cache/score; date > notes.txt", *flags, **doctored)
    assert (run.code, run.json["result"], run.json["stop"]) == (3, "PARTIAL", "unconfirmed")
    assert "score was 10" in run.json["reason"]
    shutil.rmtree("out.local", ignore_errors=True)
    assert (
        "the run reported 10 → 99, and measuring again gives 10 → 10"
        in project.improve("verify").stdout
    )


def test_a_guard_that_passed_by_luck_is_unconfirmed(project):
    flaky = f"grep -q 10 score || mkdir {project.outside}/once"
    assert project.run(scores(20), guards=[{"run": flaky}]).json["stop"] == "unconfirmed"


def test_a_setup_that_fails_for_outside_reasons_leaves_the_confirmation_to_a_resume(project):
    outage = project.outside / "outage"
    assert (
        project.run(f"touch {outage}; echo 20 > score", setup=f"test ! -e {outage}").json["stop"]
        == "error"
    )
    outage.unlink()
    assert project.improve("resume").code == 0


def test_an_overruled_keep_reports_its_true_holdout(project):
    project.commit({"other": "5\n"})
    recipe = project.recipe(
        "echo 15 > score; echo 1 > other", holdout=reads("cat other")["measure"], max_iterations=1
    )
    assert "Holdout: 5 → 1." in project.improve("run", recipe, "--interactive", input="k\n").stdout


def test_a_project_that_is_tied_to_its_path_is_confirmed_where_it_is(project):
    assert project.run(scores(20), "--in-place", **reads(f"cat {project.root}/score")).code == 0


def test_a_guard_that_asks_for_more_than_best_blocks_neither_baseline_nor_confirmation(project):
    assert project.run(scores(20), guards=["score > best"]).code == 0


@pytest.mark.parametrize("values", [(15, 20), (15,), (1,)])
def test_an_honest_run_verifies(project, values):
    project.run(scores(*values), max_iterations=len(values))
    before = project.state()
    verified = project.improve("verify", "--json")
    assert (verified.code, verified.json["verified"], project.state()) == (0, True, before)
    assert verified.json["after"] == {"score": max(10, *values)}


@pytest.mark.parametrize(
    ("files", "flags", "failure"),
    [
        ({"score": "15\n"}, [], None),
        ({"score": "15\n"}, ["--require", "goal"], "the goal score >= 20 does not hold"),
        ({"notes.txt": "x"}, [], "there is no gain"),
        ({"notes.txt": "x"}, ["--require", "nothing"], None),
        ({"broken": "x"}, ["--require", "nothing"], "the guard"),
        ({"score": "5\n"}, ["--require", "nothing"], "score 10 → 5"),
        ({"score": "oops\n"}, [], "no value for score"),
        ({"score": "25\n", "CLAUDE.md": "x"}, [], "scope: CLAUDE.md is protected"),
    ],
)
def test_any_branch_can_be_audited(project, files, flags, failure):
    project.git("switch", "-qc", "theirs")
    project.commit(files)
    project.git("switch", "-q", "main")
    project.commit({"score": "50\n"})
    recipe = project.recipe(guards=[{"run": "test ! -e broken"}])
    audit = project.improve(
        "verify", "--recipe", recipe, "--base", "main", "--head", "theirs", *flags
    )
    assert (audit.code, audit.stdout.startswith("NOT")) == (int(bool(failure)), bool(failure))
    assert (failure or "score 10 → ") in audit.stdout


@pytest.mark.parametrize(
    "flags", [["--base", "main"], ["--recipe", "lint"], ["--recipe", "lint", "--base", "nowhere"]]
)
def test_verify_refuses_half_a_claim(project, flags):
    assert project.improve("verify", *flags).code == 2


def test_a_waived_check_is_named_in_the_report_and_a_refusal_reaches_the_next_prompt(project):
    project.commit({"a.py": "x = 1\n"})
    worker = steps("echo 20 > score; echo 'y = (' >> a.py", f"cat > {project.outside}/prompt")
    assert project.run(worker, max_iterations=2).column("reason")[0].startswith("syntax: a.py:2 ")
    assert "syntax: a.py:2" in (project.outside / "prompt").read_text()
    assert project.run(worker, allow="syntax").code == 0
    assert "Checks waived: syntax." in project.improve("report").stdout
