"""`improve pr`: push a run's work, and open or update its pull request."""

from pathlib import Path

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option


@click.command(cls=Command, short_help="Push what a run kept, and open or update its pull request.")
@click.argument("run", required=False)
@click.option(
    "--base",
    metavar="BRANCH",
    help="The branch to merge into.  [default: the one the run started on]",
)
@click.option(
    "--remote", metavar="NAME", help="Where to push.  [default: $IMPROVE_REMOTE, or origin]"
)
@click.option(
    "--forge",
    type=click.Choice(["github", "gitlab"]),
    help="GitHub needs gh; GitLab needs only git.  "
    "[default: $IMPROVE_FORGE, or by the remote's address]",
)
@click.option(
    "--in-fork",
    is_flag=True,
    help="If the remote is a fork, open it there, and not in the upstream repository.",
)
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option(
    "--dry-run", is_flag=True, help="Show what would happen, and change nothing on the remote."
)
@json_option
def pr(
    run: str | None,
    base: str | None,
    remote: str | None,
    forge: str | None,
    in_fork: bool,
    draft: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Push the best commit of RUN to a branch of its own, and open a pull request with the report
    as its body.

    There is one branch for each recipe, folder and scope, and a person's commits on it are never
    overwritten. If nothing was kept, nothing happens. RUN defaults to the latest run here.

    \b
    Examples:
      improve pr --dry-run
      improve run coverage --continue-pr --require nothing && improve pr
    """
    from improve.forge.publish import Request, publish

    done = publish(Path.cwd(), run, Request(base, remote, forge, draft, dry_run, in_fork))
    if as_json:
        print_json({"version": 1, **vars(done)})
        return
    click.echo(inert(done.message), err=True)
    if dry_run and done.body:
        click.echo(inert(f"{done.title}\n\n{done.body}"))
    elif done.url:
        click.echo(inert(done.url))
