"""Progress on standard error: a live step on a terminal, and a line per iteration everywhere."""

import contextlib
import sys
import threading
import time
from typing import TypeVar

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from improve.record.events import Event, Iteration, Note, Resumed, Retired, Started
from improve.record.history import History
from improve.record.journal import Listener
from improve.record.result import run_of
from improve.report.escape import for_log
from improve.report.location import location_of
from improve.report.wording import headline, signed, value_of
from improve.text import count, duration, one_line, quantity

_T = TypeVar("_T", bound="Terminal")
COLOURS = {"keep": "green", "revert": "red", "hold": "yellow", "baseline": "cyan"}
COLOURS |= {"ACHIEVED": "green", "PARTIAL": "yellow", "STALLED": "red"}
_RESUMABLE = {
    "interrupted": "",
    "error": "",
    "max_iterations": " --max-iterations N",
    "max_cost": " --max-cost USD",
    "max_time": " --max-time T",
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True  # a reader that left is no reason to stop paid work


class Terminal(Listener):
    def __init__(self) -> None:
        self._console = _Console(stderr=True, highlight=False, soft_wrap=True)
        self._spinner = Spinner("dots")
        self._step, self._since = "", 0.0
        self._live: Live | None = None
        self._starting = threading.Lock()  # the tasks of a plan may report from threads
        self.prefix = (
            ""  # what a suggested command needs before it, when the run was in another folder
        )

    def __enter__(self: "_T") -> "_T":
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def pause(self) -> None:
        """Clear the live line. The next step brings it back."""
        if self._live:
            with contextlib.suppress(OSError):
                self._live.stop()
            self._live = None

    def step(self, text: str) -> None:
        self._step, self._since = one_line(text), time.monotonic()
        with self._starting:
            if self._live or not sys.stderr.isatty():
                return
            self._live = Live(
                console=self._console,
                get_renderable=self._status,
                transient=True,
                refresh_per_second=8,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            with contextlib.suppress(OSError):
                self._live.start()

    def _status(self) -> Spinner:
        waited = duration(int(time.monotonic() - self._since))
        self._spinner.update(text=Text.assemble(self._step, (f"  {waited}", "dim")))
        return self._spinner

    def event(self, event: Event, history: History) -> None:
        match event:
            case Started():
                self.introduce(history)
            case Resumed():
                self.introduce(history)
                if history.iterations:
                    self.print(f"Resuming: {headline(history)}.")
            case Note():
                self.note(event.text)
            case Retired() if event.worker_index + 1 < len(history.recipe.worker):
                self.note(event.reason)
            case Iteration() if event.iteration or not history.task:
                self.iteration(event, history)

    def note(self, text: str, label: str = "note") -> None:
        self.print((f"{label}: ", "yellow"), text)

    def introduce(self, history: History) -> None:
        workers = ", then ".join(worker.name for worker in history.recipe.worker)
        self.print(
            (history.run, "bold"), f"  goal: {one_line(history.goal, 100)}  worker: {workers}"
        )

    def label(self, history: History) -> str:
        return ""

    def iteration(self, it: Iteration, history: History) -> None:
        metric, shown = history.recipe.goal.metric, value_of(history, it)
        delta = f" ({signed(it.delta)})" if it.delta else ""
        others = " ".join(
            f"{name}={quantity('', v)}" for name, v in (it.metrics or {}).items() if name != metric
        )
        self.print(
            f"{self.label(history)}{it.iteration:>3} ",
            (f"{it.verdict:<9}", COLOURS[it.verdict]),
            shown.ljust(7) if history.task else f"{metric} {shown}{delta}".ljust(len(metric) + 14),
            f"  {one_line(it.action, 100)}" if it.iteration else (f"  {others}".rstrip(), "dim"),
        )
        if it.verdict in ("revert", "hold") or it.overruled or it.salvaged:
            self.print(
                " " * 13, ("" if history.task else f"{it.outcome}: ", "dim"), (it.reason, "dim")
            )
        for note in it.notes:
            self.print((f"{'':13}{note}", "dim"))

    def conclude(self, history: History) -> None:
        """The last lines: the result, where the work is, and the command that takes it."""
        self.pause()
        run = run_of(history)
        self.print(
            "\n",
            (run.result, f"bold {COLOURS[run.result]}"),
            f"  {headline(history)}. {run.reason}",
        )
        self.offer_resume(run.run, run.stop)
        if run.stop == "goal" and not history.attempts:
            self.print("To aim further, pass --goal.")
        if history.keeps:
            self._offer_work(history)
        elif history.attempts:
            last = len(history.attempts)
            self.print(f"Nothing was kept. To see the last attempt: improve show {last}")
        else:
            self.print("Nothing was kept.")

    def _offer_work(self, history: History) -> None:
        location = location_of(history)
        work = f"The work is {count(len(history.keeps), 'commit')}"
        if location.in_checkout:
            self.print(f"{work} on {location.branch or 'the detached HEAD'}.")
            return
        on_branch = f" on the branch {location.branch}" if location.branch else ""
        self.print(f"{work}{on_branch}. To take it:")
        self.print((f"  {self.prefix}{location.merge_command}", "bold"))

    def offer_resume(self, run: str, stop: str) -> None:
        if stop in _RESUMABLE:
            self.print("To go on: ", (f"improve resume {run}{_RESUMABLE[stop]}", "bold"))

    def print(self, *parts: str | tuple[str, str]) -> None:
        line = Text.assemble(
            *(for_log(p) if isinstance(p, str) else (for_log(p[0]), p[1]) for p in parts)
        )
        line.rstrip()
        with contextlib.suppress(OSError):  # the terminal has gone, or its disk is full
            self._console.print(line)
