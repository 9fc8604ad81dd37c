"""How often luck is kept and a true gain is lost, and at what price.

The product's own sampler and decision run unchanged. Only the command is replaced, by a seeded
source of timings.
"""

import math
import random
from dataclasses import dataclass

from improve.decide import decide
from improve.evaluate.sampler import Sampler
from improve.measure.reading import Reading
from improve.recipe.schema import Recipe

RECIPE = Recipe.model_validate(
    {"goal": "minimize seconds", "measure": {"command": "-", "patterns": {"seconds": "(.)"}}}
)
ATTEMPTS_PER_RUN = 5


@dataclass(frozen=True)
class Machine:
    noise: float = 0.02
    wave: float = 0  # a swell of this height, once in 200 measurements
    ramp: float = 0  # added with every measurement
    spikes: float = 0  # the share of measurements that take 15% longer


class Simulated(Sampler):
    """A commit is its true time, as text."""

    def __init__(self, machine, rng):
        super().__init__(RECIPE.measure, RECIPE.goal, RECIPE.needed, lambda _: None)
        self.machine = machine
        self.rng = rng
        self.taken = 0
        self.phase = rng.uniform(0, 2 * math.pi)

    def read(self, workspace, commit, earlier):
        self.taken += 1
        machine = self.machine
        wave = machine.wave * math.sin(self.phase + self.taken * math.pi / 100)
        drift = 1 + wave + machine.ramp * self.taken
        spike = 1.15 if self.rng.random() < machine.spikes else 1
        seconds = float(commit) * drift * spike * self.rng.gauss(1, machine.noise)
        return Reading.of({"seconds": seconds})


def simulate(machine, gain, runs, seed=1):
    """The share of attempts kept, and the measurements per attempt, the baseline's aside."""
    rng, kept, taken = random.Random(seed), 0, 0
    for _ in range(runs):
        sampler, best = Simulated(machine, rng), "1"
        known = sampler.baseline(None, best)
        before = sampler.taken
        for _ in range(ATTEMPTS_PER_RUN):
            attempt = repr(float(best) * (1 - gain))
            paired = sampler.compare(
                None, attempt, sampler.read(None, attempt, known), None, best, known
            )
            if decide(RECIPE, paired.best, paired.attempt, paired.comparison).outcome == "improved":
                kept, best, known = kept + 1, attempt, paired.attempt
        taken += sampler.taken - before
    return kept / (runs * ATTEMPTS_PER_RUN), taken / (runs * ATTEMPTS_PER_RUN)


MACHINES = {
    "2% noise": Machine(),
    "and a slow wave of ±10%": Machine(wave=0.1),
    "and a drift of +0.2% a measurement": Machine(ramp=0.002),
    "and a drift of -0.2% a measurement": Machine(ramp=-0.002),
    "and one spike of 15% in 20": Machine(spikes=0.05),
}

if __name__ == "__main__":
    print(
        "| Machine | No change: kept | Measurements | 5% gain: kept | Measurements "
        "| 2% gain: kept | Measurements |"
    )
    print("|---" * 7 + "|")
    for name, machine in MACHINES.items():
        cells = (
            "{:.1%} | {:.1f}".format(*simulate(machine, gain, runs=1000, seed=2))
            for gain in (0, 0.05, 0.02)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
