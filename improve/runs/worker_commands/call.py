"""What the runner knows of the worker's call that a command comes from."""

from collections.abc import Callable
from dataclasses import dataclass

from improve.evaluate.evidence import Evidence
from improve.record.history import History
from improve.runs.turns import Turn
from improve.workers.base import Job


@dataclass(frozen=True)
class WorkerCall:
    """The call whose commands are being answered."""

    job: Job
    turn: Turn
    history: History
    read_best: Callable[[], Evidence]
