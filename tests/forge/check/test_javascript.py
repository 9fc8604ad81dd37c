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
