"""What git takes for granted in a folder, and a command can take away.

Git does not see permissions, pipes, hard links or a `.git` below the top, and waits for ever on a `.gitignore`
that is a pipe. Worse, once a folder has become a link, whatever we delete below it is somebody else's.
"""

import math
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove

_READ_BY_GIT = (".gitignore", ".gitattributes", ".gitmodules")
_FILE_ACCESS = stat.S_IRUSR | stat.S_IWUSR
_RECENT = 2 * 10**9  # nanoseconds; git compares times in whole seconds, and so do some file systems


@dataclass
class Found:
    """Paths that are not foreign."""

    files: list[str] = field(default_factory=list)  # with links
    unseen: list[str] = field(default_factory=list)  # by git
    has_empty_folder: bool = False


@dataclass
class _Listing:
    stamp: tuple[int, int, int] | None = (
        None  # of the folder, if no change to it could leave this the same
    )
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    has_foreign: bool = False


class Ground:
    def __init__(self, root: Path, home: Path | None, is_submodule: Callable[[str], bool]) -> None:
        """`home` is the folder of ours that holds `root`. The user's checkout has none."""
        self._root, self._home, self._is_submodule = root, home, is_submodule
        self._ours = [
            place for place in (root, *root.parents) if home and place.is_relative_to(home)
        ]
        self._modes: dict[str, int] = {}  # as the first walk found them
        self._listings: dict[str, _Listing] = {}
        self._foreign: set[str] = set()  # at the last walk

    @property
    def surveyed(self) -> bool:
        return bool(self._modes)

    def secure_root(self) -> None:
        """Make the root a real folder again. No path below it can be trusted before this."""
        if (anchor := self._ours[-1].parent if self._ours else self._root).resolve() != anchor:
            raise ImproveError(
                f"{anchor} became a link during the run, so it is left alone. Put it back, and resume."
            )
        for place in reversed(self._ours):
            if place.is_symlink() or not place.is_dir():
                remove(place)
                place.mkdir(mode=0o700)
            elif (mode := place.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
                place.chmod(mode | stat.S_IRWXU)

    def walk(self, foreign: set[str], files_too: bool) -> Found:
        """Give back the access that was taken since the first walk, and say what is there.

        In a folder of ours, what has long been still is not read again. A change to a file there shows in its
        ctime, which git compares: pass what git finds to `mend`.
        """
        first, found, pending, listings = not self.surveyed, Found(), [""], {}
        self._forget(foreign ^ self._foreign)
        self._foreign, long_ago = set(foreign), self._now() - _RECENT
        while pending:
            folder = pending.pop()
            listing = listings[folder] = self._listing(folder, first, files_too, long_ago)
            pending += listing.folders
            found.files += listing.files
            found.unseen += listing.unseen
            if not (
                listing.files
                or listing.folders
                or listing.unseen
                or listing.has_foreign
                or folder in foreign
            ):
                found.has_empty_folder = True
        self._listings = listings
        return found

    def mend(self, paths: Iterable[str]) -> None:
        """Look again at files that have changed since their folders were read."""
        for folder in {_folder_of(path) for path in paths}:
            # The last walk followed no link, so a folder that it listed is a real one.
            if (known := self._listings.get(folder)) and known.stamp:
                self._listings[folder] = self._read(folder, first=False, files_too=True)[0]

    def _forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._listings.pop(_folder_of(path), None)

    def _now(self) -> int:
        """By the file system's own clock. Zero where a folder's time cannot be relied on to show a new entry."""
        if self._home is None:  # the user's index may tell git to pass over a file
            return 0
        try:
            os.utime(self._home, ns=(0, 0))
            descriptor, probe = tempfile.mkstemp(dir=self._home)
        except OSError:
            return 0
        os.close(descriptor)
        os.unlink(probe)
        return self._home.stat().st_mtime_ns

    def _listing(self, folder: str, first: bool, files_too: bool, long_ago: int) -> _Listing:
        try:
            details = os.stat(f"{self._root}/{folder}")
            stamp = details.st_ino, details.st_ctime_ns, details.st_mtime_ns
            if (known := self._listings.get(folder)) and known.stamp == stamp:
                return known
            self._mend_mode(folder, details.st_mode, stat.S_IRWXU, first)
        except OSError:  # another user's, or too deep to name
            return _Listing()
        listing, newest = self._read(folder, first, first or files_too or self._home is not None)
        if max(newest, details.st_ctime_ns) < long_ago and not listing.unseen:
            listing.stamp = stamp
        return listing

    def _read(self, folder: str, first: bool, files_too: bool) -> tuple[_Listing, float]:
        """With the listing comes the time of the latest change to a file in it, or infinity if that is unknown."""
        listing, newest = _Listing(), 0.0
        if (entries := self._entries(folder)) is None:
            return listing, math.inf
        for entry in entries:
            if (path := folder + entry.name) in self._foreign or path == ".git":
                listing.has_foreign = True
            elif entry.name == ".git":
                listing.unseen.append(path)
            elif entry.is_dir(follow_symlinks=False):
                listing.folders.append(f"{path}/")
            elif entry.is_file(follow_symlinks=False):
                listing.files.append(path)
                newest = max(newest, self._mend_file(path, entry, first) if files_too else math.inf)
            elif entry.is_symlink():
                listing.files.append(path)
            elif entry.name in _READ_BY_GIT:
                os.unlink(entry)
            else:
                listing.unseen.append(path)
        return listing, newest

    def _entries(self, folder: str) -> list[os.DirEntry[str]] | None:
        try:
            with os.scandir(f"{self._root}/{folder}") as listing:
                entries = list(listing)
        except OSError:
            return None
        is_repository = folder and any(entry.name == ".git" for entry in entries)
        return None if is_repository and self._is_submodule(folder[:-1]) else entries

    def _mend_file(self, path: str, entry: os.DirEntry[str], first: bool) -> float:
        """Returns its ctime."""
        try:
            details = entry.stat(follow_symlinks=False)
            if (
                details.st_nlink > 1 and self._home and not first
            ):  # the next edit would reach its other name
                descriptor, copy = tempfile.mkstemp(dir=self._home)
                os.close(descriptor)
                os.replace(shutil.copy2(entry, copy), entry)
            self._mend_mode(path, details.st_mode, _FILE_ACCESS, first)
        except (FileNotFoundError, PermissionError):
            return math.inf
        return details.st_ctime_ns if details.st_nlink == 1 else math.inf

    def _mend_mode(self, path: str, mode: int, access: int, first: bool) -> None:
        if first:
            self._modes[path] = mode
        elif mode & access != access and mode != (was := self._modes.get(path, mode | access)):
            os.chmod(
                f"{self._root}/{path}", was if was & access == access else mode | (was & access)
            )


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]
