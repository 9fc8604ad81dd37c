"""`improve work`: do the tasks of a plan."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from improve.cli.failures import Command
from improve.cli.flags import (
    judge_options,
    limit_and_output_options,
    place_options,
    sandbox_option,
    worker_options,
)
from improve.errors import ImproveError

if TYPE_CHECKING:
    from improve.report.terminal import Terminal


@click.command(cls=Command, short_help="Do a plan's tasks, a commit each, on one branch.")
@click.argument("tasks", required=False, default="tasks.json", type=click.Path(path_type=Path))
@click.option("--retry", is_flag=True, help="Try the blocked tasks again.")
@worker_options
@judge_options
@sandbox_option
@place_options
@limit_and_output_options
def work(
    tasks: Path, retry: bool, interactive: bool, require: str, as_json: bool, **flags: Any
) -> None:
    """Do the pending tasks in TASKS, by default tasks.json, by dependency and priority.

    Each task's status and notes are written back, and running this again continues.
    --max-iterations is for each task; --max-cost and --max-time cover the plan.

    \b
    Examples:
      improve work --max-cost 20
      improve work --retry --model opus
    """
    from improve.cli.plan_view import PlanTerminal
    from improve.cli.review import reviewer
    from improve.runs.options import Options
    from improve.tasks import start

    with PlanTerminal() as terminal:
        review = reviewer(terminal) if interactive else None
        worked = start.work(tasks, Options(**flags), Path.cwd(), [terminal], review, retry)
        if worked.record.stop != "interrupted":
            _learn_and_propose(terminal)
        terminal.conclude_plan(worked, require, as_json)


def _learn_and_propose(terminal: "Terminal") -> None:
    """Do what `improve learn` and `improve propose` do. It calls no model, and cannot fail."""
    from improve.memory import proposals, transcripts
    from improve.memory.store import StoreError

    terminal.step("Learning from this project's conversations")
    try:
        transcripts.learn(Path.cwd())
        if path := proposals.propose(Path.cwd()).path:
            terminal.note(f"There are proposals for your agents' instructions in {path}.")
    except (ImproveError, StoreError, OSError, KeyboardInterrupt) as error:
        terminal.note(f"Nothing was proposed. {error}")
