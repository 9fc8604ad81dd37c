import subprocess

from tests.support.project import steps


def test_the_prompt_tells_the_goal_the_limits_and_what_went_wrong(project):
    seen = project.outside / "seen"
    look = f'cat > {seen}; cmp=$(diff {seen} "$IMPROVE_PROMPT_FILE") && echo "same in $IMPROVE_RUN"'
    run = project.run(
        steps("echo 13 > score; echo Try thirteen", look),
        prompt="Mind the edge cases.",
        scope=["score"],
        protect=["vendor/"],
        guards=[{"run": "if grep -q 13 score; then echo un$(echo lucky); exit 1; fi"}],
        max_iterations=2,
    )
    assert run.column("action")[1] == f"same in {run.json['run']}"
    for part in (
        "score >= 20",
        "score=10",
        "Mind the edge cases.",
        "match score",
        "vendor/",
        "> 10",
        "> unlucky",
    ):
        assert part in seen.read_text()
    assert "1. Try thirteen: reverted, rejected: the guard" in seen.read_text()


def test_a_measure_command_of_several_lines_can_be_pasted(project):
    seen = project.outside / "seen"
    measure = {"command": "cat - score <<EOF\nEOF\nexit\n", "patterns": {"score": r"^(\d+)$"}}
    project.run(f"cat > {seen}", measure=measure, max_iterations=1)
    script = seen.read_text().partition("````sh\n")[2].partition("````")[0]
    pasted = subprocess.check_output(["sh", "-c", f"{script}echo next"], text=True)
    assert pasted.split() == [project.read("score").strip(), "next"]


def test_the_prompt_is_bounded_however_long_the_output_and_the_run(project):
    measure = {
        "command": "seq -f 'line %g of chatter' 20000; cat score",
        "patterns": {"score": r"^(\d+)$"},
    }
    worker = f"cat > {project.outside}/$IMPROVE_ITERATION; seq -s ' ' 2000"
    project.run(worker, measure=measure, stall=40, max_iterations=40)
    middle, last = ((project.outside / number).read_text() for number in ("25", "40"))
    assert len(last) < 20_000
    assert len(last) - len(middle) < 20
    assert "> 10\n" in last


def test_a_hold_that_was_dropped_is_no_longer_offered(project):
    project.run(
        steps("echo 4 > score", "echo 3 > score", f"cat > {project.outside}/seen"),
        tolerate=1,
        max_iterations=3,
    )
    assert "1. Change score: reverted with attempt 2" in (project.outside / "seen").read_text()


def test_findings_outside_the_scope_are_left_out(project):
    measure = {
        "command": "echo a/x.py:1:1: mine; echo b/y.py:2:1: theirs; cat score",
        "patterns": {"score": r"^(\d+)"},
    }
    project.run(f"cat > {project.outside}/seen", "--scope", "a/", measure=measure, max_iterations=1)
    quoted = [
        line for line in (project.outside / "seen").read_text().splitlines() if line.startswith(">")
    ]
    assert set(quoted) == {"> a/x.py:1:1: mine", "> 10"}
