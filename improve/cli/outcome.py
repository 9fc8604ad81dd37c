"""What the commands that drive a run have in common: their flags, their output and their exit code."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from improve.cli.failures import print_json

if TYPE_CHECKING:
    from improve.record.history import History
    from improve.report.terminal import Terminal

F = TypeVar("F", bound=Callable[..., Any])
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_RUN_OPTIONS = [
    click.option(
        "--max-iterations", type=click.IntRange(min=0), metavar="N", help="The most attempts."
    ),
    click.option("--max-cost", metavar="USD", help="Call no worker once this much is spent."),
    click.option("--max-time", metavar="T", help="End the run after this long, such as 90m."),
    click.option(
        "--interactive", is_flag=True, help="Show each change and its verdict, for you to overrule."
    ),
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
_WORKER_OPTIONS = [
    click.option(
        "--worker",
        metavar="NAME",
        help="Who makes the changes, such as auto, claude, codex or ruff.",
    ),
    click.option(
        "--worker-command",
        metavar="CMD",
        help="A shell command as the worker; the prompt is on stdin.",
    ),
    click.option("--model", metavar="M", help="The agent's model."),
]
_PLACE_OPTIONS = [
    click.option(
        "--jobs", "-j", type=int, metavar="N", help="How many attempts or tasks to work on at once."
    ),
    click.option(
        "--cluster", metavar="ADDRESS", help="Work on the machines of this Dask scheduler."
    ),
]
_JUDGE_OPTIONS = [
    click.option(
        "--judge", metavar="NAME", help="Who judges the criteria.  [default: the worker's agent]"
    ),
    click.option(
        "--judge-command",
        metavar="CMD",
        help="A shell command as the judge; it prints a JSON answer.",
    ),
    click.option(
        "--judge-model", metavar="M", help="The judge's model.  [default: the vendor's small one]"
    ),
]


def _with(options: list[Callable[[Any], Any]], command: F) -> F:
    for option in reversed(options):
        command = option(command)
    return command


def limit_and_output_options(command: F) -> F:
    return _with(_RUN_OPTIONS, command)


def worker_options(command: F) -> F:
    return _with(_WORKER_OPTIONS, command)


def place_options(command: F) -> F:
    return _with(_PLACE_OPTIONS, command)


def judge_options(command: F) -> F:
    return _with(_JUDGE_OPTIONS, command)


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
    """`watched` says that the reader has just seen the run's progress."""
    from improve.record.result import run_of
    from improve.report import markdown, screen

    if as_json:
        print_json(run_of(history).as_dict())
    elif not sys.stdout.isatty():
        click.echo(markdown.report(history), nl=False)
    elif watched:
        screen.print_digest(history)
    else:
        screen.print_report(history)


@contextlib.contextmanager
def reader_may_leave() -> Iterator[None]:
    """The report is saved. What is left of it in the buffer must go too, or Python complains on its way out."""
    try:
        yield
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def conclude(
    history: "History", terminal: "Terminal", require: str = "goal", as_json: bool = False
) -> NoReturn:
    from improve.record.result import run_of
    from improve.report import markdown

    terminal.pause()
    with reader_may_leave():
        print_record(history, as_json, watched=sys.stderr.isatty())
    append_step_summary(lambda: markdown.report(history), terminal)
    terminal.conclude(history)
    run, signal = run_of(history), history.ended.signal if history.ended else None
    raise click.exceptions.Exit(
        exit_code(run.result, run.stop, signal, bool(history.keeps), require)
    )


def append_step_summary(report: Callable[[], str], terminal: "Terminal") -> None:
    """GitHub Actions shows this file on the job's page."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{report()}\n")  # blank lines part it from what else the step writes
        except OSError as error:
            terminal.note(f"The step summary could not be written: {error.strerror}.")
