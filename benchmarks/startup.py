"""`improve --help` as a multiple of `python -c "import click"`, and the cost of one attempt."""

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
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    began = time.perf_counter()
    subprocess.run(command, cwd=cwd, env=env, capture_output=True, check=True)
    wall = time.perf_counter() - began
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return 1000 * wall, 1000 * cpu


def medians(timings):
    return [statistics.median(column) for column in zip(*timings, strict=True)]


def measure(command, rounds, cwd, env):
    """Medians of wall time and of CPU time, each beside the baseline's."""
    for each in (command, BASELINE):
        timed(each, cwd, env)  # caches the bytecode
    ours, baseline = [], []
    for _ in range(rounds):
        ours.append(timed(command, cwd, env))
        baseline.append(timed(BASELINE, cwd, env))
    wall, cpu = zip(medians(ours), medians(baseline), strict=True)
    return wall, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        env = environment(folder)
        root = folder / "project"
        make_project(root, 100, env)
        wall, cpu = measure([IMPROVE, "--help"], rounds, root, env)
        line = f"improve --help  wall {compared(wall):36} CPU {compared(cpu):36}"
        print(line, against(TARGET, wall))
        run_wall, run_cpu = measure([IMPROVE, *ONE_ATTEMPT], max(1, rounds // 10), root, env)
        print(f"one attempt     wall {compared(run_wall):36} CPU {compared(run_cpu):36} no target")
    return wall[0] > TARGET * wall[1]


if __name__ == "__main__":
    sys.exit(main())
