import json

import pytest

from improve.recipe.report_formats import FORMATS, BadReport, read_reports
from tests.measure.test_presets import CAPTURED, CASES
from tests.support.project import steps


@pytest.fixture
def parse(tmp_path):
    def parse(format_name, content):
        (tmp_path / "report").write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
        return read_reports(format_name, [tmp_path / "report"], tmp_path).metrics

    return parse


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if "format" in case and case["expect"]]
)
def test_a_report_that_is_cut_short_or_of_another_format_gives_no_reading(parse, name):
    content, own = (CAPTURED / name).read_text(), CASES[name]["format"]
    for format_name, text in [
        (own, content.rstrip()[:-3]),
        (own, ""),
        *((f, content) for f in FORMATS if f != own),
    ]:
        with pytest.raises(BadReport):
            parse(format_name, text)


def test_coverage_means_lines(parse):
    totals = {"covered_lines": 1, "num_statements": 4, "percent_covered": 12.5}
    assert parse("coverage-json", {"totals": totals}) == {"coverage": 25, "statements": 4}
    twice = (
        "SF:a\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\n"
        "SF:a\nDA:1,0\nDA:2,3\nLF:2\nLH:1\nend_of_record\n"
    )
    assert parse("lcov", twice) == {"coverage": 100, "statements": 2}


def test_sarif_levels(parse):
    rules = [{"id": "style", "defaultConfiguration": {"level": "warning"}}]
    results = [
        {"ruleId": "style"},
        {"ruleId": "bug"},
        {"level": "note"},
        {"level": "error", "suppressions": [{}]},
    ]
    runs = [
        {"tool": {"driver": {"rules": rules}}, "results": results},
        {"results": [{"level": "error"}]},
    ]
    assert parse("sarif", {"runs": runs}) == {"errors": 2, "warnings": 1}


@pytest.mark.parametrize(
    ("format_name", "content"),
    [
        ("cobertura", '<coverage line-rate="1" lines-valid="0" lines-covered="0"/>'),
        ("cobertura", '<coverage line-rate="nan"/>'),
        ("junit", '<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase name="&b;"/></testsuite>'),
        (
            "junit",
            '<testsuites><testsuite errors="1"/>'
            '<testsuite><testcase name="a"/></testsuite></testsuites>',
        ),
        ("ruff-json", [{"code": "invalid-syntax"}]),
        ("sarif", {"runs": [{"invocations": [{"executionSuccessful": False}], "results": []}]}),
        ("hyperfine", {"results": [{"mean": 0.1, "exit_codes": [0, 1]}]}),
    ],
)
def test_a_report_of_a_tool_that_did_not_really_run(parse, format_name, content):
    with pytest.raises(BadReport):
        parse(format_name, content)


def test_a_report_from_an_earlier_run_is_never_read_and_never_lost(project):
    report = {"format": "hyperfine", "path": "r.local"}
    command = """test ! -e skip && echo '{"results": [{"mean": '$(cat score)'}]}' > r.local; true"""
    keys = {
        "goal": "minimize seconds",
        "measure": {"command": command, "report": report},
        "max_iterations": 2,
    }
    run = project.run(steps("touch skip", "echo 5 > score"), **keys)
    assert run.column("outcome") == ["broken", "improved"]
    project.write({"r.local": (old := '{"results": [{"mean": 1}]}'), "skip": ""})
    assert "was not written" in project.improve("measure", project.recipe(**keys)).stderr
    assert project.read("r.local") == old
