"""loop-log.tsv: a row per iteration, the same to `cut`, a CSV reader and a spreadsheet.

Its header is its version: a file with other columns is never written to.
"""

import csv
import fcntl
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.files import append_whole
from improve.record.events import Ended, Event, Iteration, Resumed
from improve.record.history import History
from improve.record.journal import Listener
from improve.text import decode, encoding_of, metrics_line, number, one_line

DEFAULT_NAME = "loop-log.tsv"
COLUMNS = (
    "timestamp",
    "run",
    "iteration",
    "action",
    "metric",
    "value",
    "delta",
    "verdict",
    "outcome",
    "reason",
    "commit",
    "worker",
    "seconds",
    "cost_usd",
    "metrics",
)
_HEAD = 8192  # bytes, which are enough for the header


def _text(value: str | None) -> str:
    """Make a cell with no quote for a CSV reader to interpret, and no formula to run."""
    cell = one_line(value or "", 1000).replace('"', "'")
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def _number(value: float | None) -> str:
    return "" if value is None else number(value)


def row(history: History, iteration: Iteration) -> list[str]:
    return [
        iteration.timestamp,
        history.run,
        str(iteration.iteration),
        _text(iteration.action),
        history.recipe.goal.metric,
        _number(history.value(iteration)),
        _number(iteration.delta),
        iteration.verdict,
        iteration.outcome or "",
        _text(iteration.reason),
        iteration.commit or "",
        iteration.worker or "",
        number(round(iteration.seconds, 2)),
        _number(iteration.cost_usd),
        metrics_line(iteration.metrics or {}),
    ]


@dataclass(frozen=True)
class _Dialect:
    """How the file is saved now, which a spreadsheet may have changed."""

    encoding: str  # one that writes no BOM
    newline: str = "\n"
    delimiter: str = "\t"
    has_header: bool = False

    def encode(self, rows: list[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(rows)
        return text.getvalue().encode(self.encoding, errors="replace")


def _decoded(content: bytes) -> str:
    return decode(content, encoding_of(content))


def _encoding_to_append(head: bytes) -> str:
    """Name the file's encoding in the form that adds no second BOM, and keeps the byte order."""
    encoding = encoding_of(head).removesuffix("-sig")
    if encoding not in ("utf-16", "utf-32"):
        return encoding
    big_endian = f"{encoding}-be"
    return big_endian if head.startswith("\ufeff".encode(big_endian)) else f"{encoding}-le"


def _dialect(head: bytes, path: Path) -> _Dialect:
    """Tell from a file's first bytes how it is saved. Raises if its columns are not ours."""
    encoding = _encoding_to_append(head)
    text = _decoded(head).lstrip()
    if not text:
        return _Dialect(encoding)
    header = text.splitlines()[0]
    line_end = re.match(r"\r\n?", text.removeprefix(header))
    newline = line_end[0] if line_end else "\n"
    for delimiter in "\t,;":
        cells = header.rstrip(delimiter).split(delimiter)
        if tuple(cell.strip(' "').lower() for cell in cells) == COLUMNS:
            return _Dialect(encoding, newline, delimiter, has_header=True)
    raise ImproveError(
        f"{path} has other columns than this version of improve writes, so it is left alone. "
        "Move it away, or name another file with --log."
    )


def check(path: Path) -> None:
    """Refuse, before any work is done, a log that could not be appended to."""
    if not path.exists():
        return
    if not path.is_file() or not os.access(path, os.R_OK | os.W_OK):
        raise ImproveError(f"{path} is not a file that improve can write. Name another with --log.")
    with path.open("rb") as file:
        _dialect(file.read(_HEAD), path)


class Log(Listener):
    """Appends each iteration to the file, with any earlier rows of the run that it lacks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The file's size after our last write. If it differs, someone else has changed the file.
        self._size: int | None = None
        self.problem: str | None = None

    def event(self, event: Event, history: History) -> None:
        if isinstance(event, Resumed):
            self._size = None
        if isinstance(event, Iteration | Resumed | Ended) and history.iterations:
            try:
                self._catch_up(history, [event] if isinstance(event, Iteration) else [])
                self.problem = None
            except ImproveError as error:  # it was replaced under us; the journal has the rows
                self.problem = str(error)
                self._size = None

    def _catch_up(self, history: History, new: list[Iteration]) -> None:
        path = self._folder / history.log
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            is_as_we_left_it = size == self._size
            self._size = None  # until the write has succeeded
            head = os.pread(file.fileno(), _HEAD, 0)
            dialect = _dialect(head, path)
            if not is_as_we_left_it and (size or history.attempts):
                file.seek(0)
                logged = _logged(dialect, file.readall(), history.run)
                new = [it for it in history.iterations if str(it.iteration) not in logged]
            rows = [row(history, iteration) for iteration in new]
            if not dialect.has_header:
                rows.insert(0, list(COLUMNS))
            if new and _decoded(head) and not _ends_with_newline(file.fileno(), size, dialect):
                rows.insert(0, [])  # which ends the file's last line
            append_whole(file.fileno(), dialect.encode(rows))
            self._size = file.seek(0, os.SEEK_END)


def _ends_with_newline(descriptor: int, size: int, dialect: _Dialect) -> bool:
    width = len("\n".encode(dialect.encoding))
    last = os.pread(descriptor, width, size - width)
    return decode(last, dialect.encoding) in ("\n", "\r")


def _logged(dialect: _Dialect, content: bytes, run: str) -> set[str]:
    """Return the numbers of a run's iterations that the file has."""
    numbers = set()
    for line in _decoded(content).splitlines():
        if run not in line:
            continue
        match [cell.strip(' "') for cell in line.split(dialect.delimiter, 3)]:
            case [_, logged_run, iteration, _] if logged_run == run:
                numbers.add(iteration)
    return numbers
