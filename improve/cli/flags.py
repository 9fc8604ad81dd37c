"""The flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
in_place_option = click.option(
    "--in-place", is_flag=True, help="Work in the checkout, and keep on the current branch."
)
sandbox_option = click.option(
    "--sandbox/--no-sandbox",
    default=None,
    help="Confine the project's code, or not, whatever the recipe says.",
)
changed_since_option = click.option(
    "--changed-since",
    metavar="REV",
    help="Count only the lines that were changed since REV as coverage.",
)
size_option = click.option(
    "--max-changed-lines",
    type=click.IntRange(min=1),
    metavar="N",
    help="Start no attempt once the branch adds and removes this many lines.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_LIMIT_AND_OUTPUT_OPTIONS = [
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
    return _with(_LIMIT_AND_OUTPUT_OPTIONS, command)


def worker_options(command: F) -> F:
    return _with(_WORKER_OPTIONS, command)


def place_options(command: F) -> F:
    return _with(_PLACE_OPTIONS, command)


def judge_options(command: F) -> F:
    return _with(_JUDGE_OPTIONS, command)
