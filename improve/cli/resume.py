"""`improve resume`: continue a stored run or plan."""

import sys
from pathlib import Path
from typing import Any

import click

from improve.cli.failures import Command
from improve.cli.flags import limit_and_output_options, place_options, size_option
from improve.cli.outcome import conclude


@click.command(cls=Command, short_help="Continue a run that was interrupted, killed or at a limit.")
@click.argument("run", required=False)
@click.option(
    "--discard",
    is_flag=True,
    help="For an --in-place run: save the checkout's changes, and clear them.",
)
@place_options
@size_option
@limit_and_output_options
def resume(run: str | None, interactive: bool, require: str, as_json: bool, **flags: Any) -> None:
    """Continue RUN, by default the latest here, with its recipe, baseline, counters and spend.

    Limits cover the whole run, so one that it has reached must be raised. If you have edited the
    recipe, a new prompt, worker or limit is taken. For any other edit you get the command that
    starts a new run from the best commit.

    \b
    Examples:
      improve resume
      improve resume --max-iterations 20
    """
    from improve.cli.plan_view import PlanTerminal
    from improve.cli.review import reviewer
    from improve.report.terminal import Terminal
    from improve.runs.options import Options
    from improve.runs.resume import resume_run
    from improve.tasks import record, start

    options = Options(**flags)
    if found := record.find(Path.cwd(), run, through_tasks=True):
        folder, plan = found
        options = options.moved(Path.cwd(), folder)
        with PlanTerminal() as plan_terminal:
            review = reviewer(plan_terminal) if interactive else None
            worked = start.resume(plan, options, folder, [plan_terminal], review)
            plan_terminal.conclude_plan(worked, require, as_json)
    else:
        with Terminal() as terminal:
            review = reviewer(terminal) if interactive else None
            confirm = _confirm if sys.stdin and sys.stdin.isatty() else None
            history = resume_run(run, options, Path.cwd(), [terminal], review, confirm=confirm)
            conclude(history, terminal, require, as_json)


def _confirm(question: str) -> bool:
    click.echo(f"{question} [y/N] ", nl=False, err=True)  # click.confirm writes to stdout too
    return sys.stdin.readline().strip().lower() in ("y", "yes")
