"""`improve propose`: suggest changes to the project's instructions for agents."""

from pathlib import Path

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option


@click.command(cls=Command, short_help="Propose changes to CLAUDE.md, from what was learned.")
@json_option
def propose(as_json: bool) -> None:
    """Write CLAUDE_IMPROVEMENTS.md: a few changes to CLAUDE.md or AGENTS.md, each with its evidence
    and a patch.

    The instruction file itself is never edited.

    \b
    Example:
      improve learn && improve propose
    """
    from improve.memory import proposals
    from improve.memory.curate import id_of
    from improve.text import count

    found = proposals.propose(Path.cwd())
    if as_json:
        items = []
        for item in found.items:
            ids = [id_of(lesson.key) for lesson in item.lessons]
            change = {"file": item.file, "patch": item.patch, "contradicts": item.contradicts}
            items.append({"lessons": ids, **change})
        file = str(found.path) if found.path else None
        print_json({"version": 1, "file": file, "proposals": items})
        return
    for item in found.items:
        against = f"  (contradicts {item.file}:{item.contradicts[0]})" if item.contradicts else ""
        lines = [f"{id_of(lesson.key)}  {lesson.text}{against}" for lesson in item.lessons]
        click.echo(inert("\n".join(lines)))
    if found.path:
        written = count(len(found.items), "proposal")
        click.echo(f"\nWrote {written} to {found.path}. Read it, and apply what you want.")
        if found.waiting:
            more = count(found.waiting, "more lesson")
            click.echo(f"Once you have applied or rejected these, run this again for {more}.")
    elif found.already_said:
        click.echo("Nothing to propose: the instructions already say all that is learned.")
    else:
        click.echo(
            "Nothing to propose: no lesson is confident enough. "
            "`improve memory` shows the evidence so far."
        )
