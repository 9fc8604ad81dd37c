"""Finds how the measure command calls a tool, so that a fixer sees what the measurement sees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from improve.process import Site
from improve.project.commands import Script, SimpleCommand, parse
from improve.project.programs import inline_script_at, name_of, starts_nothing


@dataclass(frozen=True)
class Invocation:
    """A command line that runs a tool. The program and the arguments are shell text."""

    program: str  # with whatever launches it
    arguments: list[str]
    folders: list[str] = field(default_factory=list)  # of each `cd` before it

    def __str__(self) -> str:
        return " ".join([self.program, *self.arguments])

    def after_its_cds(self, site: Site) -> Site:
        """Move a site to the folder in which the measurement makes this call."""
        for folder in self.folders:
            if (site.folder / folder).is_dir():
                site = replace(site, folder=site.folder / folder)
        return site

    def without(self, options: str, flags: str) -> "Invocation":
        """Leave out what two patterns match. An option takes a value, and a flag does not."""
        kept = []
        words = iter(self.arguments)
        for word in words:
            if re.fullmatch(options, word):
                next(words, None)
            elif not re.fullmatch(f"(?:{options})=.*|{flags}", word):
                kept.append(word)
        return replace(self, arguments=kept)


def find_invocation(text: str, program: str, subcommand: str = "") -> Invocation | None:
    """Find the last call of a tool in shell text, since an earlier one may only count the files.

    `program` is a pattern for its name, and `subcommand` one for its first argument.
    """
    found = None
    for command, folders in _commands(parse(text), []):
        if size := _program_size(command, program, subcommand):
            found = Invocation(" ".join(command.typed[:size]), command.typed[size:], folders)
    return found


def _commands(script: Script, folders: list[str]) -> Iterator[tuple[SimpleCommand, list[str]]]:
    """Yield each command with the `cd`s that hold for it. Those of a subshell end with it."""
    for command in script:
        if isinstance(command, list):
            yield from _commands(command, folders)
            continue
        for substitution in command.substitutions:
            yield from _commands(substitution, folders)
        if not command.words:
            continue
        inline = inline_script_at(command.words)
        if inline is not None:
            yield from _commands(parse(command.words[inline]), folders)
        elif command.words[0] == "cd":
            folders = [*folders, *command.words[1:2]]
        else:
            yield command, folders


def _program_size(command: SimpleCommand, program: str, subcommand: str) -> int:
    """Count the words up to and including the tool's name. 0 if the command does not run it."""
    if starts_nothing(command.words[0]):
        return 0
    for size, word in enumerate(command.words, 1):
        if not re.fullmatch(program, name_of(word)):
            continue
        following = command.words[size] if size < len(command.words) else ""
        if not subcommand or re.fullmatch(subcommand, following):
            return size
    return 0
