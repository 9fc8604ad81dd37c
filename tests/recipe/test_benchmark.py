"""The bundled recipe `benchmark`, whose commands come from variables."""

import pytest

from improve.recipe.load import load
from tests.support.project import steps

COMMANDS = {
    "BENCHMARK": "sh run.sh $HOME",
    "CHECK": "test -e score",
    "RESULTS": "echo $IMPROVE_SEED",
}


@pytest.fixture
def variables(monkeypatch):
    for name, command in COMMANDS.items():
        monkeypatch.setenv(name, command)


def test_the_commands_are_written_into_the_recipe(project, variables):
    loaded = load("benchmark", project.root)
    recipe = loaded.recipe
    assert recipe.measure.command.endswith("-- 'sh run.sh $HOME'")
    assert ("--runs 1" in recipe.measure.command, "--warmup" in recipe.measure.command) == (
        True,
        False,
    )
    assert [(it.run, it.same_output) for it in recipe.guards] == [
        (COMMANDS["CHECK"], None),
        (None, COMMANDS["RESULTS"]),
    ]
    assert (recipe.env, loaded.notes) == ({"BENCHMARK": "sh run.sh $$HOME"}, [])


def test_without_results_it_says_what_it_lacks(project, monkeypatch):
    monkeypatch.setenv("BENCHMARK", "true")
    loaded = load("benchmark", project.root)
    assert "--warmup 1" in loaded.recipe.measure.command
    assert ("pytest" in loaded.recipe.guards[0].run, "Set RESULTS" in loaded.notes[0]) == (
        True,
        True,
    )


def test_a_recipes_own_variables_and_guard_win(project, variables, monkeypatch):
    monkeypatch.delenv("RESULTS")
    keys = {
        "env": {"BENCHMARK": "./own", "CHECK": "./check"},
        "guards": {"same_output": "./results"},
    }
    loaded = load(project.recipe(extends="benchmark", **keys), project.root)
    assert loaded.recipe.measure.command.endswith("-- ./own")
    assert (list(map(str, loaded.recipe.guards)), loaded.notes) == (["./check", "./results"], [])


def test_a_run_needs_the_variables_only_at_its_start(project, variables, monkeypatch):
    recipe = "extends: benchmark\nmeasure: {command: cat score, preset: null, noise: none, "
    project.commit({"speed.yaml": recipe + "patterns: {seconds: '(.+)'}}\n"})
    worker = steps("echo 5 > score", "echo 2 > score")
    project.improve("run", "speed.yaml", "--worker-command", worker, "--max-iterations", 1)
    verify = "CHECK='test -e score' RESULTS='echo $IMPROVE_SEED' improve verify --recipe speed.yaml"
    assert verify in project.improve("report").stdout

    for name in COMMANDS:
        monkeypatch.delenv(name)
    resumed = project.improve("resume", "--max-iterations", 2, "--json")
    assert resumed.column("verdict") == ["keep", "keep"]
    assert project.improve("verify").code == 0


@pytest.mark.parametrize(("key", "place"), [("resolution", "measure"), ("same_output", "guards")])
def test_a_key_at_the_top_is_told_its_place(project, key, place):
    done = project.improve("measure", project.recipe(**{key: "2%"}))
    assert f"{key}: this key belongs under '{place}'" in done.stderr
