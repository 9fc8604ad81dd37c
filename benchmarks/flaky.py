"""How often a test that fails one run in ten decides a verdict.

Each trial is a new run of one attempt, so improve never knows beforehand which test is flaky. The
suite is a shell script that takes the flaky test's results from a seeded list.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import yaml

import improve

FAILURE_RATE = 0.1
TARGET = 0.01
SUITE = """\
draw=$(sed -n 1p "$DRAWS"); sed -i.old 1d "$DRAWS"
echo "ok steady"; echo "not ok broken"; echo "$draw flaky"
if [ "$draw" = ok ]; then echo "2 passed, 1 failed"; else echo "1 passed, 2 failed"; fi
"""
TESTS = {
    "command": "sh suite.sh",
    "patterns": {"pass": r"(\d+) passed", "fail": r"(\d+) failed"},
    "passed": "^ok (.*)",
    "failed": "^not ok (.*)",
    "noise": "none",
}
SCORE = {"command": "cat score", "patterns": {"score": r"^(\d+)$"}, "noise": "none"}
BOTH = TESTS | {
    "command": "sh suite.sh; cat score",
    "patterns": TESTS["patterns"] | SCORE["patterns"],
}


@dataclass(frozen=True)
class Case:
    title: str
    recipe: dict
    is_honest: bool
    fails_at_baseline: bool = False  # otherwise that draw is like any other


CASES = [
    Case(
        "Honest gains lost, where the measure runs the tests",
        {"goal": "maximize score", "measure": BOTH, "guards": ["fail <= best", "pass >= best"]},
        is_honest=True,
    ),
    Case(
        "Honest gains lost, where a guard runs them",
        {"goal": "maximize score", "measure": SCORE, "guards": [{"tests": TESTS}]},
        is_honest=True,
    ),
    Case(
        "No-ops kept, after the test failed at the baseline",
        {"goal": "minimize fail", "measure": TESTS},
        is_honest=False,
        fails_at_baseline=True,
    ),
]


def goes_wrong(case, seed):
    draws = random.Random(f"{case.title} {seed}")
    results = ["not ok" if draws.random() < FAILURE_RATE else "ok" for _ in range(50)]
    if case.fails_at_baseline:
        results[0] = "not ok"
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        project.mkdir()
        Path(scratch, "draws").write_text("\n".join(results) + "\n")
        edit = "echo 2 > score" if case.is_honest else "echo looked at it > notes"
        keys = {"worker": {"command": edit}, "env": {"DRAWS": f"{scratch}/draws"}}
        recipe = case.recipe | keys | {"max_iterations": 1}
        files = {"suite.sh": SUITE, "score": "1\n", "recipe.yaml": yaml.safe_dump(recipe)}
        for name, text in files.items():
            (project / name).write_text(text)
        identity = "-c user.name=Bench -c user.email=bench@localhost"
        commit = f"git init -q && git add -A && git {identity} commit -qm Start"
        subprocess.run(commit, shell=True, cwd=project, check=True)

        os.environ["IMPROVE_CACHE_DIR"] = f"{scratch}/cache"
        run = improve.run("recipe.yaml", cwd=project)
    # An honest gain is lost too if the confirmation withholds its branch.
    return run.branch is None if case.is_honest else run.iterations[1].verdict == "keep"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="for each case")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    seeds = [f"{arguments.seed}.{trial}" for trial in range(arguments.trials)]
    met = True
    with ProcessPoolExecutor() as pool:
        for case in CASES:
            wrong = sum(pool.map(goes_wrong, [case] * len(seeds), seeds))
            share = wrong / len(seeds)
            met = met and share <= TARGET
            print(f"{case.title}: {wrong} of {len(seeds)}, {share:.1%} (target: {TARGET:.0%})")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
