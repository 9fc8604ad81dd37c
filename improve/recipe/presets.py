"""Bundled data: recipes, and presets that know how to read one tool each."""

from functools import cache
from pathlib import Path
from typing import Any

from improve.errors import suggest
from improve.project.programs import tools_run_by
from improve.project.settings import parse_settings
from improve.project.trace import commands_started_by
from improve.recipe.fields import Mistake
from improve.recipe.measure import Measure

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the folder inside the package; a checkout has it beside the package.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent / "recipes"
_ABOUT_THE_PRESET = ("description", "extends", "program", "settings", "detect", "recipes")
_NOT_INHERITED = ("detect", "recipes", "baseline_file")
_COUNTS = {
    "coverage",
    "branches",
    "statements",
    "lines",
    "files",
    "errors",
    "warnings",
    "pass",
    "fail",
    "skipped",
}


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"), key=lambda path: path.stem)}


def own_recipes(folder: Path) -> list[str]:
    """List the project's recipes, as they are named from `folder`."""
    return [f"recipes/{path.name}" for path in sorted((folder / "recipes").glob("*.y*ml"))]


def preset_names() -> list[str]:
    return sorted(path.stem for path in (BUNDLED / "presets").glob("*.yaml"))


@cache
def preset_data(name: str) -> dict[str, Any]:
    """Read a preset's file, together with the preset that it extends."""
    return extended(bundled_data(BUNDLED / "presets" / f"{name}.yaml"))


def bundled_presets() -> dict[str, dict[str, Any]]:
    return {name: preset_data(name) for name in preset_names()}


@cache
def language_data(name: str) -> dict[str, Any]:
    """Read the recipe keys that all tools of a language share, by job."""
    return bundled_data(BUNDLED / "languages" / f"{name}.yaml")


@cache
def formatter_data() -> list[dict[str, Any]]:
    """Read what is known of each formatter."""
    return [bundled_data(path) for path in sorted((BUNDLED / "formatters").glob("*.yaml"))]


def tool_name(preset: str | None) -> str | None:
    """Give the name of a bundled preset's tool, as its makers write it."""
    return preset_data(preset).get("detect", {}).get("name", preset) if preset else None


def settings_options(preset: str) -> str:
    """Give a pattern for the options with which a tool is told its settings file."""
    return "|".join(preset_data(preset).get("settings", {}).get("options", [])) or "(?!)"


def bundled_data(path: Path) -> dict[str, Any]:
    # Every run reads all presets, and the parser for people's recipes is many times slower.
    return dict(parse_settings(path.name, path.read_text(encoding="utf-8")))


def extended(data: dict[str, Any]) -> dict[str, Any]:
    """Add to a preset's keys those of the bundled one that it extends, which reads the same way."""
    if data.get("extends") is None:
        return data
    parent = preset_data(data["extends"])
    inherited = {key: value for key, value in parent.items() if key not in _NOT_INHERITED}
    patterns = data.get("patterns", {})
    if isinstance(patterns, dict):
        patterns = parent.get("patterns", {}) | patterns
    return inherited | data | {"patterns": patterns}


def with_preset(measure: Any) -> Any:
    """Fill in a measure section from its preset. A bare name stands for the preset alone."""
    if isinstance(measure, str):
        if measure not in preset_names():
            hint = suggest(measure, preset_names())
            raise ValueError(
                f"expected the keys 'command' and 'patterns', or a preset's name. {hint}"
            )
        measure = {"preset": measure}
    if not isinstance(measure, dict) or measure.get("preset") is None:
        return measure
    name = str(measure["preset"])
    if name not in preset_names():
        raise Mistake(f"unknown preset '{name}'. {suggest(name, preset_names())}", "preset")
    return filled_in(preset_data(name), measure)


def filled_in(data: dict[str, Any], measure: dict[str, Any]) -> dict[str, Any]:
    """Give a measure section the keys of a preset's `data` that it lacks."""
    base = {key: value for key, value in data.items() if key not in _ABOUT_THE_PRESET}
    given = {key: value for key, value in measure.items() if value is not None}
    if "command" in given:
        base.pop("report", None)  # only the preset's own command is known to write that file
        base.pop("baseline_file", None)  # pruning with other settings would lose entries
    if isinstance(given.get("patterns"), dict):
        preset_patterns = base.get("patterns", {})
        if given["patterns"].keys() - preset_patterns.keys() - _COUNTS:
            base.pop("noise", None)  # the preset cannot vouch for a metric of the user's own
        given["patterns"] = preset_patterns | given["patterns"]
    return base | given


@cache
def preset(name: str) -> Measure:
    return Measure.model_validate(with_preset(name))


@cache
def presets_named_in(command: str) -> list[str]:
    """List the presets whose tool the command runs."""
    programs = {name: preset_data(name)["program"] for name in preset_names()}
    return tools_run_by(commands_started_by(command), programs)
