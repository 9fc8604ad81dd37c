"""Planted bugs under each of JavaScript's test runners."""

import os

import pytest

from improve.evaluate.bug_runs import BugRuns
from improve.evaluate.some_tests import SomeTests
from tests.support.bugs import run_offering
from tests.support.following import package

BODY = """
  if (count < 0) throw new RangeError("negative count")
  if (count >= minimum) {
    return null
  }
  let missing = 0
  while (missing + count !== minimum) {
    missing += 1
  }
  return missing * 2
}
"""
COMMON = f"exports.one = () => 1\nexports.reorder = function (count, minimum) {{{BODY}"
TYPED = (
    "export const one = () => 1\n"
    f"export function reorder(count: number, minimum: number): number {{{BODY}"
)
REQUIRE = 'const stock = require("../src/stock")\n'
ASSERT = f'{REQUIRE}const assert = require("node:assert")\n'
EXPECT = 'test("{}", () => {{\n  expect({}).toBe({})\n}})\n'
STRICT = '("{}", () => {{\n  assert.strictEqual({}, {})\n}})\n'
# Each has its test script, its packages, the top of a test file, and a test.
RUNNERS = {
    "jest": ("jest", ["jest"], REQUIRE, EXPECT),
    "vitest": (
        "vitest run",
        ["vitest", "@vitest/coverage-v8"],
        'import { expect, test } from "vitest"\nimport * as stock from "../src/stock"\n',
        EXPECT,
    ),
    "mocha": ("mocha", ["mocha", "c8"], ASSERT, f"it{STRICT}"),
    "node": (
        "node --test",
        ["c8"],
        f'{ASSERT}const test = require("node:test")\n',
        f"test{STRICT}",
    ),
    "tape": (
        "tape test/*.js",
        ["tape", "c8"],
        f'{REQUIRE}const test = require("tape")\n',
        'test("{}", (t) => {{\n  t.equal({}, {})\n  t.end()\n}})\n',
    ),
}


def shop(project, runner, source=None):
    """Commit the project, and give a function from some tests to an attempt that adds them."""
    script, packages, top, test = RUNNERS[runner]
    suffix = "ts" if runner == "vitest" else "js"
    files = {
        ".gitignore": "node_modules/\n",
        "package.json": package({"test": script}, packages),
        f"src/stock.{suffix}": source or (TYPED if suffix == "ts" else COMMON),
        f"test/one.test.{suffix}": top + test.format("one", "stock.one()", 1),
    }
    project.commit(files)
    return lambda tests, name="new": {f"test/{name}.test.{suffix}": top + tests}


@pytest.fixture
def runs_alone(monkeypatch):
    """The bugs that needed a test run of their own."""
    bugs = []
    try_alone = BugRuns.try_alone
    monkeypatch.setattr(
        BugRuns,
        "try_alone",
        lambda self, bug, **how: bugs.append(bug) or try_alone(self, bug, **how),
    )
    return bugs


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_check_of_the_type_is_refused_and_one_of_the_value_is_kept(
    node_project, runner, runs_alone
):
    attempt = shop(node_project, runner)
    test = RUNNERS[runner][3]
    weak = test.format("weak", "typeof stock.reorder(2, 5)", '"number"')
    exact = test.format("exact", "stock.reorder(2, 5)", 6)
    run = run_offering(node_project, attempt(weak), attempt(exact))
    assert run.column("outcome") == ["rejected", "improved"]
    assert "noticed none of" in run.column("reason")[0]
    assert run.attempts[1]["mutants"][0] > 0
    assert bool(runs_alone) == (runner in ("node", "tape"))


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_hooks_snapshots_and_values_from_outside_a_test(node_project, runner):
    source = TYPED if runner == "vitest" else COMMON
    attempt = shop(node_project, runner, source.replace("return null", "return 0"))
    imports = 'import { beforeEach } from "vitest"\n' if runner == "vitest" else ""
    run = run_offering(
        node_project,
        attempt('test("a", () => {\n  expect(() => stock.reorder(2, 5)).not.toThrow()\n})\n'),
        attempt(
            f"{imports}let found\nbeforeEach(() => {{ found = stock.reorder(2, 5) }})\n"
            'test("b", () => {\n  expect(found).toMatchInlineSnapshot(`6`)\n})\n'
        ),
        attempt(f"const found = stock.reorder(9, 5)\n{EXPECT.format('c', 'found', '0')}", "more"),
    )
    assert run.column("outcome") == ["rejected", "improved", "improved"]
    assert run.column("notes") == [[], [], []]


def test_bun(node_project, isolated, monkeypatch):
    if not (managers := isolated.get("IMPROVE_TEST_MANAGERS")):
        pytest.skip("IMPROVE_TEST_MANAGERS is not set")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{managers}")
    top = 'import { expect, test } from "bun:test"\nimport * as stock from "../src/stock"\n'
    node_project.commit(
        {
            ".gitignore": "node_modules/\n",
            "package.json": package({"test": "bun test"}),
            "src/stock.ts": TYPED,
            "test/one.test.ts": top + EXPECT.format("one", "stock.one()", 1),
        }
    )
    tests = [("typeof stock.reorder(2, 5)", '"number"'), ("stock.reorder(2, 5)", 6)]
    attempts = [{"test/new.test.ts": top + EXPECT.format("new", *test)} for test in tests]
    assert run_offering(node_project, *attempts).column("outcome") == ["rejected", "improved"]


def test_mocha_ends_although_a_bug_leaves_something_open(node_project, monkeypatch):
    readings = []
    run = SomeTests.run

    def noted(*arguments, **options):
        readings.append(run(*arguments, **options))
        return readings[-1]

    monkeypatch.setattr(SomeTests, "run", noted)
    leaks = (
        'it("a", () => {\n  const timer = setInterval(() => {}, 100)\n'
        "  assert.strictEqual(stock.reorder(2, 5), 6)\n  clearInterval(timer)\n})\n"
    )
    attempt = shop(node_project, "mocha")
    assert run_offering(node_project, attempt(leaks)).column("verdict") == ["keep"]
    assert readings and not any(reading.cut_short for reading in readings)
