"""From a file or a bundled name to a validated recipe."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from improve.errors import UsageError, suggest
from improve.recipe.document import Document, Where, read_document
from improve.recipe.fields import Mistake, as_list
from improve.recipe.presets import bundled_recipes, own_recipes
from improve.recipe.schema import Recipe

_ACCUMULATING = ("guards", "protect")
_PLAIN_WORDS = {
    "missing": "this key is required",
    "string_type": "expected text here. Quote a value that starts with [ or { or contains ': '",
    "dict_type": "expected indented 'key: value' lines here",
    "model_type": "expected indented 'key: value' lines here",
    "int_from_float": "expected a whole number",
    "bool_parsing": "expected true or false",
    "string_too_short": "this cannot be empty",
}


@dataclass(frozen=True)
class Loaded:
    recipe: Recipe
    files: list[Path]  # the recipe's own file, then those that it extends
    note: str | None = None


def load(
    reference: str | os.PathLike[str], cwd: Path, overrides: Mapping[str, Any] | None = None
) -> Loaded:
    """Load a recipe. `overrides` replace its keys, and are reported as the flags that they come from."""
    path, note = _find(os.fspath(reference), cwd)
    return replace(from_document(read_document(path), overrides), note=note)


def from_document(first: Document, overrides: Mapping[str, Any] | None = None) -> Loaded:
    documents = _chain(first)
    data: dict[str, Any] = {}
    for document in reversed(documents):
        data = _merge(data, document.data)
    data.pop("extends", None)
    data["name"] = documents[0].data.get("name") or first.path.stem
    recipe = validate(data, documents, overrides or {})
    return Loaded(recipe, [document.path.resolve() for document in documents])


def validate(
    data: dict[str, Any],
    documents: list[Document],
    overrides: Mapping[str, Any],
    kind: type[Recipe] = Recipe,
) -> Recipe:
    try:
        return kind.model_validate(data | dict(overrides))
    except ValidationError as error:
        raise UsageError(_explain(error.errors()[0], documents, overrides)) from None


def revised(recipe: Recipe, overrides: Mapping[str, Any]) -> Recipe:
    return validate(recipe.as_data(), [], overrides, type(recipe))


def _find(reference: str, cwd: Path) -> tuple[Path, str | None]:
    path = Path(reference) if cwd == Path.cwd() else cwd / reference
    bundled = bundled_recipes()
    if path.exists() and not path.is_dir():
        return path, None
    if reference in bundled:
        own = cwd / "recipes" / f"{reference}.yaml"
        unused = (
            f"Using the bundled {reference} recipe. For your own, name the file: recipes/{own.name}"
        )
        return bundled[reference], unused if own.is_file() and not own.samefile(
            bundled[reference]
        ) else None
    if path.is_dir():
        raise UsageError(
            f"{reference} is a folder. Name a recipe file, or one of `improve recipes`."
        )
    if Path(reference) == Path("recipes", f"{path.stem}.yaml") and path.stem in bundled:
        return bundled[
            path.stem
        ], f"There is no {reference} here, so the bundled {path.stem} recipe is used."
    raise UsageError(
        f"There is no recipe '{reference}'. {suggest(reference, [*bundled, *own_recipes(cwd)])}"
    )


def _chain(document: Document) -> list[Document]:
    chain = [document]
    while (parent := document.data.get("extends")) is not None:
        place = f"{document.path}:{document.lines[('extends',)]}: extends:"
        if not isinstance(parent, str):
            raise UsageError(f"{place} expected one bundled name or one path.")
        bundled = bundled_recipes()
        path = bundled.get(parent, document.path.parent / parent)
        if not os.path.isfile(path):
            raise UsageError(f"{place} there is no recipe '{parent}'. {suggest(parent, bundled)}")
        if any(path.resolve() == seen.path.resolve() for seen in chain):
            raise UsageError(f"{place} '{parent}' leads back to this recipe. Break the circle.")
        chain.append(document := read_document(path))
    return chain


def _merge(parent: dict[str, Any], child: dict[str, Any], top: bool = True) -> dict[str, Any]:
    merged = dict(parent)
    for key, value in child.items():
        inherited = parent.get(key)
        if top and key == "measure" and isinstance(inherited, str):
            inherited = {"preset": inherited}
        if top and key in _ACCUMULATING:
            merged[key] = [*as_list(inherited or []), *as_list(value or [])]
        elif (
            isinstance(value, dict)
            and isinstance(inherited, dict)
            and not _other_worker(inherited, value)
        ):
            merged[key] = _merge(inherited, value, top=False)
        else:
            merged[key] = value
    return merged


def _other_worker(inherited: dict[str, Any], value: dict[str, Any]) -> bool:
    """One worker's options make no sense for another."""
    names = [spec.get("use") for spec in (inherited, value)]
    return bool({"use", "command"} & value.keys()) and names[0] != names[1]


def in_plain_words(error: ErrorDetails, own_words: Mapping[str, str] | None = None) -> str:
    known = (own_words or {}).get(error["type"]) or _PLAIN_WORDS.get(error["type"])
    message = str(
        error.get("ctx", {}).get("error")
        or known
        or error["msg"].replace("Input should be", "expected")
    )
    return message if message.endswith((".", "?")) else f"{message}."


def _explain(error: ErrorDetails, documents: list[Document], overrides: Mapping[str, Any]) -> str:
    where: Where = tuple(part for part in error["loc"] if part != "[key]")
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        where += cause.where
    message = in_plain_words(error)
    if where and where[0] in overrides:
        return f"--{str(where[0]).replace('_', '-')}: {message}"
    keys = ".".join(part for part in where if isinstance(part, str) and part != "metric")
    return f"{_place(where, documents)}: {keys + ': ' if keys else ''}{message}"


def _place(where: Where, documents: list[Document]) -> str:
    """The file and line that come closest to a key."""
    if len(where) > 1 and where[0] in _ACCUMULATING and isinstance(index := where[1], int):
        for document in reversed(documents):
            if index < (own := len(as_list(document.data.get(str(where[0])) or []))):
                documents, where = [document], (where[0], index, *where[2:])
                break
            index -= own

    def reach(document: Document) -> tuple[int, int]:
        found: Where = ()
        for part in where:
            if (
                *found,
                part,
            ) in document.lines:  # a single value that stands for a list has no index
                found += (part,)
        return len(found), document.lines[found]

    document = max(documents, key=lambda document: reach(document)[0])
    return f"{document.path}:{reach(document)[1]}"
