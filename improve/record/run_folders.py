"""Where runs are stored, and how one is found."""

import json
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from improve.errors import ImproveError, suggest
from improve.files import write_whole
from improve.git.repository import Repository

STATE = ".improve"
JOURNAL = "journal.jsonl"


def started_in(folder: Path) -> Path:
    """Give the folder in which a run was started, from that of its journal."""
    return folder.parents[2]


def last_active(folder: Path) -> float:
    """Give the time at which a run last recorded anything."""
    return (folder / JOURNAL).stat().st_mtime


def state_folder(where: Path) -> Path:
    """Give our folder under `where`, which git is told to ignore."""
    ignore = where / STATE / ".gitignore"
    if not ignore.exists():
        write_whole(ignore, "*\n")
    return ignore.parent


def runs(where: Path, pattern: str = "*") -> list[Path]:
    """List the runs started in `where`, or else in the nearest folder above it; oldest first."""
    for place in _here_and_above(where):
        if folders := _runs_started_in(place, pattern):
            return sorted(folders, key=_started_at)
    return []


def latest_in_checkout(where: Path) -> Path | None:
    """Find the latest run of any folder. It looks into each, so ask `runs` first."""
    folders = [folder for place in _tracked_folders(where) for folder in _runs_started_in(place)]
    return max(folders, key=_started_at, default=None)


def where_to_look(where: Path, run: str | None) -> Path:
    """Give the folder in which the run or plan `run` was started, or else `where`."""
    if run is None:
        return where
    name = run.removeprefix("improve/")
    for place in chain(_here_and_above(where), _tracked_folders(where)):
        if any(os.path.isdir(place / STATE / kind / name) for kind in ("runs", "plans")):
            return place
    return where


def _runs_started_in(place: Path, pattern: str = "*") -> list[Path]:
    journals = (place / STATE / "runs").glob(f"{pattern}/{JOURNAL}")
    return [path.parent for path in journals if path.stat().st_size]


def _here_and_above(where: Path) -> Iterator[Path]:
    for place in (where, *where.parents):
        yield place
        if (place / ".git").exists():
            return


def _tracked_folders(where: Path) -> Iterator[Path]:
    """Yield those that have a folder of ours. Git lists them, so no node_modules is walked."""
    try:
        repository = Repository(where)
        names = repository.git("ls-tree", "-r", "-d", "-z", "--name-only", "HEAD")
    except ImproveError:  # there is no repository, or no commit
        return
    for name in names.split("\0"):
        place = repository.root / name
        if name and os.path.isdir(place / STATE):
            yield place


def _no_run_here(where: Path) -> ImproveError:
    latest = latest_in_checkout(where)
    if latest is None:
        return ImproveError(
            "No run was started in this folder, or none is left. "
            "Start one with `improve run RECIPE`."
        )
    place = os.path.relpath(started_in(latest), where.resolve())
    return ImproveError(
        f"No run was started in this folder. The latest in the checkout is {latest.name}, "
        f"which was started in {place}. Name it, or go to that folder."
    )


def find_run(where: Path, run: str | None) -> Path:
    """Find a run anywhere in the checkout by its id or its branch, or else the latest here."""
    folders = {folder.name: folder for folder in runs(where_to_look(where, run))}
    if not folders:
        raise _no_run_here(where)
    if run is None:
        return list(folders.values())[-1]
    name = run.removeprefix("improve/")
    if name not in folders:
        raise ImproveError(f"There is no run '{run}' here. {suggest(name, list(folders)[-20:])}")
    return folders[name]


def first_line(folder: Path) -> bytes:
    """Read the event with which a run began, as it is stored."""
    with (folder / JOURNAL).open("rb") as file:
        return file.readline()


def _started_at(folder: Path) -> float:
    try:
        return float(json.loads(first_line(folder))["time"])
    except (ValueError, KeyError, TypeError):
        return last_active(folder)
