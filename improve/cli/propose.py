from pathlib import Path

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.outcome import json_option


@click.command(cls=Command, short_help="Propose changes to CLAUDE.md, from what was learned.")
@json_option
def propose(as_json: bool) -> None:
    """Write CLAUDE_IMPROVEMENTS.md: a few changes to CLAUDE.md or AGENTS.md, each with its evidence and a patch.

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
        items = [
            vars(item) | {"lessons": [id_of(it.key) for it in item.lessons]} for item in found.items
        ]
        print_json({"version": 1, "file": found.path and str(found.path), "proposals": items})
        return
    for item in found.items:
        against = f"  (contradicts {item.file}:{item.contradicts[0]})" if item.contradicts else ""
        click.echo(inert("\n".join(f"{id_of(it.key)}  {it.text}{against}" for it in item.lessons)))
    if found.path:
        click.echo(
            f"\nWrote {count(len(found.items), 'proposal')} to {found.path}. Read it, and apply what you want."
        )
    elif found.already_said:
        click.echo("Nothing to propose: the instructions already say all that is learned.")
    else:
        click.echo(
            "Nothing to propose: no lesson is confident enough. `improve memory` shows the evidence so far."
        )
