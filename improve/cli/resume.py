from pathlib import Path
from typing import Any

import click

from improve.cli.failures import Command
from improve.cli.outcome import conclude, limit_and_output_options, place_options


@click.command(cls=Command, short_help="Continue a run that was interrupted, killed or at a limit.")
@click.argument("run", required=False)
@click.option(
    "--discard",
    is_flag=True,
    help="For an --in-place run: save the checkout's changes, and clear them.",
)
@place_options
@limit_and_output_options
def resume(run: str | None, interactive: bool, require: str, as_json: bool, **options: Any) -> None:
    """Continue RUN, by default the latest here, with its recipe, baseline, counters and spend.

    Limits cover the whole run, so one that it has reached must be raised.

    \b
    Examples:
      improve resume
      improve resume --max-iterations 20
    """
    from improve.cli.plan_view import PlanTerminal
    from improve.cli.review import reviewer
    from improve.report.terminal import Terminal
    from improve.runs.options import Options
    from improve.runs.start import resume_run
    from improve.tasks import record, start

    if plan := record.find(Path.cwd(), run, through_tasks=True):
        with PlanTerminal() as watcher:
            review, given = (
                reviewer(watcher) if interactive else None,
                Options(**options).moved(Path.cwd(), plan[0]),
            )
            watcher.conclude_plan(
                start.resume(plan[1], given, plan[0], [watcher], review), require, as_json
            )
    with Terminal() as terminal:
        review = reviewer(terminal) if interactive else None
        conclude(
            resume_run(run, Options(**options), Path.cwd(), [terminal], review),
            terminal,
            require,
            as_json,
        )
