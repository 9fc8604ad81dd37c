"""A plan's progress and report at the command line."""

import sys
from typing import NoReturn

import click

from improve.cli.failures import print_json
from improve.cli.outcome import append_step_summary, exit_code, reader_may_leave
from improve.record.history import History
from improve.report import html, markdown, screen
from improve.report.terminal import COLOURS, Terminal
from improve.tasks.record import PlanRecord
from improve.tasks.report import PlanResult, overview
from improve.tasks.schema import PlannedTask, Status
from improve.tasks.work import Watcher
from improve.text import one_line, printable


def print_plan(worked: PlanResult, form: str | None, watched: bool = False) -> None:
    if form == "json":
        print_json(worked.as_dict())
    elif form == "html":
        click.echo(html.summary_page(overview(worked)), nl=False)
    elif form == "md" or not sys.stdout.isatty():
        click.echo(markdown.summary_report(overview(worked)), nl=False)
    else:
        screen.print_summary(overview(worked), watched)


class PlanTerminal(Terminal, Watcher):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()
        self._is_parallel = False

    def label(self, history: History) -> str:
        return f"{history.started.task} " * self._is_parallel

    def begin(self, record: PlanRecord) -> None:
        self._is_parallel = record.options.get("jobs", 1) > 1
        self.print(
            (record.run, "bold"), f"  goal: {one_line(record.goal, 100)}  branch: {record.branch}"
        )
        for note in record.notes:
            self.note(note)

    def introduce(self, history: History) -> None:
        pass  # `task` has

    def note(self, text: str, label: str = "note") -> None:
        if text not in self._said:  # each task's run finds the same things to say about the project
            self._said.add(text)
            super().note(text, label)

    def task(self, task: PlannedTask, status: Status | None, note: str = "") -> None:
        if status is None:
            self.print("\n", (f"{task.id}  {one_line(task.title, 100)}", "bold"))
        else:
            self.print(
                (f"{task.id} ", "bold"),
                (one_line(note, 600), "green" if status == "done" else "red"),
            )

    def conclude_plan(self, worked: PlanResult, require: str, as_json: bool) -> NoReturn:
        record = worked.record
        self.pause()
        with reader_may_leave():
            print_plan(worked, "json" if as_json else None, watched=sys.stderr.isatty())
        append_step_summary(lambda: markdown.summary_report(overview(worked)), self)
        result = (worked.result, f"bold {COLOURS[worked.result]}")
        self.print("\n", result, f"  {worked.headline}. {printable(record.reason)}")
        self.offer_resume(record.run, record.stop or "")
        if record.stop == "exhausted":
            self.print(
                f"To try again, edit {record.file} if need be, and add ", ("--retry", "bold"), "."
            )
        if worked.merge_command:
            self.print(
                "The work is a commit for each task. To take it:\n",
                (f"  {worked.merge_command}", "bold"),
            )
        raise click.exceptions.Exit(
            exit_code(worked.result, record.stop, record.signal, worked.progressed, require)
        )
