"""`improve pr`: push a run's work, and open or update its pull request."""

from pathlib import Path
from typing import Any

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option
from improve.errors import UsageError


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
    type=click.Choice(["github", "gitlab", "git"]),
    help="GitHub needs gh; GitLab needs only git; `git` pushes the branch and opens nothing.  "
    "[default: $IMPROVE_FORGE, or by the remote's address]",
)
@click.option(
    "--in-fork",
    is_flag=True,
    help="If the remote is a fork, open it there, and not in the upstream repository.",
)
@click.option(
    "--label", "labels", multiple=True, metavar="NAME", help="Add a label. May be repeated."
)
@click.option(
    "--reviewer",
    "reviewers",
    multiple=True,
    metavar="NAME",
    help="Ask a person or ORG/TEAM for a review. May be repeated.",
)
@click.option(
    "--export",
    "export_to",
    metavar="FILE",
    help="Push nothing, and write the commits and the report to this file.",
)
@click.option(
    "--import",
    "import_from",
    metavar="FILE",
    help="Push the work in an exported file, and run none of the project's code.",
)
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option(
    "--dry-run", is_flag=True, help="Show what would happen, and change nothing on the remote."
)
@json_option
def pr(
    run: str | None, export_to: str | None, import_from: str | None, as_json: bool, **flags: Any
) -> None:
    """Push the best commit of RUN to a branch of its own, and open a pull request with the report
    as its body.

    There is one branch for each recipe, folder and scope, and a person's commits on it are never
    overwritten. If nothing was kept, nothing happens. RUN, which may be a plan's, defaults to the
    latest run here.

    \b
    Examples:
      improve pr --dry-run
      improve run coverage --continue-pr --require nothing && improve pr
      improve pr --export work.json    # and in another job: improve pr --import work.json
    """
    from improve.forge.publish import export, publish, publish_file
    from improve.forge.request import Request

    if export_to is not None and (import_from is not None or any(flags.values())):
        raise UsageError("--export pushes nothing, so give the other options to --import.")
    if import_from is not None and run:
        raise UsageError("--import takes the run from its file, so name none.")
    request = Request(**flags)

    if export_to is not None:
        done = export(Path.cwd(), run, Path(export_to))
    elif import_from is not None:
        done = publish_file(Path.cwd(), Path(import_from), request)
    else:
        done = publish(Path.cwd(), run, request)
    if as_json:
        print_json({"version": 1, **vars(done)})
        return
    click.echo(inert(done.message), err=True)
    if request.dry_run and done.body:
        click.echo(inert(f"{done.title}\n\n{done.body}"))
    elif done.url:
        click.echo(inert(done.url))
