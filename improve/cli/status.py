"""`improve status`: show where a run or a plan stands."""

from pathlib import Path

import click

from improve.cli.failures import Command
from improve.cli.flags import json_option


@click.command(cls=Command, short_help="Show a run's step, best value and spend.")
@click.argument("run", required=False)
@click.option(
    "--watch", is_flag=True, help="Follow it until it ends. With --json, print a line per change."
)
@json_option
def status(run: str | None, watch: bool, as_json: bool) -> None:
    """Show whether RUN is running, was killed or has ended, and how far it has come.

    RUN is by default the run or plan that is going here, or else the latest.

    \b
    Examples:
      improve status
      improve status --watch
    """
    from improve.cli import status_view
    from improve.git.repository import Repository
    from improve.tasks.going import find_to_show, going_here
    from improve.tasks.status import StatusReader

    repository = Repository(Path.cwd())
    address = find_to_show(repository, run)
    others = [other.run for other in going_here(repository) if other.run != address.run]
    if others and run is None:
        click.echo(f"Also going: {', '.join(others)}. To see one: improve status RUN", err=True)
    reader = StatusReader(address)
    if watch:
        status_view.watch(reader, as_json)
    else:
        status_view.print_status(reader.read(), as_json)
