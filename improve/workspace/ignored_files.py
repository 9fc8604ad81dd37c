"""Copies into a workspace the files that the project needs but git does not hold.

They are real copies. Through a link or a hard link, `npm ci` or any other write would reach the
user's files.
"""

import filecmp
import glob
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove, within
from improve.git.repository import Repository
from improve.text import listing
from improve.workspace.generated import (
    is_cache,
    is_cache_name,
    is_generated,
    is_virtualenv,
    outermost,
)
from improve.workspace.node_paths import correct_copy

# Bytes in one ignored file or folder. node_modules and the recipe's `copy` have no limit.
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
    unignored_packages = [path for path in untracked if Path(path).name == "node_modules"]
    for path in ignored + unignored_packages:
        if path in own or path in copied or not _may_be_needed(checkout / path):
            continue
        if _builds_the_checkout(checkout / path, checkout):
            notes.append(
                f"{path} is not copied: it would build your checkout. "
                "If needed, make it in 'setup'."
            )
        elif _is_too_big(checkout / path):
            notes.append(
                f"{path} is not copied, being over 500 MB. If needed, list it under 'copy'."
            )
        else:
            copied.append(path)
    present = [*copied, *own, *venvs]
    uncommitted = [path for path in found.modified + untracked if not is_generated(path)]
    left_out = [path for path in uncommitted if not _among(path, present)]
    if left_out:
        notes.append(f"Uncommitted work is left out of this run: {listing(left_out)}")
    return Selection(copied, [checkout / path for path in venvs], left_out, notes)


def _among(path: str, places: list[str]) -> bool:
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in places)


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


def _may_be_needed(source: Path) -> bool:
    """Whether an ignored path could be something that the project needs in order to run."""
    if source.suffix == ".pyc" or is_cache(source) or is_virtualenv(source):
        return False
    return not (source / ".git").is_file()  # a linked worktree is another checkout


def _builds_the_checkout(source: Path, checkout: Path) -> bool:
    """Whether this is a configured build, which records the absolute path of its sources."""
    files = [source / name for name in _BUILD_FILES] if source.is_dir() else [source]
    for file in files:
        if file.name in _BUILD_FILES and file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as content:
                if os.fsencode(checkout) in content.read(2_000_000):
                    return True
    return False


def _is_too_big(source: Path) -> bool:
    if source.name == "node_modules":
        return False
    total = 0
    for details in _stats(source):
        total += details.st_size
        if total > MAX_UNASKED:
            return True
    return False


def fingerprint(path: Path) -> tuple[int, int]:
    """Return a value that changes with any change below `path`, caches aside."""
    times = [details.st_ctime_ns for details in _stats(path)]
    return len(times), sum(times)


def _stats(top: Path) -> Iterator[os.stat_result]:
    """Yield the status of each file at or below `top`, outside caches."""
    pending = [str(top)]
    while pending:
        path = pending.pop()
        try:
            details = os.lstat(path)
            if not stat.S_ISDIR(details.st_mode):
                yield details
                continue
            names = os.listdir(path)
        except OSError:
            continue
        if "CACHEDIR.TAG" in names and "pyvenv.cfg" not in names:
            continue
        for name in names:
            if name != ".cache" and not is_cache_name(name):
                pending.append(f"{path}/{name}")


def copy(path: str, checkout: Path, root: Path) -> list[str]:
    """Copy what the workspace at `root` lacks of `path`, or has with other content.

    Returns the paths that were copied.
    """
    source, target = checkout / path, root / path
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        copied = []
        for name in sorted(os.listdir(source)):
            if name != ".git" and _may_be_needed(source / name):
                copied += copy(f"{path}/{name}", checkout, root)
        return copied
    if not os.path.lexists(source) or target.is_symlink():
        return []
    if source.is_file() and target.is_file() and filecmp.cmp(source, target, shallow=False):
        return []
    if target.parent.resolve() != target.parent:  # below a link, the copy would land elsewhere
        return []
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    _copy(source, target, checkout, root)
    return [path]


def _copy(source: Path, target: Path, checkout: Path, root: Path) -> None:
    try:
        mode = source.lstat().st_mode
        if stat.S_ISLNK(mode):
            _copy_link(source, target, checkout, root)
        elif stat.S_ISREG(mode):
            # The old mtime makes build tools redo the file from the fresh sources.
            shutil.copy2(source, target)
            correct_copy(source, target, checkout, root)
        elif stat.S_ISDIR(mode):
            names = os.listdir(source)
            target.mkdir()
            for name in names:
                is_worktree_link = name == ".git" and (source / name).is_file()
                if not is_cache_name(name) and not is_worktree_link:
                    _copy(source / name, target / name, checkout, root)
    except (FileNotFoundError, PermissionError):
        pass  # the user is still working there, or could not read it either


def _copy_link(source: Path, target: Path, checkout: Path, root: Path) -> None:
    inside = within(source, checkout)
    if inside is not None:
        target.symlink_to(os.path.relpath(root / inside, target.parent))
    elif source.name == "node_modules" and source.is_dir():
        _copy(source.resolve(), target, checkout, root)
    else:
        target.symlink_to(os.path.realpath(source))
