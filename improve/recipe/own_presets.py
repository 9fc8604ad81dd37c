"""Presets that a project keeps in files of its own, and names by path."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from improve.errors import UsageError, suggest
from improve.recipe.document import Document, Where, parse_document, read_bounded
from improve.recipe.fields import as_list
from improve.recipe.merge import merge
from improve.recipe.presets import extended, filled_in, preset_names


@dataclass(frozen=True)
class OwnPreset:
    """A preset's file, and its keys together with those that it extends."""

    document: Document
    data: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.document.path)

    def written_out(self, measure: dict[str, Any]) -> dict[str, Any]:
        """Fill in a measure section, so that a stored recipe no longer needs the file."""
        return filled_in(self.data, measure | {"preset": self.document.data.get("extends")})


def is_path(preset: Any) -> bool:
    return isinstance(preset, str) and ("/" in preset or preset.endswith((".yaml", ".yml")))


def read_own_presets(recipe: Document) -> dict[str, OwnPreset]:
    """Read the presets that a recipe names by path, and put their full names in it."""
    found = {}
    for holder, key, where in _measures(recipe.data):
        measure = holder[key] if isinstance(holder[key], dict) else {"preset": holder[key]}
        if not is_path(measure.get("preset")):
            continue
        path = recipe.path.parent / measure["preset"]
        if not path.is_file():
            raise UsageError(
                f"{recipe.path}:{recipe.lines.get(where, 1)}: there is no preset at {path}. "
                "A preset's path starts from the recipe's own folder."
            )
        preset = _read(path)
        found[preset.name] = preset
        holder[key] = measure | {"preset": preset.name}
    return found


def with_own_presets(data: dict[str, Any], presets: dict[str, OwnPreset]) -> dict[str, Any]:
    """Write these presets out in a recipe's data, and protect the settings of their tools."""
    for holder, key, _ in _measures(data):
        name = holder[key].get("preset") if isinstance(holder[key], dict) else None
        if isinstance(name, str) and name in presets:
            holder[key] = presets[name].written_out(holder[key])
    settings = [preset.document.data.get("settings") for preset in presets.values()]
    files = [
        file for it in settings if isinstance(it, dict) for file in as_list(it.get("files", []))
    ]
    return merge(data, {"protect": files}) if files else data


def _read(path: Path) -> OwnPreset:
    document = parse_document(read_bounded(path, "preset"), path)
    parent = document.data.get("extends")
    if parent is not None and parent not in preset_names():
        raise UsageError(
            f"{path}:{document.lines[('extends',)]}: extends: there is no bundled preset "
            f"'{parent}'. {suggest(str(parent), preset_names())}"
        )
    return OwnPreset(document, extended(document.data))


def _measures(data: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, Where]]:
    """Yield each place in a recipe's data that holds a measure section: a table and its key."""
    for key in ("measure", "holdout", "coverage"):
        if key in data:
            yield data, key, (key,)
    for index, guard in enumerate(as_list(data.get("guards") or [])):
        for key in ("tests", "findings"):
            if isinstance(guard, dict) and key in guard:
                yield guard, key, ("guards", index)
