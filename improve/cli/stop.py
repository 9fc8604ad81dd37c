"""`improve stop`: have a run or a plan end after its current attempt."""

from pathlib import Path

import click

from improve.cli.failures import Command, inert


@click.command(cls=Command, short_help="End a run after its current attempt.")
@click.argument("run", required=False)
def stop(run: str | None) -> None:
    """Have RUN, by default the run or plan that is going here, start no further attempt.

    The current attempt gets its verdict, and what was kept is confirmed. The run then ends as
    interrupted, and `improve resume` continues it. This command does not wait for that.

    \b
    Examples:
      improve stop
      improve stop && improve status --watch
    """
    from improve.tasks.going import find_to_ask

    address, status = find_to_ask(Path.cwd(), run, example="improve stop RUN")
    address.inbox.request_stop()
    when = "the agent's next decision" if status.paused else "the current attempt"
    click.echo(inert(f"{address.run} will stop after {when}."))
    click.echo(inert(f"To follow it: improve status {address.run} --watch"))
