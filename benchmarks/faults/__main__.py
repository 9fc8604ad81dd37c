"""python -m benchmarks.faults [--seed N] [--kills N] [--only PART]

Exits with 1 if anything was breached.
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.faults import kills, signals, unruly, workers
from benchmarks.faults.cases import CASES

MODES = {False: "in a workspace", True: "in place"}
BATCH = 25  # kills. The batches take the cases and the modes in turn


def _tally(counter: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counter.most_common())


def run_kills(options: argparse.Namespace) -> Iterator[str]:
    references = [kills.undisturbed(case, in_place) for case in CASES for in_place in MODES]
    turns = [reference for reference in references for _ in range(reference.case.batches)]
    turns.reverse()  # the slow ones start first

    def batch(first: int) -> tuple[kills.Undisturbed, list[kills.Trial]]:
        reference = turns[first // BATCH % len(turns)]
        size = min(BATCH, options.kills - first)
        return reference, kills.batch(f"{options.seed} {first}", size, reference)

    with ThreadPoolExecutor(options.jobs) as pool:
        done = list(pool.map(batch, range(0, options.kills, BATCH)))
    for reference in references:
        title = f"{reference.case.name}, {MODES[reference.in_place]}"
        runs = [trial for its_own, trials in done if its_own is reference for trial in trials]
        for number, trial in enumerate(runs, 1):
            yield from (f"{title}, run {number}: {problem}" for problem in trial.problems)
        victims = sum((trial.victims for trial in runs), Counter())
        sound = sum(not run.problems for run in runs)
        print(f"{victims.total()} kills, {title}: {sound} of {len(runs)} runs sound")
        print(f"  victims: {_tally(victims)}")
        print(f"  last event: {_tally(sum((trial.moments for trial in runs), Counter()))}")


def run_workers(options: argparse.Namespace) -> Iterator[str]:
    for in_place, mode in MODES.items():
        kinds = {
            name: command
            for name, command in workers.kinds(in_place).items()
            if options.worker in name
        }
        with ThreadPoolExecutor(options.jobs) as pool:
            found = list(
                pool.map(
                    unruly.trial,
                    [[command] for command in kinds.values()],
                    itertools.repeat(in_place),
                )
            )
        for name, problems in zip(kinds, found, strict=True):
            yield from (f"{name}, {mode}: {problem}" for problem in problems)
        print(f"Unruly workers {mode}: {found.count([])} of {len(kinds)} sound")


def run_signals(options: argparse.Namespace) -> Iterator[str]:
    chance = random.Random(options.seed)
    for files, in_place, situation in itertools.product(
        (0, signals.LARGE), MODES, signals.SITUATIONS
    ):
        if files and situation == "an ordinary worker":
            continue  # the other two are slower, and a large repository is dear to make
        case, times = f"{situation}, {MODES[in_place]}, {files or 'a few'} files", []
        for how in ("Ctrl+C", "SIGTERM"):
            seconds, problems = signals.trial(situation, how, in_place, files, chance)
            times.append(f"{how} {seconds:.2f} s")
            if seconds > signals.TARGET:
                problems.append(f"it took over {signals.TARGET} s")
            yield from (f"{how}, {case}: {problem}" for problem in problems)
        print(f"{case}: {', '.join(times)}")


PARTS = {"kills": run_kills, "workers": run_workers, "signals": run_signals}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument(
        "--jobs", type=int, default=2, help="runs at once; signals are always timed one by one"
    )
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument(
        "--worker",
        default="",
        metavar="TEXT",
        help="only the unruly workers with this in their name",
    )
    options, breached = parser.parse_args(), 0
    if options.kills < 0 or options.jobs < 1:
        parser.error("--kills must be 0 or more, and --jobs 1 or more")
    for name in [options.only] if options.only else PARTS:
        began = time.monotonic()
        for problem in PARTS[name](options):
            breached += 1
            print(f"BREACH {problem}", flush=True)
        print(f"The {name} took {time.monotonic() - began:.0f} s.\n", flush=True)
    print(f"Breaches: {breached}")
    return 1 if breached else 0


if __name__ == "__main__":
    sys.exit(main())
