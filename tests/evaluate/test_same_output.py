import itertools

import pytest

from tests.support.project import steps

EXAMPLES = 'echo "in $PWD"; date +%N >&2; sh double.sh "$IMPROVE_SEED"'
GUARDED = {"guards": [{"same_output": "sh examples.sh"}], "scope": ["score", "double.sh"]}
GAIN = "echo 20 > score"


@pytest.fixture
def doubling(project):
    project.commit({"examples.sh": EXAMPLES, "double.sh": "echo $(($1 + $1))\n"})
    return project


def rewriting(line):
    return f"{GAIN}; echo '{line}' > double.sh"


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--jobs", "2"]])
def test_only_a_change_with_the_same_results_is_kept(doubling, flags):
    worker = steps(
        rewriting("echo $(($1 + 1))"),
        rewriting("echo 2"),  # right for the usual seed
        f"cat > {doubling.outside}/prompt; " + rewriting("echo $((2 * $1))"),
    )
    run = doubling.run(worker, *flags, **GUARDED)
    assert run.column("verdict")[:3] == ["revert", "revert", "keep"]
    assert run.json["result"] == "ACHIEVED"
    reason = "the same_output guard 'sh examples.sh' prints something else than at best, with "
    assert run.attempts[0]["reason"].startswith(f"{reason}IMPROVE_SEED=")
    assert "The same output, for new seeds: `sh examples.sh`" in doubling.improve("report").stdout
    prompt = (doubling.outside / "prompt").read_text()
    assert "This must print exactly what it prints now, for a new IMPROVE_SEED: sh ex" in prompt


def test_the_worker_is_shown_where_the_outputs_differ(doubling):
    run = doubling.run(steps(rewriting("echo 7; echo more")), **GUARDED, max_iterations=1)
    seed = int(run.attempts[0]["reason"].rpartition("=")[2])
    shown = doubling.improve("show", "1").stdout
    assert f"best: {2 * seed}\n" in shown
    assert "this change: 7\n" in shown
    assert "best: (the output has ended)" in shown


def test_a_command_that_fails_after_the_right_output_is_refused(doubling):
    run = doubling.run(rewriting("echo $((2 * $1)); exit 3"), **GUARDED, max_iterations=1)
    assert "'sh examples.sh' exited with 3, with IMPROVE_SEED=" in run.attempts[0]["reason"]


def test_the_script_may_not_be_edited(doubling):
    run = doubling.run(
        f"{GAIN}; echo 'echo 1' > examples.sh", guards=GUARDED["guards"], max_iterations=1
    )
    assert run.attempts[0]["reason"].startswith("measurement: examples.sh")


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_each_side_runs_what_the_measure_command_builds_for_it(doubling, flags):
    doubling.commit({".gitignore": "built\n"})
    measure = {"command": "cp double.sh built; cat score", "patterns": {"score": r"(\d+)"}}
    guards = [{"same_output": "sh built $IMPROVE_SEED"}]
    worker = steps(rewriting("echo 0"), rewriting("echo $((2 * $1))"))
    run = doubling.run(worker, *flags, measure=measure, guards=guards, scope=["score", "double.sh"])
    assert (run.column("verdict"), run.json["result"]) == (["revert", "keep"], "ACHIEVED")


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("echo no module >&2; exit 1", "exited with 1: no module"),
        ("echo results >&2", "printed nothing"),
        ("date +%N", "printed something else when it ran again with the same IMPROVE_SEED"),
        ("no-such-program | sort", "failed before a pipe"),
    ],
)
def test_a_command_that_cannot_be_compared_stops_the_run_unless_optional(project, command, problem):
    refused = project.improve("run", project.recipe(GAIN, guards=[{"same_output": command}]))
    assert refused.code == 1
    assert f"At the baseline a same_output command {problem}" in refused.stderr

    run = project.run(GAIN, guards=[{"same_output": command, "optional": True}])
    assert (run.json["result"], problem in run.json["notes"][0]) == ("ACHIEVED", True)
    assert "The same output" not in project.improve("report").stdout


def test_a_command_that_ignores_the_seed_is_pointed_out(project):
    run = project.run(GAIN, guards=[{"same_output": "echo 4"}])
    assert run.json["result"] == "ACHIEVED"
    assert "'echo 4' printed the same for two seeds" in run.json["notes"][0]


def test_a_change_is_not_blamed_for_what_varies_at_best_too(project):
    unsteady = project.outside / "unsteady"
    guards = [{"same_output": f"echo $IMPROVE_SEED; if [ -e {unsteady} ]; then date +%N; fi"}]
    worker = steps(f"{GAIN}; touch {unsteady}", f"{GAIN}; rm {unsteady}")
    run = project.run(worker, guards=guards)
    assert run.attempts[0]["reason"].endswith("at best it prints something else each time")
    assert run.column("verdict") == ["revert", "keep"]


def test_the_confirmation_and_verify_compare_with_the_starting_commit(doubling):
    spoiled = doubling.outside / "spoiled"
    line = f"[ -e {spoiled} ] && echo 0 || echo $((2 * $1))"

    worker = steps(rewriting(line), f"touch {spoiled}")
    run = doubling.run(worker, goal="maximize score", **GUARDED, max_iterations=2)
    assert (run.column("verdict")[0], run.json["stop"]) == ("keep", "unconfirmed")
    assert "prints something else than at the starting commit" in run.json["reason"]
    assert "prints something else" in doubling.improve("verify").stdout


def test_a_fault_that_few_seeds_show_is_found_and_its_seed_is_tried_again(doubling, monkeypatch):
    drawn = itertools.count()
    monkeypatch.setattr("improve.evaluate.sampler.randbelow", lambda _: next(drawn))
    worker = steps(
        *(rewriting(f"[ $1 = 9 ] && echo {wrong} || echo $((2 * $1))") for wrong in ("no", "nor"))
    )
    run = doubling.run(worker, **GUARDED, max_iterations=2)
    assert [reason.rpartition(" ")[2] for reason in run.column("reason")] == ["IMPROVE_SEED=9"] * 2


def test_verify_names_a_guard_that_it_could_not_run(project):
    project.run(GAIN, guards=[{"same_output": "exit 1", "optional": True}])
    assert "Not run, because it failed at the base: exit 1" in project.improve("verify").stdout
