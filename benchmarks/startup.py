"""`improve --help` as a multiple of `python -c "import click"`, and the cost of a run with one attempt."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.overhead import against, compared, environment, make_project

TARGET = 1.5
BASELINE = [sys.executable, "-c", "import click"]
IMPROVE = Path(sys.executable).with_name("improve")
ONE_ATTEMPT = [
    "run",
    "recipe.yaml",
    "--worker-command",
    "echo 1 >score",
    "--max-iterations",
    "1",
    "--require=progress",
]


def timed(command, cwd, env):
    """Wall and CPU milliseconds."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=cwd, env=env, capture_output=True, check=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * wall, 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(command, rounds, cwd, env):
    """Medians of wall time and of CPU time, each beside the baseline's. An extra first round caches the bytecode."""
    pairs = [[timed(each, cwd, env) for each in (command, BASELINE)] for _ in range(rounds + 1)][1:]
    return [
        [statistics.median(pair[side][kind] for pair in pairs) for side in (0, 1)]
        for kind in (0, 1)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        env = environment(folder := Path(name).resolve())
        make_project(root := folder / "project", 100, env)
        wall, cpu = measure([IMPROVE, "--help"], rounds, root, env)
        print(
            f"improve --help  wall {compared(wall):36} CPU {compared(cpu):36} {against(TARGET, wall)}"
        )
        run_wall, run_cpu = measure([IMPROVE, *ONE_ATTEMPT], max(1, rounds // 10), root, env)
        print(f"one attempt     wall {compared(run_wall):36} CPU {compared(run_cpu):36} no target")
    return wall[0] > TARGET * wall[1]


if __name__ == "__main__":
    sys.exit(main())
