import json
import os
import pty

import pytest

from improve.init.detect import suitable
from improve.init.draft import Draft
from improve.project.facts import Project
from improve.recipe.presets import bundled_recipes
from tests.recipe.test_coverage_recipe import FILES

BENCH = "echo 'warm-up 1 of 2'; echo \"Ran 1,200 requests in 3.5s, latency: $(cat score) ms\""


def test_a_python_project_gets_a_recipe_that_works(empty):
    empty.commit(FILES)
    written = empty.improve("init", "--target", "90%", "--iterations", "2")
    assert "coverage is 33.33% now" in written.stderr
    assert (
        empty.improve("measure", "recipes/coverage.yaml", "--json").json["metrics"]["coverage"]
        == 33.33
    )
    run = empty.improve("run", "recipes/coverage.yaml", "--worker-command", "true", "--json")
    assert (run.json["goal"], len(run.attempts)) == ("coverage >= 90", 2)
    before = empty.read("recipes/coverage.yaml")
    assert (empty.improve("init").code, empty.read("recipes/coverage.yaml")) == (2, before)


def test_an_unknown_tool_has_its_numbers_listed_and_its_pattern_built(project):
    listed = project.improve("init", "--command", BENCH)
    assert (listed.code, "5. 10         latency" in listed.stderr) == (2, True)
    assert (
        project.improve(
            "init", "--command", BENCH, "--number", 5, "--target", 5, "--scope", "*.c"
        ).code
        == 0
    )
    assert "goal: latency <= 5 " in project.read("recipes/latency.yaml")
    project.write({"score": "1,234.5\n"})
    assert project.improve("measure", "recipes/latency.yaml", "--json").json["metrics"] == {
        "latency": 1234.5
    }


def test_a_command_of_a_known_tool_gets_its_preset(empty):
    empty.commit({"a.py": "import os\n"})
    assert (
        "preset: ruff"
        in empty.improve("init", "mine", "--command", "ruff check --select F .").stdout
    )
    assert empty.improve("measure", "recipes/mine.yaml", "--json").json["metrics"]["errors"] == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "--command"),
        (["--command", "no-such-tool"], "exited with 127"),
        (["--command", "echo hi"], "no number"),
    ],
)
def test_nothing_is_written_that_would_not_work(project, flags, expected):
    assert expected in project.improve("init", *flags).stderr
    assert not (project.root / "recipes").exists()


def test_a_terminal_is_asked(project):
    ours, theirs = pty.openpty()
    os.write(ours, b"3\nlots\n2,000\nsrc/, lib/\n7\n")
    with project.spawn("init", "--command", BENCH, stdin=theirs) as process:
        _, questions = process.communicate(timeout=60)
    os.close(ours), os.close(theirs)
    assert "'lots' is no target" in questions
    for line in ("goal: requests >= 2000 ", "scope: ['src/', 'lib/']", "max_iterations: 7"):
        assert line in project.read("recipes/requests.yaml")


@pytest.mark.parametrize(
    ("files", "recipes"),
    [
        ({"go.mod": "", "tools/gen.py": ""}, ["coverage", "lint", "tests"]),
        ({"Cargo.toml": ""}, ["coverage", "lint", "tests"]),
        (
            {"package.json": '{"devDependencies": {"jest": "1", "eslint": "1"}}'},
            ["coverage", "lint", "tests"],
        ),
        (
            {"package.json": "{", "bun.lock": "", "tsconfig.json": ""},
            ["coverage", "types", "tests"],
        ),
        ({"notes.txt": ""}, []),
    ],
)
def test_projects_are_recognised(empty, files, recipes):
    empty.write(files)
    assert suitable(Project(empty.root)) == recipes
    assert set(recipes) <= bundled_recipes().keys()


@pytest.mark.parametrize(
    ("metric", "target", "goal"),
    [
        ("seconds", "200", "seconds <= 200"),
        ("score", "80", "score >= 80"),
        ("requests_per_second", None, "maximize requests_per_second"),
        ("uptime", None, "maximize uptime"),
        ("uncovered", None, "uncovered == 0"),
        ("widgets", "50", "widgets <= 50"),
    ],
)
def test_a_goal_points_the_way_that_the_metrics_name_does(metric, target, goal):
    draft = Draft("name", metric, 90, [])
    assert str(draft.goal(target or draft.usual_target())) == goal


def test_recipes_lists_every_bundled_one(empty):
    listed = [line.split()[0] for line in empty.improve("recipes").stdout.splitlines() if line]
    assert bundled_recipes().keys() <= set(listed)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("25", ["improved", "keep", True]),
        ("5", ["regressed", "revert", False]),
        ("x", ["broken", "revert", False]),
    ],
)
def test_decide_compares_two_saved_readings(project, after, expected):
    for name, score in (("before", "10"), ("after", after)):
        project.write({"score": score})
        project.write(
            {name: project.improve("measure", project.recipe(), "--json").stdout.encode("utf-16")}
        )
    decided = project.improve("decide", project.recipe(), "before", "after", "--json").json
    assert [decided["outcome"], decided["verdict"], decided["goal_met"]] == expected
    project.write({"before": json.dumps({"metrics": {"score": "ten"}})})
    assert project.improve("decide", project.recipe(), "before", "after").code == 2
