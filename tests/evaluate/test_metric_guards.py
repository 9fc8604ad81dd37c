"""Guards with a tolerance, against the baseline, and on a metric that varies."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.recipe.goal import MetricGuard
from tests.support.project import steps


def with_memory(project, wobble=0, noise="auto"):
    """The score is exact. Memory is what the file says, give or take `wobble`."""
    project.commit({"rss": "500\n"})
    calls = project.outside / "calls"
    jitter = f"((n * n * 7 + n * 3) % 41 / 20 - 1) * {wobble}"
    rss = f"awk -v n=$(wc -l < {calls}) '{{ print \"rss\", $1 + {jitter} }}' rss"
    command = f"echo >> {calls}; cat score; {rss}"
    patterns = {"score": r"^(\d+)$", "rss": r"^rss (\S+)"}
    return {"command": command, "patterns": patterns, "noise": noise}


def using(*amounts):
    """Each attempt gains a point, and uses this much memory."""
    gain = "echo $((10 + IMPROVE_ITERATION)) > score"
    return steps(*(f"{gain}; echo {amount} > rss" for amount in amounts))


@pytest.mark.parametrize(
    ("text", "written", "bound"),
    [
        ("rss <= best", "rss <= best", 200),
        ("rss<=Best+5%", "rss <= best + 5%", 210),
        ("rss ≥ baseline − 3", "rss >= baseline - 3", 97),
        ("rss < baseline - 10 %", "rss < baseline - 10%", 90),
        ("rss <= best + 0", "rss <= best", 200),
        ("rss <= 1,200", "rss <= 1200", 1200),
    ],
)
def test_a_guard_is_read_as_people_type_it(text, written, bound):
    guard = MetricGuard.parse(text)
    assert (str(guard), guard.bound(best=200, baseline=100)) == (written, bound)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("rss <= bets", "'bets' is not a limit. Write a number, 'best' or 'baseline'"),
        ("rss <= best * 1.05", "as in 'best + 5%'"),
        ("rss <= best + -3", "is not a limit"),
        ("rss <= best + 5 MB", "'5 MB' is not a number"),
        ("rss == best + 1", "'==' takes no tolerance"),
    ],
)
def test_a_mistaken_guard_says_how_to_write_it(project, text, problem):
    run = project.improve("run", project.recipe(measure=with_memory(project), guards=[text]))
    assert (run.code, problem in run.stderr) == (2, True), run.stderr


@given(st.text("best aline+-−%.0159e<=>", max_size=20))
def test_a_guard_is_refused_or_reads_back_the_same(limit):
    try:
        guard = MetricGuard.parse(f"rss <= {limit}")
    except ValueError:
        return
    assert MetricGuard.parse(str(guard)).bound(200, 100) == guard.bound(200, 100)


@pytest.mark.parametrize("wobble", [0, 2])
@pytest.mark.parametrize(
    ("against", "verdicts"),
    [("best", ["keep", "keep", "revert"]), ("baseline", ["keep", "revert", "revert"])],
)
def test_a_tolerance_adds_up_against_best_but_not_the_baseline(project, against, verdicts, wobble):
    guard = f"rss <= {against} + 10%"
    measure = with_memory(project, wobble)
    run = project.run(using(540, 580, 700), measure=measure, guards=[guard], max_iterations=3)
    assert run.column("verdict") == verdicts
    assert run.attempts[-1]["reason"].startswith(f"the guard '{guard}' does not hold: rss is ")


def test_the_baseline_is_remembered_through_a_resume(project):
    keys = {"measure": with_memory(project), "guards": ["rss <= baseline + 10%"]}
    project.run(using(540, 580), max_iterations=1, **keys)
    resumed = project.improve("resume", "--max-iterations", "2", "--json")
    assert resumed.attempts[1]["reason"].endswith("rss is 580 against 500")


@pytest.mark.parametrize("guard", ["rss <= best", "rss <= baseline", "rss <= 500"])
def test_a_noisy_guard_fails_only_when_it_is_clearly_broken(project, guard):
    measure = with_memory(project, wobble=5)
    run = project.run(using(500, 500, 500, 540), measure=measure, guards=[guard], max_iterations=4)
    assert run.column("outcome") == ["improved", "improved", "improved", "rejected"]
    assert (run.json["stop"], run.attempts[0]["interval"]) == ("max_iterations", None)
    assert "so its guard fails only if it is clearly broken" in run.json["notes"][0]


def test_a_metric_that_never_varied_must_hold_in_every_pair(project):
    project.commit({"score": "100\n"})
    calls = project.outside / "calls"
    count = f"echo >> {calls}; n=$(wc -l < {calls})"
    wrong = '[ -e changed ] && [ $n -gt 12 ] && echo "wrong 1" || echo "wrong 0"'
    command = f"{count}; echo $(($(cat score) + n % 3)); {wrong}"
    measure = {"command": command, "patterns": {"score": r"^(\d+)$", "wrong": r"wrong (\d)"}}
    worker = "touch changed; echo 150 > score"
    keys = {"goal": "maximize score", "guards": ["wrong <= best"], "max_iterations": 1}
    assert project.run(worker, measure=measure, **keys).column("outcome") == ["rejected"]


def test_tables_and_charts_show_a_guarded_metric(project):
    keys = {"measure": with_memory(project), "guards": ["rss <= best + 10%"], "max_iterations": 2}
    project.run(using(520, 540), **keys)
    report = project.improve("report").stdout
    assert "| # | Action | Score | Verdict | rss |" in report
    assert "| 12 | keep | 540 |" in report
    assert "line [500, 520, 540]" in report
    assert project.improve("report", "--format", "html").stdout.count("<figure") == 2


def test_a_guard_that_is_far_broken_by_some_inputs_fails(project):
    measure = with_memory(project, wobble=5)
    seen = project.outside / "seen"
    is_large = f"[ -e changed ] && echo >> {seen} && [ $(wc -l < {seen}) -ge 3 ]"
    measure["command"] = f"if {is_large}; then echo 5000 > rss; fi; {measure['command']}"
    keys = {"measure": measure, "guards": ["rss <= 600"], "max_iterations": 1}
    run = project.run("touch changed; echo 15 > score", **keys)
    assert re.search(r"does not hold: rss is (499|500)\d", run.attempts[0]["reason"])


def test_a_rare_small_step_that_the_baseline_never_showed_is_noise(project):
    measure = with_memory(project)
    steps_up = f"[ -e changed ] && mkdir {project.outside}/once 2> /dev/null"
    measure["command"] = f"{measure['command']}; if {steps_up}; then echo rss 500.2; fi"
    worker = steps("touch changed; echo 15 > score", "echo 16 > score; echo 510 > rss")
    run = project.run(worker, measure=measure, guards=["rss <= best"], max_iterations=2)
    assert run.column("outcome") == ["improved", "rejected"]


def test_an_equation_on_a_metric_that_varies_is_refused_at_the_baseline(project):
    measure = with_memory(project, wobble=5, noise="sample")
    done = project.improve("run", project.recipe("true", measure=measure, guards=["rss == best"]))
    assert (done.code, "since rss varies at the baseline" in done.stderr) == (1, True)


def test_verify_does_not_hold_a_whole_branch_to_one_keeps_tolerance(project):
    keys = {"measure": with_memory(project), "guards": ["rss <= best + 10%"], "max_iterations": 2}
    project.run(using(540, 580), **keys)
    done = project.improve("verify")
    assert (done.code, "is for one keep at a time" in done.stdout) == (0, True)


def test_jobs_measure_a_noisy_guard_one_attempt_at_a_time(project):
    measure = with_memory(project, wobble=5)
    busy = project.outside / "busy"
    alone = f"mkdir {busy} || touch {project.outside}/shared; sleep 0.05; rmdir {busy}"
    measure["command"] = f"{alone}; {measure['command']}"
    project.run(
        using(500, 500), "--jobs", 2, measure=measure, guards="rss <= best", max_iterations=2
    )
    assert not (project.outside / "shared").exists()
