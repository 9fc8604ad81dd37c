"""Turns signals into an exception, so that `finally` clauses run and child processes are ended.

The exception is raised once, and never in the middle of a step that must finish.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


class Interrupted(BaseException):
    """A signal asked the process to end."""

    def __init__(self, signum: int) -> None:
        super().__init__(signal.Signals(signum).name)
        self.signum = signum


@dataclass
class _State:
    received: int | None = None
    raised: bool = False
    deferring: int = 0  # how many `deferred` blocks are open
    in_run: bool = False  # whether a `raising` block is open


_state = _State()


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _raise_if_due() -> None:
    if _state.received is not None and not _state.raised and not _state.deferring:
        _state.raised = True  # a second Ctrl+C must not cut the clean-up short
        raise Interrupted(_state.received)


def _on_signal(signum: int, _frame: FrameType | None) -> None:
    _state.received = _state.received or signum
    _raise_if_due()


@contextmanager
def _handling(*signals: signal.Signals) -> Iterator[None]:
    """Handle `signals` and SIGHUP within this block, which starts and ends with none received."""
    _raise_if_due()
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup asks us to outlive it
        signals += (signal.SIGHUP,)
    previous_hook = sys.unraisablehook

    def on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python drops what is raised within a `__del__`, so the signal is still due.
        if isinstance(unraisable.exc_value, Interrupted):
            _state.raised = False
        else:
            previous_hook(unraisable)

    _state.received, _state.raised = None, False
    previous_handlers = {signum: signal.signal(signum, _on_signal) for signum in signals}
    sys.unraisablehook = on_unraisable
    try:
        yield
    finally:
        sys.unraisablehook = previous_hook
        for signum, handler in previous_handlers.items():
            signal.signal(signum, handler)
        _state.received, _state.raised = None, False


@contextmanager
def raising_on_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise `Interrupted` within this block, which is a whole command.

    SIGINT stays Python's `KeyboardInterrupt`. A signal that a `raising` block within this one has
    dealt with is forgotten at that block's end, so what follows a run can be interrupted too.
    """
    if not _in_main_thread() or _state.in_run:
        yield
        return
    with _handling(signal.SIGTERM):
        try:
            yield
        except Exception:
            if _state.received is None:
                raise
            # A library, such as pydantic, has wrapped our exception in one of its own.
            raise Interrupted(_state.received) from None


@contextmanager
def raising() -> Iterator[None]:
    """Make SIGINT, SIGTERM and SIGHUP raise `Interrupted` within this block, such as a run."""
    if not _in_main_thread():
        yield
    elif _state.in_run:
        try:
            yield
        finally:
            # This was one run of a plan. Its `ignore_from_here` must not hold for the next.
            _state.raised = _state.received is not None
    else:
        with _handling(signal.SIGINT, signal.SIGTERM):
            try:
                _state.in_run = True
                yield
            finally:
                _state.in_run = False


def received() -> int | None:
    """Return the first signal that has arrived, if any."""
    return _state.received


def check() -> None:
    """Raise `Interrupted` if a signal is due.

    Handlers run only in the main thread, so any other thread calls this wherever it waits.
    """
    if _in_main_thread():
        _raise_if_due()
    elif _state.received is not None:
        raise Interrupted(_state.received)


def ignore_from_here() -> None:
    """Let no signal raise from now on. The run is ending, and one could only spoil its record."""
    if _in_main_thread():
        _state.raised = True


@contextmanager
def deferred() -> Iterator[None]:
    """Hold back a signal that arrives within this block until the block's end."""
    if not _in_main_thread():
        yield
        return
    _state.deferring += 1
    try:
        yield
    finally:
        _state.deferring -= 1
    _raise_if_due()
