"""The user's untracked and ignored files during an in-place run, kept safe from the worker.

Spares live in the git folder, where `git clean` does not reach and a killed run leaves them for its resume.
Small files are copied, so that an edit can be undone. The rest are hard-linked, which guards against deletion.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from improve.files import remove, write_whole
from improve.workspace.generated import is_cache, is_generated, is_virtualenv, outermost

_LARGEST_COPY = 1_000_000


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _entries(folder: Path) -> dict[str, os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        return {entry.name: entry for entry in listing}


def _link(source: Path, target: Path) -> bool:
    """Add to `target` what it lacks of `source`. True if that was any file."""
    added = False
    with contextlib.suppress(
        FileNotFoundError, PermissionError, FileExistsError, NotADirectoryError
    ):
        if _is_folder(source):
            if os.path.islink(target):
                return False
            target.mkdir(parents=True, exist_ok=True)
            present = set(os.listdir(target))
            for name, entry in _entries(source).items():
                if name not in present or entry.is_dir(follow_symlinks=False):
                    added |= _link(source / name, target / name)
        elif not os.path.lexists(target) and (source.is_file() or source.is_symlink()):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(source, target, follow_symlinks=False)
            except (OSError, NotImplementedError):  # another file system, or one without links
                if source.lstat().st_size <= _LARGEST_COPY:
                    shutil.copy2(source, target, follow_symlinks=False)
            added = True
    return added


def _prune(source: Path, spare: Path) -> None:
    """Take out of a spare folder what its source has since lost or replaced."""
    with contextlib.suppress(FileNotFoundError, PermissionError, NotADirectoryError):
        current = _entries(source)
        for name, entry in _entries(spare).items():
            now = current.get(name)
            if now and now.is_dir(follow_symlinks=False) and entry.is_dir(follow_symlinks=False):
                _prune(source / name, spare / name)
            elif not now or (
                now.inode() != entry.inode() and _identity(source / name) != _identity(spare / name)
            ):
                remove(spare / name)


def is_rebuilt(root: Path, path: str) -> bool:
    """Whether this belongs to a cache or an environment, which would break if it were half old and half new."""
    place = root / outermost(root, path)
    return place.name == "node_modules" or is_virtualenv(place) or is_cache(place)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        details = path.lstat()
    except OSError:
        return None
    return details.st_size, details.st_mtime_ns


def _is_open(path: Path) -> bool:
    """As the file that our own output is redirected to, or that `tee` writes."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if any(file.path == str(path) for file in process.open_files()):
                return True
    return False


class Backup:
    def __init__(self, git_dir: Path, run: str, root: Path, own: list[str]) -> None:
        self.folder, self.root, self.own = git_dir / "improve" / run, root, own
        self._list = self.folder / "foreign.json"
        self._paths: list[str] = []

    def foreign_paths(self) -> list[str] | None:
        """What was the user's when a run that did not end cleanly began."""
        return list(json.loads(self._list.read_bytes())) if self._list.exists() else None

    def create(self, foreign: Iterable[str]) -> None:
        foreign = sorted(foreign)
        remove(self.folder / "files")
        self._watch(foreign)
        for path in self._paths:
            self._spare(path)
        write_whole(self._list, json.dumps(foreign))

    def load(self) -> None:
        self._watch(self.foreign_paths() or [])

    def _watch(self, foreign: list[str]) -> None:
        worth_it = [
            p
            for p in foreign
            if p in self.own or Path(p).name == "node_modules" or not is_generated(p)
        ]
        self._paths = [path for path in worth_it if not path.endswith("/")]

    def refresh(self) -> None:
        """Before a worker's turn: what has changed since the last one was the user's or the measurement's doing."""
        for path in self._paths:
            source, spare = self.root / path, self.folder / "files" / path
            if path in self.own and source.is_dir():
                _link(source, spare)
            elif _is_folder(source) and _is_folder(spare):
                if not is_rebuilt(self.folder / "files", path):
                    _prune(source, spare)
                    _link(source, spare)
            elif _identity(source) != _identity(spare):
                remove(spare)
                self._spare(path)

    def _spare(self, path: str) -> None:
        source, spare = self.root / path, self.folder / "files" / path
        if source.is_file() and source.lstat().st_size <= _LARGEST_COPY and path not in self.own:
            spare.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(PermissionError):
                shutil.copy2(source, spare, follow_symlinks=False)
        else:
            _link(source, spare)

    def restore(self, set_aside: Callable[[Path], None] | None) -> list[str]:
        """Bring back what is gone. With `set_aside` to take the edited versions, undo edits too."""
        restored = []
        for path in self._paths:
            target, spare = self.root / path, self.folder / "files" / path
            if not os.path.lexists(spare):
                continue
            gone = not os.path.lexists(target)
            if path in self.own:
                _link(spare, target)
            elif _is_folder(spare):
                if set_aside and not gone and not _is_folder(target):
                    set_aside(target)
                    gone = True
                if gone or not is_rebuilt(self.folder / "files", path):
                    gone |= _link(spare, target)
            elif gone or (
                set_aside and _identity(target) != _identity(spare) and not _is_open(target)
            ):
                if set_aside and not gone:
                    set_aside(target)
                with contextlib.suppress(FileExistsError, NotADirectoryError):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(spare, target, follow_symlinks=False)
                gone = True
            restored += [path] * gone
        return restored

    def export_edited(self, folder: Path) -> list[str]:
        """After a kill, an edit may be the user's, so it stays. The earlier version goes to `folder`."""
        edited = []
        for path in self._paths:
            spare = self.folder / "files" / path
            if path not in self.own and _identity(spare) not in (None, _identity(self.root / path)):
                if _is_folder(spare) and _is_folder(self.root / path):
                    continue
                _link(spare, folder / path)
                edited.append(path)
        return edited

    def delete(self) -> None:
        self._list.unlink(missing_ok=True)
        remove(self.folder)
        with contextlib.suppress(OSError):
            self.folder.parent.rmdir()
