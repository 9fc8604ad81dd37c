from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.measure.findings import printed_findings
from improve.measure.itemise import finding_count, with_findings
from improve.measure.output import read_output
from improve.process import Exit
from improve.recipe.presets import preset

CAPTURED = Path(__file__).parent / "captured"


@pytest.mark.parametrize(
    ("tool", "first"),
    [
        ("oxlint", ("b.js", "eslint(no-debugger)")),
        ("standard", ("a.js", "no-debugger")),
        ("prospector", ("a.py", "unused-import")),
        ("pyright", ("a.py", "reportAssignmentType")),  # this one names its rule on a later line
    ],
)
def test_a_finding_is_known_by_its_file_and_rule(tool, first):
    output = (CAPTURED / tool / "findings.txt").read_text().replace("/home/dev/project/", "")
    finding = next(printed_findings(output))
    assert (finding.path, finding.rule) == first


def itemised(name):
    measure = preset(name.partition("/")[0])
    output = CAPTURED / f"{name}.txt"
    reading = read_output(measure, output, Exit(max(measure.exit_codes[:2]), 0), folder=CAPTURED)
    findings = with_findings(reading, measure, output, Path("/home/dev/project")).findings
    return findings, finding_count(measure, reading)


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("basedpyright/findings", ("b.py", 2, "reportUnnecessaryComparison")),
        ("biome/many", ("a.js", 3, "lint/suspicious/noDebugger")),
        ("biome/format", ("package.json", 0, "format")),
        ("clippy/denied", ("src/lib.rs", 5, "unneeded `_` statement")),
        ("eslint/fixable", ("a.js", 5, "semi")),
        ("flake8/many", ("a.py", 4, "F401")),
        ("go-vet/many", ("b/b_test.go", 7, "")),
        ("golangci-lint/v2_findings", ("m.go", 5, "unused")),
        ("mypy/pretty", ("a.py", 3, "assignment")),
        ("oxlint/errors", ("a.js", 1, "eslint(no-debugger)")),
        ("prospector/findings", ("b.py", 2, "pointless-statement")),
        ("pycodestyle/findings", ("a.py", 2, "E225")),
        ("pyflakes/script", ("tool", 2, "")),
        ("pylint/many", ("a.py", 2, "W0611")),
        ("ruff/quiet", ("a.py", 4, "F821")),
        ("standard/findings", ("b.js", 1, "no-debugger")),
        ("tsc/odd_path", ("app/(shop)/my page.ts", 1, "TS2322")),
        ("ty/findings", ("a.py", 2, "invalid-assignment")),
        ("xo/findings_other_version", ("b.js", 1, "no-debugger")),
    ],
)
def test_each_checkers_findings_add_up_to_its_count(name, last):
    findings, total = itemised(name)
    assert len(findings) == total
    assert last in [(finding.path, finding.line, finding.rule) for finding in findings]


@pytest.mark.parametrize("name", ["biome/capped", "ruff/statistics", "eslint/json"])
def test_output_that_leaves_findings_out_gives_no_items(name):
    findings, total = itemised(name)
    assert (findings, total > 0) == (None, True)


PIECES = ["a.py", ":", "1", "9" * 12, " ", "  ", "\n", "(", ")", "error", "-->", "━", "[x]", "^"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_output_can_be_searched_for_findings(output):
    assert all(finding.line >= 0 for finding in printed_findings(output))
