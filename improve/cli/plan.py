"""`improve plan`: have a planner write tasks.json, and show what it wrote."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option

if TYPE_CHECKING:
    from improve.tasks.schema import PlannedTask


@click.command(cls=Command, short_help="Have a planner break a goal into tasks.json.")
@click.argument("goal")
@click.option(
    "--planner",
    "worker",
    metavar="NAME",
    help="Who plans, such as claude or anthropic.  [default: auto]",
)
@click.option(
    "--planner-command",
    "worker_command",
    metavar="CMD",
    help="A shell command that prints the plan.",
)
@click.option("--model", metavar="M", help="The planner's model.")
@click.option("--max-cost", metavar="USD", help="Stop the planner once this much is spent.")
@click.option("--max-time", metavar="T", help="Stop the planner after this long, such as 10m.")
@click.option(
    "--output",
    metavar="FILE",
    default="tasks.json",
    show_default=True,
    help="Where to write the plan.",
)
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@json_option
def plan(goal: str, output: str, force: bool, as_json: bool, **flags: Any) -> None:
    """Have a read-only planner study the project, and write tasks for GOAL. Edit them, then run
    `improve work`.

    The planner's checks are shell commands. They are printed for you to read, and none is run.

    \b
    Example:
      improve plan 'Support CSV as well as JSON in every export'
    """
    import shlex

    from improve.report.phrases import dollars
    from improve.report.terminal import Terminal
    from improve.runs.options import Options
    from improve.tasks import planner
    from improve.text import count

    with Terminal() as terminal:
        planned = planner.plan(goal, Path(output), force, Options(**flags), terminal)
        for note in planned.notes:
            terminal.note(note)
    tasks = planned.plan.tasks
    cost = planned.usage.cost_usd
    if as_json:
        print_json({"version": 1, "file": output, **planned.plan.model_dump(), "cost_usd": cost})
        return
    click.echo(inert("\n".join(map(_described, tasks))))
    wrote = f"\nWrote {count(len(tasks), 'task')} to {output} ({dollars(cost)})."
    if any(task.checks for task in tasks):
        wrote += " `improve work` will run the commands marked $ as you, so read them."
    click.echo(wrote)
    command = "improve work" if output == "tasks.json" else f"improve work {shlex.quote(output)}"
    click.echo(f"Next: edit it, then run {command}")


def _described(task: "PlannedTask") -> str:
    from improve.text import one_line

    heading = f"{task.id}  {one_line(task.title)}"
    if task.dependencies:
        heading += f"  (after {', '.join(task.dependencies)})"
    lines = [f"- {one_line(criterion)}" for criterion in task.acceptance_criteria]
    lines += [f"$ {_spelt_out(command)}" for command in task.checks]
    if task.recipe:
        lines.append(f"recipe: {one_line(task.recipe)}")
    if task.allow:
        lines.append(f"waives the checks: {', '.join(task.allow)}")
    return "\n      ".join([heading, *lines])


def _spelt_out(command: str) -> str:
    """Write unprintable characters as escapes, since a carriage return could hide a command."""
    return "".join(char if char.isprintable() else ascii(char).strip("'") for char in command)
