"""`improve check`: report on a branch, and fail it if it makes the project worse."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from improve.cli.failures import Command, print_json
from improve.cli.flags import json_option, sandbox_option
from improve.cli.outcome import append_step_summary


@click.command(cls=Command, short_help="Report what a branch breaks or leaves untested.")
@click.option(
    "--base",
    metavar="REV",
    help="What the branch is to be merged into.  "
    "[default: the pull request's target, or the remote's default branch]",
)
@click.option(
    "--min-coverage",
    type=float,
    metavar="PERCENT",
    help="The share of changed lines that tests must run.  [default: the base's coverage]",
)
@click.option(
    "--recipe",
    default="coverage",
    metavar="RECIPE",
    help="A coverage recipe of your own, if the tests need its settings.",
)
@sandbox_option
@json_option
def check(as_json: bool, **flags: Any) -> None:
    """Compare your last commit with the point where its branch began, using the project's own
    tests and linters.

    The report has broken tests, new findings, changed lines that no test runs, and planted bugs
    that no test caught. It exits 1 for any but the last. No model is called, and nothing is stored.

    \b
    Examples:
      improve check
      improve check --base origin/next --min-coverage 90
    """
    from improve.forge.check import report
    from improve.forge.check.compare import CheckOptions, check_branch
    from improve.report.screen import print_sections
    from improve.report.terminal import Terminal

    with Terminal() as terminal:
        result = check_branch(Path.cwd(), CheckOptions(**flags), terminal.step, terminal.note)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for command in report.annotations(result):
            click.echo(command, err=as_json)  # the runner reads both streams
    append_step_summary(lambda: report.as_markdown(result), terminal)
    if as_json:
        print_json(result.as_dict())
    elif sys.stdout.isatty():
        print_sections(report.sections(result), report.MOST_ROWS)
    else:
        click.echo(report.as_markdown(result), nl=False)
    raise click.exceptions.Exit(1 if result.failures else 0)
