"""`improve check`, on a small shop with pytest and Ruff."""

import subprocess

import pytest

from improve.project.documentation import is_documentation
from improve.report.escape import annotation
from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, python_tests
from tests.support.forge import Origin

SETTINGS = {"ruff.toml": '[lint]\nselect = ["F401"]\n', "shop/old.py": "import os\n"}
TAX = """\
def rate(price):
    if price > 100:
        return 19
    if price < 0:
        raise ValueError("negative")
    return 7
"""
TEST_TAX = "from shop import tax\n\n\ndef test_rate():\n    assert {}\n"
PARTLY_TESTED = {"shop/tax.py": TAX, "tests/test_tax.py": TEST_TAX.format("tax.rate(500) == 19")}
BREAKS = {"shop/prices.py": "def total(prices):\n    return max(prices)\n"}


@pytest.fixture
def shop(empty):
    """Its tests run 4 of 15 lines, and each run of them is noted."""
    counter = f"open('{empty.outside}/runs', 'a').write('x')\n"
    empty.commit(PYTHON | SETTINGS | {"tests/conftest.py": counter})
    empty.git("switch", "-qc", "topic")
    return empty


def check(project, files, *flags):
    project.commit(files)
    return project.improve("check", "--json", *flags)


def test_the_report_has_the_uncovered_lines_the_missed_bugs_and_the_way_on(shop):
    shop.commit(PARTLY_TESTED)
    before = shop.state()
    done = shop.improve("check", "--json")
    assert (done.code, done.json["passed"], done.json["failures"]) == (0, True, [])
    lines = {"total": 6, "covered": 3, "uncovered": {"shop/tax.py": [4, 5, 6]}}
    assert (done.json["changed_lines"], done.json["min_coverage"]) == (lines, 26.66)
    assert {bug["line"] for bug in done.json["missed_bugs"]} == {2}
    assert shop.state() == before and not (shop.root / ".improve").exists()

    done = shop.improve("check", "--min-coverage=50.1")
    assert done.code == 1 and "3 of 6 changed lines (50%), which is below" in done.stdout
    assert "| `shop/tax.py` | 4-6 |" in done.stdout
    ending = "improve run coverage --changed-since main --goal 'coverage >= 100'\n```\n"
    assert done.stdout.endswith(ending)


def test_by_default_a_change_must_be_covered_as_well_as_the_base(shop):
    done = check(shop, {"shop/tax.py": TAX})
    assert done.code == 1 and "below the base's coverage of 26.66%" in done.json["failures"][0]


def test_only_a_new_finding_is_blamed(shop):
    shop.git("mv", "shop/old.py", "shop/moved.py")
    assert check(shop, {"shop/moved.py": "\n\nimport os\n"}, "--min-coverage=0").code == 0
    done = check(shop, {"shop/moved.py": "import os\nimport re\n"}, "--min-coverage=0")
    assert done.code == 1
    assert done.json["new_findings"] == [{"path": "shop/moved.py", "line": 2, "rule": "F401"}]


@pytest.mark.slow
def test_a_project_with_no_linter_is_not_held_to_ours(shop):
    shop.git("rm", "ruff.toml")
    done = check(shop, {"shop/old.py": "import os\nimport re\n"}, "--min-coverage=0")
    assert done.code == 0 and "names no linter" in done.json["notes"][-1]


@pytest.mark.slow
def test_a_broken_test_fails_it_and_one_that_failed_before_does_not(shop):
    assert check(shop, BREAKS).json["broken_tests"] == ["tests/test_prices.py::test_total"]
    done = check(shop, {NEW_TESTS: python_tests(EXACT)})
    assert (done.code, done.json["broken_tests"]) == (1, ["tests/test_prices.py::test_total"])
    done = check(shop, {"setup.cfg": ""}, "--base=HEAD~")
    assert done.code == 0 and "fail at the base too" in done.json["notes"][0]


@pytest.mark.slow
def test_a_branch_on_which_no_test_runs_fails_with_the_error(shop):
    shop.commit({"tests/conftest.py": "import nothing_of_the_kind\n"})
    done = shop.improve("check")
    assert done.code == 1 and "the tests no longer run" in done.stdout
    assert "No module named 'nothing_of_the_kind'" in done.stdout
    done = check(shop, {"setup.cfg": ""}, "--base=HEAD~")
    assert (done.code, done.json["passed"]) == (1, False) and "or at the base" in done.stderr


@pytest.mark.slow
def test_a_flaky_test_is_named_and_one_that_another_disturbs_is_broken(shop):
    once = f"assert len(open('{shop.outside}/runs').read()) > 1"
    done = check(shop, {"tests/test_luck.py": f"def test_luck():\n    {once}\n"})
    assert done.code == 0 and "test_luck" in done.json["notes"][0]
    disturbs = "from shop import prices\n\n\ndef test_a():\n    prices.total = len\n"
    done = check(shop, {"tests/test_a.py": disturbs})
    assert done.json["broken_tests"] == ["tests/test_prices.py::test_total"]


@pytest.mark.slow
def test_skipping_a_test_is_pointed_out(shop):
    skipping = "import pytest\n" + PYTHON["tests/test_prices.py"].replace(
        "def test", "@pytest.mark.skip\ndef test"
    )
    done = check(shop, {"tests/test_prices.py": skipping, "tests/test_b.py": "def test_b(): ...\n"})
    assert any(
        "No longer run: 1 test, tests/test_prices.py::test_total" in note
        for note in done.json["notes"]
    )


@pytest.mark.slow
def test_a_test_that_the_settings_now_leave_out_is_pointed_out(shop):
    settings = {"pytest.ini": "[pytest]\naddopts = --deselect tests/test_prices.py::test_total\n"}
    done = check(shop, BREAKS | settings | {NEW_TESTS: python_tests(EXACT)}, "--min-coverage=0")
    assert "No longer run: 1 test, tests/test_prices.py::test_total." in done.json["notes"]


@pytest.mark.slow
def test_the_way_on_has_the_recipe_that_was_given(shop):
    shop.commit({"shop/tax.py": TAX, "mine.yaml": "extends: coverage\n"})
    assert "improve run mine.yaml --changed" in shop.improve("check", "--recipe=mine.yaml").stdout
    assert shop.improve("check", "--min-coverage=nan").code == 2


def test_the_base_is_not_run_where_nothing_depends_on_it_and_docs_need_no_run(shop):
    assert check(shop, {"README.md": "Hi\n", "docs/a.png": ""}).code == 0
    assert not (shop.outside / "runs").exists()
    assert check(shop, {"tests/test_b.py": "def test_b(): ...\n"}).code == 0
    assert shop.read("../runs") == "x"


@pytest.mark.parametrize(
    "path",
    ["requirements.txt", "docs/conf.py", "tests/data/a.md", "shop/templates/a.md", "history.py"],
)
def test_what_a_program_may_read_is_not_documentation(path):
    assert not is_documentation(path)


@pytest.mark.slow
def test_with_a_slow_suite_bugs_are_tried_on_the_related_tests(shop, monkeypatch):
    monkeypatch.setattr("improve.forge.check.related_tests._PASSES", 10_000)
    done = check(shop, PARTLY_TESTED)
    assert done.json["missed_bugs"] and "tried on 1 related test" in done.json["notes"][-1]


def test_in_actions_it_writes_the_summary_and_marks_the_lines(empty, monkeypatch):
    empty.commit({f"pkg/{path}": text for path, text in (PYTHON | SETTINGS).items()})
    empty.git("switch", "-qc", "topic")
    empty.commit({"pkg/shop/tax.py": "import re\n" + TAX})
    monkeypatch.chdir("pkg")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(empty.outside / "summary"))
    lines = empty.improve("check").stdout.split("\n")
    assert lines[0].startswith("::error title=New finding F401,file=pkg/shop/tax.py,line=1::")
    assert lines[1].startswith(
        "::warning title=Not covered,file=pkg/shop/tax.py,line=1,endLine=7::"
    )
    assert "## improve check: FAILED" in empty.read("../summary")
    assert "cd pkg/ && improve run coverage" in empty.read("../summary")


def test_an_annotation_is_one_command_whatever_its_text():
    written = annotation("error", "a,b", "100%\n::stop-commands::x ##[y]", "c:d,line=9", 1)
    assert (
        written
        == "::error title=a%2Cb,file=c%3Ad%2Cline=9,line=1::100%25 ::stop-commands::x ## [y]"
    )


@pytest.mark.parametrize("depth", [["--depth=1"], ["--single-branch"]])
def test_a_clone_without_the_base_gets_the_command_that_mends_it(project, depth, monkeypatch):
    origin = Origin.of(project)
    origin.git("branch", "topic", "main")
    origin.person("topic", {"README.md": "Hi\n"})
    origin.person("main", {"other": ""})
    monkeypatch.chdir(origin.clone("--branch=topic", *depth).root)
    done = project.improve("check")
    assert done.code != 0
    subprocess.run(done.stderr[done.stderr.index("git fetch") :], shell=True, check=True)
    done = project.improve("check")
    assert done.code == 0 and "Only documentation changed" in done.stdout


@pytest.mark.parametrize("base", ["HEAD~", "v1.0", "next", "short", "whole"])
def test_the_command_also_brings_a_base_that_is_named_in_another_way(project, base, monkeypatch):
    origin = Origin.of(project)
    first = origin.tip("main")
    origin.git("branch", "next", "main")
    origin.git("tag", "-am.", "v1.0", "main")
    origin.person("main", {"README.md": "Hi\n"})
    monkeypatch.chdir(origin.clone("--depth=1").root)
    flag = f"--base={ {'short': first[:9], 'whole': first}.get(base, base) }"
    error = project.improve("check", flag).stderr
    subprocess.run(error[error.index("git fetch") :], shell=True, check=True)
    assert project.improve("check", flag).code == 0


def test_a_pull_requests_own_target_is_the_default_base(project, monkeypatch):
    Origin.of(project)
    project.commit({"code.py": ""})
    project.git("push", "-q", "origin", "main:next")
    monkeypatch.setenv("GITHUB_BASE_REF", "next")
    assert "Compared with `origin/next`" in project.improve("check").stdout
