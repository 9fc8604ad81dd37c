"""`improve status`, `steer` and `stop` under `--cluster`."""

import pytest

from tests.runs.cluster.test_cluster import cluster  # noqa: F401
from tests.support.steering import Gate, finished, going, prompts, status

pytestmark = pytest.mark.slow


def test_a_run_on_a_cluster_is_shown_steered_and_stopped(project, cluster):  # noqa: F811
    gate = Gate(project)
    recipe = project.recipe(f"{gate}; echo $((10 + IMPROVE_ITERATION)) > score", max_iterations=2)
    with going(project, "run", recipe, "--cluster", cluster.address, "--json") as process:
        gate.wait(process)
        assert "on the cluster" in status(project)["step"]
        project.improve("steer", "Mind the gap")
        project.improve("stop")
        gate.open()
        stopped = finished(process)
    assert (stopped.json["stop"], stopped.column("verdict")) == ("interrupted", ["keep"])
    done = project.improve("resume", "--json").json
    assert (done["best"], done["steering"]) == ({"score": 12}, ["Mind the gap"])
    assert "- Mind the gap" in prompts(project, done["run"])["2"]
