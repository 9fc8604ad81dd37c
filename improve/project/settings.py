"""Parses the files in which projects keep their settings."""

import configparser
import json
import re
import sys
from typing import Any

import yaml

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class UnreadableSettings(Exception):
    """A settings file does not parse."""


def parse_settings(path: str, text: str) -> Any:
    """Give a file's content as plain data. Its name tells the format, which by default is INI."""
    try:
        return _parse(path, text)
    except (ValueError, configparser.Error, yaml.YAMLError, RecursionError) as error:
        raise UnreadableSettings from error


def _parse(path: str, text: str) -> Any:
    if path.endswith(".toml"):
        return tomllib.loads(text)
    if path.endswith(".json"):
        return json.loads(text)
    if path.endswith((".yaml", ".yml")):
        return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # all stays text
    if path.endswith(".mod"):
        return _go_mod(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _go_mod(text: str) -> dict[str, list[list[str]]]:
    """Read a go.mod: by directive, the words of each of its uses."""
    code = re.sub(r"//.*", "", text)
    directives: dict[str, list[list[str]]] = {}
    for name, rest in re.findall(r"^[ \t]*(\w+)[ \t]*(\([^)]*\)|.*)", code, re.MULTILINE):
        directives.setdefault(name, []).append(rest.split())
    return directives


def table_in(value: Any) -> dict[str, Any]:
    """Give a setting that should be a table. Anything else counts as an empty one."""
    return value if isinstance(value, dict) else {}


def list_in(value: Any) -> list[Any]:
    """Give a setting that should be a list. Anything else counts as an empty one."""
    return value if isinstance(value, list) else []


def texts_in(value: Any) -> list[str]:
    """Give a setting that is one text or a list of them, as a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def words_in(value: Any) -> list[str]:
    """Give the names that a setting lists, whether as a list or with commas or spaces between."""
    return [word for text in texts_in(value) for word in text.replace(",", " ").split()]


def texts_by_name(table: Any) -> dict[str, str]:
    """Keep the entries of a table whose values are text."""
    return {name: value for name, value in table_in(table).items() if isinstance(value, str)}
