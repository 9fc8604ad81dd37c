"""`improve schema`: print the recipe's JSON Schema."""

import click

from improve.cli.failures import Command


@click.command(cls=Command, short_help="Print the recipe's JSON Schema, for editors.")
def schema() -> None:
    """Print a JSON Schema that lets an editor complete and check recipes.

    \b
    Example:
      improve schema > recipes/schema.json
    Then start a recipe with:
      # yaml-language-server: $schema=schema.json
    """
    import json

    from improve.recipe.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
