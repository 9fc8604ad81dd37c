"""`improve demo`: write a small project, and run the loop on it."""

from pathlib import Path

import click

from improve.cli.failures import Command
from improve.cli.outcome import conclude


@click.command(cls=Command, short_help="Watch a real run on a small project. Needs no key.")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
def demo(folder: Path | None) -> None:
    """Write a small project into FOLDER, by default improve-demo, and clean it up with the ruff
    worker.

    \b
    Example:
      improve demo
    """
    import shlex

    from improve.demo import RECIPE, write_project
    from improve.report.terminal import Terminal
    from improve.runs.options import Options
    from improve.runs.start import start_run

    folder = write_project(folder)
    with Terminal() as terminal:
        enter = f"cd {shlex.quote(str(folder))}"
        terminal.print(f"Wrote a small project with lint findings to {folder}. Now, as you could:")
        terminal.print((f"  {enter} && improve run {RECIPE}\n", "bold"))
        terminal.command_prefix = f"{enter} && "
        history = start_run(RECIPE, Options(), folder.absolute(), [terminal])
        conclude(history, terminal)
