"""Finds what was edited in a run's recipe, and how much of that a resume can take.

An edit is a difference between the user's own files, then and now. Flags, the project, the
environment and a newer improve also change what a recipe loads as, and none of them counts.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from improve.errors import ImproveError, describe
from improve.git.repository import Repository
from improve.recipe.differences import PROMPT_KEYS, SAFE_KEYS, differing_keys, top_key, top_keys
from improve.recipe.schema import Recipe
from improve.record.events import RecipeSource
from improve.record.history import History
from improve.runs.options import Options
from improve.runs.outputs import recipe_files
from improve.runs.recipe_source import current_digests

_WHO_WORKS = ("worker", "worker.use", "worker.command")
# The keys that a flag stands in for, where there is more to it than the key of the flag's name.
_KEYS_OF_FLAGS = {
    "worker": _WHO_WORKS,
    "worker_command": _WHO_WORKS,
    "model": (*_WHO_WORKS, "worker.model"),
}
_NOT_IN_A_LOADED_RECIPE = ("extends", "follows")


@dataclass(frozen=True)
class RecipeEdit:
    """What has become of a run's recipe file. By default, nothing."""

    taken: dict[str, Any] = field(default_factory=dict)  # by key. None is a key's default
    measuring: list[str] = field(default_factory=list)  # keys that only a new run can take
    withheld: list[str] = field(default_factory=list)  # prompt keys that may be meant for those
    doubtful: list[str] = field(default_factory=list)  # keys that a worker may have edited
    source: RecipeSource | None = None  # to compare with from here on
    files: list[str] = field(default_factory=list)  # that the recipe now has, in the repository
    flags: dict[str, Any] = field(default_factory=dict)  # for a new run of the edited recipe
    problem: str = ""  # why the file cannot be used

    @property
    def keys(self) -> list[str]:
        return [*self.taken, *self.measuring, *self.withheld, *self.doubtful]


def find_edit(repository: Repository, history: History, limits: dict[str, Any]) -> RecipeEdit:
    """Compare the recipe's files with what the run knows of them. `limits` are the resume's flags.

    A file that cannot be used is no reason to refuse, since the run has its recipe stored.
    """
    if history.source is None:
        return RecipeEdit()
    source = replace(history.source, flags=history.source.flags | limits)
    try:
        if not (repository.folder / source.path).is_file():
            return RecipeEdit(source=source, problem=f"{source.path} is no longer there.")
        return _compare(repository, history, source, limits)
    except (ImproveError, OSError) as error:
        return RecipeEdit(source=source, problem=describe(error))


def _compare(
    repository: Repository, history: History, source: RecipeSource, limits: dict[str, Any]
) -> RecipeEdit:
    now = current_digests(repository.folder, source)
    edited = differing_keys(source.digests, now)
    if not edited:
        return RecipeEdit(source=source)

    flags = _flags_in_force(history, now) | limits
    options = Options(**flags, base=history.head)
    loaded = options.load(Path(repository.folder, source.path), repository.folder)

    changed = _with_an_effect(top_keys(edited), history, loaded.recipe)
    doubtful = [key for key in _doubtful(edited, now, history) if key in changed]
    trusted = [key for key in changed if key not in doubtful]
    measuring = [key for key in trusted if key not in SAFE_KEYS]
    withheld = [key for key in trusted if key in PROMPT_KEYS] if measuring else []
    left = [*measuring, *withheld, *doubtful]
    data = loaded.recipe.as_data()
    taken = {key: data.get(key) for key in changed if key not in left and key not in limits}

    # What is not taken is still an edit at the next resume.
    settled = [key for key in edited if top_key(key) not in left]
    known = {key: digest for key, digest in source.digests.items() if key not in settled}
    known |= {key: now[key] for key in settled if key in now}
    source = replace(source, digests=known)
    files = recipe_files(repository, loaded)
    return RecipeEdit(taken, measuring, withheld, doubtful, source, files, flags)


def _flags_in_force(history: History, now: dict[str, str]) -> dict[str, Any]:
    """Give the earlier flags, but for those whose keys say something new since they were given.

    So an edit wins over a flag for as long as the edit is there, and no longer.
    """
    flags = {}
    for flag, then in history.flag_sources.items():
        edited = differing_keys(then.digests, now)
        written_anew = [key for key in edited if key in now]  # a removed key leaves its flag
        if flag in _KEYS_OF_FLAGS:
            is_replaced = any(key in written_anew for key in _KEYS_OF_FLAGS[flag])
        else:
            is_replaced = flag in top_keys(written_anew)
        if not is_replaced:
            flags[flag] = then.flags[flag]
    return flags


def _with_an_effect(keys: list[str], history: History, recipe: Recipe) -> list[str]:
    """Leave out the keys that say what the run has already, as `30m` does in place of `1800`."""
    current = history.recipe.model_copy(update={"worker": history.workers})
    differing = differing_keys(current.as_data(), recipe.as_data())
    return [key for key in keys if key in differing or key in _NOT_IN_A_LOADED_RECIPE]


def _doubtful(edited: list[str], now: dict[str, str], history: History) -> list[str]:
    """A worker in the checkout can reach the recipe, so only edits after the ending count."""
    if not history.started.in_place:
        return []
    summary = history.ended.summary if history.ended else None
    if summary is None or summary.recipe_digests is None:
        return top_keys(edited)
    since_the_end = differing_keys(summary.recipe_digests, now)
    return top_keys(key for key in edited if key not in since_the_end)
