import pytest

from improve.checks.diff import FileDiff
from improve.checks.suites.cases import read_suite
from improve.checks.suites.excise import content_without
from improve.measure.titles import ReportedNames
from tests.support.project import steps

FILES = {
    "fees.py": "def fee(weight):\n    if weight > 10:\n        return 7\n    return 3\n",
    "unused.py": "def one():\n    return 1\n\n\ndef two():\n    return 2\n",
    "tests/test_old.py": "import fees\n\n\ndef test_old():\n    assert fees.fee(1) == 3\n",
}
NEW = """import math

import fees


def test_heavy():
    assert fees.fee(11) == 7


class TestOdd:
    def test_negative(self):
        assert fees.fee(-1) == math.inf  # ```
"""
COUNT = {
    "command": "cat score part-* 2>&- | wc -l",
    "patterns": {"score": r"(\d+)"},
    "noise": "none",
}


def test_a_failing_new_test_is_left_out_and_listed_as_a_suspected_bug(empty):
    empty.commit(FILES)
    (empty.outside / "new").write_text(NEW)
    run = empty.run(
        f"cp {empty.outside}/new tests/test_new.py", extends="coverage", max_iterations=1
    )
    assert (run.column("verdict"), run.column("salvaged"), run.column("mutants")) == (
        ["keep"],
        [True],
        [[1, 1]],
    )
    kept = empty.git("show", f"{run.json['head']}:tests/test_new.py")
    assert kept.endswith("assert fees.fee(11) == 7") and "math" not in kept and "Odd" not in kept
    report = empty.improve("report").stdout.partition("<summary><b>Suspected bugs")[2]
    assert "test_negative" in report
    assert "````diff\n+    def test_negative(self):" in report
    assert "+import math" in empty.improve("show", 1).stdout


def test_the_files_that_hold_are_kept_in_a_bounded_number_of_measurements(project):
    calls = project.outside / "calls"
    measure = COUNT | {"command": f"echo >> {calls}; {COUNT['command']}"}
    worker = "for n in 1 2 3 4 5 6 7 8; do echo > part-$n; done"
    guards = [{"run": "test ! -e part-3"}]
    run = project.run(worker, measure=measure, guards=guards, salvage=True, max_iterations=1)
    assert project.changed_files(run) == [f"part-{n}" for n in (1, 2, 4, 5, 6, 7, 8)]
    assert (run.json["best"], len(project.log())) == ({"score": 8}, 2)
    calls.unlink()
    hopeless = project.run(
        worker, measure=measure, guards=[{"run": "! ls part-*"}], salvage=True, max_iterations=1
    )
    assert (hopeless.column("verdict"), calls.read_text().count("\n")) == (["revert"], 1 + 1 + 8)


def test_half_a_move_is_never_salvaged(project):
    worker = "mkdir a; mv notes.txt a; echo 20 > score; echo bad >> .gitignore"
    run = project.run(worker, guards=[{"run": "! grep bad .gitignore"}], salvage=True)
    assert project.changed_files(run) == ["score"]


def test_parts_below_min_delta_count_together(project):
    worker, guards = "echo | tee part-1 part-2 part-3", [{"run": "test ! -e part-2"}]
    run = project.run(
        worker, measure=COUNT, guards=guards, salvage=True, min_delta=2, max_iterations=1
    )
    assert project.changed_files(run) == ["part-1", "part-3"]


def test_a_change_is_measured_again_after_a_resume(project):
    guards = [{"run": f"grep -q 10 score || test -e {project.outside}/mended"}]
    project.run("echo 20 > score", guards=guards, max_iterations=1)
    (project.outside / "mended").touch()
    assert project.improve("resume", "--max-iterations", 2).code == 0


@pytest.mark.parametrize(
    ("keys", "extra"), [({}, "touch bad"), ({"salvage": True}, "touch CLAUDE.md")]
)
def test_nothing_is_salvaged_unasked_or_from_a_change_that_a_check_refused(project, keys, extra):
    run = project.run(
        f"echo 20 > score; {extra}", guards=[{"run": "test ! -e bad"}], max_iterations=1, **keys
    )
    assert run.column("verdict") == ["revert"]


@pytest.mark.parametrize(
    ("path", "language", "source", "reported"),
    [
        (
            "a.test.js",
            "javascript",
            "describe('a', () => {\n  it('good', () => { expect(f()).toBe(1) })\n[]})\n",
            "bad one",
        ),
        (
            "a_test.go",
            "go",
            "package a\n\nfunc TestGood(t *testing.T) {\n\tt.Error(f())\n}\n[]",
            "TestBad",
        ),
        ("tests/a.rs", "rust", "#[test]\nfn good() {\n    assert!(f());\n}\n[]", "bad"),
        ("test_a.py", "python", "def test_good():\n    assert f()\n[]", "test_a.py::test_bad[1]"),
    ],
)
def test_one_test_is_taken_out_in_each_language(path, language, source, reported):
    bad = {
        "javascript": "\n  it('bad one', () => {\n    expect(f()).toBe(2)\n  })\n",
        "go": "\nfunc TestBad(t *testing.T) {\n\tt.Fatal(f())\n}\n",
        "rust": "\n#[test]\nfn bad() {\n    assert!(!f());\n}\n",
        "python": "\n\n@pytest.mark.parametrize('n', [1])\ndef test_bad(n):\n    assert f(n)\n",
    }[language]
    whole = source.replace("[]", bad).encode()
    names = ReportedNames([reported])
    cases = [case for case in read_suite(path, whole, language).cases if names.of(case.title)]
    assert content_without(FileDiff(path, None, whole), cases).decode() == source.replace("[]", "")


def test_a_change_that_was_reverted_from_the_same_best_is_not_measured_again(project):
    calls = project.outside / "calls"
    measure = {
        "command": f"echo >> {calls}; cat score",
        "patterns": {"score": r"(\d+)"},
        "noise": "none",
    }
    worse = "echo 5 > score"
    run = project.run(
        steps(worse, worse, "echo 12 > score", worse), measure=measure, max_iterations=4
    )
    assert run.column("outcome") == ["regressed", "regressed", "improved", "regressed"]
    assert (
        "same change as attempt 1" in run.column("reason")[1],
        calls.read_text().count("\n"),
    ) == (True, 4 + 1)  # and the confirmation
