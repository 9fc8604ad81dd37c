"""What the last lines of a run say."""

import pytest

from tests.support.project import scores


def measuring(metric):
    return {"command": "cat score", "patterns": {metric: r"([\d.]+)"}}


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (82.901554, 92.746114, "82.9% → 92.74%"),
        (91.2301, 91.2389, "91.2301% → 91.2389%"),
        (0.8512, 0.8567, "0.8512% → 0.8567%"),
    ],
)
def test_rounding_never_hides_a_gain(project, before, after, shown):
    project.commit({"score": f"{before}\n"})
    run = project.run(scores(after), goal=f"coverage >= {after}", measure=measuring("coverage"))
    assert shown in run.attempts[0]["reason"]
    assert f"ACHIEVED  coverage {shown}" in run.stderr


@pytest.mark.parametrize(
    ("goal", "value", "advice"),
    [
        ("coverage >= 90", 100, "improve run mutation"),
        ("coverage >= 90", 95, "To aim further, pass --goal."),
        ("errors <= 0", 0, "There is nothing to do."),
    ],
)
def test_a_goal_that_holds_at_the_baseline_ends_with_advice(project, goal, value, advice):
    project.commit({"score": f"{value}\n"})
    run = project.run("true", goal=goal, measure=measuring(goal.split()[0]))
    assert run.stderr.rstrip().endswith(advice)
