"""What the commands that drive a run have in common: their flags, their output and their exit code."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from improve.cli.failures import print_json

if TYPE_CHECKING:
    from improve.record.history import History
    from improve.record.terminal import Terminal

F = TypeVar("F", bound=Callable[..., Any])
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_RUN_OPTIONS = [
    click.option("--max-iterations", type=click.IntRange(min=0), metavar="N", help="The most attempts."),
    click.option("--max-cost", metavar="USD", help="Call no worker once this much is spent."),
    click.option("--max-time", metavar="T", help="End the run after this long, such as 90m."),
    click.option("--interactive", is_flag=True, help="Show each change and its verdict, for you to overrule."),
    click.option("--log", metavar="FILE", help="Append rows here.  [default: loop-log.tsv]"),
    click.option("--report", metavar="FILE", help="Also write the Markdown report here."),
    click.option(
        "--require",
        type=click.Choice(["goal", "progress", "nothing"]),
        default="goal",
        show_default=True,
        help="What exit code 0 takes.",
    ),
    json_option,
]


def limit_and_output_options(command: F) -> F:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


def exit_code(history: "History", require: str) -> int:
    from improve.record.result import run_of

    run = run_of(history)
    if history.ended and history.ended.signal:
        return 128 + history.ended.signal
    if run.stop == "error":
        return 1
    if run.result == "ACHIEVED" or require == "nothing" or (require == "progress" and history.keeps):
        return 0
    return 3 if run.result == "PARTIAL" else 4


def print_record(history: "History", as_json: bool, watched: bool = False) -> None:
    """`watched` says that the reader has just seen the run's progress."""
    from improve.record import markdown, screen
    from improve.record.result import run_of

    if as_json:
        print_json(run_of(history).as_dict())
    elif not sys.stdout.isatty():
        click.echo(markdown.report(history), nl=False)
    elif watched:
        screen.print_digest(history)
    else:
        screen.print_report(history)


def conclude(history: "History", terminal: "Terminal", require: str = "goal", as_json: bool = False) -> NoReturn:
    terminal.pause()
    with contextlib.suppress(OSError):  # the reader has gone; the report is saved
        print_record(history, as_json, watched=sys.stderr.isatty())
    _append_step_summary(history, terminal)
    terminal.conclude(history)
    raise click.exceptions.Exit(exit_code(history, require))


def _append_step_summary(history: "History", terminal: "Terminal") -> None:
    """GitHub Actions shows this file on the job's page."""
    from improve.record import markdown

    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{markdown.report(history)}\n")  # blank lines part it from what else the step writes
        except OSError as error:
            terminal.note(f"The step summary could not be written: {error.strerror}.")
