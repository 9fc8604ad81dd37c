import json

import pytest

from tests.evaluate.test_mutants_javascript import RUNNERS, shop

NEW = """
exports.half = (number) => {
  if (number < 0) {
    return 0
  }
  return number / 2
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["jest", "mocha", "node"])
def test_uncovered_lines_and_missed_bugs_under_each_runner(node_project, runner):
    attempt = shop(node_project, runner)
    node_project.git("switch", "-qc", "topic")
    source = node_project.read("src/stock.js")
    tests = attempt(RUNNERS[runner][3].format("half", "stock.half(4)", 2))
    node_project.commit({"src/stock.js": source + NEW} | tests)
    found = node_project.improve("check", "--json").json
    condition = source.count("\n") + 3
    assert found["changed_lines"]["uncovered"]["src/stock.js"][0] == condition + 1
    assert {bug["line"] for bug in found["missed_bugs"]} == {condition}


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "code"), [({}, 1), ({"exclude": ["src/half.js"]}, 0)])
def test_a_file_that_no_test_loads_counts_unless_the_project_chooses_the_files(
    node_project, settings, code
):
    shop(node_project, "mocha")
    node_project.commit({".c8rc.json": json.dumps(settings)})
    node_project.commit({"src/half.js": NEW})
    done = node_project.improve("check", "--base=HEAD~", "--json")
    assert (done.code, bool(done.json["changed_lines"]["uncovered"])) == (code, bool(code))


@pytest.mark.slow
def test_a_stray_only_is_pointed_out(node_project):
    attempt = shop(node_project, "mocha")
    node_project.commit(attempt('it.only("a", () => assert.strictEqual(stock.one(), 1))\n'))
    assert "No longer run: 1 test" in node_project.improve("check", "--base=HEAD~").stdout
