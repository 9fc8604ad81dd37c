"""The line that shows the step under way."""

import pytest

from improve.report.terminal import Terminal
from improve.text import TimedStep


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(
        "improve.report.terminal.time", type("Time", (), {"monotonic": lambda: now[0]})
    )
    return now


def shown(terminal):
    return terminal._status().plain


def test_a_long_step_shows_the_time_left_by_what_it_took_before(clock):
    terminal = Terminal()
    terminal.step("Guard: make")
    clock[0] = 50
    assert shown(terminal) == "Guard: make  50s"
    terminal.step(TimedStep("Measuring", 30))
    clock[0] += 10
    assert shown(terminal) == "Measuring  10s, about 20s left"
    terminal.step("Guard: make")
    clock[0] += 55
    assert shown(terminal) == "Guard: make  55s, longer than the last time"
