from pathlib import Path

import click

from improve.cli.failures import Command, print_json
from improve.cli.outcome import json_option


@click.command(cls=Command, short_help="Take one reading, here.")
@click.argument("recipe")
@json_option
def measure(recipe: str, as_json: bool) -> None:
    """Run the measure command of RECIPE once, in this folder, and show the metrics.

    \b
    Example:
      improve measure coverage
    """
    from tabulate import tabulate

    from improve.errors import ImproveError
    from improve.measure.command import take_reading
    from improve.recipe.load import load
    from improve.record.result import as_json as metrics_json
    from improve.record.terminal import Terminal
    from improve.text import indented_tail, quantity
    from improve.workspace.here import site_here

    loaded = load(recipe, Path.cwd())
    goal, command = loaded.recipe.goal, loaded.recipe.measure.command
    with Terminal() as terminal, site_here(Path.cwd(), loaded.recipe.env) as site:
        terminal.step("Measuring")
        reading = take_reading(loaded.recipe.measure, site, loaded.recipe.needed)
        for note in filter(None, [loaded.note, *reading.warnings]):
            terminal.print(("note: ", "yellow"), note)
    if reading.error:
        raise ImproveError(f"There is no reading: {reading.error}.\n  $ {command}\n{indented_tail(reading.output)}")
    if as_json:
        print_json(
            {
                "metrics": metrics_json(reading.metrics),
                "error": None,
                "passed": reading.passed,
                "failed": reading.failed,
            }
        )
        return
    rows = [(name, quantity(name, value), reading.sources[name]) for name, value in reading.metrics.items()]
    click.echo(tabulate(rows, ["metric", "value", "from"], disable_numparse=True))
    if goal.target is not None:
        click.echo(f"\nThe goal {goal} {'holds' if goal.met(reading.metrics[goal.metric]) else 'does not hold yet'}.")
