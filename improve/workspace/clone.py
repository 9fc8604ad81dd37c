"""Copies a file by sharing its blocks, where the file system can: Btrfs, XFS, ZFS and APFS."""

import ctypes
import fcntl
import os
import shutil
import sys
from functools import cache
from pathlib import Path

_FICLONE = 0x40049409  # from linux/fs.h


class FileCopier:
    """Like `shutil.copy2`. After one refusal it no longer asks for a clone."""

    def __init__(self) -> None:
        self._may_clone = True

    def copy(self, source: Path, target: Path) -> None:
        self._may_clone = self._may_clone and _clone(source, target)
        if self._may_clone:
            shutil.copystat(source, target)
        else:
            shutil.copy2(source, target)


def _clone(source: Path, target: Path) -> bool:
    if sys.platform == "darwin":
        return bool(_libc().clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with source.open("rb") as original, target.open("wb") as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, original.fileno())
        except OSError:
            return False
    return True


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
