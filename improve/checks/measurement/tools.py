"""The table of measuring tools: each preset's `settings`, and tools.yaml for the others."""

from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from improve.project.programs import runs_tool, tools_run_by
from improve.recipe.presets import bundled_data, bundled_presets


class MeasuringTool(BaseModel):
    """Where a tool keeps its settings, and what it measures. Paths are in gitignore syntax."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    program: str  # a pattern for the commands that run it
    files: tuple[str, ...] = ()  # hold its settings and nothing else
    parts: tuple[str, ...] = ()  # a shared file's name, then the tool's tables or keys in it
    options: tuple[str, ...] = ()  # name one more settings file
    modules: tuple[str, ...] = ()  # it imports these, and a project's own would come first
    sees: tuple[str, ...] = ()  # the source that it measures
    stubs: tuple[str, ...] = ()  # two endings: a file with the first stands in for the second
    uses: tuple[str, ...] = ()  # other tools, whose settings apply too

    def runs_in(self, words: list[str]) -> bool:
        return runs_tool(words, self.program)


@cache
def table() -> dict[str, MeasuringTool]:
    entries = bundled_presets()
    entries |= bundled_data(Path(__file__).with_name("tools.yaml"))
    return {
        name: MeasuringTool(name=name, program=entry["program"], **entry.get("settings", {}))
        for name, entry in entries.items()
    }


def tools_in(commands: Iterable[list[str]], presets: Iterable[str]) -> list[MeasuringTool]:
    """List the tools that these commands run or these presets read, and those that they use."""
    names = [*_named_in(frozenset(map(tuple, commands))), *presets]
    names += [used for name in names for used in table()[name].uses]
    return [table()[name] for name in dict.fromkeys(names)]


@lru_cache(maxsize=8)  # every attempt of a run asks about the same commands
def _named_in(commands: frozenset[tuple[str, ...]]) -> tuple[str, ...]:
    programs = {name: tool.program for name, tool in table().items()}
    return tuple(tools_run_by(map(list, commands), programs))
