"""Builds a recipe file's JSON Schema: the models' own, plus the short forms that loading takes."""

from typing import Any

from improve.recipe.presets import preset_names
from improve.recipe.schema import Recipe
from improve.recipe.worker import WORKER_OPTIONS


def json_schema() -> dict[str, Any]:
    schema = Recipe.model_json_schema()
    sections = schema["$defs"]
    # A preset or an extended recipe may supply these.
    del sections["Measure"]["required"], sections["Capture"]["required"]
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["extends"]}]
    schema["properties"]["extends"] = {
        "type": "string",
        "description": "A bundled recipe's name, or a relative path.",
    }
    sections["Measure"]["properties"]["preset"]["enum"] = preset_names()
    schema["properties"]["env"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    short_forms = {
        "Measure": {"enum": preset_names()},
        "WorkerSpec": {"enum": list(WORKER_OPTIONS)},
    }
    for name in ("Measure", "WorkerSpec", "Capture", "Sign", "Guard"):
        sections[name] = {"anyOf": [short_forms.get(name, {"type": "string"}), sections[name]]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "improve recipe",
    }
