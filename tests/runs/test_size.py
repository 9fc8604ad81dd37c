"""`max_changed_lines`."""

from tests.support.tasks import prompt

GROW = "seq 4 > file-$IMPROVE_ITERATION; echo $((10 + IMPROVE_ITERATION)) > score"


def test_a_run_ends_at_the_size_and_can_go_on_with_a_higher_limit(project):
    run = project.run(GROW, max_changed_lines=10)
    assert (run.code, run.json["stop"], len(run.attempts)) == (3, "max_changed_lines", 2)
    assert "10 changed lines" in run.json["reason"] and "--max-changed-lines N" in run.stderr
    assert "at most 4 lines" in prompt(project, run, 2)
    assert len(project.improve("resume", "--json").attempts) == 2
    assert len(project.improve("resume", "--max-changed-lines=11", "--json").attempts) == 3


def test_a_round_starts_no_more_attempts_than_should_fit(project):
    measure = {"command": "ls | wc -l", "patterns": {"score": r"(\d+)"}, "noise": "none"}
    worker = "seq 4 > file-$IMPROVE_ITERATION"
    run = project.run(worker, "--jobs=4", max_changed_lines=12, max_iterations=9, measure=measure)
    assert (run.json["stop"], run.column("verdict")) == ("max_changed_lines", ["keep"] * 3)
