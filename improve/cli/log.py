"""`improve log`: list the runs here, with their iterations."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from improve.cli.failures import Command, inert

if TYPE_CHECKING:
    from improve.record.history import History

_MOST_RUNS = 3
_MOST_ROWS = 10


@click.command(cls=Command, short_help="List the runs here, and their iterations.")
@click.argument("run", required=False)
@click.option("--all", "everything", is_flag=True, help="List every run, on a terminal too.")
def log(run: str | None, everything: bool) -> None:
    """List the iterations of RUN, or of the runs here, the latest first.

    A terminal gets the last 10 iterations of the latest 3 runs. A pipe gets them all.

    \b
    Example:
      improve log
    """
    from improve.errors import ImproveError
    from improve.record.journal import Journal
    from improve.record.run_folders import find_run, runs
    from improve.text import count

    chosen = find_run(Path.cwd(), run)
    folders = [chosen] if run else runs(Path.cwd())[::-1]
    is_short = sys.stdout.isatty() and not run and not everything
    shown = folders[:_MOST_RUNS] if is_short else folders
    for index, folder in enumerate(shown):
        if index:
            click.echo()
        try:
            _print_run(Journal.read(folder).history, is_short)
        except ImproveError as error:
            if run:
                raise
            click.echo(str(error))  # one unreadable run does not hide the others
    if older := len(folders) - len(shown):
        click.echo(f"\n{count(older, 'older run')}: improve log --all")


def _print_run(history: "History", is_short: bool) -> None:
    from tabulate import tabulate

    from improve.record.result import run_of
    from improve.report.wording import wording_for
    from improve.text import one_line

    record = run_of(history)
    wording = wording_for(history)
    state = f"{record.result} ({record.stop})" if history.ended else "not ended"
    click.echo(f"{click.style(record.run, bold=True)}  {inert(record.goal)}  {state}")
    rows = []
    for it in record.iterations[-_MOST_ROWS:] if is_short else record.iterations:
        why = ""
        if it.dropped_by:
            why = one_line(history.dropped[it.iteration], 70)
        if it.verdict not in ("keep", "baseline"):
            why = one_line(f"{it.outcome}: {it.reason}", 70)
        rows.append((it.iteration, it.fate, wording.value(it), one_line(it.action, 60), why))
    headers = ["#", "verdict", wording.value_name(), "action", "why"]
    width = shutil.get_terminal_size().columns if is_short else None
    for line in inert(tabulate(rows, headers, disable_numparse=True)).split("\n"):
        click.echo(line[:width])
    if earlier := len(record.iterations) - len(rows):
        click.echo(f"{earlier} earlier: improve log {record.run}")
    if history.work_fails:
        click.echo("The work is not fit to merge.")
    elif history.ended and history.is_unconfirmed:
        click.echo("The work is unconfirmed.")
