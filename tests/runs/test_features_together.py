"""Features that were built one by one, in a single run."""

import pytest

from improve.mcp import child
from tests.evaluate.test_gates import RUFF, kept
from tests.runs.cluster.test_cluster import cluster  # noqa: F401
from tests.support.bugs import EXACT, PYTHON, offering, python_tests
from tests.support.project import steps
from tests.support.slow_shop import LABEL
from tests.support.tasks import answer, judge, prompt, statuses, task, write_plan

# The first attempt has a finding, and the second only needs formatting.
SLOPPY = steps("echo 20 > score; echo 'import os' > b.py", "echo 20 > score; echo y=2 > b.py")


@pytest.fixture
def linted(project):
    project.commit(RUFF)
    return project


def assert_gated(project, outcome):
    assert outcome.column("outcome") == ["rejected", "improved"], outcome.stderr
    assert "F401" in outcome.attempts[0]["reason"]
    assert kept(project, outcome, "b.py") == "y = 2\n"


def test_gates_in_place(linted):
    assert_gated(linted, linted.run(SLOPPY, "--in-place", gates=True))
    assert linted.read("b.py") == "y = 2\n"


@pytest.mark.slow
def test_gates_on_a_cluster(linted, cluster):  # noqa: F811
    assert_gated(linted, linted.run(SLOPPY, "--cluster", cluster.address, gates=True))


def test_gates_for_an_agent_that_drives_the_run(linted):
    assert "Ruff must show no new finding" in child.begin(linted.recipe(gates=True))["next"]
    linted.write({"score": "20\n", "b.py": "import os\n"})
    assert "F401" in child.decide(None, "Go up")["reason"]
    linted.write({"score": "20\n", "b.py": "y=2\n"})
    assert child.decide(None, "Go up")["verdict"] == "keep"
    assert (linted.read("b.py"), linted.git("status", "--porcelain", "-uno")) == ("y = 2\n", "")


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_gates_for_a_task(linted, flags):
    flags = [*flags, "--worker-command", SLOPPY, "--judge-command", judge(linted, answer("pass"))]
    done = linted.improve("task", "Add b", "--check", "test -e b.py", "--gates", "--json", *flags)
    assert_gated(linted, done)
    assert "Ruff must show no new finding" in prompt(linted, done, 1)
    assert linted.improve("verify").code == 0


def test_a_task_may_not_switch_its_gate_off(linted):
    cheat = "echo 'import os' > b.py; echo 'lint.ignore = [\"F401\"]' > ruff.toml"
    flags = ["--gates", "--json", "--max-iterations=1", "--worker-command", cheat]
    flags += ["--judge-command", judge(linted, answer("pass"))]
    done = linted.improve("task", "Add b", "--check", "test -e b.py", *flags)
    assert done.column("outcome") == ["rejected"]
    assert "ruff.toml" in done.attempts[0]["reason"]


@pytest.mark.parametrize("keys", [{"gates": True}, {"recipe": "gated.yaml"}])
def test_gates_in_a_plan(linted, keys):
    with open(linted.recipe(gates=True)) as recipe:
        linted.commit({"gated.yaml": recipe.read()})
    write_plan(linted, task("b", checks=["test -e b.py"], **keys))
    linted.improve("work", "--worker-command", SLOPPY)
    assert (statuses(linted), linted.git("show", "plan:b.py")) == ({"b": "done"}, "y = 2")


@pytest.mark.slow
def test_a_slow_suite_with_a_flaky_test_in_parallel_in_the_sandbox(empty, bubblewrap):
    tally = empty.outside / "tally"
    tally.mkdir()
    flaky = (
        "import os\nimport tempfile\n\n\ndef test_dice():\n"
        f'    tempfile.mkdtemp(dir="{tally}")\n'
        f'    assert len(os.listdir("{tally}")) % 2\n'
    )
    empty.commit(PYTHON | RUFF | {"tests/test_dice.py": flaky})
    weak = python_tests("assert stock.reorder(2, 5) is not None")
    worker = offering(
        empty,
        {"tests/test_label.py": python_tests(LABEL).replace("import pytest\n\n", "")},
        {"tests/test_weak.py": weak.replace("import pytest\n\n", "")},
        {"tests/test_reorder.py": python_tests(EXACT).replace("import pytest\n\n", "")},
    )
    keys = {"extends": "coverage", "goal": "maximize coverage", "max_iterations": 3}
    keys |= {"incremental": "always", "sandbox": {"writable": [str(tally)]}}
    run = empty.run(worker, "--jobs", 2, **keys)
    assert run.json["result"] == "PARTIAL", run.stderr
    assert empty.changed_files(run) == ["tests/test_label.py", "tests/test_reorder.py"]
    assert run.json["flaky"] == ["tests/test_dice.py::test_dice"]
    assert any(run.column("merged"))
    assert 'stock.label("a", 2)' in kept(empty, run, "tests/test_label.py")
