"""The SQLite file. It holds evidence; scores and groups are worked out from that whenever they are wanted."""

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
_OR_UPDATE = "ON CONFLICT (lesson, conversation) DO UPDATE SET"
_SCHEMA = (
    "CREATE TABLE lessons (key TEXT PRIMARY KEY, kind, text, topic, about, feedback DEFAULT '', since DEFAULT 0)",
    "CREATE TABLE evidence (lesson, conversation, time, quote, PRIMARY KEY (lesson, conversation)) WITHOUT ROWID",
    "CREATE TABLE opposites (lesson, other, PRIMARY KEY (lesson, other)) WITHOUT ROWID",
    "CREATE TABLE uses (lesson, conversation, time, kept, PRIMARY KEY (lesson, conversation)) WITHOUT ROWID",
    "CREATE TABLE seen (id TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE state (space, name, value, PRIMARY KEY (space, name)) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
)


class StoreError(Exception):
    """Its message names the cause and the fix."""


class Locked(StoreError):
    pass


def project_root(folder: str) -> str:
    place = folder = os.path.realpath(folder)
    while not os.path.lexists(os.path.join(place, ".git")):
        if place == (place := os.path.dirname(place)):
            return folder
    return place


def path_for(folder: str) -> str:
    """One store for each project and, where IMPROVE_AGENT is set, for each agent."""
    agent = os.fsencode(os.environ.get("IMPROVE_AGENT", ""))
    # Capitals are spelt out too, since macOS would take two such names for one file.
    name = "".join(
        chr(c) if c in b"abcdefghijklmnopqrstuvwxyz0123456789-_" else f"%{c:02x}" for c in agent
    )
    return os.path.join(project_root(folder), ".improve", f"memory{'-' * bool(name)}{name}.db")


class Store:
    """A `with` block is one transaction. Without `write`, a store that does not exist reads as an empty one."""

    def __init__(self, path: str, write: bool = False, patience: float = 10) -> None:
        self.path, self._write, self._patience = path, write, patience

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
        (application,), (version,) = (
            db.execute(f"PRAGMA {n}").fetchone() for n in ("application_id", "user_version")
        )
        if not (application or self.rows("SELECT 1 FROM sqlite_master")):
            if not self._write and path != ":memory:":  # another process is just making it
                db.close()
                return self._open(":memory:")
            for statement in _SCHEMA:
                db.execute(statement)
        elif application != _APPLICATION:
            raise StoreError(
                f"{self.path} is some other program's database, and is left alone. Move it away."
            )
        elif version > VERSION:
            raise StoreError(f"{self.path} was written by a newer improve. Upgrade to read it.")
        return None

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
            remedy = "Check the disk and the file's permissions. If it is damaged, move it away; `improve learn` refills it"
            raise StoreError(
                f"{self.path} cannot be used ({error}), and is left as it is. {remedy}."
            ) from None

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._db.execute(statement, values).fetchall()

    def add(self, sightings: Iterable[Sighting]) -> int:
        """Returns how many were new evidence. One that looks as if it held a secret is dropped."""
        from zlib import crc32

        from improve.secrets import holds_a_secret

        added = 0
        for it in sightings:
            text, quote = _line(it.text), _line(it.quote)
            if not 0 < len(text) <= LONGEST_RULE or holds_a_secret(f"{it.key} {text}"):
                continue
            # These outlive `forget`, so they hold none of the rule's words.
            marks = [(f"{name} {crc32(it.key.encode()):x}",) for name in set(it.id.split("|"))]
            if self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?)", marks).rowcount < len(
                marks
            ):
                continue
            row = (it.key, it.kind, text, it.topic, it.about)
            self.rows(
                "INSERT OR IGNORE INTO lessons (key, kind, text, topic, about) VALUES (?, ?, ?, ?, ?)",
                *row,
            )
            added += not self.rows(
                "SELECT 1 FROM evidence WHERE lesson = ? AND conversation = ?",
                it.key,
                it.conversation,
            )
            self.rows(
                f"INSERT INTO evidence VALUES (?, ?, ?, ?) {_OR_UPDATE} time = max(time, excluded.time)",
                *(
                    it.key,
                    it.conversation,
                    it.time,
                    "" if holds_a_secret(quote) else quote[:LONGEST_QUOTE],
                ),
            )
            for other in it.opposes:
                self.rows(
                    "INSERT OR IGNORE INTO opposites VALUES (?, ?), (?, ?)",
                    it.key,
                    other,
                    other,
                    it.key,
                )
        return added

    def note_use(
        self, keys: Iterable[str], conversation: str, time: float, kept: float | None = None
    ) -> None:
        """These lessons went into a prompt. For a run, `kept` is the share of its attempts that were kept."""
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


def _line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _make_folder(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    if not os.path.lexists(ignore := os.path.join(folder, ".gitignore")):
        with open(ignore, "w") as file:
            file.write("*\n")
