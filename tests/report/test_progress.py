"""The line that shows the step under way."""

import pytest

from improve.report.progress import ProgressPrinter
from improve.text import TimedStep


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(
        "improve.report.progress.time", type("Time", (), {"monotonic": lambda: now[0]})
    )
    return now


def shown(progress):
    return progress._status().plain


def test_a_long_step_shows_the_time_left_by_what_it_took_before(clock):
    progress = ProgressPrinter()
    progress.step("Guard: make")
    clock[0] = 50
    assert shown(progress) == "Guard: make  50s"
    progress.step(TimedStep("Measuring", 30))
    clock[0] += 10
    assert shown(progress) == "Measuring  10s, about 20s left"
    progress.step("Guard: make")
    clock[0] += 55
    assert shown(progress) == "Guard: make  55s, longer than the last time"
