"""`make docs`: write the reference pages, or check that they are current."""

import difflib
from pathlib import Path

import click

from improve.cli import COMMANDS_BY_HEADING, cli
from scripts.reference import commands, recipe

_FOLDER = Path(__file__).resolve().parents[2] / "docs" / "reference"


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and fail if a page is stale.")
@click.argument("folder", default=_FOLDER, type=click.Path(file_okay=False, path_type=Path))
def main(check: bool, folder: Path) -> None:
    """Write the reference pages into FOLDER, by default docs/reference."""
    changes: list[str] = []
    pages = {"commands.md": commands.page(cli, COMMANDS_BY_HEADING), "recipe.md": recipe.page()}
    for name, text in pages.items():
        path = folder / name
        if check:
            stored = path.read_text(encoding="utf-8") if path.exists() else ""
            changes += difflib.unified_diff(
                stored.splitlines(), text.splitlines(), name, name, n=0, lineterm=""
            )
        else:
            path.write_text(text, encoding="utf-8")
    if changes:
        lines = ["The reference is stale. Run `make docs`.", *changes]
        raise click.ClickException("\n".join(lines))


if __name__ == "__main__":
    main()
