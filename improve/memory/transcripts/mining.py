"""Finds the sightings in what is new in one transcript. Nothing here touches the store."""

import json
import os
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, BinaryIO

from improve.memory import corrections, mistakes
from improve.memory.sighting import Sighting
from improve.memory.transcripts import rows
from improve.memory.transcripts.files import Transcript, parent_of, root_of
from improve.memory.transcripts.lines import Row, RowReader

_MOST_OPEN_CALLS = 64  # an interrupted call never gets its result
_SAMPLE = 1024
# Raise it when other lessons or candidates are found, and every transcript is read once more.
RULES_VERSION = 2


@dataclass
class Cursor:
    """Where reading stopped.

    A call that awaits its output is kept as a position, since it may hold source code.
    """

    stamp: str = ""
    offset: int = 0
    checksum: int = 0
    open_calls: list[int] = field(default_factory=list)
    failures: list[dict[str, Any]] = field(default_factory=list)
    rules: int = RULES_VERSION

    @classmethod
    def parse(cls, text: str | None) -> "Cursor":
        try:
            saved = json.loads(text or "{}")
            return cls(**saved) if saved.get("rules") == RULES_VERSION else cls()
        except (ValueError, TypeError, AttributeError):
            return cls()

    def __str__(self) -> str:
        return json.dumps(asdict(self))


@dataclass
class Partial:
    """What one transcript's new rows held."""

    transcript: Transcript
    cursor: Cursor | None = None  # None if the file could not be read
    sightings: list[Sighting] = field(default_factory=list)
    bytes: int = 0
    prompts: int = 0
    tool_errors: int = 0
    skipped_lines: int = 0


def mine(transcript: Transcript, cursor: Cursor) -> Partial:
    try:
        with open(transcript.path, "rb") as file:
            intact = cursor.checksum == _checksum(file, cursor.offset)
            return _Miner(transcript, cursor if intact else Cursor()).read(file)
    except OSError:
        return Partial(transcript)


def source_of(row: Row, transcript: Transcript, position: int, event: str = "") -> dict[str, Any]:
    """The id, conversation and time of whatever is found in this row.

    `event` is the id that a hook gave it.
    """
    path = parent_of(transcript.path) or transcript.path
    file_name = os.path.basename(path).removesuffix(".jsonl")
    conversation = rows.storable(row.get("sessionId") or file_name)
    row_id = row.get("uuid") or f"{conversation} {position}"
    # Both, because a fork keeps a row's uuid and gives its prompt a new id.
    ids = f"{event}|{row_id}" if event else row_id
    return {
        "id": rows.storable(ids),
        "conversation": conversation,
        "time": rows.time_of(row) or transcript.modified / 1e9,
    }


def _checksum(file: BinaryIO, offset: int) -> int:
    """A checksum of both ends of what was read, which tells a grown file from a replaced one."""
    size = min(offset, _SAMPLE)
    head = os.pread(file.fileno(), size, 0)
    tail = os.pread(file.fileno(), size, offset - size)
    return zlib.crc32(head + tail)


class _Miner:
    """Reads on from a cursor, pairing each failed tool call with the call that fixes it."""

    def __init__(self, transcript: Transcript, cursor: Cursor) -> None:
        self._cursor = cursor
        self._found = Partial(transcript)
        self._calls: dict[str, tuple[int, rows.ToolUse]] = {}
        self._failures = [dict(failure) for failure in cursor.failures]

    @cached_property
    def _root(self) -> str:
        return root_of(self._found.transcript.path)

    def read(self, file: BinaryIO) -> Partial:
        for start in self._cursor.open_calls:
            for position, row in RowReader(file, start):
                self._take(position, row)
                break
        reader = RowReader(file, self._cursor.offset)
        for position, row in reader:
            self._take(position, row)
        open_calls = sorted({position for position, _ in self._calls.values()})
        checksum = _checksum(file, reader.offset)
        found = self._found
        stamp = found.transcript.stamp
        found.cursor = Cursor(stamp, reader.offset, checksum, open_calls, self._failures)
        found.bytes = reader.offset - self._cursor.offset
        found.skipped_lines = reader.skipped
        return found

    def _take(self, position: int, row: Row) -> None:
        for event in rows.events(row):
            if isinstance(event, rows.ToolUse):
                self._calls[event.id] = position, event
                if len(self._calls) > _MOST_OPEN_CALLS:
                    del self._calls[next(iter(self._calls))]
            elif isinstance(event, rows.Words):
                self._found.prompts += 1
                source = source_of(row, self._found.transcript, position, event.prompt)
                self._found.sightings += corrections.preferences(event.text, **source)
            elif event.call in self._calls:
                self._take_output(event, position, row)

    def _take_output(self, result: rows.ToolOutput, position: int, row: Row) -> None:
        called, call = self._calls.pop(result.call)
        for failure in self._failures:
            if failure["position"] >= called:
                continue  # a call that was sent along with the failed one is no answer to it
            failure["left"] -= 1
            if result.error is None:
                source = source_of(row, self._found.transcript, position, result.call)
                if self._settles(failure["record"], call, source):
                    failure["left"] = 0
        self._failures = [it for it in self._failures[-_MOST_OPEN_CALLS:] if it["left"] > 0]
        if result.error is not None and not result.denied:
            self._found.tool_errors += 1
            if record := mistakes.failure(call.tool, call.input, result.error, self._root):
                self._failures.append(
                    {"record": record, "position": position, "left": mistakes.WINDOW}
                )

    def _settles(self, failed: dict[str, Any], call: rows.ToolUse, source: dict[str, Any]) -> bool:
        """Take the lesson if this call fixes the failed one. Return whether that one is done."""
        if mistakes.is_withdrawn(failed, call.tool, call.input, self._root):
            return True
        sighting = mistakes.fix(failed, call.tool, call.input, self._root, **source)
        if sighting:
            self._found.sightings.append(sighting)
        return sighting is not None
