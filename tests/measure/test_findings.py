from pathlib import Path

import pytest

from improve.measure.findings import printed_findings

CAPTURED = Path(__file__).parent / "captured"


@pytest.mark.parametrize(
    ("tool", "first"),
    [
        ("oxlint", ("b.js", "eslint(no-debugger)")),
        ("standard", ("a.js", "no-debugger")),
        ("prospector", ("a.py", "unused-import")),
        ("pyright", ("a.py", "a.py")),  # this one names its rule on a later line
    ],
)
def test_a_finding_is_known_by_its_file_and_rule(tool, first):
    output = (CAPTURED / tool / "findings.txt").read_text().replace("/home/dev/project/", "")
    finding = next(printed_findings(output))
    assert (finding.path, finding.rule) == first
