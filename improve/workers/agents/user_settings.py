"""Reads an agent's own settings files, so that the keys which are safe can be passed on."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from improve.checks.dialects import as_strict_json
from improve.project.settings import UnreadableSettings, parse_settings, table_in
from improve.text import decode, one_line
from improve.workers.agents.program import AgentCall, dig
from improve.workers.failures import Unavailable


def home_of(call: AgentCall) -> Path:
    return Path(call.site.env.get("HOME") or Path.home())


def folders_down_to(call: AgentCall) -> list[Path]:
    """The folders from the repository's root down to the run's, as paths from that root."""
    folder = call.site.folder.relative_to(call.root)
    return [*reversed(folder.parents), folder]


def project_folders(call: AgentCall) -> list[Path]:
    """The folders from the project's root down to the run's.

    They are in the user's checkout, which has uncommitted settings and none of a worker's edits.
    """
    root = call.site.checkout or call.root
    return [root / folder for folder in folders_down_to(call)]


def path_from(call: AgentCall, folder: Path, text: str) -> Path:
    """The path that a setting names, from a folder or from `~/`."""
    if text.startswith("~/"):
        return home_of(call) / text.removeprefix("~/")
    return folder / text


def read_settings(path: Path) -> dict[str, Any]:
    """Read TOML, YAML or JSON with comments. A file that is not there is empty.

    One that cannot be read stops the worker, since it may name a gateway or deny a file.
    """
    name = path.name.replace(".jsonc", ".json")
    try:
        content = path.read_bytes()
        if not content.strip():
            return {}
        if name.endswith(".json"):
            content = as_strict_json(content)
        settings = parse_settings(name, decode(content))
        if not isinstance(settings, dict | None):  # YAML with only comments gives None
            raise UnreadableSettings("it must hold an object")
        return settings or {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, UnreadableSettings) as error:
        why = one_line(str(error.__cause__ or error), 200)
        raise Unavailable(f"The settings in {path} cannot be read ({why}). Mend them.") from None


def picked(settings: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """The settings with only these keys. A dot leads into a table, as in `security.auth`."""
    kept: dict[str, Any] = {}
    for key in keys:
        parts = key.split(".")
        value = dig(settings, *parts)
        if value is not None:
            for part in reversed(parts):
                value = {part: value}
            kept = merged(kept, value)
    return kept


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Join settings, table by table. A later layer wins."""
    joined: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict):
                joined[key] = merged(table_in(joined.get(key)), value)
            else:
                joined[key] = value
    return joined


def toml_value(value: Any) -> str:
    """Write a value as TOML, on one line. Only a table is spelled otherwise than in JSON."""
    if isinstance(value, dict):
        pairs = [f"{toml_value(key)} = {toml_value(item)}" for key, item in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
