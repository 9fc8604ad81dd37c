"""Progress on standard error: the current step on a terminal, and a line per iteration."""

import math
import sys
import threading
import time
from typing import TYPE_CHECKING, TypeVar

from rich.console import Console
from rich.text import Text

from improve.record.events import Event, Iteration, Note, Resumed, Retired, Started, Steered
from improve.record.history import History
from improve.record.journal import Listener
from improve.record.result import run_of
from improve.report.content.attention import about_bug, about_confirmation, about_drop, about_flaky
from improve.report.content.work import diff_command
from improve.report.escape import for_log
from improve.report.location import location_of
from improve.report.wording import headline, wording_for
from improve.text import TimedStep, count, duration, one_line, quantity

if TYPE_CHECKING:
    from rich.live import Live

_T = TypeVar("_T", bound="Terminal")
COLOURS = {
    "baseline": "cyan",
    "keep": "green",
    "hold": "yellow",
    "revert": "red",
    "ACHIEVED": "green",
    "PARTIAL": "yellow",
    "STALLED": "red",
}
# The stops after which a run can go on, and what `improve resume` then needs.
_RESUME_FLAGS = {
    "interrupted": "",
    "error": "",
    "max_iterations": " --max-iterations N",
    "max_cost": " --max-cost USD",
    "max_time": " --max-time T",
    "max_changed_lines": " --max-changed-lines N",
}
_LONG_STEP = 5  # seconds
_INDENT = " " * 13  # the width of an iteration's number and verdict


class Terminal(Listener):
    """Prints a run's events as they happen, and how it ended."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._step = ""
        self._step_began = 0.0
        self._took: dict[str, float] = {}  # each step's seconds, the last time
        self._expected = 0.0  # of this one
        self._live: Live | None = None
        self._starting = threading.Lock()  # the tasks of a plan may report from threads
        self.command_prefix = ""  # what the merge command needs, if the run was in another folder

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

    def event(self, event: Event, history: History) -> None:
        match event:
            case Started():
                self.introduce(history)
            case Resumed():
                self.introduce(history)
                if history.attempts:
                    self.print(f"Resuming: {headline(history)}.")
                elif history.iterations:
                    self.print("Resuming at the first attempt.")
            case Note():
                self.note(event.text)
            case Steered():
                self.note(event.text, label="steering")
            case Retired() if event.worker_index + 1 < len(history.recipe.worker):
                self.note(event.reason)
            case Iteration() if event.iteration or wording_for(history).announces_baseline:
                self.iteration(event, history)

    def stopping(self) -> None:
        self.note("No further attempt will start. Ctrl+C ends the run at once.", label="stopping")

    def note(self, text: str, label: str = "note") -> None:
        self.print((f"{label}: ", "yellow"), text)

    def introduce(self, history: History) -> None:
        workers = ", then ".join(worker.name for worker in history.workers)
        goal = one_line(history.goal, 100)
        sandbox = "  sandbox: on" if history.recipe.sandbox else ""
        self.print((history.run, "bold"), f"  goal: {goal}  worker: {workers}{sandbox}")

    def label(self, history: History) -> str:
        """Return what starts each of a run's iteration lines, to tell them from another run's."""
        return ""

    def iteration(self, it: Iteration, history: History) -> None:
        wording = wording_for(history)
        if it.iteration:
            caption = (f"  {one_line(it.action, 100)}", "")
        else:
            caption = (f"  {_other_metrics(it, history)}".rstrip(), "dim")
        self.print(
            f"{self.label(history)}{it.iteration:>3} ",
            (f"{it.verdict:<9}", COLOURS[it.verdict]),
            wording.progress_value(it),
            caption,
        )
        if it.verdict in ("revert", "hold") or it.overruled or it.salvaged:
            self.print(_INDENT, (wording.progress_reason(it), "dim"))
        for number, why in it.drops.items():
            self.print((_INDENT + about_drop(number, why), "yellow"))
        for note in it.notes:
            self.print((_INDENT + note, "dim"))
        if it.flaky:
            self.print((_INDENT + about_flaky(it.flaky), "dim"))
        for bug in it.bugs:
            self.print((_INDENT + about_bug(bug), "yellow"))

    def conclude(self, history: History) -> None:
        """Print the last lines: the result, where the work is, and the command that takes it."""
        self.pause()
        run = run_of(history)
        self.print_result(run.result, f"{headline(history)}. {run.reason}")
        self.offer_resume(run.run, run.stop)
        if history.keeps:
            self._offer_work(history)
        elif history.attempts:
            last = history.attempts[-1].iteration
            self.print(f"Nothing was kept. To see the last attempt: improve show {last}")
        elif run.stop == "goal":
            self.print(_after_a_goal_that_held(history))
        else:
            self.print("Nothing was kept.")

    def _offer_work(self, history: History) -> None:
        location = location_of(history)
        work = f"The work is {count(len(history.keeps), 'commit')}"
        if doubt := about_confirmation(history):
            self.print((doubt, "yellow"))
        if location.in_checkout:
            self.print(f"{work} on {location.branch or 'the detached HEAD'}.")
            return
        if history.work_fails:
            self.print(f"{work}, and is not fit to merge. To look at it:")
            self.print((f"  {self.command_prefix}{diff_command(history)}", "bold"))
            return
        on_branch = f" on the branch {location.branch}" if location.branch else ""
        self.print(f"{work}{on_branch}. To take it:")
        self.print((f"  {self.command_prefix}{location.merge_command}", "bold"))

    def print_result(self, result: str, explanation: str) -> None:
        self.print("\n", (result, f"bold {COLOURS[result]}"), f"  {explanation}")

    def offer_resume(self, run: str, stop: str) -> None:
        if stop in _RESUME_FLAGS:
            self.print("To go on: ", (f"improve resume {run}{_RESUME_FLAGS[stop]}", "bold"))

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


def _other_metrics(iteration: Iteration, history: History) -> str:
    others = dict(iteration.metrics or {})
    others.pop(history.recipe.goal.metric, None)
    return " ".join(f"{name}={quantity('', value)}" for name, value in others.items())


def _after_a_goal_that_held(history: History) -> str:
    goal = history.recipe.goal
    value = history.value(history.best)
    if goal.metric == "coverage" and value == 100:
        return "To have tests written for the bugs that the suite misses: improve run mutation"
    if goal.more_is_worse and value == 0:
        return "There is nothing to do."
    return "To aim further, pass --goal."
