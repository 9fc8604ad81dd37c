"""Built from the commands' parts and not from `--help`, whose layout follows the terminal's width."""

import inspect
import textwrap
from collections.abc import Iterator

import click

from scripts.reference.markdown import document, link, prose, table


def page(group: click.Group) -> str:
    root, *below = contexts(click.Context(group, info_name="improve"))
    summaries = [
        (
            link(f"`{ctx.command_path}`", ctx.command_path),
            prose(ctx.command.get_short_help_str(120)),
        )
        for ctx in below
    ]
    blocks = [
        "Every command takes `-h` or `--help`. [Commands](../commands.md) explains exit codes, the log and the JSON.",
        table(["Command", "Does"], summaries),
        *(block for ctx in (root, *below) for block in _command(ctx)),
    ]
    return document("Command reference", "the commands in improve/cli/", blocks)


def contexts(ctx: click.Context) -> Iterator[click.Context]:
    """A command and every visible one below it, in the order of `--help`."""
    yield ctx
    if isinstance(group := ctx.command, click.Group):
        for name in group.list_commands(ctx):
            if (command := group.get_command(ctx, name)) and not command.hidden:
                yield from contexts(click.Context(command, ctx, name))


def _command(ctx: click.Context) -> Iterator[str]:
    yield f"## {ctx.command_path}"
    yield "    " + " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)])
    # Python 3.13 dedents docstrings as it compiles them, and earlier versions do not.
    for paragraph in inspect.cleandoc(ctx.command.help or "").partition("\f")[0].split("\n\n"):
        yield (
            _verbatim(paragraph.removeprefix("\b\n"))
            if paragraph.startswith("\b\n")
            else prose(paragraph)
        )
    flags = [
        param.get_help_record(ctx)
        for param in ctx.command.params
        if isinstance(param, click.Option)
    ]
    yield table(
        ["Flag", "Meaning"],
        [(f"`{flag}`", prose(meaning)) for flag, meaning in filter(None, flags)],
    )


def _verbatim(paragraph: str) -> str:
    title, _, lines = paragraph.partition("\n")
    if title.startswith("Example"):
        return f"```sh\n{textwrap.dedent(lines)}\n```"
    return f"```text\n{paragraph}\n```"
