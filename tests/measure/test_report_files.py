"""Where reports are looked for: $IMPROVE_REPORTS, globs, and reports that may be missing."""

from pathlib import Path

import pytest

from tests.support.project import scores

PASSING = '<testsuite tests="1"><testcase classname="A" name="a"/></testsuite>'
FAILING = '<testsuite tests="1"><testcase classname="B" name="b"><failure/></testcase></testsuite>'
LCOV = "SF:%s\\nDA:1,1\\nDA:2,%d\\nend_of_record\\n"


def measure(project, goal, command, report, **keys):
    project.write({"passing": PASSING, "failing": FAILING})
    recipe = project.recipe(goal=goal, measure={"command": command, "report": report, **keys})
    return project.improve("measure", recipe, "--json")


def test_each_command_gets_an_empty_folder_outside_the_project_which_is_then_removed(project):
    seen = project.outside / "seen"
    use = (
        'test -d "$IMPROVE_REPORTS" && test -z "$(ls -A "$IMPROVE_REPORTS")" && '
        'case "$IMPROVE_REPORTS" in "$PWD"/*) false;; esac && '
        f'touch "$IMPROVE_REPORTS/left" && echo "$IMPROVE_REPORTS" >> {seen}'
    )
    reads = {"command": f"{use} && cat score", "patterns": {"score": r"(\d+)"}}
    run = project.run(scores(20), measure=reads, guards=[{"run": use}])
    assert run.json["result"] == "ACHIEVED"
    folders = seen.read_text().splitlines()
    assert len(folders) >= 4
    assert not any(Path(folder).exists() for folder in folders)


def test_a_worker_can_try_a_command_that_writes_reports(project):
    assert project.run('test -d "$IMPROVE_REPORTS" && echo 20 > score').code == 0


@pytest.mark.parametrize("start", ["$IMPROVE_REPORTS", "${IMPROVE_REPORTS}", "out"])
def test_all_the_files_of_a_glob_are_added_up(project, start):
    command = f"mkdir -p {start}/a/b; cp passing {start}/1.xml; cp failing {start}/a/b/2.xml"
    report = {"format": "junit", "path": f"{start}/**/*.xml"}
    assert measure(project, "fail == 0", command, report).json["metrics"] == {"pass": 1, "fail": 1}


def test_a_second_report_of_one_format_does_not_hide_the_first(project):
    reports = [{"format": "junit", "path": name} for name in ("1.xml", "[2].xml")]
    done = measure(project, "fail == 0", "cp failing 1.xml; cp passing '[2].xml'", reports)
    assert done.json["metrics"] == {"pass": 1, "fail": 1}


def test_an_old_match_of_a_glob_is_neither_read_nor_lost(project):
    project.write({"TEST-old.xml": FAILING})
    report = {"format": "junit", "path": "TEST-*.xml"}
    done = measure(project, "fail == 0", "cp passing TEST-new.xml", report)
    assert done.json["metrics"] == {"pass": 1, "fail": 0}
    assert project.read("TEST-old.xml") == FAILING


def test_the_broken_file_among_several_is_named(project):
    command = "cp passing $IMPROVE_REPORTS/a.xml; echo '<test' > $IMPROVE_REPORTS/b.xml"
    report = {"format": "junit", "path": "$IMPROVE_REPORTS/*.xml"}
    done = measure(project, "fail == 0", command, report)
    assert "the report $IMPROVE_REPORTS/b.xml is cut short" in done.stderr


@pytest.mark.parametrize(("command", "fail"), [("true", 0), ("cp failing t.xml", 1)])
def test_an_optional_report_counts_only_if_it_was_written(project, command, fail):
    report = {"format": "junit", "path": "t.xml", "optional": True}
    patterns = {"fail": {"pattern": r"(\d+) failed", "default": 0}}
    done = measure(project, "fail == 0", command, report, patterns=patterns)
    assert done.json["metrics"]["fail"] == fail


def test_excluded_files_leave_the_totals(project):
    command = f'printf "{LCOV * 2}" "$PWD/cart.js" 0 "$PWD/test/cart.js" 1 > $IMPROVE_REPORTS/l'
    report = {"format": "lcov", "path": "$IMPROVE_REPORTS/l", "exclude": "/test/"}
    done = measure(project, "coverage >= 80", command, report)
    assert done.json["metrics"] == {"coverage": 50, "statements": 2}


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"path": "t.xml", "exclude": "a"}, "only a coverage report can leave files out"),
        ({"path": "out/**.xml"}, "put it between slashes"),
        ({"path": "$IMPROVE_REPORTS/"}, "expected a file"),
    ],
)
def test_a_mistake_in_a_report_key_is_explained(project, report, message):
    assert message in measure(project, "fail == 0", "true", {"format": "junit", **report}).stderr
