"""Lets `improve stop` end a wait for a busy model. Unlike a signal, it cuts no command short."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from improve.process import interrupts
from improve.process.shell import Shell

_requested: dict[str, threading.Event] = {}  # by the mark of a run in this process


class StopRequested(Exception):
    """A wait was given up, because the run is to stop."""


@contextmanager
def ending_waits(run_mark: str, requested: threading.Event) -> Iterator[None]:
    """Within this block, the run's waits end once `requested` is set."""
    _requested[run_mark] = requested
    try:
        yield
    finally:
        del _requested[run_mark]


def sleep_unless_stopped(shell: Shell, seconds: float) -> None:
    requested = _requested.get(shell.run_mark)
    if requested is None:
        shell.sleep(seconds)
        return
    try:
        Shell(shell.deadline, stopped=requested).sleep(seconds)
    except interrupts.Interrupted:
        if interrupts.received():
            raise
        raise StopRequested from None
