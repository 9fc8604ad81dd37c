"""`improve steer`: give an instruction to the workers of a run that is going."""

from pathlib import Path

import click

from improve.cli.failures import Command, inert


@click.command(cls=Command, short_help="Add an instruction to a run's next prompts.")
@click.argument("text", nargs=-1, required=True)
@click.option("--run", metavar="RUN", help="The run or plan to steer, if several are going.")
def steer(text: tuple[str, ...], run: str | None) -> None:
    """Put TEXT into every later prompt of the run or plan that is going here.

    The attempt under way does not get it. It lasts through a resume, and is in the report.
    A run's id before TEXT does what --run does.

    \b
    Examples:
      improve steer 'Leave the parser alone, and look at the cache'
    """
    from improve.record.inbox import vetted_steering
    from improve.tasks.going import find_to_ask, split_leading_id

    words = " ".join(text)
    if run is None:
        run, words = split_leading_id(words)
    line = vetted_steering(words)
    address, _ = find_to_ask(Path.cwd(), run, example="improve steer --run RUN TEXT")
    address.inbox.add_steering(line)
    click.echo(inert(f"The next prompts of {address.run} will say: {line}"))
