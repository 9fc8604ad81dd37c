"""loop-log.tsv: a row per iteration, the same to `cut`, a CSV reader and a spreadsheet.

Its header is its version: a file with other columns is never written to.
"""

import codecs
import csv
import fcntl
import io
import os
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.files import append_whole
from improve.record.events import Ended, Event, Iteration, Resumed
from improve.record.history import History
from improve.record.journal import Listener
from improve.text import metrics_line, number, one_line

DEFAULT_NAME = "loop-log.tsv"
COLUMNS = (
    *("timestamp", "run", "iteration", "action", "metric", "value", "delta", "verdict"),
    *("outcome", "reason", "commit", "worker", "seconds", "cost_usd", "metrics"),
)
_HEAD = 8192


def _text(value: str | None) -> str:
    """No quote for a CSV reader to interpret, and no formula for a spreadsheet to run."""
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

    encoding: str = "utf-8"
    newline: str = "\n"
    delimiter: str = "\t"

    def encode(self, rows: list[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(rows)
        return text.getvalue().encode(self.encoding, errors="replace")


def _dialect(head: bytes, path: Path) -> _Dialect | None:
    """None for a file that has no header yet."""
    little = head.startswith(codecs.BOM_UTF16_LE) or head[1:2] == b"\0"
    big = head.startswith(codecs.BOM_UTF16_BE) or head[:1] == b"\0"
    encoding = "utf-16-be" if big else "utf-16-le" if little else "utf-8"
    if not (text := head.decode(encoding, errors="replace").lstrip("\ufeff").lstrip()):
        return None
    header = text.splitlines()[0]
    ending = text[len(header) :]
    newline = "\r\n" if ending.startswith("\r\n") else "\r" if ending.startswith("\r") else "\n"
    for delimiter in "\t,;":
        if (
            tuple(cell.strip(' "').lower() for cell in header.rstrip(delimiter).split(delimiter))
            == COLUMNS
        ):
            return _Dialect(encoding, newline, delimiter)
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
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._size: int | None = (
            None  # after our last write; if it differs, someone else has been there
        )
        self.problem: str | None = None

    def event(self, event: Event, history: History) -> None:
        if isinstance(event, Resumed):
            self._size = None
        if isinstance(event, Iteration | Resumed | Ended) and history.iterations:
            try:
                self._catch_up(history, [event] if isinstance(event, Iteration) else [])
                self.problem = None
            except ImproveError as error:  # it was replaced under us; the journal has the rows
                self.problem, self._size = str(error), None

    def _catch_up(self, history: History, new: list[Iteration]) -> None:
        path = self._folder / history.log
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size, known = file.seek(0, os.SEEK_END), self._size
            self._size = None
            dialect = _dialect(os.pread(file.fileno(), _HEAD, 0), path)
            header = [] if dialect else [list(COLUMNS)]
            dialect = dialect or _Dialect()
            if size != known and (size or len(history.iterations) > 1):
                file.seek(0)
                logged = _logged(dialect, file.readall(), history.run)
                new = [
                    iteration
                    for iteration in history.iterations
                    if str(iteration.iteration) not in logged
                ]
            last = os.pread(file.fileno(), 2, max(0, size - 2)).decode(
                dialect.encoding, errors="replace"
            )
            mend = (
                dialect.newline.encode(dialect.encoding)
                if new and last[-1:] not in "\r\n\ufeff"
                else b""
            )
            append_whole(
                file.fileno(), mend + dialect.encode(header + [row(history, item) for item in new])
            )
            self._size = file.seek(0, os.SEEK_END)


def _logged(dialect: _Dialect, content: bytes, run: str) -> set[str]:
    """The iterations of a run that the file has."""
    lines = content.decode(dialect.encoding, errors="replace").splitlines()
    cells = (line.split(dialect.delimiter, 3) for line in lines if run in line)
    return {
        found[2].strip(' "') for found in cells if len(found) > 3 and found[1].strip(' "') == run
    }
