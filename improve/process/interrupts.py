"""Signals as one exception, raised once, and never in the middle of a step that must finish."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


class Interrupted(BaseException):
    def __init__(self, signum: int) -> None:
        super().__init__(signal.Signals(signum).name)
        self.signum = signum


@dataclass
class _State:
    received: int | None = None
    raised: bool = False
    deferring: int = 0


_state = _State()


def _raise_if_due() -> None:
    if _state.received is not None and not _state.raised and not _state.deferring:
        _state.raised = True  # a second Ctrl+C must not cut the clean-up short
        raise Interrupted(_state.received)


def _on_signal(signum: int, _frame: FrameType | None) -> None:
    _state.received = _state.received or signum
    _raise_if_due()


@contextmanager
def raising() -> Iterator[None]:
    """Within this block SIGINT, SIGTERM and SIGHUP raise `Interrupted`, so `finally` clauses run."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    if (
        signal.getsignal(signal.SIGTERM) is _on_signal
    ):  # one run within a plan, which has the next to start
        try:
            yield
        finally:
            _state.raised = _state.received is not None
        return
    wanted = [signal.SIGINT, signal.SIGTERM]
    if (
        signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN
    ):  # nohup asks us to outlive the terminal
        wanted.append(signal.SIGHUP)
    _state.received, _state.raised = None, False
    previous = {signum: signal.signal(signum, _on_signal) for signum in wanted}
    try:
        yield
    finally:
        for signum, handler in previous.items():
            signal.signal(signum, handler)
        _state.received = None


def received() -> int | None:
    return _state.received


def check() -> None:
    """Signals reach only the main thread. Any other asks here, wherever it waits."""
    if _state.received is not None and threading.current_thread() is not threading.main_thread():
        raise Interrupted(_state.received)


def ignore_from_here() -> None:
    """The run is ending anyway, and a signal could only spoil its record."""
    if threading.current_thread() is threading.main_thread():
        _state.raised = True


@contextmanager
def deferred() -> Iterator[None]:
    """A signal that arrives within this block takes effect at its end."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _state.deferring += 1
    try:
        yield
    finally:
        _state.deferring -= 1
    _raise_if_due()
