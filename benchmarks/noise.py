"""How often luck is kept and a true gain is lost, and at what price.

The product's own sampler and decision run unchanged. Only the command is replaced, by a seeded
source of timings. With a shell command as the argument, those are real timings of that command.
"""

import math
import random
import subprocess
import sys
import time
from dataclasses import dataclass

from improve.decide import decide
from improve.evaluate.in_turn import InTurn, Place
from improve.evaluate.sampler import Sampler
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe

ATTEMPTS_PER_RUN = 5


@dataclass(frozen=True)
class Machine:
    noise: float = 0.02
    wave: float = 0  # a swell of this height, once in 200 measurements
    ramp: float = 0  # added with every measurement
    spikes: float = 0  # the share of measurements that take 15% longer
    resolution: str | None = None  # that the recipe asks for
    timings: tuple[float, ...] = ()  # real ones, which take the place of all the rest


def recipe_for(machine):
    measure = {"command": "-", "patterns": {"seconds": "(.)"}, "resolution": machine.resolution}
    return Recipe.model_validate({"goal": "minimize seconds", "measure": measure})


class Simulated(Sampler):
    """A commit is its true time, as text."""

    def __init__(self, recipe, machine, rng):
        super().__init__(recipe.measure, recipe.goal, recipe.needed, lambda _: None)
        self.machine = machine
        self.rng = rng
        self.taken = 0
        self.phase = rng.uniform(0, 2 * math.pi)

    def run(self, workspace, commit, earlier, seed=None):
        self.taken += 1
        return Reading.of({"seconds": float(commit) * self._slowness()})

    def _slowness(self):
        machine = self.machine
        if machine.timings:
            start = int(self.phase / (2 * math.pi) * len(machine.timings))
            return machine.timings[(start + self.taken) % len(machine.timings)]
        wave = machine.wave * math.sin(self.phase + self.taken * math.pi / 100)
        drift = 1 + wave + machine.ramp * self.taken
        spike = 1.15 if self.rng.random() < machine.spikes else 1
        return drift * spike * self.rng.gauss(1, machine.noise)


def simulate(machine, gain, runs, seed=1):
    """The share of attempts kept, and the measurements per attempt, the baseline's aside."""
    recipe = recipe_for(machine)
    rng, kept, taken = random.Random(seed), 0, 0
    for _ in range(runs):
        sampler, best = Simulated(recipe, machine, rng), "1"
        known = sampler.baseline("here", best)
        before = sampler.taken
        for _ in range(ATTEMPTS_PER_RUN):
            attempt = repr(float(best) * (1 - gain))
            in_turn = InTurn(sampler, Place("here", attempt), Place("beside", best), known)
            paired = in_turn.for_a_gain(sampler.read("here", attempt, known))
            change = paired.changes["seconds"]
            decision = decide(recipe, paired.before, paired.after, paired.comparison, change)
            if decision.outcome == "improved":
                kept, best, known = kept + 1, attempt, paired.after
        taken += sampler.taken - before
    return kept / (runs * ATTEMPTS_PER_RUN), taken / (runs * ATTEMPTS_PER_RUN)


def time_of(command):
    began = time.perf_counter()
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def print_table(machines, runs):
    print("| Machine | No real change | A 5% gain | A 2% gain |")
    print("|---" * 4 + "|")
    for name, machine in machines.items():
        cells = (
            "{:.1%} ({:.1f})".format(*simulate(machine, gain, runs, seed=2))
            for gain in (0, 0.05, 0.02)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


MACHINES = {
    "2% noise": Machine(),
    "and a slow wave of ±10%": Machine(wave=0.1),
    "and a drift of +0.2% a measurement": Machine(ramp=0.002),
    "and a drift of -0.2% a measurement": Machine(ramp=-0.002),
    "and one spike of 15% in 20": Machine(spikes=0.05),
    "and those spikes, with resolution: 2%": Machine(spikes=0.05, resolution="2%"),
}

if __name__ == "__main__" and sys.argv[1:]:
    real = tuple(time_of(sys.argv[1]) for _ in range(2500))
    finer = Machine(timings=real, resolution="5%")
    print_table({"Real timings": Machine(timings=real), "with resolution: 5%": finer}, runs=200)
elif __name__ == "__main__":
    print_table(MACHINES, runs=1000)
