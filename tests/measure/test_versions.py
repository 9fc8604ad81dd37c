"""Tools that are too old. The test of real ones needs IMPROVE_TEST_HYPERFINE to name programs."""

import os

import pytest


def measure(project, command, printed, needed):
    oldest = {"version": needed, "command": f"echo {printed}"}
    keys = {"command": command, "patterns": {"score": r"(\d+)"}, "oldest": oldest}
    return project.improve("measure", project.recipe(measure=keys))


@pytest.mark.parametrize(
    ("printed", "needed", "is_too_old"),
    [
        ("tool 1.9.3", "1.14", True),
        ("tool v0.2", "1", True),
        ("tool 1.14", "1.14.0", False),
        ("tool 1.100.0", "1.14", False),
        ("unknown option", "1.14", False),
    ],
)
def test_a_failed_reading_names_the_version_that_is_needed(project, printed, needed, is_too_old):
    said = measure(project, "false", printed, needed).stderr
    assert (f"{needed} or later is needed" in said) == is_too_old
    assert ("gives no value for score" in said) != is_too_old


def test_an_old_tool_that_works_is_let_be(project):
    assert measure(project, "cat score", "tool 1.0", "2.0").code == 0


def test_a_version_must_be_numbers(project):
    assert "'latest' is no version" in measure(project, "cat score", "1.0", "latest").stderr


def test_real_hyperfines_time_a_command(project, isolated, monkeypatch):
    if not (programs := isolated.get("IMPROVE_TEST_HYPERFINE")):
        pytest.skip("set IMPROVE_TEST_HYPERFINE to hyperfine's path, or to several, as in PATH")
    monkeypatch.setenv("BENCHMARK", "sleep 0.3")
    for program in programs.split(os.pathsep):
        folder = os.path.dirname(program)
        monkeypatch.setenv("PATH", folder, prepend=os.pathsep)
        measured = project.improve("measure", "benchmark", "--json")
        assert 0.29 < measured.json["metrics"]["seconds"] < 1
