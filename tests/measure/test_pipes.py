"""A failure before a pipe is seen, and watching for it changes nothing else."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from improve.measure.pipes import run_watching_pipes
from improve.process import Shell, Site
from tests.support.project import steps
from tests.support.tasks import answer, judge
from tests.tasks.test_task import run_task

FLOOD = "python3 -c 'while True: print(1)'"  # dies of an exception, not of SIGPIPE
SCORE = {"patterns": {"score": r"(\d+)"}, "noise": "none"}


@pytest.fixture(scope="module")
def shell():
    with Shell() as shell:
        yield shell


@pytest.fixture
def site(shell, tmp_path, programs):
    return Site(shell, tmp_path, {"PATH": str(programs)}, tmp_path / "our scratch")


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("sh -c 'exit 3' | cat", [("sh -c 'exit 3'", 3)]),
        ("cd . && A=1 false 2>&1 | tee log > out", [("A=1 false 2>&1", 1)]),
        ("echo | (cat; exit 4) 2>&1 | cat", [("(cat; exit 4) 2>&1", 4)]),
        ("{ false && true; } |\n  cat", [("{ false && true; }", 1)]),
        ("for n in 0 5 0; do (exit $n) | cat; done", [("(exit $n)", 5)]),
        ("for n in 1; do false; done | cat", [("for n in 1; do false; done", 1)]),
        ("if true; then false | cat; fi", [("false", 1)]),
        ("case a in a|b) false | cat;; esac", [("false", 1)]),
        ("f() { false | cat; }; f", [("false", 1)]),
        ('echo "é $(false | wc -l)"', [("false", 1)]),
        ("sh <<END 2>&1 | cat\nexit 6\nEND", [("sh <<END 2>&1", 6)]),
        ("set -e; (false; true) | cat", [("(false; true)", 1)]),
        ("false | cat || exit 1", [("false", 1)]),
        ("no-such-tool | wc -l", [("no-such-tool", 127)]),
        ("sh -c 'kill -9 $$' | cat", [("sh -c 'kill -9 $$'", 137)]),
        ("grep x missing | wc -l", [("grep x missing", 2)]),
        ("false --name grep | cat", [("false --name grep", 1)]),
        ("yes | head -1", []),
        (f"{FLOOD} | cat | head -1", []),
        (f"for n in 1 2; do {FLOOD} | head -1; done", []),
        ("echo a | grep b | wc -l", []),
        ("echo a > f; LC_ALL=C git grep --no-index zzz | wc -l", []),
        ("echo a > f; echo f | xargs grep b | wc -l", []),
        ("for f in a; do [ -f $f ] && echo $f; done | wc -l", []),
        ("ls *.orig | wc -l", []),
        ("false | cat || true", []),
        ("if false | cat; then true; fi", []),
        ("! false | cat", []),
        ("(false | cat) & wait", []),
    ],
)
def test_which_exits_a_pipe_hides(site, command, hidden):
    _, found = run_watching_pipes(site, command, 30)
    assert [(stage.stage, stage.code) for stage in found] == hidden


SIMPLE = st.sampled_from(
    [
        "echo a",
        "echo 'b | c' done",
        'echo "$v" \\| {x}',
        "v=1",
        "cd /",
        "pwd 2>&1",
        "false",
        "(exit 3)",
        "</dev/null cat",
        "echo $((1 | 2))",
        "echo `echo d | cat`",
        "echo e \\\n f",
    ]
)
READERS = st.sampled_from(
    ["cat", "sort 2>&1", "wc -l", "\n cat", "{ cat; v=2; }", "while read w; do echo $w; done"]
)
FORMS = (
    "A | R",
    "A 2>&1 | R | R",
    "A; B",
    "A && B",
    "A || B",
    "A # a | b\nB",
    "{ A; } | R",
    "( A ) | R",
    "if A; then B; else echo no; fi",
    "for n in 1 2; do A; done | R",
    "case x in x|y) A;; esac | R",
    'echo "$( A | R )"',
    "{ f() { A; }; f; }",
    "cat <<END | sort\nx | y\nEND\nA",
    "cat <<END; echo z\nx | y\nEND\nA",
)


def filled(form, first, second, reader):
    parts = {"A": first, "B": second, "R": reader}
    return "".join(parts.get(letter, letter) for letter in form)


SCRIPTS = st.recursive(
    SIMPLE,
    lambda inner: st.builds(filled, st.sampled_from(FORMS), inner, inner, READERS),
    max_leaves=8,
)


@settings(max_examples=200)
@given(SCRIPTS)
def test_a_watched_script_prints_and_exits_as_it_would_have(site, script):
    plain = subprocess.run(
        ["/bin/sh", "-c", script],
        cwd=site.folder,
        env=site.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    ended, _ = run_watching_pipes(site, script, 30)
    # The stages of a pipeline write their errors in any order.
    printed = sorted(site.stdout.read_bytes().splitlines())
    assert printed == sorted((plain.stdout + plain.stderr).splitlines())
    assert ended.code == plain.returncode


def test_a_good_number_before_a_crash_is_not_kept(project):
    project.commit({"train": "echo 10"})
    worker = steps("echo 'echo 25; exit 1' > train", "echo 'echo 20' > train")
    run = project.run(
        worker, measure={"command": "sh train 2>&1 | tee log.local", **SCORE}, allow="measurement"
    )
    assert run.column("outcome") == ["broken", "improved"]
    assert "'sh train 2>&1' exited with 1 before a pipe" in run.attempts[0]["reason"]


def test_the_baselines_code_stays_allowed_after_a_keep_that_exits_0(project):
    project.commit({"lint": "echo 10; exit 1"})
    scripts = ("echo 12", "echo 30; exit 2", "echo 20; exit 1")
    worker = steps(*(f"echo '{script}' > lint" for script in scripts))
    run = project.run(
        worker, measure={"command": "sh lint | tail -1", **SCORE}, allow="measurement"
    )
    assert run.column("outcome") == ["improved", "broken", "improved"]


def test_exit_codes_allows_a_code_before_a_pipe(project):
    project.commit({"lint": "echo 10"})
    measure = {"command": "sh lint | tail -1", "exit_codes": [0, 1], **SCORE}
    assert (
        project.run("echo 'echo 20; exit 1' > lint", measure=measure, allow="measurement").code == 0
    )


def test_a_missing_tool_does_not_count_as_zero(project):
    recipe = project.recipe(goal="score == 0", measure={"command": "nolint | wc -l", **SCORE})
    assert "'nolint' could not start before a pipe" in project.improve("measure", recipe).stderr


def test_a_guard_fails_behind_a_pipe_and_its_old_failures_are_noted(project):
    project.commit({"check": "test ! -e bad"})
    guards = [{"run": "sh check | tee check.local"}, {"run": "false | tail -1"}]
    worker = steps("echo 15 > score", "echo 20 > score; touch bad", "echo 20 > score")
    run = project.run(worker, guards=guards)
    assert run.column("outcome") == ["improved", "rejected", "improved"]
    assert "'sh check' exited with 1 before a pipe" in run.attempts[1]["reason"]
    assert "'false' exited with 1 before a pipe. It may go on doing so" in run.stderr


def test_a_task_is_not_done_while_its_check_fails_behind_a_pipe(project):
    project.commit({"check": "test -e done"})
    checks = ["--check", "sh check | tail -1", "--check", "(echo usage; exit 2) | grep usage"]
    worker = steps("touch other", "touch done")
    done = run_task(project, worker, judge(project, answer("pass")), *checks)
    assert done.column("outcome") == ["rejected", "improved"]


@pytest.mark.parametrize(
    "command", ['echo "code=$?" | cat', "s=${?} | cat; (exit 3); echo code=$? | cat"]
)
def test_a_stage_still_sees_the_status_before_it(site, command):
    run_watching_pipes(site, f"(exit 3); {command}", 60)
    assert site.stdout.read_text() == "code=3\n"
