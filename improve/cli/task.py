"""`improve task`: start a run for one task."""

from pathlib import Path
from typing import Any

import click

from improve.cli.failures import Command
from improve.cli.flags import (
    in_place_option,
    judge_options,
    limit_and_output_options,
    sandbox_option,
    worker_options,
)
from improve.cli.outcome import conclude


@click.command(cls=Command, short_help="Do one task, until its checks and a judge pass it.")
@click.argument("text")
@click.option(
    "--criterion",
    "criteria",
    multiple=True,
    metavar="TEXT",
    help="For the judge; may be repeated.  [default: TEXT]",
)
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="CMD",
    help="A command that must exit 0. May be repeated.",
)
@click.option(
    "--skill",
    "skills",
    multiple=True,
    metavar="NAME",
    help="Instructions for the worker, such as tdd.",
)
@click.option("--scope", multiple=True, metavar="GLOB", help="What may be edited. May be repeated.")
@click.option(
    "--allow", multiple=True, metavar="CHECK", help="Waive a built-in check, such as tests."
)
@click.option(
    "--gates",
    is_flag=True,
    help="Format the change as the project does, and refuse a new lint or type finding.",
)
@worker_options
@judge_options
@in_place_option
@sandbox_option
@limit_and_output_options
def task(
    text: str,
    criteria: tuple[str, ...],
    checks: tuple[str, ...],
    skills: tuple[str, ...],
    allow: tuple[str, ...],
    gates: bool,
    interactive: bool,
    require: str,
    as_json: bool,
    **flags: Any,
) -> None:
    """Have a worker do TEXT, in up to 3 attempts. The checks run first; then a fresh judge reads
    the diff.

    Work that passes ends up on a new branch. Each failure is fed to the next attempt, and to later
    runs of the task.

    \b
    Examples:
      improve task 'Add a --quiet flag that silences the progress bar' --check pytest
      improve task 'Document the retry policy' \\
        --criterion 'The README gives the default number of retries'
    """
    from improve.cli.review import reviewer
    from improve.git.repository import Repository
    from improve.project.folder import ProjectFolder
    from improve.recipe.load import Loaded, revised, with_gates
    from improve.report.terminal import Terminal
    from improve.runs.options import Options
    from improve.runs.start import start_run
    from improve.tasks import recipes, skill_files

    options = Options(**flags)
    instructions = skill_files.texts(skills, Repository(Path.cwd()))
    recipe = recipes.single(text, criteria, checks, instructions, options)
    recipe = revised(recipe, {"allow": list(allow)})
    if gates:
        recipe = with_gates(recipe, ProjectFolder(Path.cwd()))
    with Terminal() as terminal:
        review = reviewer(terminal) if interactive else None
        history = start_run(Loaded(recipe, []), options, Path.cwd(), [terminal], review)
        conclude(history, terminal, require, as_json)
