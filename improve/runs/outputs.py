"""The files that a run writes in the user's checkout: its state, its log and its report."""

import os
from collections.abc import Sequence
from pathlib import Path

from improve.errors import ImproveError, UsageError
from improve.files import within
from improve.git.repository import Repository
from improve.record import tsv
from improve.record.journal import STATE
from improve.runs.options import Options, PathLike


def own_files(repository: Repository, *named: PathLike | None) -> list[str]:
    """From the repository's root. They are no part of the user's work, nor of a worker's."""
    names = filter(None, (STATE, tsv.DEFAULT_NAME, *named))
    return [path for name in names if (path := within(repository.folder / name, repository.root))]


def check_outputs(cwd: Path, log: str, options: Options, recipe_files: Sequence[Path] = ()) -> None:
    for flag, name in (("--log", log), ("--report", options.report)):
        if name and not _can_write(cwd / name):
            raise ImproveError(f"{cwd / name} cannot be written. Name another file with {flag}.")
    if options.report and (cwd / options.report).resolve() in {
        (cwd / log).resolve(),
        *recipe_files,
    }:
        raise UsageError(
            f"--report would overwrite {options.report}, which the run needs. Name another file."
        )
    tsv.check(cwd / log)


def _can_write(path: Path) -> bool:
    if path.exists():
        return not path.is_dir() and os.access(path, os.W_OK)
    nearest = next(place for place in path.parents if place.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def write_report(path: Path, report: str) -> None:
    """Into the file, never in its place: it may be a link, or a device such as /dev/stdout."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(report, encoding="utf-8")
