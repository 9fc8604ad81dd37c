"""`improve measure`: take one reading in the working folder."""

from pathlib import Path

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option, sandbox_option


@click.command(cls=Command, short_help="Take one reading, here.")
@click.argument("recipe")
@sandbox_option
@json_option
def measure(recipe: str, sandbox: bool | None, as_json: bool) -> None:
    """Run the measure command of RECIPE once, in this folder, and show the line that each metric
    came from.

    \b
    Example:
      improve measure coverage
    """
    from tabulate import tabulate

    from improve.measure import advice
    from improve.record.result import as_json as metrics_json
    from improve.report.progress import ProgressPrinter
    from improve.runs.one_reading import read_once
    from improve.runs.options import Options
    from improve.text import quantity

    loaded = Options(sandbox=sandbox).load(recipe, Path.cwd())
    with ProgressPrinter() as progress:
        for note in loaded.notes:
            progress.note(note)
        reading = read_once(loaded.recipe, Path.cwd(), progress.step, progress.note)
        for warning in advice.at_the_baseline(loaded.recipe, reading):
            progress.note(warning, "warning")
    if as_json:
        names = {"passed": reading.passed, "failed": reading.failed}
        print_json({"metrics": metrics_json(reading.metrics), "error": None, **names})
        return
    rows = [
        (name, quantity(name, value), reading.sources[name])
        for name, value in reading.metrics.items()
    ]
    click.echo(inert(tabulate(rows, ["metric", "value", "from"], disable_numparse=True)))
    goal = loaded.recipe.goal
    if goal.target is not None:
        state = "holds" if goal.met(reading.metrics[goal.metric]) else "does not hold yet"
        click.echo(f"\nThe goal {goal} {state}.")
