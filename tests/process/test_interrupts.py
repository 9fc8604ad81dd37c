import signal

import pytest

from improve.process import interrupts
from improve.process.interrupts import Interrupted


def test_what_follows_an_interrupted_run_can_be_interrupted_too():
    with interrupts.raising_on_termination():
        with pytest.raises(Interrupted), interrupts.raising():
            signal.raise_signal(signal.SIGINT)
        assert interrupts.received() is None
        with pytest.raises(Interrupted, match="SIGTERM"):
            signal.raise_signal(signal.SIGTERM)


def test_a_runs_ending_ignores_signals_and_the_plan_around_it_still_learns_of_them():
    with interrupts.raising_on_termination(), interrupts.raising():
        with interrupts.raising():
            interrupts.ignore_from_here()
            signal.raise_signal(signal.SIGTERM)
        assert interrupts.received() == signal.SIGTERM


def test_a_signal_that_python_drops_in_a_finalizer_is_raised_later():
    class Finalized:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with interrupts.raising():
        Finalized()
        with pytest.raises(Interrupted):
            interrupts.check()


def test_a_signal_that_a_library_wraps_is_still_a_signal():
    with pytest.raises(Interrupted), interrupts.raising_on_termination():
        try:
            signal.raise_signal(signal.SIGTERM)
        except BaseException as error:
            raise ValueError from error
