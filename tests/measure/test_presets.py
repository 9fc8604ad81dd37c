"""Real output of real tools, read by their presets.

`captured/PRESET/cases.jsonl` holds the right answers. `"expect": null` means that the tool did not
really measure, so there must be no reading, and the reason must hold the text under `says`. A case
with `format` is a report file. The metrics under `absent` must have no value.
"""

import json
from pathlib import Path

import pytest

from improve.measure.output import read_output
from improve.process import Exit
from improve.recipe.follow.script_steps import ANY_SCRIPT
from improve.recipe.measure import Measure
from improve.recipe.presets import preset, preset_names, presets_named_in

CAPTURED = Path(__file__).parent / "captured"
CASES = {
    f"{listing.parent.name}/{case['file']}": case
    for listing in sorted(CAPTURED.glob("*/cases.jsonl"))
    for case in map(json.loads, listing.read_text(encoding="utf-8").splitlines())
}


def read(name, case, tmp_path):
    if "format" in case:
        report = {"format": case["format"], "path": name}
        measure, output = Measure(command=case["command"], report=report), tmp_path / "output"
        output.touch()
    else:
        measure, output = preset(name.partition("/")[0]), CAPTURED / name
    return read_output(measure, output, Exit(case["exit"], 0), folder=CAPTURED)


@pytest.mark.parametrize(("name", "case"), CASES.items(), ids=CASES)
def test_captured_output_is_read_right(name, case, tmp_path):
    reading = read(name, case, tmp_path)
    if case["expect"] is None:
        assert (bool(reading.error), reading.metrics) == (True, {})
        if "says" in case:
            assert case["says"] in reading.error
        return
    assert (reading.error, reading.warnings) == (None, [])
    for metric, value in case["expect"].items():
        margin = {"coverage": 0.01, "seconds": value / 1000}.get(metric, 0)
        assert reading.metrics.get(metric) == pytest.approx(value, abs=margin), metric
    assert not reading.metrics.keys() & set(case.get("absent", []))
    for key in ("passed", "failed"):
        if key in case:
            assert sorted(getattr(reading, key)) == sorted(case[key])


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_has_output_and_knows_its_own_command(name):
    assert any(case.startswith(f"{name}/") for case in CASES)
    named = presets_named_in(preset(name).command)
    if name == ANY_SCRIPT:  # `npm test` does not say which tool it runs
        assert named == []
    else:
        assert name in named


@pytest.mark.parametrize("name", preset_names())
@pytest.mark.parametrize(
    ("code", "text"), [(127, "sh: 1: tool: not found\n"), (1, "Segmentation fault\n"), (1, "")]
)
def test_a_tool_that_did_not_run_gives_no_reading(name, code, text, tmp_path):
    (tmp_path / "output").write_text(text)
    assert read_output(preset(name), tmp_path / "output", Exit(code, 0), folder=tmp_path).error
