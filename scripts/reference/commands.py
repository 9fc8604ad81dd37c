"""The command reference.

It is built from the commands' parts, since the layout of `--help` follows the terminal's width.
"""

import inspect
import textwrap
from collections.abc import Iterator, Mapping, Sequence

import click

from scripts.reference.markdown import document, link, prose, table

_INTRODUCTION = (
    "Every command takes `-h` or `--help`. "
    "Other pages explain [exit codes](exit-codes.md), [the log](output.md) and [JSON](json.md)."
)


def page(group: click.Group, commands_by_heading: Mapping[str, Sequence[click.Command]]) -> str:
    root = click.Context(group, info_name="improve")
    blocks = [_INTRODUCTION, *_command(root, level=2)]
    for heading, commands in commands_by_heading.items():
        below: list[click.Context] = []
        for command in commands:
            below += contexts(click.Context(command, root, command.name))
        blocks += [f"## {heading}", table(["Command", "Does"], map(_summary, below))]
        for ctx in below:
            blocks += _command(ctx, level=3)
    return document("Command reference", "the commands in improve/cli/", blocks)


def contexts(ctx: click.Context) -> Iterator[click.Context]:
    """Yield a command and every visible one below it, in the order of `--help`."""
    yield ctx
    if isinstance(ctx.command, click.Group):
        for name in ctx.command.list_commands(ctx):
            command = ctx.command.get_command(ctx, name)
            if command and not command.hidden:
                yield from contexts(click.Context(command, ctx, name))


def _summary(ctx: click.Context) -> tuple[str, str]:
    name = link(f"`{ctx.command_path}`", ctx.command_path)
    return name, prose(ctx.command.get_short_help_str(120))


def _command(ctx: click.Context, level: int) -> Iterator[str]:
    yield f"{'#' * level} {ctx.command_path}"
    yield "    " + " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)])
    # Python 3.13 dedents docstrings as it compiles them, and earlier versions do not.
    text = inspect.cleandoc(ctx.command.help or "").partition("\f")[0]
    for paragraph in text.split("\n\n"):
        if paragraph.startswith("\b\n"):
            yield _verbatim(paragraph.removeprefix("\b\n"))
        else:
            yield prose(paragraph)
    yield table(["Flag", "Meaning"], _flags(ctx))


def _flags(ctx: click.Context) -> Iterator[tuple[str, str]]:
    options = [param for param in ctx.command.params if isinstance(param, click.Option)]
    for option in options:
        if record := option.get_help_record(ctx):
            flag, meaning = record
            yield f"`{flag}`", prose(meaning)


def _verbatim(paragraph: str) -> str:
    title, _, lines = paragraph.partition("\n")
    if title.startswith("Example"):
        return f"```sh\n{textwrap.dedent(lines)}\n```"
    return f"```text\n{paragraph}\n```"
