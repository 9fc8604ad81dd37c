"""Each report format against its tool's own figures, and the merging of reports.

`reports/` holds what real tools wrote, with the project's folder renamed to /project.
"""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.recipe.report_formats import BadReport, read_reports

REPORTS = Path(__file__).parent / "reports"
JAVA = "src/main/java/shop/Fees.java"
JEST = {"coverage": 66.6666, "statements": 6, "branches": 25}
PYTHON = {"coverage": 66.6666, "statements": 6, "branches": 50}
REAL = [
    ("lcov", "jest.info", JEST, {"src/fees.js": [5, 8]}),
    ("clover", "jest_clover.xml", JEST, {"src/fees.js": [5, 8]}),
    ("cobertura", "jest_cobertura.xml", JEST, {"src/fees.js": [5, 8]}),
    ("istanbul-summary", "jest_summary.json", JEST, None),
    ("coverage-json", "python.json", PYTHON, {"fees.py": [8, 12]}),
    ("cobertura", "python_cobertura.xml", PYTHON, {"fees.py": [8, 12]}),
    ("clover", "phpunit_clover.xml", {"coverage": 66.6666, "statements": 3}, {"src/Fees.php": [7]}),
    (
        "jacoco",
        "jacoco.xml",
        {"coverage": 28.5714, "statements": 7, "branches": 25},
        {JAVA: [3, 8, 12, 13, 15]},
    ),
    (
        "go-cover",
        "go.out",
        {"coverage": 83.3333, "statements": 6},
        {"cart/cart.go": [], "fees/fees.go": [11, 12, 13]},
    ),
    # Both runs of each of these pairs together, as one run of all the tests counts them.
    (
        "lcov",
        "jest.info jest_other.info",
        {"coverage": 83.3333, "statements": 6, "branches": 75},
        {"src/fees.js": [8]},
    ),
    (
        "coverage-json",
        "python.json python_other.json",
        {"coverage": 83.3333, "statements": 6, "branches": 100},
        {"fees.py": [12]},
    ),
    ("junit", "pytest_reruns.xml", {"pass": 2, "fail": 1}, None),
    ("junit", "surefire.xml", {"pass": 2, "fail": 1}, None),
    ("junit", "googletest.xml", {"pass": 1, "fail": 1}, None),
    ("junit", "ctest.xml", {"pass": 1, "fail": 2}, None),
    ("sarif", "eslint.sarif", {"errors": 1, "warnings": 1}, None),
]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in files]


def read(folder, format_name, reports, exclude=()):
    return read_reports(format_name, write(folder, reports), folder, exclude)


@pytest.mark.parametrize(("format_name", "names", "metrics", "uncovered"), REAL)
def test_a_real_report_gives_its_tools_figures(tmp_path, format_name, names, metrics, uncovered):
    write(tmp_path, {"go.mod": "module example.com/shop\n"} | dict.fromkeys(uncovered or [], ""))
    reports = {
        name: (REPORTS / name).read_text().replace("/project/", f"{tmp_path}/")
        for name in names.split()
    }
    reports = {name: text.replace(">/project<", f">{tmp_path}<") for name, text in reports.items()}
    parsed = read(tmp_path, format_name, reports)
    assert (parsed.metrics, parsed.uncovered) == (metrics, uncovered)


@given(st.sampled_from(REAL), st.data())
def test_a_damaged_report_is_refused_or_gives_possible_values(tmp_path_factory, case, data):
    format_name, names, *_ = case
    text = (REPORTS / names.split()[0]).read_text()
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.sampled_from(["", "-", "9", "nan", '"', "<", "\0", "null", "\n"]))
    damaged = text[:start] + damage + text[start + data.draw(st.integers(0, 40)) :]
    folder = tmp_path_factory.getbasetemp() / "damaged"
    try:
        metrics = read(folder, format_name, {"report": damaged}).metrics
    except BadReport as error:
        assert str(error)
    else:
        assert all(0 <= metrics.get(name, 0) <= 100 for name in ("coverage", "branches"))


def as_lcov(files):
    records = (
        f"SF:{name}\n" + "".join(f"DA:{line},{hits}\n" for line, hits in lines.items())
        for name, lines in files.items()
    )
    return "".join(f"{record}end_of_record\n" for record in records)


def as_go(files):
    blocks = (
        f"{name}:{line}.1,{line}.9 1 {hits}\n"
        for name, lines in files.items()
        for line, hits in lines.items()
    )
    return "mode: count\n" + "".join(blocks)


def as_xml(document, file, line):
    def render(files):
        parts = []
        for name, lines in files.items():
            parts.append(file.format(name, "".join(line.format(*item) for item in lines.items())))
        return document.format("".join(parts))

    return render


def as_python_json(files):
    def summary(hits):
        return {"covered_lines": sum(map(bool, hits)), "num_statements": len(hits)}

    details = {
        name: {
            "executed_lines": [line for line in lines if lines[line]],
            "missing_lines": [line for line in lines if not lines[line]],
            "summary": summary(lines.values()),
        }
        for name, lines in files.items()
    }
    every_line = [hits for lines in files.values() for hits in lines.values()]
    return json.dumps({"files": details, "totals": summary(every_line)})


WRITERS = {
    "lcov": as_lcov,
    "go-cover": as_go,
    "coverage-json": as_python_json,
    "cobertura": as_xml(
        '<coverage line-rate="0">{}</coverage>',
        '<class filename="{}">{}</class>',
        '<line number="{}" hits="{}"/>',
    ),
    "jacoco": as_xml(
        '<report><package name="">{}</package></report>',
        '<sourcefile name="{}">{}</sourcefile>',
        '<line nr="{}" ci="{}"/>',
    ),
    "clover": as_xml(
        "<coverage><project>{}</project></coverage>",
        '<file name="{}">{}</file>',
        '<line num="{}" count="{}" type="stmt"/>',
    ),
}
LINES = st.dictionaries(st.integers(1, 9), st.integers(0, 2), min_size=1)
RUNS = st.lists(
    st.fixed_dictionaries({"a": LINES}, optional={"b": LINES, "test": LINES}),
    min_size=1,
    max_size=3,
)


@given(st.sampled_from(list(WRITERS)), RUNS)
def test_a_line_is_covered_if_any_report_says_so(tmp_path_factory, format_name, runs):
    hits = [(name, *item) for run in runs for name in run for item in run[name].items()]
    counted = {(name, line) for name, line, _ in hits if name != "test"}
    missed = counted - {(name, line) for name, line, times in hits if times}

    reports = {f"report{index}": WRITERS[format_name](run) for index, run in enumerate(runs)}
    parsed = read(tmp_path_factory.getbasetemp() / "merged", format_name, reports, ["test"])
    share = 100 * (1 - len(missed) / len(counted))
    assert parsed.metrics == pytest.approx(
        {"coverage": share, "statements": len(counted)}, abs=1e-4
    )
    assert {(name, line) for name, lines in parsed.uncovered.items() for line in lines} == missed


def test_packages_that_share_a_file_name_are_told_apart(tmp_path):
    write(tmp_path, {"a/src/index.js": "", "b/src/index.js": ""})
    first, second = (as_lcov({"src/index.js": {1: hits}}) for hits in (1, 0))
    parsed = read(tmp_path, "lcov", {"a/coverage/lcov": first, "b/coverage/lcov": second})
    assert parsed.uncovered == {"a/src/index.js": [], "b/src/index.js": [1]}
    with pytest.raises(BadReport, match="fits several files"):
        read(tmp_path, "lcov", {"out/a": first, "out/b": second})


def test_go_files_are_found_in_nested_modules_and_from_a_subfolder(tmp_path):
    write(tmp_path, {"go.mod": "module x.io/m\n", "svc/v/go.mod": 'module "x.io/m/v2" // new\n'})
    profile = as_go({"x.io/m/svc/a.go": {1: 0}, "x.io/m/v2/b.go": {2: 0}})
    parsed = read(tmp_path / "svc", "go-cover", {"cover.out": profile})
    assert parsed.uncovered == {"a.go": [1], "v/b.go": [2]}


def test_a_docstring_that_ran_is_no_statement_of_a_merged_file(tmp_path):
    report = json.loads(as_python_json({"a.py": {2: 1, 3: 0}}))
    report["files"]["a.py"]["executed_lines"] = [1, 2]
    parsed = read(tmp_path, "coverage-json", dict.fromkeys("12", json.dumps(report)))
    assert parsed.metrics == {"coverage": 50, "statements": 2}


@pytest.mark.parametrize(
    ("format_name", "text", "copies", "exclude", "message"),
    [
        ("lcov", as_lcov({"a": {1: 1}}), "1", ["*"], "no lines outside 'exclude'"),
        ("cobertura", '<coverage line-rate="1"/>', "1", ["a"], "'exclude' cannot apply"),
        ("cobertura", '<coverage line-rate="1"/>', "12", [], "cannot be merged"),
        ("istanbul-summary", (REPORTS / "jest_summary.json").read_text(), "12", [], "no lines to"),
        ("hyperfine", '{"results": [{"mean": 1}]}', "12", [], "cannot be added"),
        ("junit", '<testsuite tests="0"/>', "12", [], "holds no test"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_merged_or_excluded(tmp_path, format_name, text, copies, exclude, message):
    with pytest.raises(BadReport, match=message):
        read(tmp_path, format_name, dict.fromkeys(copies, text), exclude)


def test_tests_that_share_a_name_are_not_taken_for_reruns(tmp_path):
    cases = '<testcase name="a"/><testcase name="a"/>'
    reports = {"1": f'<testsuite tests="2">{cases}</testsuite>', "2": '<testsuite tests="0"/>'}
    assert read(tmp_path, "junit", reports).passed == {"a": 2}


def rule(name, level):
    return {"id": name, "defaultConfiguration": {"level": level}}


@pytest.mark.parametrize(
    ("result", "errors", "warnings"),
    [
        ({"suppressions": [{"status": "accepted"}]}, 0, 0),
        ({"suppressions": []}, 1, 0),
        ({"suppressions": [{"status": "underReview"}]}, 1, 0),
        ({"suppressions": [{"status": "accepted"}, {"status": "rejected"}]}, 1, 0),
        ({"kind": "FAIL"}, 1, 0),
        ({"kind": "notApplicable"}, 0, 0),
        ({"baselineState": "absent"}, 0, 0),
        ({"baselineState": "unchanged"}, 1, 0),
        ({"level": "Warning"}, 0, 1),
        ({"level": "critical"}, 1, 0),
        ({"ruleIndex": 0}, 0, 1),
        ({"ruleIndex": -1}, 1, 0),
        ({"rule": {"id": "style"}}, 0, 1),
        ({"ruleId": "style/quotes"}, 0, 1),
        ({"rule": {"index": 0, "toolComponent": {"index": 0}}}, 0, 0),
        ({"ruleId": "raised"}, 1, 0),
    ],
)
def test_which_sarif_results_count(tmp_path, result, errors, warnings):
    override = {"descriptor": {"index": 1}, "configuration": {"level": "error"}}
    run = {
        "tool": {
            "driver": {"rules": [rule("style", "warning"), rule("raised", "note")]},
            "extensions": [{"rules": [rule("hint", "note")]}],
        },
        "invocations": [{"ruleConfigurationOverrides": [override]}],
        "results": [result],
    }
    parsed = read(tmp_path, "sarif", {"report": json.dumps({"runs": [run]})})
    assert parsed.metrics == {"errors": errors, "warnings": warnings}
