"""Makes and removes the folders that hold workspaces.

Each is locked while in use, and lies outside the checkout, so that no tool walks up into it.
"""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import platformdirs

from improve.errors import ImproveError
from improve.files import remove, try_lock, within
from improve.process import interrupts

SPARES = "spares"  # a folder beside the workspaces; see spares.py
_WHEN_INTERRUPTED = 1.0  # seconds for removing a workspace while a person waits


def cache_folder() -> Path:
    folder = os.environ.get("IMPROVE_CACHE_DIR") or platformdirs.user_cache_dir("improve")
    return Path(folder).resolve()


def _parents() -> list[Path]:
    return [
        cache_folder() / "workspaces",
        Path(tempfile.gettempdir()).resolve() / f"improve-{os.getuid()}",
    ]


def _usable(parent: Path) -> bool:
    return not parent.is_symlink() and parent.is_dir() and parent.stat().st_uid == os.getuid()


@contextmanager
def _parent_locked(parent: Path) -> Iterator[None]:
    """Keep `clean` away from a folder between its creation and its lock."""
    descriptor = try_lock(parent, patience=10)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _parent_outside(checkout: Path) -> Path:
    for parent in _parents():
        if within(parent, checkout) is None:
            with suppress(OSError):
                parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _usable(parent) and os.access(parent, os.W_OK):
                return parent
    raise ImproveError(
        "There is nowhere to put a workspace. "
        "Set IMPROVE_CACHE_DIR to a folder outside the checkout."
    )


def locked_folder(run: str, checkout: Path) -> AbstractContextManager[Path]:
    """Make a folder for a workspace, and remove it at the block's end.

    Its name is new each time, so a process that survives from before cannot know its path.
    """
    return _locked_in(_parent_outside(checkout), run)


@contextmanager
def _locked_in(parent: Path, run: str) -> Iterator[Path]:
    with _parent_locked(parent):
        path = Path(tempfile.mkdtemp(prefix=f"{run}.", dir=parent))
        descriptor = try_lock(path)
    try:
        yield path
    finally:
        remover = threading.Thread(target=_remove_quietly, args=[path], daemon=True)
        remover.start()
        remover.join(_WHEN_INTERRUPTED if interrupts.received() else None)
        if descriptor is not None:
            os.close(descriptor)


def _remove_quietly(path: Path) -> None:
    with suppress(OSError):  # `improve clean` or `improve resume` takes what is left
        remove(path)


def clean(run: str | None = None) -> tuple[list[Path], list[Path]]:
    """Remove the folders that no process is using. Returns those removed, and those in use."""
    removed, in_use = [], []
    pattern = f"{run}.*" if run else "*-*-*.*"
    for parent in filter(_usable, _parents()):
        for path in sorted(parent.glob(pattern)):
            with suppress(FileNotFoundError):
                with _parent_locked(parent):
                    descriptor = try_lock(path)
                if descriptor is None:
                    in_use.append(path)
                    continue
                try:
                    remove(path)
                    removed.append(path)
                finally:
                    os.close(descriptor)
    return removed, in_use


def remove_spares() -> int:
    """Remove the copies that wait for a later workspace, and count them."""
    removed = 0
    for parent in filter(_usable, _parents()):
        for spare in (parent / SPARES).glob("*"):
            with _locked_in(parent, "clean-0-0") as folder, suppress(FileNotFoundError):
                spare.rename(folder / spare.name)  # or a run might take what is half removed
                removed += 1
    return removed
