"""What git takes for granted in a folder, and a command can take away.

Git does not see permissions, pipes, hard links or a `.git` below the top, and waits for ever on a `.gitignore`
that is a pipe. Worse, once a folder has become a link, whatever we delete below it is somebody else's.
"""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Container
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove

_READ_BY_GIT = (".gitignore", ".gitattributes", ".gitmodules")
_FILE_ACCESS = stat.S_IRUSR | stat.S_IWUSR


class Ground:
    def __init__(self, root: Path, home: Path | None, is_submodule: Callable[[str], bool]) -> None:
        """`home` is the folder of ours that holds `root`. The user's checkout has none."""
        self._root, self._home, self._is_submodule = root, home, is_submodule
        self._modes: dict[str, int] = {}  # as the first walk found them

    @property
    def surveyed(self) -> bool:
        return bool(self._modes)

    def secure_root(self) -> None:
        """Make the root a real folder again. No path below it can be trusted before this."""
        ours = [place for place in (self._root, *self._root.parents) if self._home and place.is_relative_to(self._home)]
        if (anchor := ours[-1].parent if ours else self._root).resolve() != anchor:
            raise ImproveError(f"{anchor} became a link during the run, so it is left alone. Put it back, and resume.")
        for place in reversed(ours):
            if place.is_symlink() or not place.is_dir():
                remove(place)
                place.mkdir(mode=0o700)
            elif (mode := place.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
                place.chmod(mode | stat.S_IRWXU)

    def walk(self, foreign: Container[str], files_too: bool) -> list[str]:
        """Give back the access that was taken since the first walk. Returns the paths that git cannot see."""
        first, unseen, pending = not self.surveyed, [], [""]
        while pending:
            folder = pending.pop()
            for entry in self._entries(folder, first):
                if (path := folder + entry.name) in foreign or path == ".git":
                    continue
                if entry.name == ".git":
                    unseen.append(path)
                elif entry.is_dir(follow_symlinks=False):
                    pending.append(f"{path}/")
                elif entry.is_file(follow_symlinks=False):
                    if first or files_too:
                        self._mend_file(path, entry, first)
                elif not entry.is_symlink():
                    if entry.name in _READ_BY_GIT:
                        os.unlink(entry)
                    else:
                        unseen.append(path)
        return unseen

    def _entries(self, folder: str, first: bool) -> list[os.DirEntry[str]]:
        place = f"{self._root}/{folder}"
        try:
            self._mend_mode(folder, os.stat(place).st_mode, stat.S_IRWXU, first)
            with os.scandir(place) as listing:
                entries = list(listing)
        except OSError:  # another user's, or too deep to name
            return []
        is_repository = folder and any(entry.name == ".git" for entry in entries)
        return [] if is_repository and self._is_submodule(folder[:-1]) else entries

    def _mend_file(self, path: str, entry: os.DirEntry[str], first: bool) -> None:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            details = entry.stat(follow_symlinks=False)
            if details.st_nlink > 1 and self._home and not first:  # the next edit would reach its other name
                descriptor, copy = tempfile.mkstemp(dir=self._home)
                os.close(descriptor)
                os.replace(shutil.copy2(entry, copy), entry)
            self._mend_mode(path, details.st_mode, _FILE_ACCESS, first)

    def _mend_mode(self, path: str, mode: int, access: int, first: bool) -> None:
        if first:
            self._modes[path] = mode
        elif mode & access != access and mode != (was := self._modes.get(path, mode | access)):
            os.chmod(f"{self._root}/{path}", was if was & access == access else mode | (was & access))
