import ast
import re
import shlex
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from improve.cli import cli
from improve.recipe.json_schema import json_schema
from improve.recipe.load import load
from scripts.reference import commands, recipe
from scripts.reference.__main__ import main

ROOT = Path(__file__).resolve().parent.parent
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *MANUAL]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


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
    """The anchors of a page's headings, as GitHub names them."""
    seen = Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    for target in targets(page):
        url = urlsplit(target)
        if not url.scheme:
            path = (page.parent / unquote(url.path)).resolve() if url.path else page
            anchor = unquote(url.fragment) if path.suffix == ".md" else ""
            if not path.exists() or (anchor and anchor not in anchors(path)):
                yield target


@each_page
def test_relative_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_anchor_is_a_broken_link(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        '# A `b`!\n[](#a-b) [](a.md#c) ![](d.png) <img src="e.svg"> `[](code.md)`\n```\n# c\n```\n'
    )
    assert list(broken_links(page)) == ["a.md#c", "d.png", "e.svg"]


def test_the_contents_link_to_every_page():
    contents = ROOT / "docs/README.md"
    linked = {(contents.parent / urlsplit(target).path).resolve() for target in targets(contents)}
    assert set(MANUAL) - linked == {contents}


@cache
def source_strings():
    """Every string in the package but its docstrings. An f-string gives each of its fixed parts."""
    strings = []
    for path in (ROOT / "improve").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_string and node not in docstrings:
                strings.append(node.value)
    return "\n".join(strings)


def missing_parts(message):
    """The fixed parts of a quoted message that no string holds. An ellipsis is a varying part."""
    parts = [part.strip() for part in message.split("…")]
    return [part for part in parts if part not in source_strings()]


def test_each_message_in_troubleshooting_is_in_the_source():
    page = (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8")
    messages = re.findall(r"^### `(.+)`$", page, re.MULTILINE)
    assert messages
    assert [message for message in messages if missing_parts(message)] == []


def test_a_reworded_message_is_missing_from_the_source():
    assert missing_parts("The budget of … is spent") == []
    assert missing_parts("The budget of … has all gone") == ["has all gone"]


def examples(page, *languages):
    fences = [token for token in tokens(page) if token.type == "fence"]
    return [fence.content for fence in fences if fence.info in languages]


def unknown_words(line):
    """The subcommand or flags in an example of `improve` that the program does not have."""
    words = shlex.split(line, comments=True)[1:]
    command = cli
    while words and isinstance(command, click.Group) and not words[0].startswith("-"):
        name = words.pop(0)
        command = command.get_command(click.Context(command), name)
        if command is None:
            return [name]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    return [word for word in words if word.startswith("--") and word not in flags]


@each_page
def test_examples_use_real_commands_and_flags(page):
    shell = "".join(examples(page, "sh", "console")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?(improve [^|&\n]*)", shell, re.MULTILINE):
        assert unknown_words(line) == [], line


def test_a_misspelt_command_or_flag_is_unknown():
    assert unknown_words("improve memory lost") == ["lost"]
    assert unknown_words("improve run lint --jobs 2 --job 2  # --other") == ["--job"]


@each_page
def test_example_recipes_load(page, tmp_path):
    for example in examples(page, "yaml"):
        if example.startswith("- uses:"):  # the steps of a GitHub workflow
            continue
        if example.startswith("# tools/"):  # a preset
            (tmp_path / "preset.yaml").write_text(example, encoding="utf-8")
            example = "extends: lint\nmeasure: {preset: preset.yaml}"
        is_whole = re.search(r"^(goal|extends):", example, re.MULTILINE)
        has_measure = re.search(r"^measure:", example, re.MULTILINE)
        if is_whole:
            rest = ""
        elif has_measure:
            rest = "goal: fail == 0\n"
        else:
            rest = "extends: coverage\n"
        (tmp_path / "example.yaml").write_text(rest + example, encoding="utf-8")
        load("example.yaml", tmp_path)


def test_the_check_fails_on_a_stale_reference_and_leaves_it_alone(tmp_path):
    assert CliRunner().invoke(main, [str(tmp_path)]).exit_code == 0
    narrow = CliRunner().invoke(main, ["--check", str(tmp_path)], env={"COLUMNS": "40"})
    assert narrow.exit_code == 0
    page = tmp_path / "commands.md"
    stale = page.read_text().replace("--in-place", "--here")
    page.write_text(stale)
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
    outer = click.Group("outer", [inner, click.Command("secret", hidden=True)])
    page = commands.page(click.Group(commands=[outer]), {"Everyday": [outer]})
    assert "### improve outer inner\n" in page
    assert page.endswith("|---|---|\n| `--to TEXT` | a \\| \\<b> |\n")
    assert "secret" not in page
