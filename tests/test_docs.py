import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from improve.recipe.json_schema import json_schema
from scripts.reference import commands, recipe
from scripts.reference.__main__ import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def targets(page):
    for token in (part for block in tokens(page) for part in [block, *(block.children or [])]):
        if token.type in ("link_open", "image"):
            yield token.attrs.get("href") or token.attrs["src"]
        elif token.type.startswith("html"):
            yield from re.findall(r'(?:href|src)="([^"]*)"', token.content)


def anchors(page):
    """As GitHub names them."""
    seen = Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    for target in targets(page):
        if not (url := urlsplit(target)).scheme:
            path = (page.parent / unquote(url.path)).resolve() if url.path else page
            anchor = unquote(url.fragment) if path.suffix == ".md" else ""
            if not path.exists() or (anchor and anchor not in anchors(path)):
                yield target


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_anchor_is_a_broken_link(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        '# A `b`!\n[](#a-b) [](a.md#c) ![](d.png) <img src="e.svg"> `[](code.md)`\n```\n# c\n```\n'
    )
    assert list(broken_links(page)) == ["a.md#c", "d.png", "e.svg"]


def test_the_check_fails_on_a_stale_reference_and_leaves_it_alone(tmp_path):
    assert CliRunner().invoke(main, [str(tmp_path)]).exit_code == 0
    assert (
        CliRunner().invoke(main, ["--check", str(tmp_path)], env={"COLUMNS": "40"}).exit_code == 0
    )
    page = tmp_path / "commands.md"
    page.write_text(stale := page.read_text().replace("--in-place", "--here"))
    checked = CliRunner().invoke(main, ["--check", str(tmp_path)])
    assert (checked.exit_code, page.read_text()) == (1, stale)
    assert "make docs" in checked.stderr and "+| `--in-place`" in checked.stderr


def test_the_recipe_reference_has_a_row_for_every_key_of_the_json_schema():
    schema = json_schema()
    sections = [
        schema,
        *(section.get("anyOf", [section])[-1] for section in schema["$defs"].values()),
    ]
    keys = Counter(key for section in sections for key in section["properties"])
    tables = recipe.page().partition("## Options by worker")[0]
    assert Counter(re.findall(r"^\| `(\w+)` \|", tables, re.MULTILINE)) == keys


def test_the_command_reference_has_nested_commands_and_no_hidden_ones():
    inner = click.Command(
        "inner", params=[click.Option(["--to"], help="a | <b>"), click.Option(["-x"], hidden=True)]
    )
    page = commands.page(
        click.Group(commands=[click.Group("outer", [inner]), click.Command("secret", hidden=True)])
    )
    assert "## improve outer inner\n" in page
    assert page.endswith("|---|---|\n| `--to TEXT` | a \\| \\<b> |\n")
    assert "secret" not in page
