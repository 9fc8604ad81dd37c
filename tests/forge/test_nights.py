"""The example workflows, with the inputs that they give, on the real gh and a mock of GitHub."""

import tempfile
from pathlib import Path

import pytest
import yaml

from tests.support.bugs import EXACT, NEW_TESTS, PYTHON, offering, python_tests
from tests.support.nights import log_of
from tests.support.project import Project
from tests.support.runner import CHECKOUT, use_action

MODULE = "def value(number):\n    return number * {}\n"
TEST = "from shop import {0}\n\n\ndef test_{0}():\n    assert {0}.value(3) == {1}\n"
FACTORS = {"double": 2, "triple": 3, "quadruple": 4}


def steps_of(workflow):
    """Each job's permissions, and its step that uses one of our Actions."""
    for job in yaml.safe_load((CHECKOUT / "examples/ci" / workflow).read_text())["jobs"].values():
        [step] = [it for it in job["steps"] if it.get("uses", "").startswith("OWNER/improve")]
        folder = step["uses"].removeprefix("OWNER/improve").removesuffix("@REF").strip("/")
        yield job["permissions"], folder, step.get("with", {})


@pytest.mark.parametrize("workflow", ["nightly-coverage.yml", "nightly-node.yml", "monorepo.yml"])
def test_the_job_that_runs_the_projects_code_cannot_write(workflow):
    (permissions, _, inputs), (_, second, _) = steps_of(workflow)
    assert set(permissions.values()) == {"read"} and second == "actions/import"
    assert (inputs["sandbox"], inputs["max-changed-lines"]) == (True, 400)


def a_test_of(module):
    return {f"tests/test_{module}.py": TEST.format(module, 3 * FACTORS[module])}


@pytest.fixture
def night(project, origin, hub, bubblewrap):
    """Runs both jobs, each in a new clone with no git identity. The worker offers these files."""
    modules = {f"shop/{name}.py": MODULE.format(factor) for name, factor in FACTORS.items()}
    origin.person("main", PYTHON | modules)
    project.git("config", "--global", "--remove-section", "user")
    project.git("config", "--global", "user.useConfigOnly", "true")
    file = project.outside / "improve.json"
    (_, first, run_inputs), (_, second, import_inputs) = steps_of("nightly-coverage.yml")

    def run(*attempts):
        folder = Project(Path(tempfile.mkdtemp(dir=project.outside), "night"))
        calls = folder.outside / "calls"
        worker = offering(folder, *attempts).replace(
            "$IMPROVE_ITERATION", f"$(($(wc -l < {calls})))"
        )
        inputs = {name: str(value).lower() for name, value in run_inputs.items()}
        inputs |= {"export": file, "max-iterations": len(attempts)}
        inputs["worker-command"] = f"echo >> {calls}; {worker}"
        untouched = origin.refs(), list(hub.writes)
        job = use_action(origin.as_a_runner_clones_it(), inputs, folder=first)
        assert job.failed == [] and (origin.refs(), hub.writes) == untouched, job.log

        inputs = import_inputs | {"file": file}
        pushing = use_action(origin.as_a_runner_clones_it(), inputs, folder=second)
        assert pushing.failed == [], pushing.log
        return job.log

    return run


def added_by(origin, branch):
    return origin.git("diff", "--name-only", f"main...{branch}").split()


@pytest.mark.slow
def test_three_nights_survive_a_moved_base_a_conflict_a_person_and_a_closed_request(
    origin, hub, night
):
    night(a_test_of("double"), a_test_of("triple"))
    [pull] = hub.pulls
    branch = pull["headRefName"]
    assert pull["added"]["labels"] == ["tests"]

    origin.person(branch, {"NOTES.md": "Mine\n"})
    theirs = TEST.format("double", 6).replace("test_double", "test_twice")
    base = origin.person("main", {"tests/test_double.py": theirs})
    night(a_test_of("quadruple"))
    assert origin.git("merge-base", "main", branch) == base
    assert log_of(origin, branch)[0] == "Pat: Mine"
    assert added_by(origin, branch) == [
        "NOTES.md",
        "tests/test_quadruple.py",
        "tests/test_triple.py",
    ]
    assert "it conflicts with the new base" in pull["body"].partition("<details>")[0]

    hub.end("CLOSED")
    closed = origin.tip(branch)
    log = night(a_test_of("triple"), {NEW_TESTS: python_tests(EXACT)})
    assert "which a reviewer turned down" in log
    assert [it["state"] for it in hub.pulls] == ["CLOSED", "OPEN"]
    assert added_by(origin, hub.pulls[1]["headRefName"]) == [NEW_TESTS]
    assert origin.tip(branch) == closed


@pytest.mark.slow
def test_the_check_workflow_reports_with_no_token(project, origin):
    origin.person("main", PYTHON)
    origin.git("branch", "topic", "main")
    head = origin.person("topic", {"shop/double.py": MODULE.format(2)})
    [(permissions, folder, inputs)] = steps_of("check.yml")
    clone = origin.clone()
    clone.git("checkout", "-q", "--detach", head)
    job = use_action(clone, inputs, folder=folder, variables={"GITHUB_BASE_REF": "main"})
    assert (permissions, job.failed) == ({"contents": "read"}, ["check"])
    assert "::warning title=Not covered,file=shop/double.py,line=1,endLine=2::" in job.log
    assert "| `shop/double.py` | 1-2 |" in job.summary
