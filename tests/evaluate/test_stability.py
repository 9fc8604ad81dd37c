import datetime
import subprocess
import sys
from pathlib import Path

import pytest

from improve import inject
from improve.evaluate.slow_tests import slow_test_remarks, timings_in
from improve.measure.reading import Reading
from tests.recipe.test_javascript_runners import SOURCE
from tests.support.following import package

pytestmark = pytest.mark.slow

FEES = "def fee(weight):\n    if weight > 10:\n        return 7\n    return 3\n"
OLD = "def test_old():\n    fees.seen.append('old')\n    assert fees.fee(1) == 3\n"
FILES = {"fees.py": f"seen = []\n\n\n{FEES}", "tests/test_old.py": f"import fees\n\n\n{OLD}"}
GOOD = "import fees\n\n\ndef test_heavy():\n    assert fees.fee(11) == 7\n"
YEAR = datetime.date.today().year


def offer(project, test, files=FILES, path="tests/test_zz.py", **keys):
    """Run coverage with one new test file. In it, HERE stands for the workspace's path."""
    project.commit(files)
    (project.outside / "new").write_text(test)
    worker = f'sed "s|HERE|$PWD|" {project.outside}/new > {path}'
    keys = {"extends": "coverage", "goal": "maximize coverage", "max_iterations": 1} | keys
    return project.run(worker, **keys)


def counted(project):
    """Give a Python expression for how often it has been evaluated."""
    tally = project.outside / "tally"
    return f"(print(file=open('{tally}', 'a')), len(open('{tally}').read()))[1]"


def test_each_kind_of_unstable_test_is_dropped_with_its_reason_and_the_rest_is_kept(empty):
    unstable = {
        "needs_old": "assert 'old' in fees.seen",
        "not_in_ci": "assert 'CI' not in os.environ",
        "path": "assert os.getcwd() == 'HERE'",
        "first": "fees.seen.append('first')\n    assert 'second' not in fees.seen",
        "expires": f"assert datetime.date.today().year == {YEAR}",
        "wrong": "assert fees.fee(2) == 4",
    }
    tests = [f"\n\ndef test_{name}():\n    {body}\n" for name, body in unstable.items()]
    second = (
        "\n\ndef test_second():\n    fees.seen.append('second')\n    assert fees.fee(12) == 7\n"
    )
    run = offer(empty, f"import datetime\nimport os\n\n{GOOD}{''.join(tests)}{second}")
    assert (run.column("verdict"), run.column("salvaged")) == (["keep"], [True])
    kept = empty.git("show", f"{run.json['head']}:tests/test_zz.py")
    assert kept == f"{GOOD}{second}".strip()
    [suspect] = run.attempts[0]["suspects"]
    assert suspect["test"].endswith("test_wrong")

    report = empty.improve("report").stdout.replace("\\_", "_")
    for where in (
        "test_needs_old fails without the older tests",
        "test_not_in_ci fails with CI=true",
        "test_path fails in another folder",
        "test_first fails in another order",
        "test_expires fails a year from now",
    ):
        assert where in report


def test_a_test_that_fails_in_its_twentieth_run_is_found(empty, monkeypatch):
    monkeypatch.setattr("improve.evaluate.stability.MOST_RUNS", 20)
    run = offer(empty, f"{GOOD}    assert {counted(empty)} != 1 + 20\n")
    assert run.column("reason") == ["stability: tests/test_zz.py::test_heavy fails in some runs"]
    assert (run.column("suspects"), run.json["flaky"]) == ([[]], [])


def test_repeats_end_with_their_time(empty, monkeypatch):
    monkeypatch.setattr("improve.evaluate.stability.MOST_RUNS", 20)
    monkeypatch.setattr("improve.evaluate.stability.MOST_SECONDS", 0)
    run = offer(empty, f"{GOOD}    assert {counted(empty)}\n", mutants=False)
    assert run.column("verdict") == ["keep"]
    assert len((empty.outside / "tally").read_text()) == 1 + 5 + 1


def test_a_new_case_of_an_old_test_is_run_again_too(empty):
    test = (
        "import time\n\nimport pytest\n\nimport fees\n\nCASES = [(1, 3, 9999)]\n\n\n"
        "@pytest.mark.parametrize('weight, fee, year', CASES)\ndef test_fee(weight, fee, year):\n"
        "    assert fees.fee(weight) == fee\n    assert time.gmtime().tm_year <= year\n"
    )
    more = test.replace("9999)", f"9999), (11, 7, {YEAR})")
    run = offer(empty, more, FILES | {"tests/test_zz.py": test})
    assert f"test_fee[11-7-{YEAR}] fails a year from now" in run.attempts[0]["reason"]


def test_the_check_can_be_waived(empty):
    run = offer(empty, f"{GOOD}    assert 'old' in fees.seen\n", allow="stability")
    assert run.column("verdict") == ["keep"]


def test_a_variation_that_the_whole_suite_fails_is_not_held_against_a_test(empty):
    conftest = f"import time\n\nassert time.gmtime().tm_year == {YEAR}, 'the licence has expired'\n"
    run = offer(empty, GOOD, FILES | {"tests/conftest.py": conftest})
    assert run.column("verdict") == ["keep"]
    [note] = run.attempts[0]["notes"]
    assert note.endswith("not run a year from now, since the older ones fail then too")


def test_unittest_runs_its_new_tests_in_another_order(empty):
    case = "import unittest\n\nimport fees\n\n\nclass Fees(unittest.TestCase):\n"
    old = f"{case}    def test_old(self):\n        self.assertEqual(fees.fee(1), 3)\n"
    new = (
        f"{case}    def test_a(self):\n        fees.seen.append(1)\n"
        "        self.assertEqual(fees.fee(11), 7)\n\n"
        "    def test_b(self):\n        self.assertEqual(fees.seen, [1])\n"
    )
    files = {
        "fees.py": FILES["fees.py"],
        "tests/__init__.py": "",
        "tests/test_old.py": old,
        "Makefile": "test:\n\tpython -m unittest\n",
    }
    [attempt] = offer(empty, new, files).attempts
    assert attempt["verdict"] == "keep"
    assert attempt["notes"] == ["Left out: tests/test_zz.py::Fees::test_b fails in another order"]


def test_a_command_that_cannot_choose_tests_is_repeated_whole(project):
    measure = {"preset": "pytest", "command": "python -m pytest -q -rfEp"}
    test = f"{GOOD}    assert {counted(project)} != 4\n"
    run = offer(project, test, extends=None, goal="maximize pass", measure=measure)
    assert run.column("reason") == ["stability: tests/test_zz.py::test_heavy fails in some runs"]


JAVASCRIPT = {
    "jest": "const { rate } = require('../tax');\n",
    "mocha": "const { rate } = require('../tax');\n",
    "node --test": "const { it } = require('node:test');\nconst { rate } = require('../tax');\n",
    "vitest run": "import { it } from 'vitest';\nimport { rate } from '../tax';\n",
}


def javascript_project(runner):
    load = (
        "import assert from 'assert';"
        if "vitest" in runner
        else "const assert = require('assert');"
    )
    head = f"{load}\n{JAVASCRIPT[runner]}"
    return head, {
        ".gitignore": "node_modules\n",
        "package.json": package({"test": runner}, ["c8", "@vitest/coverage-v8"], files=["tax.js"]),
        "tax.js": SOURCE["lib/tax.js"],
        "test/old.test.js": f"{head}it('food', () => {{ assert.equal(rate(true), 0); }});\n",
    }


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_javascript_runners_find_a_test_that_expires(node_project, runner):
    head, files = javascript_project(runner)
    good = "it('rate() of $ [other] goods', () => { assert.equal(rate(false), 20); });\n"
    expires = f"it('year', () => {{ assert.equal(new Date().getFullYear(), {YEAR}); }});\n"
    run = offer(node_project, head + good + expires, files, "test/new.test.js")
    [note] = run.attempts[0]["notes"]
    assert note.endswith("year fails a year from now")
    assert node_project.git("show", f"{run.json['head']}:test/new.test.js") == (head + good).strip()


@pytest.mark.parametrize("runner", ["jest", "mocha", "vitest run"])
def test_javascript_runners_find_a_test_that_needs_another(node_project, runner, monkeypatch):
    monkeypatch.setattr("improve.evaluate.stability.MOST_RUNS", 20)
    head, files = javascript_project(runner)
    tests = (
        "let found;\nit('finds', () => { found = rate(false); assert.equal(found, 20); });\n"
        "it('remembers', () => { assert.equal(found, 20); });\n"
    )
    run = offer(node_project, head + tests, files, "test/new.test.js", salvage=False)
    assert run.attempts[0]["reason"].endswith("remembers fails in another order")


def test_a_snapshot_that_is_not_in_the_change_fails(node_project):
    head, files = javascript_project("vitest run")
    test = "it('other', ({ expect }) => { expect(rate(false)).toMatchSnapshot(); });\n"
    run = offer(node_project, head + test, files, "test/new.test.js")
    assert "other fails with CI=true" in run.attempts[0]["reason"]


def test_the_python_clock_moves_as_one_and_keeps_its_types():
    script = """
import datetime, pickle, time
kind = datetime.datetime
before = time.time()
import improve_clock
now = datetime.datetime.now()
class Timer: clock = time.time
moments = [Timer().clock(), time.time_ns() / 1e9, now.timestamp(), time.mktime(time.localtime())]
moments.append(kind.utcnow().replace(tzinfo=datetime.timezone.utc).timestamp())
print({round((moment - before) / 86400) for moment in moments})
print(type(pickle.loads(pickle.dumps(now))) is kind, time.gmtime(0).tm_year)
print(datetime.date.today().year == int(time.strftime("%Y")) == kind.today().year == now.year)
"""
    env = {"IMPROVE_CLOCK_AHEAD": str(400 * 86400), "TZ": "UTC"}
    folder = Path(inject.__file__).parent
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.stdout == "{400}\nTrue 1970\nTrue\n", done.stderr


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("tests/a.py::test_nap", "2.50s call     tests/a.py::test_nap"),
        ("takes a nap", "    ✓ takes a nap (2500 ms)"),
        ("a.test.js > it > naps", " ✓ a.test.js > it > naps 2500ms"),
        ("it > naps", "(pass) it > naps [2500.00ms]"),
        ("TestNap", "--- PASS: TestNap (2.50s)"),
        ("naps", "ok 1 - naps\n  ---\n  duration_ms: 2500.0\n"),
    ],
)
def test_each_runners_times_are_read(name, output):
    assert timings_in(output, [name, "other"]) == {name: 2.5, "other": 0}


def test_a_test_is_slow_only_beside_its_suite():
    passed = {f"t{number}": 1 for number in range(100)}
    assert slow_test_remarks({"t1": 3}, Reading(passed=passed, seconds=200)) == []
    assert slow_test_remarks({"t1": 0.9}, Reading(passed=passed, seconds=1)) == []
    [remark] = slow_test_remarks({"t1": 3, "t2": 0}, Reading(passed=passed, seconds=8))
    assert remark.startswith("The new test t1 is slow for this suite")


def test_a_slow_test_is_pointed_out(empty):
    # With so many others, the average stays small even where pytest is slow to start.
    quick = "import pytest\n\n\n@pytest.mark.parametrize('n', range(300))\ndef test_quick(n):\n"
    empty.write({"tests/test_quick.py": f"{quick}    assert n < 300\n"})
    run = offer(empty, f"import time\n\n{GOOD}    time.sleep(1.5)\n", mutants=False)
    [note] = run.attempts[0]["notes"]
    assert note.startswith("The new test tests/test_zz.py::test_heavy is slow for this suite")
