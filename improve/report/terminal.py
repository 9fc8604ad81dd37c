"""A run on standard error: a line per iteration, and how it ended."""

from improve.record.events import Event, Iteration, Note, Resumed, Retired, Started, Steered
from improve.record.history import History
from improve.record.journal import Listener
from improve.record.result import run_of
from improve.report.content.attention import about_bug, about_confirmation, about_drop, about_flaky
from improve.report.content.work import diff_command
from improve.report.location import location_of
from improve.report.progress import ProgressPrinter
from improve.report.wording import headline, wording_for
from improve.text import count, one_line, quantity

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
_INDENT = " " * 13  # the width of an iteration's number and verdict


class Terminal(ProgressPrinter, Listener):
    """Prints a run's events as they happen, and how it ended."""

    def __init__(self) -> None:
        super().__init__()
        self.command_prefix = ""  # what the merge command needs, if the run was in another folder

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
