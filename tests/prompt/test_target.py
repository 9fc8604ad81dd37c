import pytest

from improve.checks.scope import Scope
from improve.measure.reading import Reading
from improve.prompt.target import Targets
from tests.evaluate.test_salvage import FILES
from tests.support.project import scores


def first_target(metric, best, scope, files=(), read=lambda _: ""):
    targets = Targets(metric, best, scope, files, read)
    return targets.named(targets.ranked([])[0])


def test_coverage_aims_at_the_largest_gap_and_moves_on_after_a_revert(empty):
    empty.commit(
        FILES
        | {
            "tests/test_unused_things.py": "",
            "pyproject.toml": '[project]\nrequires-python = ">=3.9"\n',
        }
    )
    empty.run(
        f"cat > {empty.outside}/$IMPROVE_ITERATION; date > tests/note",
        extends="coverage",
        max_iterations=2,
    )
    first, second = ((empty.outside / number).read_text() for number in "12")
    assert "Aim at unused.py, which has 4 uncovered lines: 1-2, 5-6." in first
    for part in ("is tests/test_unused_things.py", ">    2!     return 1", "supports Python 3.9"):
        assert part in first
    assert "bugs will be planted" in first and "a year ahead" in first
    assert "fees.py" not in first.replace("test_fees.py", "")
    assert "Aim at fees.py" in second
    assert ("different approach" in first, "different approach" in second) == (False, True)


@pytest.mark.parametrize(("value", "asked"), [(10.1, True), (15, False)])
def test_a_tiny_gain_asks_for_a_different_approach(project, value, asked):
    project.run(f"cat > {project.outside}/prompt; {scores(value)}", max_iterations=2)
    assert ("different approach" in (project.outside / "prompt").read_text()) == asked


@pytest.mark.parametrize(
    ("output", "group"),
    [
        (
            (
                "a.py:1:1: E501 x\nb.py:1:1: F401 [*] y\nc.py:2:1: F401 z\nv/d.py:1:1: E501 x\n"
                "v/d.py:2:1: E501 x"
            ),
            "F401",
        ),
        (
            "a.py:1: error: x  [arg-type]\na.py:1: note: see\nb.py:3: error: y  [arg-type]",
            "arg-type",
        ),
        (
            "a.ts(1,2): error TS2322: x\nb.ts(1,2): error TS2322: y\nb.ts(3,2): error TS7006: z",
            "TS2322",
        ),
        (
            "\nsrc/a.js\n   6:3  error  No  no-debugger\n  11:3  error  No  no-debugger\n",
            "no-debugger",
        ),
        (
            "a.js:6:3 lint/style/useConst  FIXABLE  ━━\nb.js:1:3 lint/style/useConst  ━━",
            "lint/style/useConst",
        ),
        (
            "warning: unused `a`\n --> src/a.rs:1:2\nwarning: unused `b`\n  --> src/b.rs:1:2\n",
            "unused `_`",
        ),
        ("./a.go:1:2: unreachable code\n./a.go:5:2: self-assignment\nb.go:1:1: other", "a.go"),
    ],
)
def test_findings_are_grouped_by_rule_within_the_scope(output, group):
    chosen = first_target("errors", Reading(output=output), Scope("", protect=["v/"]))
    assert chosen.instruction == f"Aim at this group of 2 findings: {group}."
    assert len([line for line in chosen.detail.splitlines() if "note" not in line]) == 2


def test_a_fixture_is_not_the_nearest_test():
    files = ["test/data/cart.js", "test/unit/cart.test.js", "test/unit/tax.test.js"]
    best = Reading(uncovered={"src/cart.js": [1]})
    chosen = first_target("coverage", best, Scope(""), files)
    assert chosen.instruction.endswith("is test/unit/cart.test.js.")


def test_a_module_with_no_test_file_of_its_own_gets_that_of_its_package():
    files = ["tests/test_after.py", "tests/test_shopping.py"]
    best = Reading(uncovered={"shopping/cart.py": [1]})
    chosen = first_target("coverage", best, Scope(""), files)
    assert chosen.instruction.endswith("is tests/test_shopping.py.")


def test_a_test_in_the_same_folder_is_nearer_than_one_that_is_named_like_the_folder():
    files = ["src/server/build.test.ts", "src/ui/menu.test.ts"]
    best = Reading(uncovered={"src/ui/button.ts": [1]})
    chosen = first_target("coverage", best, Scope(""), files)
    assert chosen.instruction.endswith("is src/ui/menu.test.ts.")


def test_a_finding_comes_with_its_notes_and_its_line():
    output = "a.py:2: error: wrong  [arg-type]\na.py:2: note: try this\na.py:20: note: not this"
    chosen = first_target("errors", Reading(output=output), Scope(""), read=lambda _: "a\n f(1)\n")
    assert chosen.detail.splitlines()[1:] == ["    note: try this", "    2 | f(1)"]


def test_a_benchmarks_output_stays_although_a_line_looks_like_a_finding():
    best = Reading({"seconds": [2.5]}, output="a.py:3: DeprecationWarning: old\n2.5 seconds")
    assert not first_target("seconds", best, Scope("")).replaces_output


def test_a_file_of_declarations_is_aimed_at_last():
    sources = {
        "types.py": "A = int\nB = str\nclass C:\n    def run(self) -> A: ...\n",
        "fees.py": "def fee():\n    return 1\n",
        "tax.js": "export const tax = (x) => x * 2\n",
    }
    best = Reading(uncovered={"types.py": [1, 2, 3, 4], "fees.py": [2], "tax.js": [1]})
    targets = Targets("coverage", best, Scope("", [], [], [], []), [], sources.get)
    assert targets.ranked([]) == ["file fees.py", "file tax.js", "file types.py"]
