"""The bundled recipes on JavaScript projects, with the real runners.

These need Node, and IMPROVE_TEST_JS naming a node_modules folder with the runners.
"""

import pytest

from tests.support.following import package

SOURCE = {
    ".gitignore": "node_modules\n",
    "lib/tax.js": (
        "exports.rate = (food) => {\n  if (food) {\n    return 0;\n  }\n  return 20;\n};\n"
    ),
    "lib/unused.js": "exports.unused = 1;\n",
    "scripts/release.js": "console.log(1);\n",
}
REQUIRED = "const assert = require('assert');\nconst { rate } = require('../lib/tax');\n"
CHECK = "assert.strictEqual(rate(true), 0);"
GLOBAL = f"{REQUIRED}it('food', () => {{ {CHECK} }});\n"
TESTS = {
    "jest": GLOBAL,
    "mocha": GLOBAL,
    "vitest run": (
        "import assert from 'assert';\nimport { it } from 'vitest';\n"
        f"import {{ rate }} from '../lib/tax';\nit('food', () => {{ {CHECK} }});\n"
    ),
    "node --test": f"const {{ it }} = require('node:test');\n{GLOBAL}",
    "tape test/*.js": (
        f"{REQUIRED}require('tape')('food', (t) => {{ t.is(rate(true), 0); t.end(); }});"
    ),
    "node test/tax.test.js": f"{REQUIRED}{CHECK}\n",
}


def measured(project, script, test, dependencies=("c8", "@vitest/coverage-v8"), **files):
    manifest = package({"test": f"eslint . && {script}"}, dependencies, files=["lib"])
    tests = {"test/tax.test.js": test} if test else {}
    project.commit(SOURCE | tests | files | {"package.json": manifest})
    outcome = project.improve("measure", "coverage", "--json")
    assert project.git("status", "--short") == ""
    return outcome.json


@pytest.mark.parametrize("script", TESTS)
def test_each_runner_counts_what_is_shipped_whether_imported_or_not(node_project, script):
    reading = measured(node_project, script, TESTS[script])
    metrics = reading["metrics"]
    # Jest counts only the lines that start a statement, and Vitest misses a closing brace.
    covered, lines = {"jest": (3, 5), "vitest run": (4, 7)}.get(script, (5, 7))
    assert (metrics["pass"], metrics["fail"], metrics["statements"]) == (1, 0, lines)
    assert metrics["coverage"] == pytest.approx(100 * covered / lines, abs=0.001)
    assert 0 < metrics["branches"] < 100
    assert script.endswith(".test.js") or "food" in next(iter(reading["passed"]))


def test_the_projects_own_nyc_gives_its_own_number(node_project):
    metrics = measured(node_project, "nyc --check-coverage mocha", GLOBAL, ["nyc"])["metrics"]
    assert (metrics["coverage"], metrics["statements"]) == (75, 4)


@pytest.mark.parametrize("script", ["jest", "vitest run", "node --test"])
def test_no_tests_is_a_fair_start(node_project, script):
    assert measured(node_project, script, None)["metrics"]["coverage"] == 0


def test_a_file_that_jest_could_not_read_gives_no_reading(node_project):
    view = {"lib/view.jsx": "export const View = () => <b>1</b>;\n"}
    assert "view.jsx" in measured(node_project, "jest", GLOBAL, **view)["error"]


def test_a_run_aims_at_uncovered_lines_and_keeps_a_test(node_project):
    measured(node_project, "mocha", GLOBAL)
    other = GLOBAL.replace("food", "other").replace("true), 0", "false), 20")
    (node_project.outside / "other.js").write_text(other)
    worker = f"cat > {node_project.outside}/prompt; cp {node_project.outside}/other.js test/"
    run = node_project.run(worker, extends="coverage")
    assert (run.json["result"], node_project.changed_files(run)) == ("ACHIEVED", ["test/other.js"])
    assert "Aim at lib/" in (node_project.outside / "prompt").read_text()


def test_a_missing_runner_is_for_the_projects_own_manager_to_install(empty):
    empty.commit({"package.json": package({"test": "jest"}, ["jest"]), "pnpm-lock.yaml": ""})
    error = empty.improve("measure", "coverage", "--json").json["error"]
    assert "Jest is not installed. Run `pnpm install`" in error
