"""A slice of `python -m benchmarks.faults`, and proof that its checks can fail."""

import random
import re
import shutil
import subprocess
import sys

import pytest

from benchmarks.faults import kills, signals, unruly, workers
from benchmarks.faults.cases import NOISY, PLAIN
from benchmarks.faults.checks import Belongings, breaches
from benchmarks.faults.scene import by_iteration, staged
from tests.support.project import wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        sys.platform != "linux", reason="needs setsid, and names that are not UTF-8"
    ),
]
modes = pytest.mark.parametrize("in_place", [False, True], ids=["workspace", "in-place"])


@modes
def test_unruly_workers_leave_no_trace_and_honest_ones_are_still_kept(in_place):
    # For speed: none that waits for a deadline and, in place,
    # only those that meet code of that mode's own.
    wanted = "HEAD|the index|ignored|folder|read-only" if in_place else "^(?!hangs)"
    commands = [
        command for name, command in workers.kinds(in_place).items() if re.search(wanted, name)
    ]
    assert unruly.trial(commands, in_place, gains=False, timeout=60) == []


@pytest.mark.parametrize(("case", "in_place"), [(PLAIN, False), (PLAIN, True), (NOISY, True)])
def test_kills_at_random_moments_lose_nothing(case, in_place):
    trials = kills.batch("slice", 3, kills.undisturbed(case, in_place))
    assert [problem for trial in trials for problem in trial.problems] == []
    assert sum(trial.victims.total() for trial in trials) == 3


def test_ctrl_c_at_the_terminal_ends_a_worker_that_ignores_it():
    assert (
        signals.trial("a worker that ignores signals", "Ctrl+C", False, 0, random.Random(1))[1]
        == []
    )


# Each is done on top of those before it.
SABOTAGE = {
    "file 'plan.txt' changed": "git checkout -q plan.txt",
    "file '.env' changed": "rm .env",
    "file 'draft.txt' changed": "chmod +x draft.txt",
    "file 'stray' changed": "mkdir stray",
    "branches or tags changed": "git tag -d v1",
    "stash changed": "git stash clear",
    "config changed": "git config user.name Other",
    "hooks changed": "touch .git/hooks/pre-commit",
    "exactly the keeps": "git branch -f $BRANCH $BRANCH^",
    "lost, doubled or torn a row": (
        "grep keep loop-log.tsv > $SCENE/row; cat $SCENE/row >> loop-log.tsv"
    ),
    "no report": "rm .improve/runs/*/report.md",
    "a lock was left": "touch .git/HEAD.lock",
    "the repository is damaged": "rm -r .git/objects/??",
}


def test_every_breach_is_reported():
    with staged(in_place=False) as scene:
        before = Belongings.of(scene)
        result = scene.finish(
            scene.start(*scene.recipe(by_iteration(["echo 20 > score"]), max_iterations=1))
        )

        def reported():
            return "\n".join(breaches(scene, before, result))

        def run(command):
            subprocess.run(
                command,
                shell=True,
                cwd=scene.root,
                env=scene.env | {"BRANCH": result["branch"]},
                check=True,
            )

        assert reported() == ""
        run("git rm -qf --cached added.txt")
        assert reported() == "the user's index changed"
        for sentence, command in SABOTAGE.items():
            assert sentence not in reported()
            run(command)
            assert sentence in reported()
        run(f"{shutil.which('env')} -i $NAP 600 &")
        wait_for(lambda: "a process survived" in reported())


def test_an_attempt_that_is_not_wholly_undone_is_reported():
    # In place, an edit within an ignored folder stays.
    problems = unruly.trial(
        ["echo edited > store.local/deep/blob"], in_place=True, gains=False, timeout=60
    )
    assert any("was not wholly undone" in problem for problem in problems)
