"""`improve init`: write a recipe, asking for what the flags leave open."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from improve.cli.failures import Command
from improve.errors import UsageError

if TYPE_CHECKING:
    from improve.init.draft import Draft
    from improve.recipe.goal import Goal
    from improve.recipe.schema import Recipe


@click.command(cls=Command, short_help="Write a recipe for this project.")
@click.argument("recipe", required=False)
@click.option(
    "--metric",
    metavar="NAME",
    help="coverage, lint, types or tests; with --command, the number's name.",
)
@click.option("--target", metavar="N", help="The number to reach, or minimize or maximize.")
@click.option("--scope", multiple=True, metavar="GLOB", help="What may be edited. May be repeated.")
@click.option(
    "--iterations",
    "--max-iterations",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most attempts.",
)
@click.option(
    "--command", metavar="CMD", help="Measure with this command instead of a bundled recipe."
)
@click.option(
    "--number",
    type=click.IntRange(min=1),
    metavar="K",
    help="Take the Kth number listed for --command.",
)
@click.option("--force", is_flag=True, help="Replace the recipe if it exists.")
def init(
    recipe: str | None,
    metric: str | None,
    target: str | None,
    scope: tuple[str, ...],
    iterations: int | None,
    command: str | None,
    number: int | None,
    force: bool,
) -> None:
    """Try each metric on the project, offer those that work, and write recipes/NAME.yaml.

    RECIPE is a bundled recipe to start from, or a name for the new one. On a terminal, init asks
    for what the flags leave open; elsewhere it takes the defaults.

    \b
    Examples:
      improve init
      improve init --metric coverage --target 90 --iterations 10
      improve init speed --command './bench.sh' --target minimize
    """
    from improve.files import write_whole
    from improve.project.facts import Project
    from improve.recipe.document import parse_document
    from improve.recipe.load import from_document
    from improve.text import quantity

    draft = _survey(recipe, metric, command, number, force)
    path = _free_path(draft.name, force)
    click.echo(f"{draft.metric} is {quantity(draft.metric, draft.value)} now.", err=True)
    goal = _goal(draft, target)
    globs = list(scope)
    if _asking() and not scope:
        globs = _ask_scope(draft)
    if _asking() and iterations is None:
        question = "At most how many attempts? (0: the default)"
        iterations = click.prompt(question, 0, type=click.IntRange(0), err=True)
    text = draft.text(goal, globs, iterations or None)
    # Nothing is written that would not load.
    loaded = from_document(parse_document(text, path), Project(Path.cwd()))
    text += _sandbox_line(loaded.recipe, draft.value)
    write_whole(path, text)
    if goal.met(draft.value):
        ending = "Its goal holds already, so a run has nothing to do."
    else:
        ending = f"Next: improve run {path}"
    click.echo(f"Wrote {path}.\n\n{text}\n{ending}")


def _sandbox_line(recipe: "Recipe", value: float) -> str:
    from improve.report.terminal import Terminal
    from improve.runs.try_sandbox import why_not_sandboxed

    with Terminal() as terminal:

        def step(text: str) -> None:
            terminal.step(f"Trying the sandbox: {text}")

        why_not = why_not_sandboxed(recipe, value, Path.cwd(), step)
        if why_not is None:
            return "sandbox: true  # the project's code gets no network, home folder or .env file\n"
        terminal.note(f"The sandbox is left off. {why_not}")
        terminal.note("To try it, pass --sandbox to `improve run` or `improve measure`.")
    return ""


def _ask_scope(draft: "Draft") -> list[str]:
    usual = " ".join(draft.usual_scope) or "everything"
    answer: str = click.prompt("What may be edited?", default=usual, err=True)
    return [] if answer == usual else answer.replace(",", " ").split()


def _asking() -> bool:
    return sys.stdin.isatty()


def _survey(
    recipe: str | None, metric: str | None, command: str | None, number: int | None, force: bool
) -> "Draft":
    """Choose what to measure, and measure it once."""
    from improve.init import bundled, survey
    from improve.project.facts import Project
    from improve.recipe.presets import bundled_recipes
    from improve.report.terminal import Terminal

    name = Path(recipe).stem if recipe else None
    if number is not None and command is None:
        raise UsageError("--number goes with --command.")
    asked = None
    if command is None:
        asked = name if name in bundled_recipes() else metric and bundled.recipe_for(metric)
    if known := name or asked:
        _free_path(known, force)  # refused now, since measuring may take long
    with Terminal() as terminal:
        if command is not None:
            terminal.step("Measuring")
            return survey.from_command(
                command, name, metric, Path.cwd(), partial(_choose, number), terminal.pause
            )
        project = Project(Path.cwd())
        if asked:
            draft = bundled.try_one(asked, project, terminal)
        else:
            draft = bundled.try_each(project, terminal, partial(_choose, None))
    draft.name = name or draft.name
    return draft


def _free_path(name: str, force: bool) -> Path:
    path = Path("recipes", f"{name}.yaml")
    if path.exists() and not force:
        raise UsageError(
            f"{path} exists. Give another name (improve init NAME), or pass --force to replace it."
        )
    return path


def _choose(given: int | None, question: str, options: Sequence[str], default: int | None) -> int:
    """Return the index of an option: the `given` one, a person's choice, or else the default."""
    listed = "\n".join(f"{index:>3}. {option}" for index, option in enumerate(options, 1))
    if given is not None and given <= len(options):
        return given - 1
    if given is None and _asking():
        click.echo(listed, err=True)
        usual = None if default is None else default + 1
        chosen = click.prompt(question, usual, type=click.IntRange(1, len(options)), err=True)
        return int(chosen) - 1
    if given is not None or default is None:
        raise UsageError(f"{question} Choose one with --number K:\n{listed}")
    return default


def _goal(draft: "Draft", target: str | None) -> "Goal":
    while target is None and _asking():
        question = "Target (a number, minimize or maximize)"
        try:
            return draft.goal(click.prompt(question, draft.usual_target(), err=True))
        except UsageError as error:
            click.echo(error, err=True)
    target = target or draft.usual_target()
    if target is None:
        raise UsageError(
            f"Should {draft.metric} rise or fall? "
            "Pass --target with a number, minimize or maximize."
        )
    return draft.goal(target)
