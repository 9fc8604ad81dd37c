"""`improve verify`: measure a run's or a branch's claim again."""

from pathlib import Path

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import changed_since_option, json_option, sandbox_option
from improve.errors import UsageError


@click.command(cls=Command, short_help="Measure a run's or a branch's claim again, from scratch.")
@click.argument("run", required=False)
@click.option(
    "--recipe", metavar="RECIPE", help="Audit a branch with this recipe, instead of a run."
)
@click.option("--base", metavar="REV", help="What the branch is compared with.")
@click.option("--head", metavar="REV", help="The branch.  [default: HEAD]")
@click.option("--goal", metavar="EXPR", help="Instead of the recipe's goal.")
@changed_since_option
@click.option(
    "--require",
    type=click.Choice(["goal", "progress", "nothing"]),
    help="The claim; 'nothing' still forbids a loss.  [default: the run's result, or progress]",
)
@sandbox_option
@json_option
def verify(
    run: str | None,
    recipe: str | None,
    base: str | None,
    head: str | None,
    goal: str | None,
    changed_since: str | None,
    require: str | None,
    sandbox: bool | None,
    as_json: bool,
) -> None:
    """Measure base and head in clean workspaces, and run the checks and guards over the whole diff.

    Exits 1 if the claim fails. RUN defaults to the latest run here.

    \b
    Examples:
      improve verify
      improve verify --recipe coverage --base origin/main --head some-agents-branch
    """
    from dataclasses import asdict, replace

    from improve.record.result import as_json as metrics_json
    from improve.report.progress import ProgressPrinter
    from improve.runs import verify as auditing
    from improve.runs.options import Options
    from improve.text import quantity

    if recipe and base and not run:
        options = Options(goal=goal, changed_since=changed_since)
        claim = auditing.claim_of_branch(Path.cwd(), recipe, options, base, head or "HEAD", require)
    elif recipe or base or head or goal or changed_since:
        raise UsageError(
            "To audit a branch, give --recipe and --base, and no run. "
            "To verify a run, give neither."
        )
    else:
        claim = auditing.claim_of_run(Path.cwd(), run, require)
    claim = replace(claim, recipe=Options(sandbox=sandbox).applied_to(claim.recipe))
    with ProgressPrinter() as progress:
        audit = auditing.verify(claim, progress.step)
    if as_json:
        commits = {"goal": str(claim.recipe.goal), "base": claim.base, "head": claim.head}
        readings = {"before": metrics_json(audit.before), "after": metrics_json(audit.after)}
        print_json(
            {"version": 1, "verified": not audit.failures, **commits, **asdict(audit), **readings}
        )
    else:
        metric = claim.recipe.goal.metric
        before, after = (
            quantity(metric, metrics[metric]) if metrics else "no reading"
            for metrics in (audit.before, audit.after)
        )
        paired = audit.paired.get(metric)
        change = paired.describe(metric) if paired else f"{metric} {before} → {after}"
        if audit.failures:
            click.secho("NOT VERIFIED", fg="red", nl=False)
        else:
            click.secho("VERIFIED", fg="green", nl=False)
        click.echo(f"  {change}, from {claim.base[:12]} to {claim.head[:12]}")
        for line in [*audit.failures, *(f"worth a look: {note}" for note in audit.notes)]:
            click.echo(inert(f"- {line}"))
    raise click.exceptions.Exit(1 if audit.failures else 0)
