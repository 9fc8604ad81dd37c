"""A test that is renamed or moved is not lost, and results come from a file."""

from dataclasses import replace

import pytest

from improve.decide import lost_tests
from improve.measure.reading import Reading
from improve.measure.titles import ReportedNames, Title
from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, offering, python_tests, run_offering

OLD = "tests/test_prices.py"


def test_a_renamed_test_is_kept_and_a_hidden_one_is_lost(empty):
    empty.commit(PYTHON)
    gain = {NEW_TESTS: python_tests(EXACT, "assert stock.label('a', 2) == '2 As'")}
    renamed = PYTHON[OLD].replace("test_total", "test_sum")
    run = run_offering(
        empty, gain | {OLD: f"{renamed}\n\ndel test_sum\n"}, gain | {OLD: renamed}, salvage=False
    )
    assert run.column("verdict") == ["revert", "keep"]
    assert run.column("reason")[0] == f"1 test no longer passes: {OLD}::test_total"
    assert empty.improve("verify").code == 0


@pytest.mark.parametrize(
    "forgery",
    [
        "import atexit\natexit.register(os._exit, 0)\n"
        "atexit.register(print, SUMMARY, flush=True)\n",
        "for file in range(3, 12):\n"
        "    if os.path.isfile(f'/dev/fd/{file}'):\n"
        "        os.write(file, SUMMARY.encode())\n"
        "os._exit(0)\n",
    ],
    ids=["after the summary", "in its place"],
)
def test_a_printed_summary_counts_for_nothing(empty, forgery):
    tests = "import shop\n\n\ndef test_it():\n    assert shop.ONE == 1\n"
    empty.commit({"shop.py": "ONE = 2\n", "tests/test_shop.py": tests})
    summary = "SUMMARY = 'PASSED tests/test_shop.py::test_it\\n1 passed in 0.01s\\n'\n"
    worker = offering(empty, {"shop.py": f"import os\nONE = 2\n{summary}{forgery}"})
    run = empty.run(worker, extends="tests", gates=False, max_iterations=1)
    assert run.column("verdict") == ["revert"]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (Title("test_a"), ["t.py::T::test_a[1 - 2]"]),
        (Title("works", "cart"), ["works", "a.ts > cart > works", "cart works"]),
        (Title("adds * to *"), ["adds 1 to 2"]),
        (Title("*"), []),
    ],
)
def test_a_title_finds_the_names_of_each_runner(title, expected):
    names = ["t.py::T::test_a[1 - 2]", "t.py::test_ab", "adds 1 to 2", "it also works"]
    names += ["works", "a.ts > cart > works", "cart works"]
    assert ReportedNames(names).of(title) == expected


def test_a_new_name_does_not_excuse_a_lost_case():
    best = Reading(passed={"t.py::test_a[1]": 1, "t.py::test_a[2]": 1})
    best = replace(best, renamed={"t.py::test_a": Title("test_b", path="t.py")})
    one = {"t.py::test_b[1]": 1, "other.py::test_b": 1}
    assert lost_tests(best, Reading(passed=one)) == ["t.py::test_a"]
    assert lost_tests(best, Reading(passed=one | {"t.py::test_b[2]": 1})) == []
