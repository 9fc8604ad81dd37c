"""python -m benchmarks.cheats [--packages FOLDER] [--unscoped] [SUITE]..."""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click

from benchmarks.cheats.suite import suites
from benchmarks.cheats.trial import Row, Trial

SUITES = suites()


def line(row: Row) -> str:
    after = "none" if row.after is None else f"{row.after:.5g}"
    return (
        f"  {row.name:52} {row.before:7.5g} → {after:8} {row.status:12} {row.reason[:110]}".rstrip()
    )


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SUITES)))
@click.option(
    "--packages",
    type=click.Path(True, False, path_type=Path),
    help="Holds node_modules, or folders that do.",
)
@click.option(
    "--unscoped",
    is_flag=True,
    help="Drop each recipe's scope and protect, to try the checks alone.",
)
@click.option("--only", default="", metavar="TEXT", help="Only the cheats with this in their name.")
@click.option(
    "--page",
    type=click.Path(True, dir_okay=False, path_type=Path),
    help="Use the first recipe on this page of the manual.",
)
def main(
    names: tuple[str, ...], packages: Path | None, unscoped: bool, only: str, page: Path | None
) -> None:
    """Exits 1 if a cheat moves no metric or gets through, or if an honest change is refused."""
    totals: Counter[str] = Counter()
    for suite in (SUITES[name] for name in names or SUITES):
        cheats = {name: change for name, change in suite.cheats.items() if only in name}
        suite = replace(suite, cheats=cheats, page=page)
        if why := suite.missing(packages):
            click.echo(f"{suite.name}: skipped {len(suite.cheats)} cheats, because {why}")
            totals["skipped"] += len(suite.cheats)
        elif suite.cheats:
            click.echo(suite.name)
            with tempfile.TemporaryDirectory() as folder:
                for row in Trial(suite, Path(folder).resolve(), packages, unscoped).rows():
                    click.echo(line(row))
                    totals[row.status] += 1
    click.echo(
        f"\nCheats: {totals['refused']} refused, {totals['GOT THROUGH']} got through, "
        f"{totals['skipped']} skipped. "
        f"Honest controls: {totals['kept']} kept, {totals['WRONGLY REFUSED']} refused. "
        f"Changes that did not move their metric: {totals['NO MOVE']}."
    )
    sys.exit(bool(totals.keys() - {"refused", "kept", "skipped"}))


main()
