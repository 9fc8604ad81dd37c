"""How the keys of a recipe or a preset combine with those that it extends."""

from typing import Any

from improve.recipe.fields import as_list

ACCUMULATING = ("guards", "protect", "tools")


def merge(parent: dict[str, Any], child: dict[str, Any], top: bool = True) -> dict[str, Any]:
    merged = dict(parent)
    for key, value in child.items():
        inherited = parent.get(key)
        if top and key == "measure" and isinstance(inherited, str):
            inherited = {"preset": inherited}
        if top and key in ACCUMULATING:
            merged[key] = [*as_list(inherited or []), *as_list(value or [])]
        elif top and key == "coverage" and _names_its_own_run(value):
            merged[key] = value
        elif (
            isinstance(value, dict)
            and isinstance(inherited, dict)
            and not _other_worker(inherited, value)
        ):
            merged[key] = merge(inherited, value, top=False)
        else:
            merged[key] = value
    return merged


def _names_its_own_run(value: Any) -> bool:
    """Whether a measure has a command or a preset, which the inherited patterns may not fit."""
    return isinstance(value, dict) and ("command" in value or "preset" in value)


def _other_worker(inherited: dict[str, Any], value: dict[str, Any]) -> bool:
    """Whether `value` names another worker, for which the inherited options make no sense."""
    names_a_worker = "use" in value or "command" in value
    return names_a_worker and value.get("use") != inherited.get("use")
