"""`kill -9` at random moments of a run and of its resumes."""

import contextlib
import random
import re
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field

import psutil

from benchmarks.faults.cases import Case
from benchmarks.faults.checks import Belongings, breaches, log_of
from benchmarks.faults.scene import Scene, kill, reaches, staged
from improve.record.inbox import Inbox

VICTIMS = ("the runner", "the runner", "with its supervisor and git", "with all that it started")
_JOURNALS = ".improve/runs/*/journal.jsonl"
_MOST_EVENTS = 5  # a little over one iteration


@dataclass
class Trial:
    """One run, from its start through all its kills to its end."""

    steering: list[str] = field(default_factory=list)  # a text for each kill
    victims: Counter[str] = field(default_factory=Counter)
    moments: Counter[str] = field(default_factory=Counter)  # by the journal's last event
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Undisturbed:
    case: Case
    in_place: bool
    outcome: object
    seconds: float  # from its first git command to its end


def batch(seed: str, kills: int, reference: Undisturbed) -> list[Trial]:
    """As many runs as it takes to land this many kills."""
    trials: list[Trial] = []
    while kills:
        with staged(reference.in_place, files=reference.case.files) as scene:
            trial = _trial(scene, reference, random.Random(f"{seed} {len(trials)}"), kills)
        trials.append(trial)
        if trial.problems and not trial.victims:
            break  # it fails without our help
        kills -= trial.victims.total()
    return trials


def undisturbed(case: Case, in_place: bool) -> Undisturbed:
    with staged(in_place, files=case.files) as scene:
        before, process = Belongings.of(scene), _set_to_work(scene, case)
        began = time.monotonic()
        result = scene.finish(process)
        seconds = time.monotonic() - began
        problems = breaches(scene, before, result)
        if problems or [row["verdict"] for row in result["iterations"][1:]] != case.verdicts:
            raise RuntimeError(f"Even an undisturbed run goes wrong: {problems or result}")
        return Undisturbed(case, in_place, _outcome(scene, case, result), seconds)


def _trial(scene: Scene, reference: Undisturbed, chance: random.Random, most: int) -> Trial:
    trial, before, logs = Trial(), Belongings.of(scene), []
    while True:
        # Counting events spreads the kills over the whole run, however busy the machine is.
        events = _progress(scene) + chance.randint(0, _MOST_EVENTS)
        delay, victims = chance.uniform(0, reference.seconds / 8), chance.choice(VICTIMS)
        process = _set_to_work(scene, reference.case)
        if trial.victims.total() == most or not _kill_after(scene, process, events, delay, victims):
            break
        trial.victims[victims] += 1
        trial.moments[(_events(scene) or ["nothing"])[-1]] += 1
        logs.append(log_of(scene))
        _steer(scene, trial)
    result = scene.finish(process)
    trial.problems = breaches(scene, before, result)
    if not all(log_of(scene).startswith(log) for log in logs):
        trial.problems.append("a row that was in the log at a kill is no longer there")
    if trial.problems:
        return trial
    if result["steering"] != trial.steering:
        trial.problems.append(f"steering was lost or doubled: {result['steering']}")
    if (outcome := _outcome(scene, reference.case, result)) != reference.outcome:
        trial.problems.append(f"the result differs from an undisturbed run's: {outcome}")
    return trial


def _steer(scene: Scene, trial: Trial) -> None:
    """Leave a text as `improve steer` does, and as if that had come just before the kill."""
    events = _events(scene)
    if not events or "ended" in events:
        return
    [folder] = (path.parent for path in scene.root.glob(_JOURNALS) if path.stat().st_size)
    trial.steering.append(f"Instruction {len(trial.steering) + 1}")
    Inbox.of(scene.root / ".git", folder.name).add_steering(trial.steering[-1])


def _set_to_work(scene: Scene, case: Case) -> "subprocess.Popen[bytes]":
    """Start or resume the run, and return when its imports are done and it first calls git."""
    resume = ["resume", "--discard"] if scene.in_place else ["resume"]
    args = resume if _events(scene) else scene.recipe(case.worker, **case.keys)
    trace = scene.folder / "trace"
    trace.write_bytes(b"")
    process = scene.start(*args, GIT_TRACE=str(trace))
    reaches(process, lambda: b"--show-toplevel" in trace.read_bytes())
    return process


def _kill_after(
    scene: Scene, process: "subprocess.Popen[bytes]", events: int, delay: float, victims: str
) -> bool:
    """False if the process had ended by itself."""
    reaches(process, lambda: _progress(scene) >= events)
    time.sleep(delay)
    if process.poll() is not None:
        return False
    family = []
    if victims != VICTIMS[0]:
        # Stopped, it starts no child between the listing and the kill.
        process.send_signal(signal.SIGSTOP)
        with contextlib.suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid).children(recursive=victims == VICTIMS[-1])
    kill(family)
    process.kill()
    return process.wait() == -signal.SIGKILL


def _progress(scene: Scene) -> int:
    """Count the events, without those that each resume adds."""
    return sum(kind not in ("resumed", "note", "steered") for kind in _events(scene))


def _events(scene: Scene) -> list[str]:
    """The kinds of the journal's whole lines."""
    journals = b"".join(path.read_bytes() for path in scene.root.glob(_JOURNALS))
    return [
        kind.decode() for kind in re.findall(rb'^{"event": "(\w+)".*\n', journals, re.MULTILINE)
    ]


def _outcome(scene: Scene, case: Case, result: dict) -> object:
    trees = scene.git(
        "rev-parse", *(f"{row['commit'] or 'v1'}^{{tree}}" for row in result["iterations"])
    ).split()
    rows = [(row["verdict"], row["outcome"], row["worker_notes"]) for row in result["iterations"]]
    readings = None if case.is_noisy else [row["metrics"] for row in result["iterations"]]
    return result["result"], result["stop"], rows, readings, trees
