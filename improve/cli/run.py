"""`improve run`: start a run toward a recipe's goal."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from improve.cli.failures import Command, inert
from improve.cli.flags import (
    changed_since_option,
    in_place_option,
    limit_and_output_options,
    place_options,
    sandbox_option,
    size_option,
    worker_options,
)
from improve.cli.outcome import conclude

if TYPE_CHECKING:
    from improve.forge.start import Start


@click.command(cls=Command, short_help="Work toward a recipe's goal, keeping what helps.")
@click.argument("recipe")
@click.option("--goal", metavar="EXPR", help="Aim for this instead, such as 'coverage >= 90'.")
@click.option(
    "--scope", multiple=True, metavar="GLOB", help="Narrow what may be edited. May be repeated."
)
@click.option(
    "--focus", multiple=True, metavar="GLOB", help="Aim only at this source. May be repeated."
)
@changed_since_option
@worker_options
@in_place_option
@sandbox_option
@click.option(
    "--from", "start", metavar="REV", help="Start from this commit, instead of your last."
)
@click.option(
    "--continue-pr", is_flag=True, help="Start from this recipe's pull request, while one is open."
)
@click.option(
    "--refresh",
    is_flag=True,
    help="With --continue-pr: first rebuild the pull request on its base, if that has moved.",
)
@place_options
@size_option
@limit_and_output_options
@click.pass_obj
def run(
    found: "Start | None",  # by the Action, whose earlier step had the token
    /,
    recipe: str,
    start: str | None,
    continue_pr: bool,
    refresh: bool,
    interactive: bool,
    require: str,
    as_json: bool,
    **flags: Any,
) -> None:
    """Work toward the goal of RECIPE, a YAML file or a bundled name.

    Attempts are made in a separate workspace, from your last commit. What is kept ends up on a new
    branch.

    \b
    Examples:
      improve run lint
      improve run recipes/coverage.yaml --goal 'coverage >= 90' --max-iterations 10
    """
    from improve.cli.review import reviewer
    from improve.report.terminal import Terminal
    from improve.runs.options import Options
    from improve.runs.start import start_run

    options = Options(**flags).starting_at(start, Path.cwd())
    if continue_pr or refresh:
        from improve.forge.start import find_start, refuse_refresh_alone

        refuse_refresh_alone(continue_pr, refresh)
        found = find_start(recipe, options, Path.cwd(), refresh=refresh)
        click.echo(inert(found.message), err=True)
    if found:
        options = found.applied_to(options)
    with Terminal() as terminal:
        review = reviewer(terminal) if interactive else None
        history = start_run(recipe, options, Path.cwd(), [terminal], review)
        conclude(history, terminal, require, as_json)
