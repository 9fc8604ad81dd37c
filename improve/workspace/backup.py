"""Backs up the user's untracked and ignored files during an in-place run.

The backup is in the git folder, where `git clean` does not reach and a killed run leaves it for its
resume. Small files are copied, so that an edit can be undone. The rest are hard-linked, which
guards against deletion.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from improve.files import remove, write_whole
from improve.workspace.generated import is_cache, is_generated, is_virtualenv, outermost

_LARGEST_COPY = 1_000_000  # bytes
SetAside = Callable[[Path], None]  # moves a file out of the checkout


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


def _prune(source: Path, saved: Path) -> None:
    """Take out of a saved folder what its source has since lost or replaced."""
    with contextlib.suppress(FileNotFoundError, PermissionError, NotADirectoryError):
        current = _entries(source)
        for name, old in _entries(saved).items():
            new = current.get(name)
            if new is None:
                remove(saved / name)
            elif new.is_dir(follow_symlinks=False) and old.is_dir(follow_symlinks=False):
                _prune(source / name, saved / name)
            elif new.inode() != old.inode() and _differ(source / name, saved / name):
                remove(saved / name)


def is_rebuilt(root: Path, path: str) -> bool:
    """Whether a path belongs to a cache or an environment, which must not be half old, half new."""
    place = root / outermost(root, path)
    return place.name == "node_modules" or is_virtualenv(place) or is_cache(place)


def _size_and_time(path: Path) -> tuple[int, int] | None:
    try:
        details = path.lstat()
    except OSError:
        return None
    return details.st_size, details.st_mtime_ns


def _differ(one: Path, other: Path) -> bool:
    return _size_and_time(one) != _size_and_time(other)


def _is_open(path: Path) -> bool:
    """Whether a process has a file open, such as the one that our output is redirected to."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if any(file.path == str(path) for file in process.open_files()):
                return True
    return False


class Backup:
    """One run's backup of the paths in the checkout at `root` that git does not hold.

    `own` are the runner's files. They are brought back when deleted, but an edit to them stays.
    """

    def __init__(self, git_dir: Path, run: str, root: Path, own: list[str]) -> None:
        self.folder = git_dir / "improve" / run
        self.root = root
        self.own = own
        self._files = self.folder / "files"
        self._list = self.folder / "foreign.json"
        self._paths: list[str] = []

    def foreign_paths(self) -> list[str] | None:
        """List what was the user's when the run began. None if the run ended cleanly."""
        return list(json.loads(self._list.read_bytes())) if self._list.exists() else None

    def create(self, foreign: Iterable[str]) -> None:
        foreign = sorted(foreign)
        remove(self._files)
        self._paths = self._worth_saving(foreign)
        for path in self._paths:
            self._save(path)
        write_whole(self._list, json.dumps(foreign))

    def load(self) -> None:
        """Take up the backup that a killed run has left."""
        self._paths = self._worth_saving(self.foreign_paths() or [])

    def _worth_saving(self, foreign: list[str]) -> list[str]:
        not_empty_folders = [path for path in foreign if not path.endswith("/")]
        return [
            path
            for path in not_empty_folders
            if path in self.own or Path(path).name == "node_modules" or not is_generated(path)
        ]

    def refresh(self) -> None:
        """Take in what the user or a measurement has changed since the worker's last turn."""
        for path in self._paths:
            source, saved = self.root / path, self._files / path
            if path in self.own and source.is_dir():
                _link(source, saved)
            elif _is_folder(source) and _is_folder(saved):
                if not is_rebuilt(self._files, path):
                    _prune(source, saved)
                    _link(source, saved)
            elif _differ(source, saved):
                remove(saved)
                self._save(path)

    def _save(self, path: str) -> None:
        source, saved = self.root / path, self._files / path
        if source.is_file() and source.lstat().st_size <= _LARGEST_COPY and path not in self.own:
            saved.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(PermissionError):
                shutil.copy2(source, saved, follow_symlinks=False)
        else:
            _link(source, saved)

    def restore(self, set_aside: SetAside | None) -> list[str]:
        """Bring back what is gone, and return those paths.

        With `set_aside` to take the edited versions, undo edits too.
        """
        return [path for path in self._paths if self._restore(path, set_aside)]

    def _restore(self, path: str, set_aside: SetAside | None) -> bool:
        target, saved = self.root / path, self._files / path
        if not os.path.lexists(saved):
            return False
        gone = not os.path.lexists(target)
        if path in self.own:
            _link(saved, target)
            return gone
        if _is_folder(saved):
            if set_aside and not gone and not _is_folder(target):
                set_aside(target)
                gone = True
            if not gone and is_rebuilt(self._files, path):
                return False
            added = _link(saved, target)
            return gone or added
        if not gone:
            if set_aside is None or not _differ(target, saved) or _is_open(target):
                return False
            set_aside(target)
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(saved, target, follow_symlinks=False)
        return True

    def export_edited(self, folder: Path) -> list[str]:
        """Put the earlier versions of edited files into `folder`, and return their paths.

        After a kill, an edit may be the user's, so it stays in the checkout.
        """
        edited = []
        for path in self._paths:
            current, saved = self.root / path, self._files / path
            if path in self.own or not os.path.lexists(saved):
                continue
            if _is_folder(saved) and _is_folder(current):
                continue
            if _differ(saved, current):
                _link(saved, folder / path)
                edited.append(path)
        return edited

    def delete(self) -> None:
        self._list.unlink(missing_ok=True)
        remove(self.folder)
        with contextlib.suppress(OSError):
            self.folder.parent.rmdir()
