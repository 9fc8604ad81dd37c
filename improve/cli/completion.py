"""`improve completion`, and the completion of values that only improve knows.

click itself completes the commands, flags and choices.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

from improve.cli.failures import Command
from improve.errors import ImproveError

Completer = Callable[[click.Context, str], list[CompletionItem]]
# bash inserts a suggestion unquoted, and a cloned repository chooses the names of its files.
_ONE_WORD = re.compile(r"\w[\w./+-]*")


class _JoinedFlags(ShellComplete):
    """Completes `--flag=value`.

    Left to click, zsh replaces the flag with the value, and the other shells offer nothing.
    """

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        if args[-1:] == ["="]:  # bash makes three words of it
            args = args[:-1]
        items = super().get_completions(args, incomplete)
        joined = re.match(r"--[\w-]+=", incomplete)
        flag = joined[0] if joined else ""
        return [CompletionItem(flag + item.value, item.type, item.help) for item in items]


@add_completion_class
class _Bash(_JoinedFlags, BashComplete):
    pass


@add_completion_class
class _Zsh(_JoinedFlags, ZshComplete):
    pass


@add_completion_class
class _Fish(_JoinedFlags, FishComplete):
    pass


_SHELLS = {shell.name: shell for shell in (_Bash, _Zsh, _Fish)}


@click.command(cls=Command, short_help="Print the tab completion script for a shell.")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a script that completes commands, flags, recipes, runs and workers.

    Save it where your shell looks for completions. bash must be 4.4 or later, with bash-completion.
    For zsh, the folder must be in $fpath before compinit runs.

    \b
    Examples:
      improve completion bash > ~/.local/share/bash-completion/completions/improve
      improve completion zsh > ~/.zfunc/_improve
      improve completion fish > ~/.config/fish/completions/improve.fish
    """
    completer = _SHELLS[shell](ctx.find_root().command, {}, "improve", "_IMPROVE_COMPLETE")
    click.echo(completer.source(), nl=False)


def attach(command: click.Command) -> None:
    """Give each text parameter, here and in subcommands, the completer for its name or metavar."""
    for param in command.params:
        completer = _COMPLETERS.get(param.name or "") or _COMPLETERS.get(param.metavar or "")
        if completer and param.type is click.STRING:
            param.type = _Completed(completer)
    if isinstance(command, click.Group):
        for below in command.commands.values():
            attach(below)


class _Completed(click.types.StringParamType):
    def __init__(self, completer: Completer) -> None:
        self._completer = completer

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        # A message would land in the middle of the line being typed.
        with suppress(ImproveError, OSError):
            return self._completer(ctx, incomplete)
        return []


def _matching(words: Iterable[str], typed: str, what: str) -> list[CompletionItem]:
    # Without a description, zsh would not fill in the start that the matches share.
    return [
        CompletionItem(word, help=what)
        for word in words
        if word.startswith(typed) and _ONE_WORD.fullmatch(word)
    ]


def _files(ctx: click.Context, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def _recipes(ctx: click.Context, typed: str) -> list[CompletionItem]:
    if "/" in typed:
        return _files(ctx, typed)

    from improve.recipe.presets import bundled_recipes

    nearby = [path for folder in ("recipes", ".") for path in sorted(Path(folder).glob("*.y*ml"))]
    found = _matching(bundled_recipes(), typed, "bundled")
    found += _matching(map(str, nearby), typed, "file")
    return found or _files(ctx, typed)


def _runs(ctx: click.Context, typed: str) -> list[CompletionItem]:
    from improve.record.run_folders import runs

    return _matching((folder.name for folder in reversed(runs(Path.cwd()))), typed, "run")


def _run_and_iteration(ctx: click.Context, typed: str) -> list[CompletionItem]:
    from improve.record.journal import Journal
    from improve.record.run_folders import find_run

    given = ctx.params.get("where") or ()
    if len(given) > 1 or (given and given[0].isdecimal()):
        return []
    numbers = []
    with suppress(ImproveError):  # one unreadable run does not hide the others
        history = Journal.read(find_run(Path.cwd(), given[0] if given else None)).history
        numbers = _matching((str(it.iteration) for it in history.iterations), typed, "iteration")
    return numbers if given else numbers + _runs(ctx, typed)


def _workers(ctx: click.Context, typed: str) -> list[CompletionItem]:
    from improve.recipe.worker import WORKER_OPTIONS

    return _matching(WORKER_OPTIONS, typed, "worker")


_COMPLETERS: dict[str, Completer] = {
    "recipe": _recipes,
    "run": _runs,
    "where": _run_and_iteration,
    "worker": _workers,
    "FILE": _files,
    "GLOB": _files,
}
