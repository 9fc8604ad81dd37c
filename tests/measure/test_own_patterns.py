"""A user's own patterns, with a preset's help. The tool replays captured output."""

import json

import pytest

from tests.measure.test_presets import CAPTURED, CASES

BIOME = {
    "command": 'bunx biome check . 2>&1; echo "EXIT:$?"',
    "patterns": {"lint_errors": r"Found (\d+) error"},
}


@pytest.fixture
def measure(project):
    def measure(case, block, goal, *flags):
        program = project.outside / block["command"].split()[0]
        program.write_text(f"#!/bin/sh\ncat {CAPTURED / case}; exit {CASES[case]['exit']}\n")
        program.chmod(0o755)
        env = f"{{PATH: '{project.outside}:$PATH'}}"
        recipe = f"goal: {goal}\nenv: {env}\nmeasure:\n  {json.dumps(block)}\n"
        project.write({"r.yaml": recipe})
        return project.improve("measure", "r.yaml", *flags)

    return measure


@pytest.mark.parametrize(
    ("case", "metrics"),
    [
        ("many", {"lint_errors": 3}),
        ("clean", {"lint_errors": 0}),
        ("config_error", None),
        ("syntax_error", None),
    ],
)
def test_a_pasted_block_reads_a_clean_run_as_zero_and_a_broken_one_as_nothing(
    measure, case, metrics
):
    measured = measure(f"biome/{case}.txt", BIOME, "lint_errors == 0", "--json")
    assert (measured.json["metrics"], "warning:" in measured.stderr) == (metrics, False)


def test_an_empty_reject_list_turns_the_presets_signs_off(measure):
    assert measure("biome/syntax_error.txt", BIOME | {"reject": []}, "lint_errors == 0").code == 0


@pytest.mark.parametrize("ending", ["", " || true", "; echo EXIT:$?"])
def test_silence_is_zero_only_for_the_tool_that_is_silent_when_clean(measure, ending):
    block = {"command": f"eslint .{ending}", "patterns": {"errors": r"(\d+) errors"}}
    assert measure("eslint/clean.txt", block, "errors == 0", "--json").json["metrics"] == {
        "errors": 0
    }
    assert measure("biome/config_error.txt", block, "errors == 0").code == 1
    assert (
        measure("eslint/clean.txt", block | {"command": f"other .{ending}"}, "errors == 0").code
        == 1
    )


def test_a_pattern_on_the_wrong_column_draws_a_warning(measure):
    block = {"command": "bun test --coverage", "patterns": {"coverage": r"All files.*?(\d+\.\d+)"}}
    assert (
        "the bun preset reads coverage as 83.33"
        in measure("bun/failing.txt", block, "coverage >= 90").stderr
    )


def test_a_zero_that_nothing_could_read_draws_a_warning(measure):
    block = BIOME | {"command": "lint"}
    assert "default: 0" in measure("biome/many.txt", block, "lint_errors == 0").stderr
    assert measure("biome/many.txt", block, "lint_errors <= 2").stderr == ""


def test_measure_shows_the_line_and_on_a_miss_the_pattern_that_mends_it(measure):
    block = {"command": "check", "patterns": {"pass": r"(\d+) tests passed"}}
    advice = measure("pytest/failing.txt", block, "pass >= 9").stderr
    assert (
        "The likeliest lines for pass:\n    ========================= 1 failed, 2 passed" in advice
    )
    block["patterns"]["pass"] = advice.partition("measure.patterns.pass to '")[2].partition("'\n")[
        0
    ]
    assert " 2  " in (shown := measure("pytest/failing.txt", block, "pass >= 9").stdout)
    assert "1 failed, 2 passed" in shown
