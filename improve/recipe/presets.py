"""Bundled data: recipes, and presets that know how to read one tool each."""

from functools import cache
from pathlib import Path
from typing import Any

import regex
import yaml

from improve.errors import suggest
from improve.recipe.fields import Mistake
from improve.recipe.measure import Measure

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the folder inside the package; a checkout has it beside the package.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent / "recipes"
_ABOUT_THE_PRESET = ("description", "program", "settings")


_COUNTS = {
    "coverage",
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
    """The project's, as they are named from `folder`."""
    return [f"recipes/{path.name}" for path in sorted((folder / "recipes").glob("*.y*ml"))]


def preset_names() -> list[str]:
    return sorted(path.stem for path in (BUNDLED / "presets").glob("*.yaml"))


@cache
def preset_data(name: str) -> dict[str, Any]:
    """Every run reads them all, so not with the forgiving parser for people's recipes, which is many times slower."""
    loader = getattr(
        yaml, "CBaseLoader", yaml.BaseLoader
    )  # which makes only text, lists and mappings
    return dict(yaml.load((BUNDLED / "presets" / f"{name}.yaml").read_bytes(), loader))


def with_preset(measure: Any) -> Any:
    """A measure section filled in from its preset. A bare name stands for the preset alone."""
    if isinstance(measure, str):
        if measure not in preset_names():
            raise ValueError(
                f"expected the keys 'command' and 'patterns', or a preset's name. {suggest(measure, preset_names())}"
            )
        measure = {"preset": measure}
    if not isinstance(measure, dict) or measure.get("preset") is None:
        return measure
    if (name := str(measure["preset"])) not in preset_names():
        raise Mistake(f"unknown preset '{name}'. {suggest(name, preset_names())}", "preset")
    base = {key: value for key, value in preset_data(name).items() if key not in _ABOUT_THE_PRESET}
    given = {key: value for key, value in measure.items() if value is not None}
    if (
        isinstance(given.get("patterns"), dict)
        and given["patterns"].keys() - base.get("patterns", {}).keys() - _COUNTS
    ):
        base.pop("noise", None)  # the preset cannot vouch for a metric of the user's own
    if "command" in given:
        base.pop(
            "report", None
        )  # it names a file that only the preset's own command is known to write
    if isinstance(given.get("patterns"), dict):
        given["patterns"] = base.get("patterns", {}) | given["patterns"]
    return base | given


@cache
def preset(name: str) -> Measure:
    return Measure.model_validate(with_preset(name))


@cache
def presets_named_in(command: str) -> list[str]:
    """The presets whose tool the command runs."""
    return [
        name
        for name in preset_names()
        if regex.search(
            rf"(?<![\w.=-])(?:{preset_data(name)['program']})(?![\w./-])", command, timeout=5
        )
    ]
