"""A plan's progress and report at the command line."""

import sys
from contextlib import suppress
from typing import NoReturn

import click

from improve.cli.failures import print_json
from improve.cli.outcome import append_step_summary, exit_code
from improve.record.history import History
from improve.report import html, markdown, screen
from improve.report.terminal import Terminal
from improve.tasks.loop import PlanListener
from improve.tasks.record import PlanRecord
from improve.tasks.report import PlanResult, overview
from improve.tasks.schema import PlannedTask, Status
from improve.text import one_line, printable


def print_plan(worked: PlanResult, form: str | None, watched: bool = False) -> None:
    if form == "json":
        print_json(worked.as_dict())
    elif form == "html":
        click.echo(html.overview_page(overview(worked)), nl=False)
    elif form == "md" or not sys.stdout.isatty():
        click.echo(markdown.overview_report(overview(worked)), nl=False)
    else:
        screen.print_overview(overview(worked), watched)


class PlanTerminal(Terminal, PlanListener):
    """Prints each task of a plan as it begins and ends, around its runs' progress."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()
        self._is_parallel = False

    def label(self, history: History) -> str:
        return f"{history.started.task} " if self._is_parallel else ""

    def begin(self, record: PlanRecord) -> None:
        self._is_parallel = record.options.get("jobs", 1) > 1
        goal = one_line(record.goal, 100)
        self.print((record.run, "bold"), f"  goal: {goal}  branch: {record.branch}")
        for note in record.notes:
            self.note(note)

    def introduce(self, history: History) -> None:
        pass  # `task_began` has introduced the run

    def note(self, text: str, label: str = "note") -> None:
        if text not in self._said:  # each task's run finds the same things to say about the project
            self._said.add(text)
            super().note(text, label)

    def task_began(self, task: PlannedTask) -> None:
        self.print("\n", (f"{task.id}  {one_line(task.title, 100)}", "bold"))

    def task_ended(self, task: PlannedTask, status: Status, note: str) -> None:
        colour = "green" if status == "done" else "red"
        self.print((f"{task.id} ", "bold"), (one_line(note, 600), colour))

    def conclude_plan(self, worked: PlanResult, require: str, as_json: bool) -> NoReturn:
        """Print how the work ended, and exit with its code."""
        record = worked.record
        self.pause()
        with suppress(OSError):  # a full disk does not change the result, and the report is saved
            print_plan(worked, "json" if as_json else None, watched=sys.stderr.isatty())
        append_step_summary(lambda: markdown.overview_report(overview(worked)), self)
        self.print_result(worked.result, f"{worked.headline}. {printable(record.reason)}")
        self.offer_resume(record.run, record.stop or "")
        if record.stop == "exhausted":
            advice = f"To try again, edit {record.file} if need be, and add "
            self.print(advice, ("--retry", "bold"), ".")
        if worked.location and worked.location.in_checkout:
            place = worked.location.branch or "the detached HEAD"
            self.print(f"The work is a commit for each task, on {place}.")
        elif worked.location:
            self.print("The work is a commit for each task. To take it:")
            self.print((f"  {worked.location.merge_command}", "bold"))
        code = exit_code(worked.result, record.stop, record.signal, worked.progressed, require)
        raise click.exceptions.Exit(code)
