"""Loads and validates a recipe, from a file or a bundled name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from improve.errors import UsageError, suggest
from improve.project.folder import ProjectFolder
from improve.project.settings import table_in, texts_in
from improve.recipe.benchmark import with_commands
from improve.recipe.document import Document, Where, read_document
from improve.recipe.fields import Mistake, as_list
from improve.recipe.measure import Measure
from improve.recipe.merge import ACCUMULATING, merge
from improve.recipe.own_presets import OwnPreset, read_own_presets, with_own_presets
from improve.recipe.presets import BUNDLED, bundled_presets, bundled_recipes, own_recipes
from improve.recipe.schema import Recipe
from improve.text import listing

# A recipe that neither follows the project nor has gates starts sooner without these.
if TYPE_CHECKING:
    from improve.project.facts import Project
    from improve.recipe.follow import JobRequest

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
    """A recipe, and the files that it came from."""

    recipe: Recipe
    files: list[Path]  # the recipe's own file, then those that it extends and its own presets
    notes: Sequence[str] = ()  # for the user
    written: dict[str, Any] = field(default_factory=dict)  # see `read_written`
    variables: dict[str, str] = field(default_factory=dict)  # that were written into it


def load(
    reference: str | os.PathLike[str],
    cwd: Path,
    overrides: Mapping[str, Any] | None = None,
    folder: ProjectFolder | None = None,
) -> Loaded:
    """Loads a recipe. `overrides` replace its keys, and their mistakes are reported as flags.

    It follows the project in `cwd`, unless it is given another folder.
    """
    path, note = _find(os.fspath(reference), cwd)
    loaded = from_document(read_document(path), folder or ProjectFolder(cwd), overrides)
    return replace(loaded, notes=[note, *loaded.notes]) if note else loaded


def load_bundled(name: str, project: "Project | None" = None) -> Loaded:
    """Loads a bundled recipe for a project. Without one, as it is for an empty folder."""
    from improve.project.facts import Project

    return from_document(read_document(bundled_recipes()[name]), project or Project.empty())


def read_written(path: Path) -> dict[str, Any]:
    """Reads the keys that the user's own files give a recipe, as they are typed there.

    That leaves out defaults, bundled recipes and presets, and all that follows the project.
    """
    chain = _chain(read_document(path))
    return _written_keys(chain, _own_presets(chain))


def from_document(
    first: Document, project: "Project | ProjectFolder", overrides: Mapping[str, Any] | None = None
) -> Loaded:
    written = _chain(first)
    own = _own_presets(written)
    written_keys = _written_keys(written, own)
    for preset in own.values():
        _vet(preset)
    filled = with_commands(written, _merged(written))
    documents, notes = filled.documents, filled.notes
    if asking := next((it for it in written if it.data.get("follows") is not None), None):
        project = _as_a_project(project)
        documents, notes = _followed(documents, asking, project, own, overrides or {})
    data = with_own_presets(_merged(documents), own)
    for key in ("extends", "follows"):
        data.pop(key, None)
    data["name"] = first.data.get("name") or first.path.stem
    recipe = validate(data, documents, overrides or {})
    if recipe.gates or recipe.format:
        from improve.recipe.follow.gates import gate_keys

        project = _as_a_project(project)
        noted = project.unreadable
        keys = gate_keys(recipe, project, written=_merged(written))
        if unreadable := [name for name in project.unreadable if name not in noted]:
            notes.append(f"These files do not parse, so they give no gate: {listing(unreadable)}.")
        recipe = validate(merge(data, keys), documents, overrides or {})
    files = [*written, *(preset.document for preset in own.values())]
    paths = [document.path.resolve() for document in files]
    return Loaded(recipe, paths, notes, written_keys, filled.variables)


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


def with_gates(recipe: Recipe, folder: ProjectFolder) -> Recipe:
    """Add the project's formatters, linters and type checkers to a recipe that has no file."""
    from improve.recipe.follow.gates import gate_keys

    gated = revised(recipe, {"gates": True})
    keys = gate_keys(gated, _as_a_project(folder), written={})
    return validate(merge(gated.as_data(), keys), [], {}, type(recipe))


def _find(reference: str, cwd: Path) -> tuple[Path, str | None]:
    """Returns a recipe's file, and a note if the user may have meant another."""
    path = Path(reference) if cwd == Path.cwd() else cwd / reference
    bundled = bundled_recipes()
    if path.exists() and not path.is_dir():
        return path, None
    if reference in bundled:
        own = cwd / "recipes" / f"{reference}.yaml"
        note = None
        if own.is_file() and not own.samefile(bundled[reference]):
            note = (
                f"Using the bundled {reference} recipe, which has no sandbox unless you ask. "
                f"For your own, name the file: recipes/{own.name}"
            )
        return bundled[reference], note
    if path.is_dir():
        raise UsageError(
            f"{reference} is a folder. Name a recipe file, or one of `improve recipes`."
        )
    if Path(reference) == Path("recipes", f"{path.stem}.yaml") and path.stem in bundled:
        note = f"There is no {reference} here, so the bundled {path.stem} recipe is used."
        return bundled[path.stem], note
    known = [*bundled, *own_recipes(cwd)]
    raise UsageError(f"There is no recipe '{reference}'. {suggest(reference, known)}")


def _chain(document: Document) -> list[Document]:
    """Lists a document, the one that it extends, and so on."""
    chain = [document]
    while document.data.get("extends") is not None:
        parent = document.data["extends"]
        place = f"{document.path}:{document.lines[('extends',)]}: extends:"
        if not isinstance(parent, str):
            raise UsageError(f"{place} expected one bundled name or one path.")
        bundled = bundled_recipes()
        path = bundled.get(parent, document.path.parent / parent)
        if not os.path.isfile(path):
            raise UsageError(f"{place} there is no recipe '{parent}'. {suggest(parent, bundled)}")
        if any(path.resolve() == seen.path.resolve() for seen in chain):
            raise UsageError(f"{place} '{parent}' leads back to this recipe. Break the circle.")
        document = read_document(path)
        chain.append(document)
    return chain


def _own_presets(chain: list[Document]) -> dict[str, OwnPreset]:
    return {name: it for document in chain for name, it in read_own_presets(document).items()}


def _written_keys(chain: list[Document], presets: dict[str, OwnPreset]) -> dict[str, Any]:
    own = [document for document in chain if document.path.parent != BUNDLED]
    if not own:
        return {}
    data = _merged(own) | {"extends": own[-1].data.get("extends")}  # a bundled name, if any
    return {key: _with_contents(it, presets) for key, it in data.items() if it is not None}


def _with_contents(value: Any, presets: dict[str, OwnPreset]) -> Any:
    """Copy a value, with the keys of each of these presets in place of its path."""
    if isinstance(value, dict):
        return {key: _with_contents(item, presets) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_contents(item, presets) for item in value]
    return _with_contents(presets[value].document.data, {}) if value in presets else value


def _as_a_project(project: "Project | ProjectFolder") -> "Project":
    from improve.project.facts import Project

    return project if isinstance(project, Project) else Project(project)


def _followed(
    documents: list[Document],
    asking: Document,
    project: "Project",
    own: dict[str, OwnPreset],
    overrides: Mapping[str, Any],
) -> tuple[list[Document], list[str]]:
    """Add the keys that `follows` stands for, as if the last document extended them."""
    from improve.recipe.follow import JOBS, follow

    job = asking.data["follows"]
    line = asking.lines[("follows",)]
    if not isinstance(job, str) or job not in JOBS:
        raise UsageError(
            f"{asking.path}:{line}: follows: there is no job '{job}'. {suggest(str(job), JOBS)}"
        )
    presets = bundled_presets()
    presets |= {name: it.data for name, it in own.items()}
    followed = follow(_request(job, _merged(documents) | dict(overrides)), project, presets)

    documents = [_with_hint(it, followed.hint) if it is asking else it for it in documents]
    return [*documents, Document(asking.path, followed.keys, {(): line})], followed.notes


def _request(job: str, data: dict[str, Any]) -> "JobRequest":
    """Pick what bears on the choice of a tool from a recipe's data, which is not yet validated."""
    from improve.recipe.follow import JobRequest

    written = data.get("measure")
    measure = {"preset": written} if isinstance(written, str) else table_in(written)
    variables = {name: str(value) for name, value in table_in(data.get("env")).items()}
    return JobRequest(
        job,
        preset="".join(texts_in(measure.get("preset"))) or None,
        command="".join(texts_in(measure.get("command"))) or None,
        variables={**os.environ, **variables},
        is_for_changed_lines=data.get("changed_since") is not None,
    )


def _with_hint(document: Document, hint: str) -> Document:
    prompt = document.data.get("prompt")
    if not hint or not isinstance(prompt, str):
        return document
    return replace(document, data=document.data | {"prompt": f"{prompt.rstrip()}\n{hint}"})


def _vet(preset: OwnPreset) -> None:
    """Refuse a mistake in a project's preset, with its place in that file."""
    from improve.recipe.follow import FollowedPreset

    try:
        Measure.model_validate(preset.written_out({}))
        if "recipes" in preset.data:
            FollowedPreset.model_validate(preset.data)
    except ValidationError as error:
        raise UsageError(_explain(error.errors()[0], [preset.document], {})) from None


def _merged(documents: list[Document]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for document in reversed(documents):
        data = merge(data, document.data)
    return data


def in_plain_words(error: ErrorDetails, own_words: Mapping[str, str] | None = None) -> str:
    """Words a validation error for the user. `own_words` are messages by pydantic's error type."""
    plain_words = {**_PLAIN_WORDS, **(own_words or {})}
    if cause := error.get("ctx", {}).get("error"):
        message = str(cause)
    elif error["type"] in plain_words:
        message = plain_words[error["type"]]
    else:
        message = error["msg"].replace("Input should be", "expected")
    return message if message.endswith((".", "?")) else f"{message}."


def _explain(error: ErrorDetails, documents: list[Document], overrides: Mapping[str, Any]) -> str:
    where: Where = tuple(part for part in error["loc"] if part != "[key]")
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        where += cause.where
    message = in_plain_words(error)
    if where and where[0] in overrides:
        flag = str(where[0]).replace("_", "-")
        return f"--{flag}: {message}"
    keys = ".".join(part for part in where if isinstance(part, str) and part != "metric")
    if keys:
        message = f"{keys}: {message}"
    return f"{_place(where, documents)}: {message}"


def _place(where: Where, documents: list[Document]) -> str:
    """The file and line that come closest to a key."""
    match where:
        case (str(key), int(index), *rest) if key in ACCUMULATING:
            # The list was joined from all the documents, so find the one with this item.
            for document in reversed(documents):
                length = len(as_list(document.data.get(key) or []))
                if index < length:
                    return _closest_line((key, index, *rest), [document])
                index -= length
    return _closest_line(where, documents)


def _closest_line(where: Where, documents: list[Document]) -> str:
    document = max(documents, key=lambda document: len(_written_part(where, document)))
    return f"{document.path}:{document.lines[_written_part(where, document)]}"


def _written_part(where: Where, document: Document) -> Where:
    """As much of a key's path as a document has. A value that stands for a list has no index."""
    found: Where = ()
    for part in where:
        longer = (*found, part)
        if longer in document.lines:
            found = longer
    return found
