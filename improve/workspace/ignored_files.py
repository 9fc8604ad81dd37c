"""Chooses the files that a workspace gets although git does not hold them."""

import glob
import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.project.credentials import is_an_env_file
from improve.project.paths import is_within
from improve.text import listing
from improve.workspace.generated import (
    is_cache_name,
    is_generated,
    is_virtualenv,
    may_be_needed,
    outermost,
)

# Bytes in all ignored files together. node_modules and the recipe's `copy` have no limit.
MAX_UNASKED = 500_000_000
_BUILD_FILES = ("CMakeCache.txt", "build.ninja", "config.status", "Makefile")


@dataclass
class Selection:
    """Which of the checkout's uncommitted paths a workspace gets, and what to tell the user."""

    copied: list[str] = field(default_factory=list)
    # These get overlays, since a copy would run the original code.
    venvs: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def choose(repository: Repository, asked_for: list[str], own: list[str]) -> Selection:
    """Choose what to copy. `asked_for` is the recipe's `copy`, and `own` are the runner's files."""
    checkout = repository.root
    found = repository.uncommitted()
    ignored = list(dict.fromkeys(outermost(checkout, path.rstrip("/")) for path in found.ignored))
    untracked = [path.rstrip("/") for path in found.untracked]
    venvs = [path for path in ignored + untracked if is_virtualenv(checkout / path)]
    copied = _expand(repository, asked_for)
    notes = []
    if edited := [path for path in found.modified if _among(path, copied)]:
        notes.append(
            f"Your uncommitted edit of {listing(edited)} is copied in. It is measured, "
            "but no commit will hold it and no worker can change that file."
        )
    unasked = []
    unignored_packages = [path for path in untracked if Path(path).name == "node_modules"]
    for path in ignored + unignored_packages:
        if path in own or path in copied or not may_be_needed(checkout / path):
            continue
        if _builds_the_checkout(checkout / path, checkout):
            notes.append(
                f"{path} is not copied: it would build your checkout. "
                "If needed, make it in 'setup'."
            )
        else:
            unasked.append(path)
    limited = [path for path in unasked if Path(path).name != "node_modules"]
    too_large = over_the_limit({path: _size_of_copy(checkout / path) for path in limited})
    if too_large:
        notes.append(
            f"Not copied, since ignored files may take 500 MB in all: {listing(too_large, 5)}. "
            "List any that is needed under 'copy'."
        )
    copied += sorted(set(unasked) - set(too_large))
    present = [*copied, *own, *venvs]
    uncommitted = [path for path in found.modified + untracked if not is_generated(path)]
    left_out = [path for path in uncommitted if not _among(path, present)]
    if left_out:
        notes.append(f"Uncommitted work is left out of this run: {listing(left_out)}")
    return Selection(copied, [checkout / path for path in venvs], left_out, notes)


def env_files_not_asked_for(repository: Repository, asked_for: list[str]) -> list[str]:
    """List the .env files that git does not track, less those that the recipe's `copy` names."""
    found = repository.uncommitted()
    copied = _expand(repository, asked_for)
    env_files = [path for path in found.ignored + found.untracked if is_an_env_file(Path(path))]
    return [path for path in env_files if not _among(path, copied)]


def _among(path: str, places: list[str]) -> bool:
    return any(is_within(path, place) for place in places)


def _expand(repository: Repository, entries: list[str]) -> list[str]:
    """Turn the entries of a recipe's `copy` into paths from the repository's root."""
    paths = []
    for entry in entries:
        for match in _matches(entry, repository.folder):
            path = os.path.relpath(repository.folder / match, repository.root)
            if path.split("/")[0] in ("..", ".git"):
                raise ImproveError(
                    f"copy: '{entry}' is not part of the project. Refer to it by its full path."
                )
            if not is_virtualenv(repository.root / path):
                paths.append(path)
    return paths


def _matches(entry: str, folder: Path) -> list[str]:
    if os.path.lexists(folder / entry):
        return [entry]
    matches = sorted(glob.glob(entry, root_dir=folder, recursive=True))
    if not matches:
        raise ImproveError(
            f"copy: there is no '{entry}' in {folder}. Create it, or take it off the list."
        )
    return matches


def _builds_the_checkout(source: Path, checkout: Path) -> bool:
    """Whether this is a configured build, which records the absolute path of its sources."""
    files = [source / name for name in _BUILD_FILES] if source.is_dir() else [source]
    for file in files:
        if file.name in _BUILD_FILES and file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as content:
                if os.fsencode(checkout) in content.read(2_000_000):
                    return True
    return False


def over_the_limit(sizes: dict[str, int]) -> list[str]:
    """Name the largest paths, without which the others fit. Small ones are more often needed."""
    total = 0
    too_many = []
    for path in sorted(sizes, key=lambda path: sizes[path]):
        total += sizes[path]
        if total > MAX_UNASKED:
            too_many.append(path)
    return too_many


def _size_of_copy(source: Path) -> int:
    """Add up the bytes, but stop soon after the limit."""
    size = 0
    pending = [source]
    while pending and size <= MAX_UNASKED:
        path = pending.pop()
        with suppress(OSError):
            details = path.lstat()
            if stat.S_ISDIR(details.st_mode):
                pending += [path / name for name in os.listdir(path) if not is_cache_name(name)]
            else:
                size += details.st_size
    return size
