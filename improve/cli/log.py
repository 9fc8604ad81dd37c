"""`improve log`: list the runs here, with their iterations."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from improve.cli.failures import Command, inert

if TYPE_CHECKING:
    from improve.record.history import History


@click.command(cls=Command, short_help="List the runs here, and their iterations.")
@click.argument("run", required=False)
def log(run: str | None) -> None:
    """List the iterations of RUN, or of every run here, oldest first.

    \b
    Example:
      improve log
    """
    from improve.errors import ImproveError
    from improve.record.journal import Journal, find_run, runs

    chosen = find_run(Path.cwd(), run)
    folders = [chosen] if run else runs(Path.cwd())
    for index, folder in enumerate(folders):
        if index:
            click.echo()
        try:
            _print_run(Journal.read(folder).history)
        except ImproveError as error:
            if run:
                raise
            click.echo(str(error))  # one unreadable run does not hide the others


def _print_run(history: "History") -> None:
    from tabulate import tabulate

    from improve.record.result import run_of
    from improve.report.wording import wording_for
    from improve.text import one_line

    record = run_of(history)
    wording = wording_for(history)
    state = f"{record.result} ({record.stop})" if history.ended else "not ended"
    click.echo(f"{click.style(record.run, bold=True)}  {inert(record.goal)}  {state}")
    rows = []
    for it in record.iterations:
        why = ""
        if it.verdict not in ("keep", "baseline"):
            why = one_line(f"{it.outcome}: {it.reason}", 70)
        rows.append((it.iteration, it.verdict, wording.value(it), one_line(it.action, 60), why))
    headers = ["#", "verdict", wording.value_name(), "action", "why"]
    click.echo(inert(tabulate(rows, headers, disable_numparse=True)))
