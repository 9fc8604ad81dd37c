"""Progress on standard error: notes and, on a terminal, the current step with its time."""

import math
import sys
import threading
import time
from typing import TYPE_CHECKING, TypeVar

from rich.console import Console
from rich.text import Text

from improve.report.escape import for_log
from improve.text import TimedStep, duration, one_line

if TYPE_CHECKING:
    from rich.live import Live

_T = TypeVar("_T", bound="ProgressPrinter")
_LONG_STEP = 5  # seconds


class ProgressPrinter:
    """Prints lines, and keeps the current step below them."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._step = ""
        self._step_began = 0.0
        self._took: dict[str, float] = {}  # each step's seconds, the last time
        self._expected = 0.0  # of this one
        self._live: Live | None = None
        self._starting = threading.Lock()  # the tasks of a plan may report from threads

    def __enter__(self: "_T") -> "_T":
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def pause(self) -> None:
        """Clear the live line. The next step brings it back."""
        if self._live:
            self._live.stop()
            self._live = None

    def step(self, text: str) -> None:
        now = time.monotonic()
        self._took[self._step] = now - self._step_began
        self._step = one_line(text)
        self._step_began = now
        usual = self._took.get(self._step, 0)
        self._expected = text.seconds if isinstance(text, TimedStep) else usual
        with self._starting:
            if not self._live and sys.stderr.isatty():
                self._live = self._live_line()
                self._live.start()

    def _live_line(self) -> "Live":
        from rich.live import Live
        from rich.spinner import Spinner

        spinner = Spinner("dots")

        def drawn() -> Spinner:
            spinner.update(text=self._status())
            return spinner

        return Live(
            console=self._console,
            get_renderable=drawn,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def _status(self) -> Text:
        clock = _clock(time.monotonic() - self._step_began, self._expected)
        return Text.assemble(self._step, (f"  {clock}", "dim"))

    def note(self, text: str, label: str = "note") -> None:
        self.print((f"{label}: ", "yellow"), text)

    def print(self, *parts: str | tuple[str, str]) -> None:
        """Print a line. Each part is text, or text and its style."""
        line = Text()
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            line.append(for_log(text), style)
        line.rstrip()
        self._console.print(line)


def _clock(waited: float, expected: float) -> str:
    shown = duration(int(waited))
    if expected < _LONG_STEP:
        return shown
    if waited < expected:
        return f"{shown}, about {duration(math.ceil(expected - waited))} left"
    return f"{shown}, longer than the last time"
