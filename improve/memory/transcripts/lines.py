"""Reads a transcript's rows in bounded memory, whatever state the file is in."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from improve.text import decode

Row = dict[str, Any]

LONGEST_LINE = 2 << 20  # parsing can take fifty times as much memory
_ENCODED = re.compile(rb"([A-Za-z0-9+/]{8})[A-Za-z0-9+/]{256,}")
_ROW_START = b'{"parentUuid":'


class RowReader:
    """Yields each `user` and `assistant` row with its position."""

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self._file = file
        self.offset = offset  # where to go on from
        self.skipped = 0  # lines that were broken, or too long

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        self._file.seek(self.offset)
        while line := self._file.readline(LONGEST_LINE):
            start = self.offset
            size = len(line)
            if size == LONGEST_LINE and not line.endswith(b"\n"):
                line = self._without_images(line)
                size = self._file.tell() - start
            if not line.endswith(b"\n") and _object(line) is None:
                return  # the rest of it may be on its way
            self.offset += size
            if b'"user"' not in line and b'"assistant"' not in line:
                continue
            row = _object(line) or _last_row(line)
            if row is None:
                self.skipped += 1
            elif row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict):
                yield start, row

    def _without_images(self, piece: bytes) -> bytes:
        """Read the rest of a long line, and return as much as fits once base64 is left out."""
        kept = _ENCODED.sub(rb"\1", piece)
        while piece and not piece.endswith(b"\n"):
            piece = self._file.readline(LONGEST_LINE)
            if len(kept) < LONGEST_LINE:
                kept += _ENCODED.sub(rb"\1", piece)
        line = kept[:LONGEST_LINE].rstrip(b"\n")
        return line + b"\n" if piece.endswith(b"\n") else line


def _last_row(line: bytes) -> Row | None:
    """The row that a line ends with. After a crash, the next row starts on the line cut off."""
    start = max(0, line.rfind(_ROW_START))
    return _object(line[start:])


def _object(line: bytes) -> Row | None:
    try:
        value = json.loads(decode(line))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
