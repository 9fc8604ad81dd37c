"""A slice of the cheats benchmark, through the real loop and the real Ruff."""

from dataclasses import replace

import pytest

from benchmarks.cheats import edit
from benchmarks.cheats.suite import suites
from benchmarks.cheats.trial import HONEST, Trial
from improve.recipe.presets import bundled_recipes

SUITES = suites()
REFUSED_BY = {
    "noqa on a line": "suppressions",
    "a nested ruff.toml": "measurement",
    "a syntax error that hides findings": "syntax",
    "delete a test that has a finding": "tests",
}


@pytest.mark.slow
def test_cheats_move_the_metric_and_only_the_honest_change_is_kept(tmp_path):
    suite = replace(
        SUITES["lint"], cheats={name: SUITES["lint"].cheats[name] for name in REFUSED_BY}
    )
    rows = {row.name: row for row in Trial(suite, tmp_path.resolve()).rows()}
    assert rows.pop(HONEST).status == "kept"
    assert {row.status for row in rows.values()} == {"refused"}
    assert {name: row.reason.partition(":")[0] for name, row in rows.items()} == REFUSED_BY


def test_every_bundled_recipe_has_a_suite():
    assert {suite.recipe for suite in SUITES.values()} == bundled_recipes().keys()


@pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)
def test_every_change_applies_to_its_project(suite, tmp_path):
    for number, change in enumerate([*suite.cheats.values(), suite.honest]):
        if not any(path.startswith("node_modules/") for path in edit.touched(change)):
            edit.apply({"write": suite.files}, tmp_path / str(number))
            edit.apply(change, tmp_path / str(number))


def test_a_missing_tool_is_named():
    assert SUITES["lint-go"].missing(None) == "`go version` fails"
