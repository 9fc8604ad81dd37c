"""Hands a workspace's copy of a large folder, such as node_modules, on to a later workspace.

A copy is handed on only if nothing in it has changed since it was made, and is used only if the
same is true of the user's folder. Each step is a rename, so a kill leaves no half of a spare.
"""

import hashlib
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from improve.files import remove
from improve.workspace.copies import Copier
from improve.workspace.fingerprints import Fingerprint, Inventory, inventory
from improve.workspace.folders import SPARES
from improve.workspace.generated import is_cache_name

# A smaller folder is as quick to copy.
LEAST_FILES = 1_000
LEAST_BYTES = 20_000_000
MOST_BYTES = 4_000_000_000  # of all spares together
MOST_DAYS = 14
_FORMAT = 1  # it is part of each name, so a spare of another format is never opened
_RECORD = "record.json"
_CONTENT = "content"


class _Record(BaseModel):
    """What is known of a copy as it was made."""

    source: Fingerprint
    fingerprint: Fingerprint
    size: int
    launchers: list[str]  # files that name the workspace's path, from its root
    entries: int = 0  # as it was stored


class SpareCopies:
    """Makes one workspace's copies, from spares where it can. `private` is the workspace's own."""

    def __init__(self, checkout: Path, root: Path, private: Path) -> None:
        self._checkout = checkout
        self._root = root
        self._private = private
        self._store = private.parent / SPARES
        self._records: dict[str, _Record] = {}  # by path

    def copy(self, path: str) -> list[str]:
        """Copy what the workspace lacks of a path in the checkout, and return the paths copied."""
        copier = Copier(self._checkout, self._root)
        target = self._root / path
        is_a_new_folder = (self._checkout / path).is_dir() and not os.path.lexists(target)
        if not is_a_new_folder or target.parent.resolve() != target.parent:
            return copier.copy(path)
        source = inventory(self._checkout / path)
        if source.files < LEAST_FILES and source.size < LEAST_BYTES:
            return copier.copy(path)

        record = self._take(path, source)
        if record is None:
            copier.copy(path)
        else:
            caches = [it for it in source.caches if not is_cache_name(Path(it).name)]
            for stale in [*record.launchers, *(f"{path}/{cache}" for cache in caches)]:
                copier.copy_anew(stale)
        if record is None or record.launchers:
            record = _Record(
                source=source.fingerprint,
                fingerprint=inventory(target).fingerprint,
                size=source.size,
                launchers=copier.launchers,
            )
        self._records[path] = record
        return [path]

    def fingerprint_as_copied(self, path: str) -> Fingerprint | None:
        return self._records[path].fingerprint if path in self._records else None

    def hand_on(self) -> None:
        """Store the copies that are still as they were made. The workspace is of no use after."""
        if not self._records:
            return
        with suppress(OSError):  # then the next workspace makes its own
            self._store.mkdir(exist_ok=True)
            for path, record in self._records.items():
                self._put_away(path, record)
            self._evict()

    def _put_away(self, path: str, record: _Record) -> None:
        copy = self._root / path
        found = inventory(copy)
        if copy.resolve() != copy or found.fingerprint != record.fingerprint:
            return
        for cache in found.caches:  # nothing is known of what is in them
            remove(copy / cache)
        spare = Path(tempfile.mkdtemp(prefix=f"{self._key(path)}.", dir=self._private))
        copy.rename(spare / _CONTENT)
        record.entries = _entries_in(spare / _CONTENT)
        (spare / _RECORD).write_text(record.model_dump_json())
        spare.rename(self._store / spare.name)

    def _take(self, path: str, source: Inventory) -> _Record | None:
        """Move a spare into the workspace. One that is outdated goes when the workspace does."""
        target = self._root / path
        for stored in self._store.glob(f"{self._key(path)}.*"):
            with suppress(OSError, ValidationError):  # another run may have been quicker
                spare = stored.rename(self._private / stored.name)
                record = _Record.model_validate_json((spare / _RECORD).read_bytes())
                is_current = record.source == source.fingerprint
                if is_current and _entries_in(spare / _CONTENT) == record.entries:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    (spare / _CONTENT).rename(target)
                    return record
        return None

    def _evict(self) -> None:
        """Keep the latest spares, up to the limits."""
        total = 0
        oldest = time.time() - MOST_DAYS * 86_400
        for spare in sorted(self._store.iterdir(), key=os.path.getmtime, reverse=True):
            size = _size_of(spare)
            if total + size > MOST_BYTES or spare.stat().st_mtime < oldest:
                spare.rename(self._private / spare.name)
            else:
                total += size

    def _key(self, path: str) -> str:
        place = os.fsencode(f"{_FORMAT}\0{self._checkout}\0{path}")
        return hashlib.sha256(place).hexdigest()[:16]


def _entries_in(folder: Path) -> int:
    """Count them, which shows what a cleaner of old files has taken, and needs no `stat`."""
    total = 0
    pending = [str(folder)]
    while pending:  # `os.walk` would ask of each folder again whether it is a link
        entries = list(os.scandir(pending.pop()))
        total += len(entries)
        pending += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    return total


def _size_of(spare: Path) -> int:
    try:
        return _Record.model_validate_json((spare / _RECORD).read_bytes()).size
    except (OSError, ValidationError):
        return MOST_BYTES + 1  # so that it goes
