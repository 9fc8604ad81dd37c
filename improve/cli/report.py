"""`improve report`: print the report of a stored run or plan."""

from pathlib import Path

import click

from improve.cli.failures import Command
from improve.cli.outcome import print_record
from improve.errors import ImproveError


@click.command(cls=Command, short_help="Print a run's report.")
@click.argument("run", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["md", "html", "json"]),
    help="html is one page, with each attempt's diff.  [default: md, or plain text at a terminal]",
)
def report(run: str | None, form: str | None) -> None:
    """Print the report of RUN, by default the latest one here.

    \b
    Examples:
      improve report
      improve report --format html > report.html
    """
    from improve.cli.plan_view import print_plan
    from improve.record.journal import Journal
    from improve.record.run_folders import find_run, started_in
    from improve.report import html, markdown
    from improve.report.location import with_checked_location
    from improve.tasks import record
    from improve.tasks.report import PlanResult

    if found := record.find(Path.cwd(), run):
        folder, plan = found
        print_plan(PlanResult.of(plan, folder), form)
        return
    stored = find_run(Path.cwd(), run)
    folder = started_in(stored)
    history = with_checked_location(Journal.read(stored).history, folder)
    if form == "html":
        click.echo(html.page(history, lambda commit: _patch(folder, commit)), nl=False)
    elif form == "md":
        click.echo(markdown.report(history), nl=False)
    else:
        print_record(history, as_json=form == "json")


def _patch(folder: Path, commit: str) -> str | None:
    """Read a commit's change, or None if the journal was copied without it, as between CI jobs."""
    from improve.git.repository import Repository

    try:
        return Repository(folder).readable_patch(f"{commit}^", commit)
    except ImproveError:
        return None
