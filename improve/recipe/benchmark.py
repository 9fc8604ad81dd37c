"""Writes the commands in BENCHMARK, CHECK and RESULTS into the bundled recipe `benchmark`.

The prompt and the report then show them, and a resume or a verification runs the same ones.
"""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from string import Template
from typing import Any

from improve.recipe.document import Document
from improve.recipe.fields import as_list
from improve.recipe.presets import BUNDLED, preset_data

_VARIABLES = ("BENCHMARK", "CHECK", "RESULTS")
_WITHOUT_RESULTS = (
    "Nothing compares the results of the faster code. Set RESULTS to a command that prints them, "
    "for inputs that it makes from IMPROVE_SEED."
)


@dataclass(frozen=True)
class WithCommands:
    """A recipe's documents, and what the environment gave them."""

    documents: list[Document]
    variables: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def with_commands(chain: list[Document], merged: Mapping[str, Any]) -> WithCommands:
    """`merged` has the keys of the whole chain, whose `env` wins over the environment."""
    *children, last = chain
    own = merged.get("env")
    if last.path != BUNDLED / "benchmark.yaml" or not isinstance(own, dict):
        return WithCommands(chain)
    given = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name, "").strip()}
    commands = dict(given)
    for name in own.keys() & _VARIABLES:
        commands[name] = Template(str(own[name])).safe_substitute(os.environ)
    if commands.get("BENCHMARK") == "$BENCHMARK":  # it is not set, which measuring will say
        del commands["BENCHMARK"]

    filled = replace(last, data=last.data | _keys(last.data, commands))
    guards = [it for it in as_list(merged.get("guards")) if isinstance(it, dict)]
    has_a_guard = "RESULTS" in commands or any("same_output" in guard for guard in guards)
    return WithCommands([*children, filled], given, [] if has_a_guard else [_WITHOUT_RESULTS])


def _keys(bundled: dict[str, Any], commands: dict[str, str]) -> dict[str, Any]:
    guards = [{"run": commands["CHECK"]}] if "CHECK" in commands else list(bundled["guards"])
    command = preset_data("hyperfine")["command"]
    if "RESULTS" in commands:
        guards.append({"same_output": commands["RESULTS"]})
        # So the inputs come from the seed. Each is timed once, or a cache would know it.
        command = command.replace("--warmup 1", "--runs 1")
    keys: dict[str, Any] = {"guards": guards}
    if timed := commands.get("BENCHMARK"):
        command = command.replace('"${BENCHMARK:?is not set}"', shlex.quote(timed))
        keys["measure"] = bundled["measure"] | {"command": command}
        keys["env"] = {"BENCHMARK": timed.replace("$", "$$")}
    return keys
