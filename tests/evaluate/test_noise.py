import pytest

from benchmarks.noise import Machine, simulate
from improve.measure.noise import calibrate, student_quantile
from tests.support.project import scores, steps

# The score, give or take up to 2, from a sequence that is the same in every test.
WOBBLE = (
    "echo >> {calls}; awk -v n=$(wc -l < {calls}) '{{ print $1 + (n * n * 7 + n * "
    "3) % 41 / 10 - 2 }}' {file}"
)


def noisy(project, file="score", **keys):
    command = WOBBLE.format(calls=project.outside / f"calls-{file}", file=file)
    return {"command": command, "patterns": {"score": r"^([\d.]+)$"}, **keys}


def calls(project):
    return (project.outside / "calls-score").read_text().count("\n")


@pytest.mark.parametrize(
    ("probability", "freedom", "expected"),
    [(0.975, 1, 12.706), (0.975, 2, 4.303), (0.975, 9, 2.262), (0.999, 10, 4.144)],
)
def test_quantiles_match_the_tables(probability, freedom, expected):
    assert student_quantile(probability, freedom) == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize("machine", [Machine(), Machine(wave=0.1)])
def test_luck_is_refused_and_gains_are_kept(machine):
    assert simulate(machine, 0, runs=80)[0] <= 0.02
    kept, measurements = simulate(machine, 0.05, runs=80)
    assert (kept >= 0.95, measurements <= 10.5) == (True, True)


def test_a_cold_first_run_is_not_taken_for_noise():
    noise = calibrate([3, 1.01, 0.99, 1, 1.02, 0.98])
    assert (noise.warms_up, noise.spread < 0.02) == (True, True)


@pytest.mark.parametrize(("noise", "at_the_baseline"), [("auto", 3), ("none", 1)])
def test_an_exact_metric_costs_one_measurement_per_attempt(project, noise, at_the_baseline):
    measure = {
        "command": f"echo >> {project.outside}/calls-score; cat score",
        "patterns": {"score": r"(\d+)"},
    }
    project.run(scores(11, 5, 12), measure=measure | {"noise": noise}, max_iterations=3)
    assert calls(project) == at_the_baseline + 3 + 1  # and the confirmation


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_noisy_metric_is_compared_in_pairs_and_reported_with_an_interval(project, flags):
    project.commit({"score": "100\n"})
    worker = steps(
        "date > notes.txt", "echo 80 > score", "echo 110 > score", "touch other", "echo 130 > score"
    )
    run = project.run(worker, *flags, goal="score >= 120", measure=noisy(project))
    assert run.column("outcome") == ["unchanged", "regressed", "improved", "unchanged", "improved"]
    assert (run.json["result"], "within noise" in run.column("reason")[0]) == ("ACHIEVED", True)
    low, high = run.attempts[-1]["interval"]
    assert low < 130 < high
    report = project.improve("report").stdout
    assert "at 95%, from 3 pairs" in report
    assert "Measured again at the end: " in report
    assert project.git("status", "--porcelain") == "?? loop-log.tsv"


@pytest.mark.parametrize(
    ("goal", "values", "outcomes"),
    [
        ("minimize score", (-50, -500, 10**9), ["improved", "improved", "regressed"]),
        ("score == 200", (300, 250, 150), ["unchanged", "improved", "unchanged"]),
    ],
)
def test_noise_across_zero_and_round_a_target(project, goal, values, outcomes):
    project.commit({"score": "100\n"})
    measure = noisy(project) | {"patterns": {"score": r"^(\S+)$"}}
    assert (
        project.run(scores(*values), goal=goal, measure=measure, max_iterations=3).column("outcome")
        == outcomes
    )


def test_a_lucky_best_is_not_the_score_to_beat(project):
    """The machine is kind during the baseline, and then slows down for good."""
    project.commit({"score": "100\n"})
    measure = noisy(project)
    measure["command"] += (
        f" | awk -v slow=$(cat {project.outside}/slow || echo 0) '{{ print $1 - slow }}'"
    )
    run = project.run(
        f"echo 30 > {project.outside}/slow; echo 110 > score",
        goal="maximize score",
        measure=measure,
        stall=1,
    )
    assert run.column("verdict") == ["keep", "revert"]
    assert run.attempts[0]["delta"] == pytest.approx(10, abs=3)


@pytest.mark.parametrize("is_noisy", [False, True])
def test_a_holdout_must_not_get_worse_and_is_in_no_prompt(project, is_noisy):
    project.commit({"secret-set": "777\n"})
    holdout = (
        noisy(project, "secret-set")
        if is_noisy
        else {"command": "cat secret-set", "patterns": {"score": r"(\d+)"}}
    )
    look = f"echo Tune it; cat >> {project.outside}/prompts"
    worker = steps(
        f"{look}; echo 15 > score; echo 555 > secret-set",
        f"{look}; echo 12 > score",
        f"{look}; echo 20 > score",
    )
    run = project.run(worker, holdout=holdout)
    assert run.column("outcome") == ["rejected", "improved", "improved"]
    assert "The holdout: 77" in run.attempts[0]["notes"][0]
    assert "Holdout: 77" in project.improve("report").stdout
    prompts = (project.outside / "prompts").read_text()
    assert not any(word in prompts for word in ("secret-set", "77", "55", "oldout"))


@pytest.mark.parametrize(("metric", "readings"), [("security_findings", 3), ("build_seconds", 5)])
def test_only_a_time_takes_more_readings_to_prove_exact(project, metric, readings):
    measure = {
        "command": f"echo >> {project.outside}/calls-score; cat score",
        "patterns": {metric: r"(\d+)"},
    }
    project.run("true", measure=measure, goal=f"{metric} <= 10")
    assert calls(project) == readings
