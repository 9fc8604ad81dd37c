"""A worker's words stay words in the log, the report, the commit and the terminal."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.record.events import Spent
from improve.record.history import History
from improve.record.journal import Journal
from improve.record.run_folders import find_run
from improve.runs.options import Options
from improve.runs.start import start_run
from improve.text import clip, one_line
from tests.report.histories import history_of
from tests.support.project import scores

ACTIONS = [
    '=HYPERLINK("http://example.com")',
    '"quoted\tand | tabbed',
    "\x1b]0;title\x07\x1b[2Jcleared \u202eesrever\u2028next",
    "<img src=x> @someone fixes #12 [skip ci] $(touch pwned)",
]


@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_stays_text(project, action):
    (project.outside / "action").write_bytes(action.encode() + b" \xff\n\n")
    run = project.improve("run", project.recipe(f"echo 20 > score; cat {project.outside}/action"))
    cut = [line.split("\t") for line in project.read("loop-log.tsv").splitlines()]
    assert cut[1:] == [list(row.values()) for row in project.log()]
    assert {len(cells) for cells in cut} == {15}
    assert cut[2][3][0] not in '=+-@"'
    row = next(line for line in run.stdout.splitlines() if line.startswith("| 1 |"))
    assert row.replace("\\|", "").count("|") == 5
    message = project.git("log", "-1", "--format=%B", f"improve/{cut[1][1]}")
    for active in ("\x1b", "\u202e", "@someone", "#12", "[skip ci]"):
        assert active not in run.stdout + message
    assert "<img" not in run.stdout
    assert (
        "\x1b" not in run.stderr + project.improve("show", 1).stdout + project.improve("log").stdout
    )


@given(st.text(st.characters()), st.integers(60, 200))
def test_bounded_text_is_bounded(text, limit):
    assert len(clip(text * 20, limit)) <= limit
    line = one_line(text * 20, limit)
    assert len(line.splitlines()) <= 1
    assert len(line.encode().decode()) <= limit


def test_the_logs_cells(project):
    run = project.run(scores(12.5, "x"), max_iterations=2)
    baseline, kept, broken = project.log()
    assert (baseline["action"], baseline["verdict"], baseline["delta"]) == (
        "(baseline)",
        "baseline",
        "",
    )
    assert (kept["value"], kept["delta"], kept["metrics"], kept["cost_usd"]) == (
        "12.5",
        "2.5",
        "score=12.5",
        "",
    )
    assert (kept["commit"], kept["run"]) == (run.json["head"], run.json["run"])
    assert (broken["value"], broken["outcome"]) == ("", "broken")


def test_a_newer_or_damaged_journal_is_refused_clearly(project):
    project.run(scores(20))
    journal = next(project.root.glob(".improve/runs/*/journal.jsonl"))
    first, *rest = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join([json.dumps(json.loads(first) | {"version": 99}) + "\n", *rest]))
    assert "written by a newer improve" in project.improve("report").stderr
    journal.write_text("".join([first, "[]\n", *rest]))
    assert "journal.jsonl:2: this line is damaged" in project.improve("report").stderr


def test_a_run_in_memory_is_the_run_that_its_journal_holds(project):
    history = start_run(project.recipe(scores(20)), Options(), project.root)
    assert Journal.read(find_run(project.root, None)).history.elapsed == history.elapsed


def test_the_json_of_a_free_run_has_a_cost_of_0():
    history = History.begin(history_of([1]).started)
    history.apply(Spent("ruff", cost_usd=0.0))
    assert repr(history.cost_usd) == "0"
