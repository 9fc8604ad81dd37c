"""Iteration 1,000 against iteration 10: time, memory and prompt size.

Of two equal runs, one is taken to each point. The ten iterations around those points are then
made in turn.
"""

import argparse
import sys

from benchmarks.overhead import against, compared, improve_run, in_turn, loops

TARGET = 1.2
EARLY, AROUND = 10, 5


def move(number):
    """Two attempts in three are reverted."""
    return (-1 if number % 3 else 1,)


def prompt_size(loop, number):
    return next(loop.root.glob(f".improve/runs/*/{number}/prompt.md")).stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=1000)
    points = parser.parse_args().iterations, EARLY
    with loops([improve_run()] * 2, files=100) as pair:
        for loop, point in zip(pair, points, strict=True):
            for number in range(1 - point, -AROUND + 1):
                loop.step(*move(number))
        wall, cpu = in_turn(pair, [move(number) for number in range(1 - AROUND, AROUND + 1)])
        figures = {
            "wall time": (wall, "ms"),
            "CPU time": (cpu, "ms"),
            "memory": ([loop.process.memory_info().rss / 1e6 for loop in pair], "MB"),
            "prompt": (
                [prompt_size(loop, point) for loop, point in zip(pair, points, strict=True)],
                "bytes",
            ),
        }
    for name, (values, unit) in figures.items():
        print(f"{name:10} {compared(values, unit):40} {against(TARGET, values)}")
    return any(late > TARGET * early for (late, early), _ in figures.values())


if __name__ == "__main__":
    sys.exit(main())
