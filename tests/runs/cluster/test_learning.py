"""Profiles, notes, earlier patches and giving up, on real Dask processes."""

import pytest

from tests.runs.cluster.test_cluster import cluster  # noqa: F401
from tests.support.project import steps
from tests.support.tasks import prompt

pytestmark = pytest.mark.slow


def test_each_machine_learns_from_the_other(project, cluster):  # noqa: F811
    lose = "echo $IMPROVE_ITERATION > score; echo NOTE: lost on $MACHINE"
    read = f"(improve-show 1; improve-show 2) > {project.outside}/read-$MACHINE; echo GIVE UP: done"
    profile = f"echo $MACHINE >> {project.outside}/profiled; echo hot spot"
    flags = ["--jobs", 2, "--cluster", cluster.address]
    run = project.run(steps(lose, lose, read, read), *flags, profile=profile, stall=9)
    assert (run.json["stop"], len(run.attempts)) == ("exhausted", 4), run.stderr
    assert run.json["reason"].endswith('said: "done"')
    assert len((project.outside / "profiled").read_text().split()) == 1
    for words in ("> hot spot", "lost on one", "lost on two"):
        assert words in prompt(project, run, 4)
    for name in ("one", "two"):
        patches = (project.outside / f"read-{name}").read_text()
        assert "\n+1\n" in patches and "\n+2\n" in patches
