"""How long Ctrl+C and SIGTERM take to end a run."""

import os
import random
import signal
import time

from benchmarks.faults.checks import Belongings, breaches
from benchmarks.faults.scene import by_iteration, reaches, staged

TARGET = 5  # seconds
LARGE = 20_000  # files
_READY = "echo half > half.txt; touch $SCENE/ready"
SITUATIONS = {
    "an ordinary worker": f"{_READY}; $NAP 600",
    "a worker that ignores signals": (
        f"trap '' INT TERM HUP; (setsid $NAP 600 &); {_READY}; $NAP 600"
    ),
    "between workers": f"{_READY}; echo 30 > score",
}


def trial(
    situation: str, how: str, in_place: bool, files: int, chance: random.Random
) -> tuple[float, list[str]]:
    """The seconds from the signal to the exit, and what is wrong afterwards."""
    with staged(in_place, files) as scene:
        before = Belongings.of(scene)
        worker = by_iteration(["echo 20 > score", SITUATIONS[situation], "$NAP 600"])
        process = scene.start(*scene.recipe(worker))
        reaches(process, (scene.folder / "ready").exists)
        time.sleep(chance.uniform(0, 0.5 if files else 0.1))
        began = time.monotonic()
        if how == "Ctrl+C":
            os.write(scene.keyboard, b"\x03")
        else:
            process.terminate()
        result = scene.finish(process)
        seconds = time.monotonic() - began
        problems = breaches(scene, before, result)
    code = 128 + (signal.SIGINT if how == "Ctrl+C" else signal.SIGTERM)
    if (ending := (process.returncode, result.get("result"))) != (code, "PARTIAL"):
        problems.append(f"it ended with {ending}")
    return seconds, problems
