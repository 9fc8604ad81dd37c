from pathlib import Path

import click

from improve.cli.failures import Command, inert


@click.command(cls=Command, short_help="List the runs here, and their iterations.")
@click.argument("run", required=False)
def log(run: str | None) -> None:
    """List the iterations of RUN, or of every run here, oldest first.

    \b
    Example:
      improve log
    """
    from tabulate import tabulate

    from improve.errors import ImproveError
    from improve.record.journal import Journal, find_run, runs
    from improve.record.result import run_of
    from improve.report.wording import value_name, value_of
    from improve.text import one_line

    chosen = find_run(Path.cwd(), run)
    for index, folder in enumerate([chosen] if run else runs(Path.cwd())):
        click.echo("\n" * bool(index), nl=False)
        try:
            record = run_of(history := Journal.read(folder).history)
        except ImproveError as error:
            if run:
                raise
            click.echo(str(error))  # one unreadable run does not hide the others
            continue
        metric = value_name(history)
        state = f"{record.result} ({record.stop})" if history.ended else "not ended"
        click.echo(f"{click.style(record.run, bold=True)}  {inert(record.goal)}  {state}")
        rows = [
            (
                it.iteration,
                it.verdict,
                value_of(history, it),
                one_line(it.action, 60),
                ""
                if it.verdict in ("keep", "baseline")
                else one_line(f"{it.outcome}: {it.reason}", 70),
            )
            for it in record.iterations
        ]
        click.echo(
            inert(tabulate(rows, ["#", "verdict", metric, "action", "why"], disable_numparse=True))
        )
