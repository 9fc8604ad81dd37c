"""Records where a run's recipe came from, so that a resume can tell what was edited."""

import os
from pathlib import Path
from typing import Any

from improve.files import within
from improve.git.repository import Repository
from improve.recipe.differences import digests
from improve.recipe.fields import as_list
from improve.recipe.load import Loaded, read_written
from improve.record.events import RecipeSource
from improve.runs.options import Options, PathLike

_STREAM_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")  # as of /dev/stdin, which may be a file


def source_of(
    repository: Repository, reference: PathLike, loaded: Loaded, options: Options
) -> RecipeSource | None:
    """Describe a new run's recipe. None if it is bundled, or is no file that can be read again."""
    path = repository.folder / reference
    if not loaded.written or not path.is_file() or str(path.parent) in _STREAM_FOLDERS:
        return None
    name = os.fspath(reference)
    if os.path.isabs(name) and within(path.parent, repository.root):  # the repository may be moved
        name = os.path.relpath(path.parent.resolve() / path.name, repository.folder)
    return RecipeSource(name, digests(loaded.written), _flags(options, loaded))


def current_digests(folder: Path, source: RecipeSource) -> dict[str, str]:
    """Read the recipe's files as they are now. `folder` is the run's."""
    return digests(read_written(folder / source.path))


def _flags(options: Options, loaded: Loaded) -> dict[str, Any]:
    flags = {
        "goal": options.goal,
        "focus": list(as_list(options.focus)) or None,
        # As a commit, since the branch may move.
        "changed_since": options.changed_since and loaded.recipe.changed_since,
        "worker": options.worker,
        "worker_command": options.worker_command,
        "model": options.model,
        "sandbox": options.sandbox,
        **options.limits,
    }
    return {name: value for name, value in flags.items() if value is not None}
