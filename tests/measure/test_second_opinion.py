"""What is concluded from a metric's name and from the shape of a command."""

import pytest

from improve.init.draft import Draft
from improve.measure.second_opinion import counterpart, read_with_presets
from improve.process import Exit
from improve.recipe.measure import Measure
from improve.recipe.presets import preset, presets_named_in


@pytest.mark.parametrize(
    ("metric", "pattern", "theirs"),
    [
        ("line_cov", r"(\d+)", "coverage"),
        ("numFailedTests", r"(\d+)", "fail"),
        ("broken", r"(\d+) failures", "fail"),
        ("good", r"(\d+)\spassed", "pass"),
        ("recovered", r"(\d+)", None),
        ("uncovered", r"(\d+)", None),
        ("bypass", r"(\d+) failovers", None),
    ],
)
def test_only_a_whole_word_ties_a_metric_to_a_presets(metric, pattern, theirs):
    measure = Measure.model_validate({"command": "pytest", "patterns": {metric: pattern}})
    assert counterpart(metric, measure, preset("pytest")) == theirs


@pytest.mark.parametrize(
    ("metric", "target"),
    [
        ("build_secs", "minimize"),
        ("test_failures", "0"),
        ("requests_per_second", "maximize"),
        ("security", None),
        ("passwords", None),
    ],
)
def test_only_a_whole_word_suggests_a_target(metric, target):
    assert Draft("name", metric, 5, []).usual_target() == target


@pytest.mark.parametrize(
    ("command", "presets"),
    [
        ("sh -c 'uv run python -m mypy .'", ["mypy"]),
        ("docker run image ruff check", ["ruff"]),
        ("$(which mypy) a.py", ["mypy"]),
        ("`command -v mypy` a.py", ["mypy"]),
        ("bash <<'EOF'\nmypy a.py\nEOF", ["mypy"]),
        ("cat <<EOF | env bash -s x\nmypy a.py\nEOF\n", ["mypy"]),
        ("bash <<< 'mypy .'", ["mypy"]),
        ("echo 'mypy .' | sh", ["mypy"]),
        ("cat <<EOF\nmypy a.py\nEOF", []),
        ("uvx ruff==0.5 check", ["ruff"]),
        ("uvx 'ruff>=0.5' check", ["ruff"]),
        ("uvx --from mypy dmypy run", ["mypy"]),
        ("uvx --from ruff==0.5 ruff format", []),
        ("echo ruff; cat score  # pytest", []),
        ("bun --smol test", ["bun"]),
        (f"bun {'--smol ' * 100}run build", []),  # no pattern may try each option in two ways
    ],
)
def test_a_preset_is_named_by_a_command_that_runs_its_tool(command, presets):
    assert presets_named_in(command) == presets


@pytest.mark.parametrize(
    ("command", "output", "is_zero"),
    [
        ("cd web && eslint .\n", "done", True),
        ("eslint $(git ls-files)", "done", True),
        ("eslint . | tail", "done", False),
        ("sh -c 'eslint . || true'", "done", False),
        ('eslint .; echo "exit; $?"', "exit; 0", True),
        ("eslint .; echo $?", "2", False),
        ("docker run i sh -c 'eslint .; echo exit $?'", "exit 0", True),
        ("docker run i sh -c 'eslint .; echo exit $?'", "exit 2", False),
        ("bash <<EOF\neslint . | tail\nEOF", "done", False),
        ("""ssh h "sh -c 'eslint . | tail'" """, "done", False),
    ],
)
def test_an_exit_code_proves_a_zero_only_if_it_is_the_tools(tmp_path, command, output, is_zero):
    measure = Measure.model_validate({"command": command, "patterns": {"errors": r"(\d+) errors"}})
    file = tmp_path / "output"
    file.write_text(output)
    reading = read_with_presets(
        measure, file, Exit(0, 0), folder=tmp_path, needed=["errors"], baseline_code=None
    )
    assert (reading.metrics == {"errors": 0}) == is_zero
