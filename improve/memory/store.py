"""The SQLite file that holds the evidence. Scores and groups are worked out on each read."""

from __future__ import annotations

import os
import sqlite3

from improve.memory.sighting import LONGEST_QUOTE, LONGEST_RULE, Sighting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import TracebackType
    from typing import Any

VERSION = 1
_APPLICATION = 0x696D7072  # "impr"
_PLAIN_IN_A_NAME = b"abcdefghijklmnopqrstuvwxyz0123456789-_"
_OR_UPDATE = "ON CONFLICT (lesson, conversation) DO UPDATE SET"
_SCHEMA = (
    "CREATE TABLE lessons"
    " (key TEXT PRIMARY KEY, kind, text, topic, about, feedback DEFAULT '', since DEFAULT 0)",
    "CREATE TABLE evidence"
    " (lesson, conversation, time, quote, PRIMARY KEY (lesson, conversation)) WITHOUT ROWID",
    "CREATE TABLE opposites (lesson, other, PRIMARY KEY (lesson, other)) WITHOUT ROWID",
    "CREATE TABLE uses"
    " (lesson, conversation, time, kept, PRIMARY KEY (lesson, conversation)) WITHOUT ROWID",
    "CREATE TABLE seen (id TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE state (space, name, value, PRIMARY KEY (space, name)) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
)


class StoreError(Exception):
    """The store cannot be used. The message names the cause and the fix."""


class Locked(StoreError):
    """Another process is writing to the store."""


def project_root(folder: str) -> str:
    """The nearest folder upward that has a .git, or else the folder itself."""
    folder = os.path.realpath(folder)
    place = folder
    while not os.path.lexists(os.path.join(place, ".git")):
        parent = os.path.dirname(place)
        if parent == place:
            return folder
        place = parent
    return place


def path_for(folder: str) -> str:
    """The path of the project's store or, where IMPROVE_AGENT is set, of that agent's."""
    agent = os.fsencode(os.environ.get("IMPROVE_AGENT", ""))
    # Capitals are escaped too, since macOS would take two such names for one file.
    escaped = "".join(chr(byte) if byte in _PLAIN_IN_A_NAME else f"%{byte:02x}" for byte in agent)
    name = f"memory-{escaped}.db" if escaped else "memory.db"
    return os.path.join(project_root(folder), ".improve", name)


class Store:
    """A connection to the store. A `with` block is one transaction.

    Without `write`, a store that does not exist reads as an empty one. `patience` is how many
    seconds to wait for a lock.
    """

    def __init__(self, path: str, write: bool = False, patience: float = 10) -> None:
        self.path = path
        self._write = write
        self._patience = patience

    @property
    def root(self) -> str:
        """The root of the project whose store this is."""
        return os.path.dirname(os.path.dirname(self.path))

    def __enter__(self) -> Store:
        exists = os.path.lexists(self.path)
        if exists and not os.path.isfile(self.path):
            raise StoreError(f"{self.path} is not a file. Move it away.")
        if self._write and not exists:
            _make_folder(os.path.dirname(self.path))
        try:
            self._open(self.path if exists or self._write else ":memory:")
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def _open(self, path: str) -> None:
        self._db = db = sqlite3.connect(path, timeout=self._patience, isolation_level=None)
        try:
            db.execute("SELECT pow(1, 1)")
        except sqlite3.OperationalError:  # SQLite's mathematical functions are optional
            db.create_function("pow", 2, pow)
        db.execute("BEGIN IMMEDIATE" if self._write else "BEGIN")
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        is_new = not application and not self.rows("SELECT 1 FROM sqlite_master")
        if is_new and not self._write and path != ":memory:":  # another process is just making it
            db.close()
            self._open(":memory:")
        elif is_new:
            for statement in _SCHEMA:
                db.execute(statement)
        elif application != _APPLICATION:
            raise StoreError(
                f"{self.path} is some other program's database, and is left alone. Move it away."
            )
        elif version > VERSION:
            raise StoreError(f"{self.path} was written by a newer improve. Upgrade to read it.")

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if db := getattr(self, "_db", None):
            try:
                if error is None:
                    db.execute("COMMIT")
            except sqlite3.Error as failure:
                error = failure
            finally:
                db.close()
        if isinstance(error, sqlite3.OperationalError) and "locked" in str(error):
            raise Locked(
                f"{self.path} is locked by another process. Try again when that is done."
            ) from None
        if isinstance(error, sqlite3.DatabaseError):
            raise StoreError(
                f"{self.path} cannot be used ({error}), and is left as it is. "
                "Check the disk and the file's permissions. "
                "If it is damaged, move it away; `improve learn` refills it."
            ) from None

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._db.execute(statement, values).fetchall()

    def add(self, sightings: Iterable[Sighting]) -> int:
        """Store the sightings, and return how many were new evidence.

        A rule that looks as if it held a secret is dropped, and so is such a quote.
        """
        from improve.secrets import holds_a_secret

        added = 0
        for sighting in sightings:
            text = _line(sighting.text)
            if not 0 < len(text) <= LONGEST_RULE or holds_a_secret(f"{sighting.key} {text}"):
                continue
            if not self._mark_seen(sighting):
                continue
            quote = _line(sighting.quote)
            quote = "" if holds_a_secret(quote) else quote[:LONGEST_QUOTE]
            self._add_lesson(sighting, text)
            if self._add_evidence(sighting, quote):
                added += 1
        return added

    def _mark_seen(self, sighting: Sighting) -> bool:
        """Record each of the sighting's ids, and return whether all of them were new."""
        marks = [(f"{name} {checksum_of(sighting.key)}",) for name in set(sighting.id.split("|"))]
        inserted = self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?)", marks).rowcount
        return inserted == len(marks)

    def checksums_taught_by(self, ids: str) -> set[str]:
        """Of the keys that a row has been evidence for, given a sighting's `id`."""
        checksums = set()
        for name in ids.split("|"):
            marks = self.rows("SELECT id FROM seen WHERE id > ? AND id < ?", f"{name} ", f"{name}!")
            checksums |= {mark.rpartition(" ")[2] for (mark,) in marks}
        return checksums

    def _add_lesson(self, sighting: Sighting, text: str) -> None:
        key = sighting.key
        insert = "INSERT OR IGNORE INTO lessons (key, kind, text, topic, about)"
        values = (key, sighting.kind, text, sighting.topic, sighting.about)
        self.rows(f"{insert} VALUES (?, ?, ?, ?, ?)", *values)
        for other in sighting.opposes:
            self.rows(
                "INSERT OR IGNORE INTO opposites VALUES (?, ?), (?, ?)", key, other, other, key
            )

    def _add_evidence(self, sighting: Sighting, quote: str) -> bool:
        """Record the sighting, and return whether it is the lesson's first in its conversation."""
        place = (sighting.key, sighting.conversation)
        earlier = self.rows("SELECT 1 FROM evidence WHERE lesson = ? AND conversation = ?", *place)
        insert = "INSERT INTO evidence VALUES (?, ?, ?, ?)"
        self.rows(
            f"{insert} {_OR_UPDATE} time = max(time, excluded.time)", *place, sighting.time, quote
        )
        return not earlier

    def note_use(
        self, keys: Iterable[str], conversation: str, time: float, kept: float | None = None
    ) -> None:
        """Record that these lessons went into a prompt.

        For a run, `kept` is the share of its attempts that were kept, or only gained too little.
        """
        for key in keys:
            statement = f"INSERT INTO uses VALUES (?, ?, ?, ?) {_OR_UPDATE} kept = excluded.kept"
            self.rows(statement, key, conversation, time, kept)

    def state(self, space: str) -> dict[str, str]:
        """What a source keeps between calls, such as how far it has read."""
        return dict(self.rows("SELECT name, value FROM state WHERE space = ?", space))

    def set_state(self, space: str, name: str, value: str | None) -> None:
        if value is None:
            self.rows("DELETE FROM state WHERE space = ? AND name = ?", space, name)
        else:
            self.rows("INSERT OR REPLACE INTO state VALUES (?, ?, ?)", space, name, value)


def checksum_of(key: str) -> str:
    """Stands for a key in the marks of what was seen. They outlive `forget`, so hold no word."""
    from zlib import crc32

    return f"{crc32(key.encode()):x}"


def _line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _make_folder(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    ignore = os.path.join(folder, ".gitignore")
    if not os.path.lexists(ignore):
        with open(ignore, "w") as file:
            file.write("*\n")
