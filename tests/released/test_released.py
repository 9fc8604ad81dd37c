"""Runs that a release left behind. A failure here means that users' stored runs break: never edit a fixture."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/repository.fast-import"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def printed(request, empty):
    """Restores the project as the release left it, and returns what `run --json` printed then."""
    release = request.param
    stream = (release / "repository.fast-import").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, check=True)
    empty.git("reset", "-q", "--hard", "main")
    shutil.copytree(release / "runs", empty.root / ".improve" / "runs")
    empty.write(
        {".improve/.gitignore": "*\n", "loop-log.tsv": (release / "loop-log.tsv").read_bytes()}
    )
    return {path.stem: json.loads(path.read_text()) for path in release.glob("*.json")}


def known_to(then, now):
    """Today's value, without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: known_to(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(known_to, then, now))
    return now


@pytest.mark.parametrize("name", ["finished", "stopped"])
def test_the_json_report_keeps_every_field_and_value(empty, printed, name):
    then = printed[name]
    assert known_to(then, empty.improve("report", then["run"], "--format", "json").json) == then


@pytest.mark.parametrize("form", ["md", "html"])
def test_the_report_has_the_result_and_every_attempt(empty, printed, form):
    for then in printed.values():
        report = empty.improve("report", then["run"], "--format", form).stdout
        assert then["result"] in report
        assert [it["action"] for it in then["iterations"][1:] if it["action"] not in report] == []


def test_log_lists_both_runs(empty, printed):
    assert [line for line in empty.improve("log").stdout.splitlines() if "score >= 20" in line] == [
        f"{printed['finished']['run']}  score >= 20  ACHIEVED (goal)",
        f"{printed['stopped']['run']}  score >= 20  PARTIAL (max_iterations)",
    ]


def test_show_has_a_rejected_attempts_reason_output_and_patch(empty, printed):
    shown = empty.improve("show", printed["finished"]["run"], 3).stdout
    assert "the guard 'test ! -e broken' exited with 1" in shown
    assert "worker.txt)\nBreak the guard\n" in shown
    assert "-14\n+30\n" in shown


@pytest.mark.parametrize(("name", "score"), [("finished", 21), ("stopped", 15)])
def test_the_claim_is_verified(empty, printed, name, score):
    audit = empty.improve("verify", printed[name]["run"], "--json").json
    assert (audit["verified"], audit["before"], audit["after"]) == (
        True,
        {"score": 10},
        {"score": score},
    )


def test_resuming_the_finished_run_repeats_its_ending(empty, printed):
    then, log = printed["finished"], empty.read("loop-log.tsv")
    again = empty.improve("resume", then["run"], "--json")
    assert (again.code, known_to(then, again.json), empty.read("loop-log.tsv")) == (0, then, log)


def test_the_stopped_run_goes_on_from_its_best_commit_and_adds_to_its_log(empty, printed):
    then, log = printed["stopped"], empty.read("loop-log.tsv")
    resumed = empty.improve("resume", "--max-iterations", 3, "--json")
    assert (resumed.code, resumed.json["run"], resumed.column("verdict")) == (
        0,
        then["run"],
        ["keep", "revert", "keep"],
    )
    assert empty.git("rev-parse", f"{then['branch']}^") == then["head"]
    assert empty.git("show", f"{then['branch']}:score") == "22"
    before, added = empty.read("loop-log.tsv").rsplit("\n", 2)[:2]
    assert (f"{before}\n", added.split("\t")[1:3]) == (log, [then["run"], "3"])
