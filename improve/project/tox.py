"""Reads the commands of tox's environments, from any of the files that can hold them."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from improve.project.folder import ProjectFolder
from improve.project.python_values import UNKNOWN
from improve.project.settings import (
    UnreadableSettings,
    list_in,
    parse_settings,
    table_in,
    texts_by_name,
    texts_in,
)

# The innermost braces, unless they are the shell's `${NAME}`.
_PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}]*)\}")
_MOST_NESTED = 4
_CONDITION = re.compile(r"^[ \t]*(?:[\w{},!.-]+:[ \t]+)?(?:[-!] +)?", re.MULTILINE)
_VALUES = {
    "/": "/",
    ":": ":",
    "toxinidir": ".",
    "toxroot": ".",
    "root": ".",
    "envpython": "python",
    "basepython": "python",
    "envbindir": "bin",
    "envsitepackagesdir": "<installed>",
}


class ToxEnvironment(NamedTuple):
    """One environment's commands, as shell text."""

    file: str
    name: str
    text: str
    variables: dict[str, str]


def tox_environments(folder: ProjectFolder) -> Iterator[ToxEnvironment]:
    in_pyproject = folder.table("pyproject.toml", "tool", "tox")
    yield from _from_ini("tox.ini", folder.table("tox.ini"))
    yield from _from_ini("setup.cfg", folder.table("setup.cfg"))
    with suppress(UnreadableSettings):
        sections = parse_settings("tox.ini", "".join(texts_in(in_pyproject.get("legacy_tox_ini"))))
        yield from _from_ini("pyproject.toml", sections)
    yield from _from_toml("pyproject.toml", in_pyproject)
    yield from _from_toml("tox.toml", folder.table("tox.toml"))


def without_placeholders(text: str) -> str:
    """Give each `{name:default}` of tox, Hatch or PDM the value that it has with no arguments."""
    for _ in range(_MOST_NESTED):
        text = _PLACEHOLDER.sub(_value, text)
    return text.replace("<installed>/", "").replace("<installed>", UNKNOWN)


def variables_in(table: Any) -> dict[str, str]:
    """Read a table of tox's or Hatch's variables, with their placeholders filled in."""
    return {name: without_placeholders(text) for name, text in texts_by_name(table).items()}


def _value(placeholder: re.Match[str]) -> str:
    name, _, default = placeholder[1].partition(":")
    if name in ("posargs", "args"):
        return default
    if name == "env" and ":" in default and default.partition(":")[0] not in os.environ:
        return default.partition(":")[2]
    return _VALUES.get(placeholder[1].replace("_", ""), UNKNOWN)


def _change_of_folder(settings: dict[str, Any]) -> str:
    """Write `changedir` as a line of shell text.

    A scratch folder needs none: it only keeps the project off the path, and the commands name
    all that they need.
    """
    folder = without_placeholders(
        str(settings.get("changedir") or settings.get("change_dir") or ".")
    )
    leads_back = "../" in str(settings.get("commands"))
    is_scratch = (UNKNOWN in folder or ".tox" in folder) and not leads_back
    return "" if folder == "." or is_scratch else f"cd {shlex.quote(folder)}\n"


def _inherited(base: Any) -> dict[str, Any]:
    """Give what an environment takes from the base one, less the commands, which are read there."""
    return {key: value for key, value in table_in(base).items() if key != "commands"}


def _from_ini(file: str, sections: dict[str, Any]) -> Iterator[ToxEnvironment]:
    for section, own in sections.items():
        if not section.startswith("testenv"):
            continue
        settings = _inherited(sections.get("testenv")) | own
        commands = _CONDITION.sub("", (settings.get("commands") or "").replace("\\\n", " "))
        assignments = settings.get("setenv") or settings.get("set_env") or ""
        variables = re.findall(r"^(\w+) *= *(.*)", without_placeholders(assignments), re.MULTILINE)
        name = section.partition(":")[2] or "test"
        text = _change_of_folder(settings) + without_placeholders(commands)
        yield ToxEnvironment(file, name, text, dict(variables))


def _from_toml(file: str, table: dict[str, Any]) -> Iterator[ToxEnvironment]:
    environments = {"test": table.get("env_run_base"), **table_in(table.get("env"))}
    for name, value in environments.items():
        settings = _inherited(table.get("env_run_base")) | table_in(value)
        commands = [" ".join(_words(command)) for command in list_in(settings.get("commands"))]
        variables = variables_in(settings.get("set_env"))
        yield ToxEnvironment(
            file, name, _change_of_folder(settings) + "\n".join(commands), variables
        )


def _words(command: Any) -> Iterator[str]:
    """Yield a command's words as shell text. A table among them stands for its default."""
    for word in list_in(command):
        for text in texts_in(word.get("default") if isinstance(word, dict) else word):
            if text := without_placeholders(text):
                yield shlex.quote(text)
