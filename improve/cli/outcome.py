"""How a command that drives a run ends: the report, the last lines and the exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import click

from improve.cli.failures import print_json

if TYPE_CHECKING:
    from improve.record.history import History
    from improve.report.terminal import Terminal


def exit_code(
    result: str, stop: str | None, signal: int | None, progressed: bool, require: str
) -> int:
    if signal:
        return 128 + signal
    if stop == "error":
        return 1
    if result == "ACHIEVED" or require == "nothing" or (require == "progress" and progressed):
        return 0
    return 3 if result == "PARTIAL" else 4


def print_record(history: "History", as_json: bool, watched: bool = False) -> None:
    """Print a run's report. `watched` says that the reader has just seen its progress."""
    from improve.record.result import run_of
    from improve.report import markdown

    if as_json:
        print_json(run_of(history).as_dict())
    elif not sys.stdout.isatty():
        click.echo(markdown.report(history), nl=False)
    else:
        from improve.report import screen

        show = screen.print_digest if watched else screen.print_report
        show(history)


def conclude(
    history: "History", terminal: "Terminal", require: str = "goal", as_json: bool = False
) -> NoReturn:
    """Print how a run ended, and exit with its code."""
    from improve.record.result import run_of
    from improve.report import markdown

    terminal.pause()
    with suppress(OSError):  # a full disk does not change the result, and the report is saved
        print_record(history, as_json, watched=sys.stderr.isatty())
    append_step_summary(lambda: markdown.report(history), terminal)
    terminal.conclude(history)
    run = run_of(history)
    signal = history.ended.signal if history.ended else None
    code = exit_code(run.result, run.stop, signal, history.has_work_to_offer, require)
    raise click.exceptions.Exit(code)


def append_step_summary(report: Callable[[], str], terminal: "Terminal") -> None:
    """Add the report to the file that GitHub Actions shows on the job's page, if there is one."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{report()}\n")  # blank lines part it from what else the step writes
        except OSError as error:
            terminal.note(f"The step summary could not be written: {error.strerror}.")
