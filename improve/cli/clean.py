"""`improve clean`: remove the workspaces that killed runs left behind."""

import click

from improve.cli.failures import Command


@click.command(cls=Command, short_help="Remove workspaces that killed runs left behind.")
def clean() -> None:
    """Remove leftover workspaces. Those in use, and all branches, refs, journals and logs, stay.

    \b
    Example:
      improve clean
    """
    from improve.text import count
    from improve.workspace import folders

    removed, in_use = folders.clean()
    for path in removed:
        click.echo(f"Removed {path}")
    busy = f" {count(len(in_use), 'workspace')} in use stayed." if in_use else ""
    click.echo(f"Removed {count(len(removed), 'leftover workspace')}.{busy}")
