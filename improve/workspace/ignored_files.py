"""Files that git does not hold but the project needs, copied into a workspace.

They are real copies. Through a link or a hard link, `npm ci` or a stray write would reach the user's files.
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

MAX_UNASKED = (
    500_000_000  # bytes in one ignored file or folder; node_modules and `copy` have no limit
)
_BUILD_FILES = ("CMakeCache.txt", "build.ninja", "config.status", "Makefile")


@dataclass
class Selection:
    copied: list[str] = field(default_factory=list)
    venvs: list[Path] = field(
        default_factory=list
    )  # these get stand-ins; a copy would run the original code
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def choose(repository: Repository, asked_for: list[str], own: list[str]) -> Selection:
    checkout, found = repository.root, repository.uncommitted()
    ignored = list(dict.fromkeys(outermost(checkout, path.rstrip("/")) for path in found.ignored))
    untracked = [path.rstrip("/") for path in found.untracked]
    venvs = [path for path in ignored + untracked if is_virtualenv(checkout / path)]
    selection = Selection(_expand(repository, asked_for), [checkout / path for path in venvs])
    if frozen := [path for path in found.modified if _among(path, selection.copied)]:
        selection.notes.append(
            f"Your uncommitted edit of {listing(frozen)} is copied in. It is measured, but no commit will hold it "
            "and no worker can change that file."
        )
    for path in ignored + [path for path in untracked if Path(path).name == "node_modules"]:
        if path in own or path in selection.copied or not wanted(checkout / path):
            continue
        if builds_the_checkout(checkout / path, checkout):
            selection.notes.append(
                f"{path} is not copied: it would build your checkout. If needed, make it in 'setup'."
            )
        elif too_big(checkout / path):
            selection.notes.append(
                f"{path} is not copied, being over 500 MB. If needed, list it under 'copy'."
            )
        else:
            selection.copied.append(path)
    present = [*selection.copied, *own, *venvs]
    selection.left_out = [
        path
        for path in found.modified + untracked
        if not is_generated(path) and not _among(path, present)
    ]
    if selection.left_out:
        selection.notes.append(
            f"Uncommitted work is left out of this run: {listing(selection.left_out)}"
        )
    return selection


def _among(path: str, places: list[str]) -> bool:
    return any(place == "." or f"{path}/".startswith(f"{place}/") for place in places)


def _expand(repository: Repository, entries: list[str]) -> list[str]:
    folder, paths = repository.folder, []
    for entry in entries:
        literal = os.path.lexists(folder / entry)
        if not (
            matches := [entry]
            if literal
            else sorted(glob.glob(entry, root_dir=folder, recursive=True))
        ):
            raise ImproveError(
                f"copy: there is no '{entry}' in {folder}. Create it, or take it off the list."
            )
        for match in matches:
            path = os.path.relpath(folder / match, repository.root)
            if path.split("/")[0] in ("..", ".git"):
                raise ImproveError(
                    f"copy: '{entry}' is not part of the project. Refer to it by its full path."
                )
            if not is_virtualenv(repository.root / path):
                paths.append(path)
    return paths


def wanted(source: Path) -> bool:
    """Whether an ignored path could be something that the project needs in order to run."""
    if source.suffix == ".pyc" or is_cache(source) or is_virtualenv(source):
        return False
    return not (source / ".git").is_file()  # a linked worktree is another checkout


def builds_the_checkout(source: Path, checkout: Path) -> bool:
    """Whether this is a configured build, which records the absolute path of its sources."""
    for file in [source / name for name in _BUILD_FILES] if source.is_dir() else [source]:
        if file.name in _BUILD_FILES and file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as content:
                if os.fsencode(checkout) in content.read(2_000_000):
                    return True
    return False


def too_big(source: Path) -> bool:
    if source.name == "node_modules":
        return False
    total = 0
    return any((total := total + details.st_size) > MAX_UNASKED for details in _stats(source))


def fingerprint(path: Path) -> tuple[int, int]:
    """Changes with any edit, addition or deletion below `path`, caches aside."""
    times = [details.st_ctime_ns for details in _stats(path)]
    return len(times), sum(times)


def _stats(top: Path) -> Iterator[os.stat_result]:
    pending = [str(top)]
    while pending:
        path = pending.pop()
        try:
            if not stat.S_ISDIR((details := os.lstat(path)).st_mode):
                yield details
            elif "CACHEDIR.TAG" not in (names := os.listdir(path)) or "pyvenv.cfg" in names:
                pending += [
                    f"{path}/{name}"
                    for name in names
                    if name != ".cache" and not is_cache_name(name)
                ]
        except OSError:
            continue


def copy(path: str, checkout: Path, root: Path) -> list[str]:
    """Copy what the workspace at `root` lacks of `path`, or has with other content. Returns those paths."""
    source, target = checkout / path, root / path
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        names = [
            name for name in sorted(os.listdir(source)) if name != ".git" and wanted(source / name)
        ]
        return [copied for name in names for copied in copy(f"{path}/{name}", checkout, root)]
    if (
        not os.path.lexists(source)
        or target.is_symlink()
        or (source.is_file() and target.is_file() and filecmp.cmp(source, target, False))
    ):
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
            shutil.copy2(
                source, target
            )  # the old mtime makes build tools redo it from the fresh sources
        elif stat.S_ISDIR(mode):
            names = os.listdir(source)
            target.mkdir()
            for name in names:
                if not is_cache_name(name) and not (name == ".git" and (source / name).is_file()):
                    _copy(source / name, target / name, checkout, root)
    except (FileNotFoundError, PermissionError):
        pass  # the user is still working there, or could not read it either


def _copy_link(source: Path, target: Path, checkout: Path, root: Path) -> None:
    if (inside := within(source, checkout)) is not None:
        target.symlink_to(os.path.relpath(root / inside, target.parent))
    elif source.name == "node_modules" and source.is_dir():
        _copy(source.resolve(), target, checkout, root)
    else:
        target.symlink_to(os.path.realpath(source))
