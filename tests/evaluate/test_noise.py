import itertools
import json
import re

import pytest

from tests.support.project import scores, steps

# The score, give or take up to 2, from a sequence that is the same in every test.
WOBBLE = (
    "echo >> {calls}; awk -v n=$(wc -l < {calls}) '{{ print $1 + (n * n * 7 + n * "
    "3) % 41 / 10 - 2 }}' {file}"
)


def noisy(project, file="score", **keys):
    command = WOBBLE.format(calls=project.outside / f"calls-{file}", file=file)
    return {"command": command, "patterns": {"score": r"^([\d.]+)$"}, **keys}


def noisy_at_the_baseline(project):
    """Later readings are exact, so that a small gain has a known sign."""
    measure = noisy(project)
    later = f"[ $(wc -l < {project.outside}/calls-score) -le 10 ] || cat score"
    return measure | {"command": f"{measure['command']}; {later}"}


def calls(project):
    return (project.outside / "calls-score").read_text().count("\n")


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
    assert "Measured again at the end, in turn with the starting commit: score " in report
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


def test_too_small_to_tell_is_not_worse_and_its_patch_is_offered_again(project):
    project.commit({"score": "100\n", "a": "slow\n", "b": "slow\n"})
    measure = noisy_at_the_baseline(project)
    look = f"cat > {project.outside}/prompt$IMPROVE_ITERATION"
    worker = steps(
        "echo quick > a; echo 100.6 > score; echo Tune a",
        "echo 50 > score; echo worse > b; echo Spoil it",
        f"{look}; echo quick > a; echo 150 > score; echo Combine",
        look,
    )
    run = project.run(worker, goal="maximize score", measure=measure, max_iterations=4)
    small, worse, *_ = run.column("reason")
    assert (small.endswith("too small to tell"), worse.endswith(" is worse")) == (True, True)
    prompt = (project.outside / "prompt3").read_text()
    assert "Too small by itself, but not worse: attempt 1.\nDo not repeat attempt 2." in prompt
    assert ("> +quick" in prompt, "+worse" in prompt) == (True, False)
    assert re.search(r"A gain of less than about [\d.]+% is likely", prompt)
    assert "Changes to combine" not in (project.outside / "prompt4").read_text()


@pytest.mark.parametrize(
    ("resolution", "pairs", "advice"),
    [
        (None, 17, " To see less, set measure.resolution."),
        ("50%", 17, ""),
        (0.001, 200, " To see less takes a quieter machine, or a steadier command."),
    ],
)
def test_the_baseline_says_what_gain_can_be_seen(project, resolution, pairs, advice):
    project.commit({"score": "100\n"})
    run = project.run("true", measure=noisy(project, resolution=resolution))
    seen = (
        rf"A gain of [\d.]+% or more can be seen, in at most {pairs} pairs of measurements \(.*\)."
    )
    assert re.fullmatch(
        rf"score varies by about [\d.]+% here. {seen}{advice}", run.json["notes"][0]
    )


def on_a_machine_that_speeds_up(project):
    """From the first attempt on, every number is half as large again."""
    project.commit({"score": "100\n"})
    measure = noisy(project)
    factor = f"$(cat {project.outside}/factor || echo 1)"
    measure["command"] += f" | awk -v factor={factor} '{{ print $1 * factor }}'"
    worker = steps(f"echo 1.5 > {project.outside}/factor; echo 150 > score", "echo 200 > score")
    return worker, {"goal": "maximize score", "measure": measure, "max_iterations": 2}


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_the_headline_compares_base_and_head_at_one_moment(project, flags):
    worker, keys = on_a_machine_that_speeds_up(project)
    run = project.run(worker, *flags, **keys)
    change = run.json["paired"]["score"]
    assert (change["before"], change["after"]) == pytest.approx((150, 300), rel=0.02)
    assert change["low"] < 100 < change["high"]
    assert re.search(r"score 1[45]\S+ → [23]\S+ \(\+9\S+% to \+10\S+% at 95%\), with", run.stderr)

    report = project.improve("report").stdout
    assert "| # | Action | Score | Verdict | Best beside it | Change, at 95% |" in report
    charted = json.loads(re.search(r"line (\[.*\])", report)[1])
    assert charted == pytest.approx([100, 150, 200], rel=0.04)
    assert "from paired changes" in project.improve("report", "--format", "html").stdout


def test_an_unconfirmed_headline_is_worked_out_from_the_pairs(project):
    worker, keys = on_a_machine_that_speeds_up(project)
    project.run(worker, **keys)
    [journal] = project.root.glob(".improve/runs/*/journal.jsonl")
    *before_the_end, _confirmed, _ended = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(before_the_end))
    about = re.search(r"→ about ([\d.]+), with 2", project.improve("report").stdout)
    assert float(about[1]) == pytest.approx(200, rel=0.04)


@pytest.mark.parametrize(
    ("value", "stop", "problem"),
    [(100, "max_iterations", "too small"), (50, "unconfirmed", "worse")],
)
def test_a_gain_that_was_only_in_its_workspace_is_found_out(project, value, stop, problem):
    project.commit({"score": "100\n"})
    where = project.outside / "where"
    measure = noisy(project)
    elsewhere = f'[ -e changed ] && [ "$PWD" != "$(cat {where})" ]'
    measure["command"] = f"if {elsewhere}; then echo {value} > score; fi; {measure['command']}"
    worker = f"pwd > {where}; touch changed; echo 150 > score"
    run = project.run(worker, goal="maximize score", measure=measure, max_iterations=1)
    assert (run.column("verdict"), run.json["stop"]) == (["keep"], stop)
    assert f"was {problem}" in run.stderr


def test_each_pair_of_a_noisy_metric_has_a_new_seed(project):
    project.commit({"score": "100\n"})
    seeds = project.outside / "seeds"
    measure = noisy(project, noise="sample")
    measure["command"] += f'; echo "$IMPROVE_SEED $(cat score)" >> {seeds}'
    project.run(scores(150), goal="score >= 120", measure=measure)
    by_seed = {}
    for seed, score in map(str.split, seeds.read_text().splitlines()):
        by_seed.setdefault(seed, []).append(score)
    at_the_baseline = [["100", "100"]] * 5
    assert [sorted(it) for it in by_seed.values()] == at_the_baseline + [["100", "150"]] * 13


def test_an_exact_metric_has_one_seed_in_all_its_commands(project):
    seeds = project.outside / "seeds"
    note = f"echo $IMPROVE_SEED >> {seeds}"
    measure = {"command": f"{note}; cat score", "patterns": {"score": r"(\d+)"}}
    project.run(scores(15, 20), measure=measure, holdout=measure, guards=[{"run": note}])
    assert set(seeds.read_text().split()) == {"1"}


def test_the_guards_of_an_in_place_run_find_the_attempts_own_build(project):
    project.commit({"score": "100\n", ".gitignore": "built\n"})
    measure = noisy(project)
    measure["command"] = f"cp score built; {measure['command']}"
    guards = [{"run": "[ $(cat score) = $(cat built) ]"}]
    run = project.run(
        scores(150), "--in-place", goal="score >= 120", measure=measure, guards=guards
    )
    assert (run.json["result"], run.json.get("flaky")) == ("ACHIEVED", []), run.stderr


@pytest.fixture
def seeds_in_order(monkeypatch):
    drawn = itertools.count()
    monkeypatch.setattr("improve.evaluate.sampler.randbelow", lambda _: next(drawn))


def test_a_slow_input_is_no_spike(project, seeds_in_order):
    """The change gains a tenth on most inputs, and loses nearly all on every third."""
    project.commit({"score": "100\n"})
    measure = noisy(project, noise="sample")
    is_slow = "[ -e changed ] && [ $((IMPROVE_SEED % 3)) = 0 ]"
    measure["command"] = f"if {is_slow}; then echo 5 > score; fi; {measure['command']}"
    worker = "touch changed; echo 110 > score"
    run = project.run(worker, goal="maximize score", measure=measure, max_iterations=1)
    [attempt] = run.attempts
    assert (attempt["verdict"], attempt["paired"]["score"]["spikes"]) == ("revert", 0)
    assert attempt["delta"] < 0


def test_a_spike_that_does_not_come_again_is_left_out_and_counted(project):
    project.commit({"score": "100\n"})
    measure = noisy(project)
    is_busy = f"[ -e changed ] && mkdir {project.outside}/was-busy 2> /dev/null"
    measure["command"] = f"if {is_busy}; then echo 50 > score; fi; {measure['command']}"
    worker = "touch changed; echo 110 > score"
    run = project.run(worker, goal="maximize score", measure=measure, max_iterations=1)
    [attempt] = run.attempts
    assert (attempt["verdict"], "without 1 spike)" in attempt["reason"]) == ("keep", True)
    assert attempt["metrics"]["score"] == pytest.approx(110, abs=2)


def test_what_the_seed_does_to_both_sides_hides_no_gain(project, seeds_in_order):
    project.commit({"score": "1000\n", "luck": "0\n"})
    size = "(1 + IMPROVE_SEED * IMPROVE_SEED % 7)"
    luck = "$(cat luck) * (IMPROVE_SEED % 2 * 2 - 1)"
    command = f"echo $((($(cat score) + {luck}) * {size}))"
    measure = {"command": command, "patterns": {"score": r"(\d+)"}, "noise": "sample"}
    worker = steps("echo 100 > luck", "echo 1020 > score")
    run = project.run(worker, goal="maximize score", measure=measure, max_iterations=2)
    assert run.column("outcome") == ["unchanged", "improved"]
    assert run.json["notes"] == [
        "score depends on the seed, so each attempt is tried with several."
    ]


def test_a_starting_commit_that_fails_at_the_end_does_not_spare_the_guards(project):
    project.commit({"score": "100\n"})
    ended = project.outside / "ended"
    measure = noisy(project)
    measure["command"] = f"[ -e {ended} ] && [ ! -e changed ] && exit 9; {measure['command']}"
    worker = steps("touch changed; echo 150 > score", f"touch {ended}")
    guards = [{"run": f"[ ! -e {ended} ] || echo >> {project.outside}/guarded"}]
    run = project.run(
        worker, goal="maximize score", measure=measure, guards=guards, max_iterations=2
    )
    assert (run.json["stop"], run.json["paired"]) == ("max_iterations", {})
    assert ((project.outside / "guarded").exists(), "→ about " in run.stderr) == (True, True)


def test_neither_a_measured_loss_nor_a_seed_is_offered_to_be_combined(project):
    project.commit({"score": "100\n", "a": "slow\n", "train.py": "seed(1)\n"})
    measure = noisy_at_the_baseline(project)
    luck = "grep -q 'seed(2)' train.py && echo 100.6 > score"
    measure["command"] = f"{luck}; grep -q quick a && echo 99.4 > score; {measure['command']}"
    worker = steps("echo 'seed(2)' > train.py", "echo quick > a", f"cat > {project.outside}/prompt")
    run = project.run(worker, goal="maximize score", measure=measure, max_iterations=3)
    assert [delta > 0 for delta in run.column("delta")[:2]] == [True, False]
    prompt = (project.outside / "prompt").read_text()
    assert ("not worse: attempt 1, attempt 2." in prompt, "to combine" in prompt) == (True, False)


def test_verify_gives_the_interval_of_a_noisy_metric(project):
    project.commit({"score": "100\n"})
    project.run(scores(150), goal="score >= 120", measure=noisy(project))
    assert re.match(r"VERIFIED  score \S+ → \S+ \(\+4.* at 95%", project.improve("verify").stdout)
    assert project.improve("verify", "--json").json["paired"]["score"]["pairs"] >= 3


def test_init_finds_out_that_a_number_depends_on_the_seed(project):
    flags = "--metric", "score", "--target", "maximize"
    project.improve("init", "seeded", "--command", "echo score: $IMPROVE_SEED", *flags)
    project.improve("init", "plain", "--command", "echo score: 4", *flags)
    recipes = [project.read(f"recipes/{name}.yaml") for name in ("seeded", "plain")]
    assert ["noise: sample" in recipe for recipe in recipes] == [True, False]


def test_init_teaches_same_output_for_a_time(project):
    project.improve("init", "speed", "--command", "echo seconds: 4", "--target", "minimize")
    assert "#   - same_output: " in project.read("recipes/speed.yaml")
