"""`improve memory` and its subcommands: see and correct the lessons."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option

if TYPE_CHECKING:
    from improve.memory.lessons import Lesson
    from improve.memory.store import Store

_MOST_SILENT = 15
_HEADERS = ["id", "level", "status", "conf", "freq", "effect", "human", "seen", "last", "lesson"]
_SCORES = ("confidence", "frequency", "effectiveness", "feedback")
_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")


class _MemoryCommands(Command, click.Group):
    """A group whose failures, and those of its subcommands, are reported as any command's."""

    command_class = Command


def _store(write: bool = False) -> "Store":
    from improve.memory.store import Store, path_for

    return Store(path_for(os.getcwd()), write, patience=3)


@click.group(
    cls=_MemoryCommands,
    invoke_without_command=True,
    short_help="See and correct the lessons learned.",
)
@click.pass_context
def memory(ctx: click.Context) -> None:
    """Show this project's lessons, or change them. With IMPROVE_AGENT set, that agent's.

    \b
    Example:
      improve memory
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_lessons)


@memory.command("list", short_help="List the lessons, with their levels and scores.")
@click.option("--all", "everything", is_flag=True, help="List every silent lesson too.")
@json_option
def list_lessons(everything: bool, as_json: bool) -> None:
    """List the groups and lessons, the most confident first.

    \b
    Example:
      improve memory list --json
    """
    from improve.memory.curate import Memory

    with _store() as store:
        found = Memory.of(store)
    items = [found.described(group) for group in reversed(found.groups)]
    items += [found.described(lesson) for lesson in found.lessons]
    if as_json:
        print_json({"version": 1, "lessons": items})
    elif items:
        _print_table(items, everything)
    else:
        click.echo(
            "No lessons yet. "
            "They come from runs, `improve learn`, `improve hooks install` and `memory add`."
        )


def _print_table(items: list[dict[str, Any]], everything: bool) -> None:
    from tabulate import tabulate

    applied = [item for item in items if item["status"] == "applied"]
    silent = [item for item in items if item["status"] != "applied"]
    shown = applied + (silent if everything else silent[:_MOST_SILENT])
    click.echo(inert(tabulate(map(_row, shown), _HEADERS, disable_numparse=True)))
    left_out = len(items) - len(shown)
    click.echo()
    if left_out:
        click.echo(f"For {left_out} more: improve memory list --all")
    click.echo("For the evidence: improve memory show ID")


def _row(item: dict[str, Any]) -> list[object]:
    scores = [f"{item[name]:.2f}" for name in _SCORES]
    text = item["text"]
    if item["level"]:  # a group, whose text is its title and then its lessons
        title = text.partition(":")[0]
        text = f"{title} ({len(item['members'])} lessons)"
    evidence = item["evidence"]
    last = evidence[-1]["date"] if evidence else ""
    return [item["id"], f"L{item['level']}", item["status"], *scores, len(evidence), last, text]


@memory.command(short_help="Show a lesson or a group, with its evidence.")
@click.argument("name", metavar="ID")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show the text, level, scores and dated evidence of a lesson or a group.

    \b
    Example:
      improve memory show 3f9a1c2
    """
    from improve.memory.curate import Memory, why_not_applied

    with _store() as store:
        found = Memory.of(store)
    named = found.find(name)
    item = found.described(named)
    if as_json:
        print_json({"version": 1, **item})
        return
    if reason := why_not_applied(named):
        item["status"] += f": {reason}"
    lines = []
    for key, value in item.items():
        if key not in ("text", "evidence") and value not in (None, ""):
            shown = ", ".join(value) if isinstance(value, list) else value
            lines.append(f"{key + ':':<15}{shown}")
    sightings = [f"  {it['date']}  {it['source']}  {it['quote']}" for it in item["evidence"]]
    click.echo(inert("\n".join([item["text"], "", *lines, "evidence:", *sightings])))


@memory.command(short_help="Add a rule, which is applied at once.")
@click.argument("text")
def add(text: str) -> None:
    """Add TEXT as an approved lesson. It supersedes any that it reverses.

    \b
    Example:
      improve memory add 'Use pnpm, not npm'
    """
    from improve.memory import curate

    with _store(write=True) as store:
        name = curate.add(store, text)
    click.echo(f"Added {name}, which is now applied.")


@memory.command(short_help="Apply a lesson from now on.")
@_ids
def approve(ids: tuple[str, ...]) -> None:
    """Apply these lessons at once. An approved lesson does not fade.

    \b
    Example:
      improve memory approve 3f9a1c2
    """
    _change(ids, "approved")


@memory.command(short_help="Silence a lesson for good.")
@_ids
def reject(ids: tuple[str, ...]) -> None:
    """Never apply or propose these lessons, whatever evidence comes.

    \b
    Example:
      improve memory reject 3f9a1c2
    """
    from improve.memory.proposals import files_that_say

    for lesson in _change(ids, "rejected"):
        for file in files_that_say(Path.cwd(), lesson):
            click.echo(inert(f"{file} still has a rule like this one: {lesson.text}"))


@memory.command(short_help="Delete a lesson and its evidence.")
@_ids
def forget(ids: tuple[str, ...]) -> None:
    """Delete these lessons. New evidence may teach them again.

    \b
    Example:
      improve memory forget 3f9a1c2
    """
    _change(ids, "forgotten")


def _change(ids: tuple[str, ...], how: str) -> "list[Lesson]":
    from improve.memory import curate

    with _store() as store:
        chosen = curate.Memory.of(store).members(ids)
    with _store(write=True) as store:
        for lesson in chosen:
            if how == "forgotten":
                curate.forget(store, lesson.key)
            else:
                curate.give_feedback(store, lesson.key, how)
    click.echo(inert("\n".join(f"{how.title()}: {lesson.text}" for lesson in chosen)))
    return chosen


@memory.command(short_help="Write the strategy as a Claude Code skill.")
@click.argument("name", required=False, metavar="[GROUP]")
@click.option("--force", is_flag=True, help="Replace the skill if it exists.")
def export(name: str | None, force: bool) -> None:
    """Write a group of lessons, by default the highest, into .claude/skills/.

    \b
    Example:
      improve memory export
    """
    from improve.memory import export as exporting
    from improve.memory.store import project_root

    with _store(write=True) as store:
        path = exporting.export(store, Path(project_root(os.getcwd())), name, force)
    click.echo(f"Wrote {path}. Commit it to share it.")
