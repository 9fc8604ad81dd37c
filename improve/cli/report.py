from pathlib import Path

import click

from improve.cli.failures import Command
from improve.cli.outcome import print_record


@click.command(cls=Command, short_help="Print a run's report.")
@click.argument("run", required=False)
@click.option("--format", "form", type=click.Choice(["md", "json"]), default="md", show_default=True)
def report(run: str | None, form: str) -> None:
    """Print the report of RUN, by default the latest one here.

    \b
    Example:
      improve report --format json
    """
    from improve.record.journal import Journal, find_run

    print_record(Journal.read(find_run(Path.cwd(), run)).history, as_json=form == "json")
