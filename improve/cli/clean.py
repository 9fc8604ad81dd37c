"""`improve clean`: remove leftover workspaces, spare copies and old runs."""

import re
from pathlib import Path

import click

from improve.cli.failures import Command, inert


def _days(_context: click.Context, _option: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    if not re.fullmatch(r"[0-9]{1,6}d?", typed):
        raise click.BadParameter("give a whole number of days, such as 30.")
    return int(typed.removesuffix("d"))


@click.command(cls=Command, short_help="Remove leftover workspaces, and old runs.")
@click.option(
    "--older-than",
    "days",
    callback=_days,
    metavar="DAYS",
    help="Also remove the journals and refs of the runs here that were last active that long ago.",
)
def clean(days: int | None) -> None:
    """Remove the workspaces of killed runs, and spare copies of folders such as node_modules.

    Whatever is in use stays, as do all branches and logs.

    \b
    Examples:
      improve clean
      improve clean --older-than 30
    """
    from improve.text import count
    from improve.workspace import folders

    if days is not None:
        _remove_old_runs(days)
    removed, in_use = folders.clean()
    for path in removed:
        click.echo(f"Removed {path}")
    if spares := folders.remove_spares():
        click.echo(f"Removed the spare copies of {count(spares, 'folder')}.")
    busy = f" {count(len(in_use), 'workspace')} in use stayed." if in_use else ""
    click.echo(f"Removed {count(len(removed), 'leftover workspace')}.{busy}")


def _remove_old_runs(days: int) -> None:
    from improve.tasks.old_runs import remove_old_runs
    from improve.text import count

    removed, stayed = remove_old_runs(Path.cwd(), days)
    for run, why in stayed.items():
        click.echo(inert(f"{run} stays: {why}"))
    click.echo(f"Removed {count(len(removed), 'run')} older than {count(days, 'day')}.")
