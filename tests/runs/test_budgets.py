import os
from pathlib import Path

import pytest

from tests.support.project import hang, scores, steps

# Stands in for Claude Code's bill only; tests/workers runs the real program.
BILLING = """#!/bin/sh
echo "$@" | sed 's/.*--max-budget-usd //' >> {outside}/budgets
bill() {{ echo '{{"type": "result", "total_cost_usd": 0.4, "result": "Raise it"}}'; exit; }}
trap bill INT
echo $((10 + IMPROVE_ITERATION)) > score
{then}
bill
"""


@pytest.fixture
def paid(project, monkeypatch):
    def install(then=""):
        (program := project.outside / "claude").write_text(
            BILLING.format(outside=project.outside, then=then)
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{project.outside}:{os.environ['PATH']}")
        return {"use": "claude"}

    return install


@pytest.fixture
def waits(monkeypatch):
    taken = []
    monkeypatch.setattr("improve.process.Shell.sleep", lambda _, seconds: taken.append(seconds))
    return taken


def test_max_cost_is_checked_before_each_call_and_passed_on(project, paid):
    run = project.run(paid(), "--max-cost", "$1")
    assert (run.json["stop"], run.json["cost_usd"], run.column("cost_usd")) == (
        "max_cost",
        1.2,
        [0.4] * 3,
    )
    assert (project.outside / "budgets").read_text().split() == ["1.0000", "0.6000", "0.2000"]
    assert project.improve("resume", "--json", "--max-cost", 1.5).json["cost_usd"] == 1.6


def test_auto_says_who_it_is_before_spending_and_the_report_totals_the_cost(project, paid):
    paid()
    run = project.improve("run", project.recipe(max_cost=5, goal="score >= 12"))
    assert run.stderr.index("auto is claude, which may spend up to $5.00") < run.stderr.index(
        "baseline"
    )
    assert "- claude: 2 calls, \\$0.80" in run.stdout
    assert "0.4 per point of score gained" in run.stdout


def test_what_a_killed_call_spent_is_counted_on_resume(project, paid):
    with project.hanging("run", project.recipe(paid(hang(project)), max_cost=0.8)) as (process, _):
        process.kill()
    resumed = project.improve("resume", "--json")
    assert (resumed.json["cost_usd"], len(resumed.attempts)) == (0.8, 1)


def test_a_worker_that_reports_no_cost_is_pointed_out_at_the_start(project):
    run = project.run(
        'echo 20 > score; echo "$IMPROVE_MAX_COST ${IMPROVE_MAX_TIME:+time}"',
        max_cost=2,
        max_time="1h",
    )
    assert run.stderr.index("cannot be held") < run.stderr.index("baseline")
    assert (run.json["cost_usd"], run.column("action")) == (None, ["2.0 time"])


def test_max_time_cuts_a_command_short_and_covers_resumes(project):
    run = project.run(steps("echo 15 > score", f"{hang(project)}; echo 20 > score"), max_time=5)
    assert (run.json["stop"], run.code, run.column("verdict")) == ("max_time", 3, ["keep"])
    assert project.improve("resume").code == 3
    assert project.improve("resume", "--max-time", "1h").code == 0


def test_a_worker_that_times_out_has_failed(project):
    run = project.run({"command": "echo 20 > score; sleep 60", "timeout": 0.3}, max_iterations=1)
    assert (run.column("outcome"), run.json["branch"]) == (["failed"], None)


def test_a_busy_worker_is_waited_for_and_makes_no_attempt(project, waits):
    calls = project.outside / "calls"
    busy = (
        f"echo >> {calls}; test $(wc -l < {calls}) -gt 4 || {{ touch half; exit 75; }}; "
        "echo 20 > score"
    )
    run = project.run(busy, stall=1)
    assert (waits, run.column("verdict"), project.changed_files(run)) == (
        [1, 2, 4, 8],
        ["keep"],
        ["score"],
    )


def test_the_wait_has_a_ceiling(project, waits):
    run = project.run("exit 75")
    assert (run.code, run.attempts, max(waits)) == (1, [], 300)
    assert 3300 < sum(waits) <= 3600


def test_the_wait_ends_with_max_time(project):
    run = project.run("exit 75", max_time=4)
    assert (run.json["stop"], run.attempts) == ("max_time", [])


def test_tolerate_builds_on_a_worse_attempt_and_keeps_both_as_one_commit(project):
    run = project.run(
        steps("echo 5 > score; touch part", "exit 1", "test -e part && echo 20 > score"), tolerate=1
    )
    assert run.column("verdict") == ["hold", "revert", "keep"]
    assert (project.git("rev-parse", f"{run.json['head']}^"), project.changed_files(run)) == (
        run.json["base"],
        ["part", "score"],
    )


def test_holds_that_lead_nowhere_are_dropped_and_are_no_stall(project):
    run = project.run(
        steps(*(f"echo {n} > score" for n in (5, 6, 7)), "cat score"), tolerate=2, stall=2
    )
    assert run.column("verdict") == ["hold", "hold", "revert", "revert"]
    assert (run.column("action")[-1], run.json["branch"]) == ("10", None)


def test_a_person_can_overrule_on_the_record(project):
    recipe = project.recipe(scores(15, 5, "x", 20))
    run = project.improve("run", recipe, "--interactive", "--json", input="r\nwhat\nk\nk\n")
    assert "+15\nimproved: score 10 → 15\nSuggested: keep" in run.stderr
    assert run.column("verdict") == ["revert", "keep", "revert"]
    assert (run.column("overruled"), run.code) == (["keep", "revert", None], 130)
    assert "a person overruled the suggested revert" in project.log()[2]["reason"]
    assert "a person overruled" in project.git("log", "-1", run.json["head"])
    assert project.improve("resume", "--interactive", input="\n").code == 0


KEYS = {"ANTHROPIC_API_KEY": "model-key-5551234", "GITHUB_TOKEN": "forge-token-5551234"}


@pytest.fixture
def keys(monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("env", "seen"), [({}, ""), ({"GITHUB_TOKEN": "$GITHUB_TOKEN"}, KEYS["GITHUB_TOKEN"])]
)
def test_only_the_worker_gets_keys_unless_the_recipe_passes_them(project, keys, env, seen):
    def look(who):
        return f'printf %s "$ANTHROPIC_API_KEY$GITHUB_TOKEN" > {project.outside}/{who}'

    measure = {"command": f"{look('measure')}; cat score", "patterns": {"score": r"(\d+)"}}
    project.run(
        f"{look('worker')}; echo 20 > score",
        measure=measure,
        guards=[{"run": look("guard")}],
        env=env,
    )
    found = [(project.outside / who).read_text() for who in ("measure", "guard", "worker")]
    assert found == [seen, seen, "".join(KEYS.values())]


def test_a_keys_value_is_written_nowhere(project, keys):
    measure = {"command": "env; cat score", "patterns": {"score": r"^(\d+)$"}}
    shout = f"echo {KEYS['ANTHROPIC_API_KEY']} $GITHUB_TOKEN $OPENAI_API_KEY"
    worker = steps(
        f"echo 20 > score; {shout} | tee leak.txt",
        f"{shout} >&2; exit 1",
        f"echo 20 > score; {shout}",
    )
    env = {"GITHUB_TOKEN": "$GITHUB_TOKEN", "OPENAI_API_KEY": "spelt-out-5551234"}
    run = project.run(worker, measure=measure, env=env, max_iterations=2)
    assert run.column("reason")[0].startswith("secrets: leak.txt:1 holds the value of")
    resumed = project.improve("resume", "--max-iterations", 3)
    assert "[ANTHROPIC_API_KEY] [GITHUB_TOKEN]" in resumed.stderr
    shown = [project.improve("show", 1, *flag).stdout for flag in ([], ["--patch"])]
    stored = [
        path.read_text(errors="replace")
        for path in [*Path(".improve").rglob("*.*"), Path("loop-log.tsv")]
    ]
    assert "5551234" not in "".join(
        [run.stdout, run.stderr, resumed.stderr, *shown, *stored, project.git("log", "--all")]
    )
