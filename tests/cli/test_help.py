import os
import re
import shlex
import subprocess
import sys
from itertools import takewhile

import click
import pytest
from click.testing import CliRunner

from improve.cli import COMMANDS_BY_HEADING, cli
from scripts.reference.commands import contexts

PATHS = [ctx.command_path for ctx in contexts(click.Context(cli, info_name="improve"))]
SEPARATORS = ("|", "&&", "||", ";", "(", "--")


def examples(path):
    """Each use of improve in the examples of a command's --help, up to a pipe or a redirection."""
    shown = CliRunner().invoke(cli, [*path.split()[1:], "--help"], prog_name="improve").stdout
    block = re.search(r"^ +Examples?:\n((?:.+\n)+)", shown, re.MULTILINE)
    for line in block[1].replace("\\\n", " ").splitlines() if block else []:
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        # In `claude mcp add improve -- improve mcp`, only the second is a command.
        starts = [
            i
            for i, word in enumerate(words)
            if word == "improve" and (i == 0 or words[i - 1] in SEPARATORS)
        ]
        yield from (
            list(takewhile(lambda word: word.strip("|&;<>()"), words[start:])) for start in starts
        )


def parse(words):
    """All that the command line does before it calls the command."""
    ctx = cli.make_context(words[0], words[1:])
    rest = words[1:]
    while isinstance(ctx.command, click.Group) and rest:
        name, command, rest = ctx.command.resolve_command(ctx, rest)
        ctx = command.make_context(name, list(rest), ctx)
    return ctx.command_path


@pytest.mark.parametrize("path", PATHS)
def test_help_has_an_example_of_the_command_and_every_example_parses(path):
    used = [parse(words) for words in examples(path)]
    assert any(f"{command} ".startswith(f"{path} ") for command in used)


def test_help_lists_each_command_on_one_line_under_its_heading_and_the_everyday_ones_first(project):
    with project.spawn("--help", env=os.environ | {"COLUMNS": "80"}) as process:
        shown = process.stdout.read()
    assert max(map(len, shown.splitlines())) <= 80
    listed = {}
    for section in shown[shown.index("Everyday:") :].split("\n\n"):
        heading, *lines = section.splitlines()
        listed[heading.removesuffix(":")] = [line.split()[0] for line in lines]
    assert list(listed) == list(COMMANDS_BY_HEADING)
    assert listed["Everyday"] == ["demo", "init", "run", "resume", "report", "pr", "check"]
    assert [name for names in listed.values() for name in names] == list(cli.commands)


def imported_by(*arguments, cwd=None):
    command = [sys.executable, "-X", "importtime", "-m", "improve", *arguments]
    timings = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in timings.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "click" in imported
    assert not imported & {"pydantic", "rich", "git", "yaml", "regex", "tabulate", "mcp", "json"}


def test_learning_from_transcripts_alone_does_not_import_the_schema_of_recipes(tmp_path):
    imported = imported_by("learn", cwd=tmp_path)
    assert "improve.memory.transcripts" in imported
    assert "pydantic" not in imported
