"""A run's files in the user's checkout: its state, its log, its report and its recipe."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from improve.errors import ImproveError, UsageError
from improve.files import within
from improve.git.repository import Repository
from improve.recipe.load import Loaded
from improve.record import tsv
from improve.record.run_folders import STATE
from improve.runs.options import Options, PathLike


def own_files(repository: Repository, *named: PathLike | None) -> list[str]:
    """List the files that we write, which are no part of the user's work or of a worker's."""
    names = [STATE, tsv.DEFAULT_NAME, *named]
    return _in_repository(repository, [repository.folder / name for name in names if name])


def recipe_files(repository: Repository, loaded: Loaded) -> list[str]:
    """List the repository's files that a recipe was loaded from. No worker may edit them."""
    return _in_repository(repository, loaded.files)


def check_outputs(cwd: Path, log: str, options: Options, needed: Sequence[Path] = ()) -> None:
    """Refuse a log or a report that cannot be written, or that would replace a file in `needed`."""
    for flag, name in (("--log", log), ("--report", options.report)):
        if name and not _can_write(cwd / name):
            raise ImproveError(f"{cwd / name} cannot be written. Name another file with {flag}.")
    if options.report and (cwd / options.report).resolve() in {(cwd / log).resolve(), *needed}:
        raise UsageError(
            f"--report would overwrite {options.report}, which the run needs. Name another file."
        )
    tsv.check(cwd / log)


def write_report(path: Path, report: str) -> None:
    """Write into the file, never in its place: it may be a link, or a device like /dev/stdout."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(report, encoding="utf-8")


def _in_repository(repository: Repository, paths: Iterable[Path]) -> list[str]:
    """Give those of the paths that lie in the repository, from its root."""
    relative = (within(path, repository.root) for path in paths)
    return [path for path in relative if path]


def _can_write(path: Path) -> bool:
    if path.exists():
        return not path.is_dir() and os.access(path, os.W_OK)
    nearest = next(place for place in path.parents if place.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)
