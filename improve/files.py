"""File operations that hold up against read-only folders, symlinks and crashes."""

import contextlib
import errno
import fcntl
import os
import shutil
import stat
import time
from pathlib import Path

_LEAST_FREE = 64_000  # bytes


def remove(path: Path) -> None:
    """Delete whatever is at `path`, without following a link."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    if not stat.S_ISDIR(mode):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        make_writable(path)
        shutil.rmtree(path)


def make_writable(top: Path) -> None:
    """Undo a `chmod` that took our own access to the folders below `top`."""
    pending = [top]
    while pending:
        folder = pending.pop()
        with contextlib.suppress(OSError):
            mode = folder.stat().st_mode
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                folder.chmod(mode | stat.S_IRWXU)
            with os.scandir(folder) as entries:
                pending += [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]


def write_whole(path: Path, text: str, keep_mode: bool = False) -> None:
    """Replace a file, so that readers see the old content or the new, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8", errors="replace")
        if keep_mode and path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def append_whole(descriptor: int, data: bytes) -> None:
    """Append all of `data` or, when the disk is full, none of it."""
    size = os.lseek(descriptor, 0, os.SEEK_END)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        os.ftruncate(descriptor, size)
        raise


def raise_if_full(folder: Path) -> None:
    """Raise if the disk is full, which other programs report in many ways or not at all."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return
    free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail  # root has a reserve
    if disk.f_blocks and free_blocks * disk.f_frsize < _LEAST_FREE:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def try_lock(path: Path, patience: float = 0) -> int | None:
    """Lock a file or a folder until the descriptor is closed. None if another process has it."""
    descriptor = os.open(path, os.O_RDONLY)
    give_up = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= give_up:
                os.close(descriptor)
                return None
            time.sleep(0.02)


def within(path: Path, folder: Path) -> str | None:
    """Give `path` relative to `folder` once links are resolved, or None if it lies elsewhere."""
    real = Path(os.path.realpath(path))
    return real.relative_to(folder).as_posix() if real.is_relative_to(folder) else None
