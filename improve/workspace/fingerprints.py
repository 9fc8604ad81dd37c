"""Tells whether anything in a folder outside git has changed, without reading its files."""

import os
import stat
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from improve.workspace.generated import is_cache_name

Fingerprint = tuple[int, int]


@dataclass
class Inventory:
    """What is at or below a path, outside caches."""

    files: int = 0
    size: int = 0  # in bytes
    checksum: int = (
        0  # of the files' ctimes, which nobody can set, and the folders' names and modes
    )
    caches: list[str] = field(default_factory=list)  # from that path

    @property
    def fingerprint(self) -> Fingerprint:
        return self.files, self.checksum


def inventory(top: Path) -> Inventory:
    found = Inventory()
    try:
        details = top.lstat()
    except OSError:
        return found
    if not stat.S_ISDIR(details.st_mode):
        return Inventory(1, details.st_size, details.st_ctime_ns)
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            descriptor = os.open(f"{top}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            continue
        try:
            pending += _add_folder(found, folder, descriptor)
        finally:
            os.close(descriptor)
    return found


def _add_folder(found: Inventory, folder: str, descriptor: int) -> list[str]:
    """Count a folder's files, and return its folders. A descriptor makes each `stat` quicker."""
    names = os.listdir(descriptor)
    if "CACHEDIR.TAG" in names and "pyvenv.cfg" not in names:
        found.caches.append(folder.removesuffix("/"))
        return []
    total = 1
    folders = []
    for name in names:
        if name == ".cache" or is_cache_name(name):
            found.caches.append(folder + name)
            continue
        try:
            details = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
        except OSError:
            continue
        if stat.S_ISDIR(details.st_mode):
            total += details.st_mode
            folders.append(f"{folder}{name}/")
        else:
            found.files += 1
            found.size += details.st_size
            total += details.st_ctime_ns
    found.checksum += total * (1 + zlib.crc32(os.fsencode(folder)))
    return folders
