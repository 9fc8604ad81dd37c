"""--jobs. The metric is the number of lines in the files under parts/."""

import signal
import threading
import time
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.decide import Progress, next_step
from improve.process import OutOfTime, Shell, interrupts
from improve.recipe.schema import Recipe
from improve.record.events import Iteration, Spent, Started
from improve.record.history import History
from improve.runs import parallel
from improve.runs.options import Options
from improve.runs.turns import turns_at_once
from improve.tasks.runner import TaskRunner
from improve.workers.command import CommandWorker
from tests.support.project import SCORE, is_alive, steps, wait_for
from tests.support.tasks import answer, prompt, statuses, task, write_plan

LINES = {"command": "cat parts/* | wc -l", "patterns": {"score": r"(\d+)"}, "noise": "none"}
OWN = "echo x > parts/$IMPROVE_ITERATION; echo Add $IMPROVE_ITERATION"


@pytest.fixture
def parts(project):
    project.commit({"parts/base": "".join(f"{n}\n" for n in range(10))})
    return project


def together(project, count, name="$IMPROVE_ITERATION"):
    """A command that ends only once so many have begun, which they cannot do one after another."""
    (folder := project.outside / "begun").mkdir(exist_ok=True)
    return (
        f"echo $$ > {folder}/{name}; until test $(ls {folder} | wc -l) -ge {count}; "
        "do sleep 0.02; done"
    )


def test_independent_gains_are_made_at_once_and_all_kept_within_the_limit(parts):
    before = parts.state()
    worker = {"command": f"{together(parts, 4)}; {OWN}", "timeout": 30}
    done = parts.run(worker, "--jobs", 4, measure=LINES, max_iterations=6)
    assert done.column("verdict") == ["keep"] * 6 and done.column("metrics") == [
        {"score": n} for n in range(11, 17)
    ]
    assert [row["iteration"] for row in parts.log()] == list("0123456") and done.json[
        "stop"
    ] == "max_iterations"
    assert (
        parts.git("rev-list", "--count", f"main..{done.json['branch']}") == "6"
        and parts.state() == before
    )
    assert "make number 3" in prompt(parts, done, 3) and "waiting" not in parts.git("for-each-ref")
    assert parts.improve("verify").code == 0


def test_the_best_goes_first_and_the_others_must_still_apply_and_gain(parts):
    worker = steps(
        "echo small > parts/shared; echo Small",
        "printf 'a\\nb\\nc\\n' > parts/shared; echo Large",
        "rm parts/base; echo Worse",
        "echo x > parts/one; touch clash; echo Clashing",
        "printf 'y\\nz\\n' > parts/two; echo Medium",
    )
    guard = {"run": "! test -e clash -a -e parts/two"}
    done = parts.run(worker, "--jobs", 5, measure=LINES, guards=[guard], stall=1)
    assert list(
        zip(done.column("action"), done.column("outcome"), done.column("launched"), strict=True)
    ) == [
        ("Large", "improved", 2),
        ("Medium", "improved", 5),
        ("Worse", "regressed", 3),
        ("Small", "unchanged", 1),
        ("Clashing", "rejected", 4),
    ]
    assert (done.json["stop"], done.column("delta")[2]) == ("max_iterations", -10)
    assert parts.changed_files(done) == ["parts/shared", "parts/two"]
    shown = parts.improve("show", 4).stdout
    assert "+small" in shown and "conflicts" in shown and "worker.txt)\nSmall" in shown


def test_a_stall_takes_no_more_attempts_than_it_needs(parts):
    done = parts.run(
        "echo $IMPROVE_ITERATION > other", "--jobs", 2, measure=LINES, max_iterations=9
    )
    assert (done.json["stop"], len(done.attempts)) == ("stall", 3)


def test_each_attempt_is_aimed_at_a_target_of_its_own(project):
    listing = "printf 'a.py:1: E501 x\\na.py:2: E501 x\\nb.py:1: F401 y\\nfound 3\\n'"
    measure = {"command": listing, "patterns": {"errors": r"found (\d+)"}, "noise": "none"}
    done = project.run("true", "--jobs", 2, measure=measure, goal="errors == 0", max_iterations=2)
    assert "findings: E501" in prompt(project, done, 1) and "finding: F401" in prompt(
        project, done, 2
    )


def test_a_time_is_measured_while_nothing_else_runs(parts):
    busy = parts.outside / "busy"
    busy.mkdir()
    alone = (
        f"touch {busy}/$$; sleep 0.05; test $(ls {busy} | wc -l) = 1 && cat parts/* | "
        f"wc -l; rm {busy}/$$"
    )
    measure = {"command": alone, "patterns": {"seconds": r"(\d+)"}, "noise": "none"}
    worker = f"touch {busy}/$$; sleep 0.$((IMPROVE_ITERATION * 2)); {OWN}; rm {busy}/$$"
    done = parts.run(
        worker, "--jobs", 3, measure=measure, goal="maximize seconds", max_iterations=3
    )
    assert done.column("verdict") == ["keep"] * 3


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGKILL])
def test_a_round_that_is_cut_short_ends_its_workers_and_keeps_what_was_paid_for(parts, signum):
    hung = parts.outside / "hung"
    waits = (
        f"test $IMPROVE_ITERATION = 1 -a ! -e {hung} && "
        f"{{ echo $$ > {hung}.new; mv {hung}.new {hung}; sleep 100; }}"
    )
    recipe = parts.recipe(
        f"echo x > parts/$$; echo Add $$; {waits}; true", measure=LINES, max_iterations=3
    )
    with parts.hanging("run", recipe, "--jobs", 3) as (process, worker):
        journal = next(parts.root.glob(".improve/runs/*/journal.jsonl"))
        wait_for(lambda: journal.read_text().count('"proposed"') == 2)
        process.send_signal(signum)
        assert process.wait() == (130 if signum == signal.SIGINT else -9)
    wait_for(lambda: not is_alive(worker))
    done = parts.improve("resume", "--json")
    assert (done.column("verdict"), done.column("launched")) == (["keep"] * 3, [2, 3, None])
    assert done.json["usage"]["command"]["calls"] == 4 and len(parts.log()) == 4
    assert ("the run ended during it" in parts.improve("show", 1).stdout) == (
        signum == signal.SIGINT
    )


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0.01, 2)), max_size=6),
    st.integers(1, 8),
    st.integers(7, 12),
)
def test_a_round_never_licenses_more_than_is_left(earlier, jobs, limit):
    recipe = Recipe.model_validate(
        SCORE | {"worker": "claude", "max_cost": 13, "max_iterations": limit, "stall": 7}
    )
    history = History.begin(Started("run", recipe.as_data(), "base", None, "log"))
    history.apply(Iteration(0, "", "baseline"))
    for number, (kept, cost) in enumerate(earlier, 1):
        history.apply(Spent("claude", cost))
        history.apply(Iteration(number, "", "keep" if kept else "revert", cost_usd=cost, rung=0))
    turns = turns_at_once(history, 0, parallel.round_width(history, 0, jobs))
    assert 1 <= len(turns) <= min(jobs, limit - len(earlier)) and (earlier or len(turns) == 1)
    assert history.spent + sum(turn.budget for turn in turns) == pytest.approx(13)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--jobs", 0], "from 1 to 64"),
        (["--jobs", 2, "--in-place"], "cannot go"),
        (["--cluster", "x", "--in-place"], "cannot go"),
    ],
)
def test_bad_flags_exit_2(project, flags, message):
    refused = project.run("true", *flags)
    assert refused.code == 2 and message in refused.stderr


def test_independent_tasks_run_at_once_and_one_that_no_longer_fits_is_done_again(project):
    write_plan(
        project,
        task("A"),
        task("B", acceptance_criteria=["It is there"]),
        task("C", checks=["grep C shared"]),
        task("D", checks=["test -e D", "! test -e A || test -e after-A"]),
        task("E", dependencies=["A"]),
    )
    edits = "touch $IMPROVE_TASK; case $IMPROVE_TASK in A|C) echo $IMPROVE_TASK >> shared;; "
    edits += "D) test -e A && touch after-A;; esac"
    calls = project.outside / "calls"
    worker = f"echo $IMPROVE_TASK >> {calls}; {together(project, 4, '$IMPROVE_TASK')}; {edits}"
    judge = f"echo judge >> {calls}; echo '{answer('pass')}'"
    done = project.improve(
        "work", "--jobs", 4, "--worker-command", worker, "--judge-command", judge, "--max-time", 60
    )
    assert done.code == 0 and set(statuses(project).values()) == {"done"}, done.stderr
    assert (
        sorted(calls.read_text().split()) == [*"ABCCDDE", "judge"]
        and project.git("show", "plan:shared") == "A\nC"
    )
    assert project.git("log", "--reverse", "--format=%s", "main..plan").split("\n") == [
        f"{n}: Make {n}" for n in "ABCDE"
    ]


def test_a_winner_is_kept_when_time_runs_out_for_the_rest_of_its_round(parts, monkeypatch):
    edit = CommandWorker.edit

    def late(self, job):
        work = edit(self, job)
        if job.site.env["IMPROVE_ITERATION"] == "1":
            raise OutOfTime
        return work

    monkeypatch.setattr(CommandWorker, "edit", late)
    done = parts.run(OWN, "--jobs", 2, measure=LINES, goal="score >= 11")
    assert (done.column("launched"), parts.changed_files(done)) == ([2], ["parts/2"])
    assert "the run ended during it" in parts.improve("show", 1).stdout


def test_after_a_resume_the_largest_gain_still_goes_first(parts):
    def broken(*_):
        raise OSError("The disk is full")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parallel, "best_first", broken)
        parts.run(
            "seq $IMPROVE_ITERATION > parts/shared", "--jobs", 2, measure=LINES, max_iterations=2
        )
    done = parts.improve("resume", "--json")
    assert (done.column("launched"), done.column("verdict")) == ([2, 1], ["keep", "revert"])


def test_a_share_that_is_spent_but_for_rounding_ends_the_run():
    recipe = Recipe.model_validate(SCORE | {"worker": "claude", "max_cost": 1 / 3})
    assert next_step(recipe, Progress(0, [], {}, spent=0.333333333)).stop == "max_cost"


@pytest.mark.parametrize(
    ("costs", "width"), [([], 1), ([0], 4), ([0.1], 4), ([0.3], 2), ([0.7], 1)]
)
def test_no_more_tasks_start_than_the_budget_can_finish(costs, width):
    histories = [(Mock(run=n), Mock(spent=cost)) for n, cost in enumerate(costs)]
    record = Mock(elapsed=0, entries=[], histories=lambda _: histories)
    assert TaskRunner(Mock(), record, Options(jobs=4, max_cost=1), [], None).width() == width


def test_a_signal_that_lands_in_another_thread_ends_the_calls():
    finished = []

    def call():
        time.sleep(0.1)  # until the main thread waits
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        Shell().sleep(20)
        finished.append(True)

    with interrupts.raising(), pytest.raises(interrupts.Interrupted):
        parallel.side_by_side([call])
    assert not finished
