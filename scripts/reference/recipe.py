"""The recipe reference.

A description in the schema may end with "Default: ...", which replaces the field's own default.
"""

from collections.abc import Iterator
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic.fields import FieldInfo

from improve.recipe import fields
from improve.recipe.json_schema import json_schema
from improve.recipe.load import load_bundled
from improve.recipe.presets import bundled_recipes, preset, preset_data, preset_names
from improve.recipe.schema import Recipe
from improve.recipe.worker import WORKER_OPTIONS
from improve.text import duration
from scripts.reference.markdown import codes, document, link, prose, table

Headings = dict[type[fields.Section], str]
_TYPE_NAMES: list[tuple[Any, str]] = [
    (fields.Command, "command"),
    (fields.Duration, "duration"),
    (fields.Glob, "glob"),
    (fields.MetricName, "metric"),
    (fields.MinDeltaField, "number or percentage"),
    (fields.Pattern, "pattern"),
    (fields.VariableName, "variable"),
    (bool, "boolean"),
    (float, "number"),
    (int, "integer"),
]
_INTRODUCTION = """\
[Your own metric](../own-metric.md) explains how to write a recipe.
A single value may stand for a list. \
A duration is seconds, or has
units: `90`, `10m`, `1h 30m`. A glob has gitignore syntax, and a pattern that of the
[regex](https://pypi.org/project/regex/) module."""


def page() -> str:
    headings = {Recipe: "Keys"} | _headings(Recipe, "", {})
    blocks = [
        _INTRODUCTION,
        *(block for section in headings for block in _section(section, headings)),
        "## Options by worker",
        "Every worker takes `timeout` and `attempts`. A `command` worker takes no more.",
        table(
            ["`use`", "Also takes"],
            [(f"`{use}`", codes(sorted(more))) for use, more in WORKER_OPTIONS.items()],
        ),
        "## Bundled recipes",
        "[Recipe files](recipe-files.md#bundled-recipes) says what each needs.",
        table(["Recipe", "Goal", "Workers", "Does"], map(_bundled, bundled_recipes())),
        "## Presets",
        "[Reading a tool's output](measuring.md#presets) gives their limits, "
        "and the versions they were run with.",
        table(["Preset", "Metrics", "Reads"], map(_preset, preset_names())),
    ]
    return document("Recipe reference", "the descriptions in improve/recipe/ and recipes/", blocks)


def _keys(section: type[fields.Section]) -> Iterator[tuple[str, Any, FieldInfo]]:
    """Yield each key of a section, with its type and its field."""
    # pydantic's own copies of the types have lost the aliases that name them.
    hints = get_type_hints(section, include_extras=True)
    for name, field in section.model_fields.items():
        yield field.alias or name, hints[name], field


def _sections_in(hint: Any) -> list[type[fields.Section]]:
    if get_origin(hint) is None:
        return [hint] if isinstance(hint, type) and issubclass(hint, fields.Section) else []
    return [section for part in get_args(hint) for section in _sections_in(part)]


def _headings(section: type[fields.Section], path: str, found: Headings) -> Headings:
    """Name each section below this one for the first key that holds it."""
    for key, hint, _ in _keys(section):
        for below in _sections_in(hint):
            if below not in found:
                is_mapping = get_origin(hint) is dict
                found[below] = f"{path}{key}.NAME" if is_mapping else f"{path}{key}"
                _headings(below, f"{found[below]}.", found)
    return found


def _section(section: type[fields.Section], headings: Headings) -> Iterator[str]:
    yield f"## {headings[section]}"
    yield prose(" ".join((section.__doc__ or "").split()))
    short = section.expand("")
    if isinstance(short, dict):
        yield f"Text alone stands for {codes(short)}."
    rows = [_key(key, hint, field, headings) for key, hint, field in _keys(section)]
    if section is Recipe:  # loading takes these keys away before the model sees them
        keys = {key for key, _, _ in _keys(Recipe)}
        more = {key: about for key, about in json_schema()["properties"].items() if key not in keys}
        rows += [
            (f"`{key}`", "text", "", prose(about["description"])) for key, about in more.items()
        ]
    yield table(["Key", "Type", "Default", "Meaning"], rows)


def _key(key: str, hint: Any, field: FieldInfo, headings: Headings) -> tuple[str, str, str, str]:
    meaning, _, default = (field.description or "").partition("Default: ")
    if not meaning:
        raise SystemExit(f"The recipe key '{key}' needs a description in the schema.")
    extra = field.json_schema_extra
    choices = extra.get("enum") if isinstance(extra, dict) else None
    kind = f"one of {codes(choices)}" if isinstance(choices, list) else _type(hint, headings)
    default = prose(default.removesuffix(".")) or _default(field, kind)
    return f"`{key}`", kind, default, prose(meaning)


def _default(field: FieldInfo, kind: str) -> str:
    if field.is_required():
        return "**required**"
    if field.default in (None, "", [], {}):
        return ""
    shown = duration(field.default) if kind == "duration" else str(field.default).lower()
    return f"`{shown}`"


def _type(hint: Any, headings: Headings) -> str:
    for known, name in _TYPE_NAMES:
        if hint == known:
            return name
    origin = get_origin(hint)
    parts = [part for part in get_args(hint) if part is not NoneType]
    if origin is None:
        return link(headings[hint], headings[hint]) if _sections_in(hint) else "text"
    if origin is Annotated:
        return _type(parts[0], headings)
    if origin is Literal:
        return f"one of {codes(parts)}"
    inner = [_type(part, headings) for part in parts]
    if origin is list:
        return f"list of {inner[0].removeprefix('one of ')}"
    return " → ".join(inner) if origin is dict else " or ".join(inner)


def _bundled(name: str) -> tuple[str, ...]:
    recipe = load_bundled(name).recipe
    return (
        f"`{name}`",
        f"`{recipe.goal}`",
        codes(worker.name for worker in recipe.worker),
        prose(recipe.description),
    )


def _preset(name: str) -> tuple[str, ...]:
    return f"`{name}`", codes(preset(name).metrics), prose(preset_data(name)["description"])
