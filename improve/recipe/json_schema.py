"""Builds a recipe file's JSON Schema: the models' own, plus the short forms that loading takes."""

from typing import Any

from improve.recipe.follow import JOBS
from improve.recipe.presets import preset_names
from improve.recipe.schema import Recipe
from improve.recipe.worker import WORKER_OPTIONS


def json_schema() -> dict[str, Any]:
    schema = Recipe.model_json_schema()
    sections = schema["$defs"]
    # A preset or an extended recipe may supply these.
    del sections["Measure"]["required"], sections["Capture"]["required"]
    either = [schema.pop("required"), ["extends"], ["follows"]]
    schema["anyOf"] = [{"required": keys} for keys in either]
    schema["properties"]["extends"] = {
        "type": "string",
        "description": "A bundled recipe's name, or a relative path.",
    }
    schema["properties"]["follows"] = {
        "enum": list(JOBS),
        "description": "A job. The project's own tool for it supplies `measure`, "
        "and the keys that go with that tool.",
    }
    preset = {"anyOf": [{"enum": preset_names()}, {"type": "string", "pattern": r"/|\.ya?ml$"}]}
    sections["Measure"]["properties"]["preset"] |= preset
    schema["properties"]["env"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    short_forms = {
        "Measure": preset,
        "WorkerSpec": {"enum": list(WORKER_OPTIONS)},
        "SandboxSpec": {"type": "boolean"},
    }
    for name in ("Measure", "WorkerSpec", "Capture", "Sign", "Guard", "Formatter", "SandboxSpec"):
        sections[name] = {"anyOf": [short_forms.get(name, {"type": "string"}), sections[name]]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "improve recipe",
    }
