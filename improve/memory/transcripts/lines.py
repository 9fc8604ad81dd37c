"""A transcript's bytes as rows, in bounded memory, whatever state the file is in."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

Row = dict[str, Any]

LONGEST_LINE = 2 << 20  # parsing can take fifty times as much memory
_ENCODED = re.compile(rb"([A-Za-z0-9+/]{8})[A-Za-z0-9+/]{256,}")
_ROW_START = b'{"parentUuid":'


class Reader:
    """Yields each `user` and `assistant` row with its position. `offset` is where to go on from."""

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self._file, self.offset, self.skipped = file, offset, 0

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        self._file.seek(self.offset)
        while line := self._file.readline(LONGEST_LINE):
            start, size = self.offset, len(line)
            if size == LONGEST_LINE and not line.endswith(b"\n"):
                line = self._without_images(line)
                size = self._file.tell() - start
            if not line.endswith(b"\n") and _object(line) is None:
                return  # the rest of it may be on its way
            self.offset += size
            if b'"user"' in line or b'"assistant"' in line:
                # After a crash, the next row starts on the line that was cut off.
                row = _object(line) or _object(line[max(0, line.rfind(_ROW_START)) :])
                self.skipped += row is None
                if (
                    row
                    and row.get("type") in ("user", "assistant")
                    and isinstance(row.get("message"), dict)
                ):
                    yield start, row

    def _without_images(self, piece: bytes) -> bytes:
        """The whole line, if it fits once base64 is left out, and else its start."""
        kept = _ENCODED.sub(rb"\1", piece)
        while not piece.endswith(b"\n") and (piece := self._file.readline(LONGEST_LINE)):
            if len(kept) < LONGEST_LINE:
                kept += _ENCODED.sub(rb"\1", piece)
        return kept[:LONGEST_LINE].rstrip(b"\n") + b"\n" * piece.endswith(b"\n")


def _object(line: bytes) -> Row | None:
    try:
        value = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
