"""`improve recipes`: list the bundled recipes and presets."""

import click

from improve.cli.failures import Command


@click.command(cls=Command, short_help="List the bundled recipes and presets.")
def recipes() -> None:
    """List the bundled recipes, which run by name, and the presets that a recipe can use.

    \b
    Example:
      improve recipes
    """
    from tabulate import tabulate

    from improve.recipe.load import load_bundled
    from improve.recipe.presets import BUNDLED, bundled_recipes, preset_names

    found = {name: load_bundled(name).recipe for name in bundled_recipes()}
    rows = [(name, recipe.goal, recipe.description) for name, recipe in found.items()]
    click.echo(tabulate(rows, ["recipe", "goal", "what it does"]))
    click.echo(
        "\nRun one with `improve run NAME`, or adapt it with `improve init NAME`. "
        f"They are in {BUNDLED}.\n"
    )
    presets = ", ".join(preset_names())
    click.echo(click.wrap_text(f"Presets, for 'measure: {{preset: NAME}}': {presets}", 100))
