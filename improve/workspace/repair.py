"""Repairs what a command can do to a folder that git would miss or stumble over.

Git does not see permissions, pipes, hard links or a `.git` below the top, and waits for ever on a
`.gitignore` that is a pipe. Worse, once a folder has become a link, whatever we delete below it is
somebody else's.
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
class TreeContents:
    """What a walk found in a tree, apart from foreign paths."""

    files: list[str] = field(default_factory=list)  # and links
    invisible: list[str] = field(default_factory=list)  # to git, such as pipes
    has_empty_folder: bool = False


@dataclass
class _Listing:
    """The entries of one folder."""

    # The folder's inode and times. None unless any change to the folder would alter them.
    stamp: tuple[int, int, int] | None = None
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    invisible: list[str] = field(default_factory=list)
    has_foreign: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.folders or self.invisible or self.has_foreign)


class TreeRepairer:
    """Walks a tree after each command, repairs it, and lists what is in it.

    Paths are relative to `root`, and a folder's ends with a slash. `container` is the folder of
    ours that holds `root`. The user's checkout has none.
    """

    def __init__(
        self, root: Path, container: Path | None, is_submodule: Callable[[str], bool]
    ) -> None:
        self._root = root
        self._container = container
        self._is_submodule = is_submodule
        self._own_folders: list[Path] = []  # from the container down to the root
        if container:
            downward = [*reversed(root.parents), root]
            self._own_folders = [path for path in downward if path.is_relative_to(container)]
        self._modes: dict[str, int] = {}  # as the first walk found them
        self._listings: dict[str, _Listing] = {}
        self._foreign: set[str] = set()  # at the last walk

    @property
    def has_walked(self) -> bool:
        return bool(self._modes)

    def repair_root(self) -> None:
        """Make the root a real folder again. No path below it can be trusted before this."""
        not_ours = self._own_folders[0].parent if self._own_folders else self._root
        if not_ours.resolve() != not_ours:
            raise ImproveError(
                f"{not_ours} became a link during the run, so it is left alone. "
                "Put it back, and resume."
            )
        for folder in self._own_folders:
            if folder.is_symlink() or not folder.is_dir():
                remove(folder)
                folder.mkdir(mode=0o700)
                continue
            mode = folder.stat().st_mode
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                folder.chmod(mode | stat.S_IRWXU)

    def walk(self, foreign: set[str], files_too: bool) -> TreeContents:
        """Give back the access that was taken since the first walk, and list what is there.

        Within a container, a folder that has long been unchanged is not read again. A change to a
        file there shows in its ctime, which git compares: pass what git finds to `repair_files`.
        """
        first = not self.has_walked
        for path in foreign ^ self._foreign:
            self._listings.pop(_folder_of(path), None)
        self._foreign = set(foreign)
        long_ago = self._now() - _RECENT
        contents = TreeContents()
        listings = {}
        pending = [""]
        while pending:
            folder = pending.pop()
            listing = listings[folder] = self._listing(folder, first, files_too, long_ago)
            pending += listing.folders
            contents.files += listing.files
            contents.invisible += listing.invisible
            if listing.is_empty and folder not in foreign:
                contents.has_empty_folder = True
        self._listings = listings
        return contents

    def repair_files(self, paths: Iterable[str]) -> None:
        """Repair files that have changed since their folders were read."""
        for folder in {_folder_of(path) for path in paths}:
            # The last walk followed no link, so a folder that it listed is a real one.
            known = self._listings.get(folder)
            if known and known.stamp:
                self._listings[folder], _ = self._read(folder, first=False, files_too=True)

    def _now(self) -> int:
        """Read the file system's clock. Zero where a folder's time may not show a new entry."""
        if self._container is None:  # the user's index may tell git to pass over a file
            return 0
        try:
            os.utime(self._container, ns=(0, 0))
            descriptor, probe = tempfile.mkstemp(dir=self._container)
        except OSError:
            return 0
        os.close(descriptor)
        os.unlink(probe)
        return self._container.stat().st_mtime_ns

    def _listing(self, folder: str, first: bool, files_too: bool, long_ago: int) -> _Listing:
        try:
            details = os.stat(f"{self._root}/{folder}")
            stamp = details.st_ino, details.st_ctime_ns, details.st_mtime_ns
            known = self._listings.get(folder)
            if known and known.stamp == stamp:
                return known
            self._repair_mode(folder, details.st_mode, stat.S_IRWXU, first)
        except OSError:  # another user's, or too deep to name
            return _Listing()
        files_too = files_too or first or self._container is not None
        listing, newest = self._read(folder, first, files_too)
        if max(newest, details.st_ctime_ns) < long_ago and not listing.invisible:
            listing.stamp = stamp
        return listing

    def _read(self, folder: str, first: bool, files_too: bool) -> tuple[_Listing, float]:
        """Return a folder's listing, and the latest ctime of its files, or infinity if unknown."""
        listing = _Listing()
        entries = self._entries(folder)
        if entries is None:
            return listing, math.inf
        newest = 0.0
        for entry in entries:
            path = folder + entry.name
            if path in self._foreign or path == ".git":
                listing.has_foreign = True
            elif entry.name == ".git":
                listing.invisible.append(path)
            elif entry.is_dir(follow_symlinks=False):
                listing.folders.append(f"{path}/")
            elif entry.is_file(follow_symlinks=False):
                listing.files.append(path)
                changed_at = self._repair_file(path, entry, first) if files_too else math.inf
                newest = max(newest, changed_at)
            elif entry.is_symlink():
                listing.files.append(path)
            elif entry.name in _READ_BY_GIT:
                os.unlink(entry)
            else:
                listing.invisible.append(path)
        return listing, newest

    def _entries(self, folder: str) -> list[os.DirEntry[str]] | None:
        """List a folder, unless it cannot be read or is a submodule."""
        try:
            with os.scandir(f"{self._root}/{folder}") as listing:
                entries = list(listing)
        except OSError:
            return None
        is_repository = folder and any(entry.name == ".git" for entry in entries)
        if is_repository and self._is_submodule(folder.removesuffix("/")):
            return None
        return entries

    def _repair_file(self, path: str, entry: os.DirEntry[str], first: bool) -> float:
        """Repair a file. Returns its ctime, or infinity if it must be looked at again."""
        try:
            details = entry.stat(follow_symlinks=False)
            if details.st_nlink > 1 and self._container and not first:
                # Break the hard link, or the next edit would reach the file's other name.
                descriptor, copy = tempfile.mkstemp(dir=self._container)
                os.close(descriptor)
                shutil.copy2(entry, copy)
                os.replace(copy, entry)
            is_new = not first and path not in self._modes
            if not (is_new and is_a_mount_point(details)):  # it must still be known as one later
                self._repair_mode(path, details.st_mode, _FILE_ACCESS, first)
        except (FileNotFoundError, PermissionError):
            return math.inf
        return details.st_ctime_ns if details.st_nlink == 1 else math.inf

    def _repair_mode(self, path: str, mode: int, access: int, first: bool) -> None:
        """Give a path back as much of `access` as it had at the first walk."""
        if first:
            self._modes[path] = mode
            return
        if mode & access == access:
            return
        original = self._modes.get(path, mode | access)
        if original != mode:
            had_access = original & access == access
            os.chmod(f"{self._root}/{path}", original if had_access else mode | (original & access))


def is_a_mount_point(details: os.stat_result) -> bool:
    """To guard a path that does not exist, an agent's bubblewrap makes such a file there."""
    return details.st_mode == stat.S_IFREG | 0o444 and details.st_size == 0


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]
