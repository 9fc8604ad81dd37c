"""The table of measuring tools: the `settings` of each preset, and tools.yaml for those that have no preset."""

from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import regex
from pydantic import BaseModel, ConfigDict

from improve.checks.measurement.programs import QUOTERS, name_of, unwrap
from improve.recipe.document import read_document
from improve.recipe.presets import preset_data, preset_names


class Tool(BaseModel):
    """Patterns are in gitignore syntax."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    program: str  # a pattern for the commands that run it
    files: tuple[str, ...] = ()  # hold its settings and nothing else
    parts: tuple[
        str, ...
    ] = ()  # a shared file's name, then the tool's tables, keys or sections in it
    options: tuple[str, ...] = ()  # name one more settings file
    modules: tuple[str, ...] = ()  # it imports these, and a project's own would come first
    sees: tuple[str, ...] = ()  # the source that it measures
    stubs: tuple[
        str, ...
    ] = ()  # two endings: it reads a file with the first in place of one with the second
    uses: tuple[str, ...] = ()  # other tools, whose settings apply too

    def runs_in(self, words: list[str]) -> bool:
        """Anywhere in the line, because `docker run IMAGE ruff` and its like are too many to list."""
        if name_of(words[0]) in QUOTERS:
            return False
        line = " ".join([name_of(words[0]), *([] if unwrap(words) else words[1:])])
        return bool(regex.search(rf"(?<![\w.=-])(?:{self.program})(?![\w./-])", line, timeout=5))


@cache
def table() -> dict[str, Tool]:
    entries = {name: preset_data(name) for name in preset_names()}
    entries |= read_document(Path(__file__).with_name("tools.yaml")).data
    return {
        name: Tool(name=name, program=entry["program"], **entry.get("settings", {}))
        for name, entry in entries.items()
    }


def tools_in(commands: Iterable[list[str]], presets: Iterable[str | None]) -> list[Tool]:
    names = list(_named_in(frozenset(map(tuple, commands))))
    names += [name for name in presets if name]
    names += [used for name in names for used in table()[name].uses]
    return [table()[name] for name in dict.fromkeys(names)]


@lru_cache(maxsize=8)  # every attempt of a run asks about the same commands
def _named_in(commands: frozenset[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(
        name
        for name, tool in table().items()
        if any(tool.runs_in(list(words)) for words in commands)
    )
