"""`improve decide`: compare two saved readings as a run would."""

from pathlib import Path

import click

from improve.cli.failures import Command, print_json
from improve.cli.flags import json_option


@click.command(cls=Command, short_help="Compare two readings as a run would.")
@click.argument("recipe")
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
@json_option
def decide(recipe: str, before: Path, after: Path, as_json: bool) -> None:
    """Give the outcome of going from BEFORE to AFTER, two files from `improve measure --json`.

    It applies the goal, min_delta and the metric guards. It runs no command, so no check and no
    guard command.

    \b
    Example:
      improve measure lint --json > before.json
      improve measure lint --json > after.json
      improve decide lint before.json after.json
    """
    from improve import decide as rules
    from improve.errors import UsageError
    from improve.measure.saved import load_reading
    from improve.recipe.load import load

    loaded = load(recipe, Path.cwd()).recipe
    best = load_reading(before)
    reading = load_reading(after)
    if missing := [name for name in loaded.needed if name not in best.samples]:
        raise UsageError(
            f"{before} has no value for {', '.join(missing)}, so there is nothing to compare with."
        )
    decision = rules.decide(loaded, best, reading)
    verdict = rules.verdict_for(decision.outcome)
    new_best = reading if verdict == "keep" else best
    goal_met = loaded.goal.met(new_best.metrics[loaded.goal.metric])
    if as_json:
        print_json(
            {
                "outcome": decision.outcome,
                "verdict": verdict,
                "reason": decision.reason,
                "goal_met": goal_met,
            }
        )
        return
    line = f"{verdict} ({decision.outcome}): {decision.reason}."
    click.echo(f"{line} The goal holds." if goal_met else line)
