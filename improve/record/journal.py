"""The one record of a run: an append-only file of events, with bulky text in files beside it."""

import json
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter

from improve import secrets
from improve.errors import ImproveError
from improve.files import append_whole, write_whole
from improve.process import interrupts
from improve.recipe.schema import Recipe
from improve.record.events import VERSION, Calling, Event, Iteration, Note, Spent, Started, Steered
from improve.record.history import History
from improve.record.migration import upgraded
from improve.record.run_folders import JOURNAL, STATE, first_line, started_in, state_folder
from improve.text import decode, one_line

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}


class Listener:
    """Is told of each event after it is stored, and of each step as it begins."""

    def event(self, event: Event, history: History) -> None:
        pass

    def step(self, text: str) -> None:
        pass

    def stopping(self) -> None:
        """`improve stop` has asked for an end after the current attempt."""


class Journal:
    """Stores a run's events, and keeps its `history` in step with them. Threads may share it."""

    def __init__(self, folder: Path, history: History, stored: bytes = b"") -> None:
        self.folder = folder
        self.history = history
        self.listeners: Sequence[Listener] = ()
        self._current = len(history.iterations)  # the iteration under way, until the next call
        self._stored = bytearray(stored)
        self._lock = threading.RLock()
        self._began = time.monotonic() - history.elapsed

    @classmethod
    def create(cls, where: Path, started: Started) -> "Journal":
        journal = cls(where / STATE / "runs" / started.run, History.begin(started))
        journal.make_folder()
        return journal

    @staticmethod
    def is_at(folder: Path) -> bool:
        return (folder / JOURNAL).is_file() and (folder / JOURNAL).stat().st_size > 0

    @staticmethod
    def has_an_event(folder: Path) -> bool:
        """Whether the first event is whole, which it is not while a run is writing it."""
        return first_line(folder).endswith(b"\n")

    @staticmethod
    def stamp(folder: Path) -> tuple[int, int]:
        """Give a value that changes with each event."""
        details = (folder / JOURNAL).stat()
        return details.st_size, details.st_mtime_ns

    @classmethod
    def read(cls, folder: Path) -> "Journal":
        content = (folder / JOURNAL).read_bytes()
        stored = content[: content.rfind(b"\n") + 1]  # a crash may have cut the last line short
        return cls(folder, _fold(stored, folder), stored)

    @staticmethod
    def read_recipe(folder: Path) -> Recipe:
        """Read the recipe that a run was started with, and none of its later events."""
        return _fold(first_line(folder), folder).recipe

    @classmethod
    def from_content(cls, where: Path, run: str, content: bytes) -> "Journal":
        """Make a copy, under `where`, of a journal whose `content` came from another machine."""
        folder = where / STATE / "runs" / run
        return cls(folder, _fold(content, folder), content)

    @classmethod
    def from_untrusted(cls, content: bytes) -> "Journal":
        """Read a journal that anybody may have written. No key of ours is put back into it."""
        folder = Path("an imported file")
        return cls(folder, _fold(content, folder, restore_keys=False), content)

    def content(self) -> bytes:
        with self._lock:
            return bytes(self._stored)

    @property
    def elapsed(self) -> float:
        """The seconds that the run has taken, over all its resumes."""
        return time.monotonic() - self._began

    @property
    def seconds_left(self) -> float | None:
        max_time = self.history.recipe.max_time
        return None if max_time is None else max_time - self.elapsed

    @property
    def deadline(self) -> float | None:
        """When `max_time` is up, on the monotonic clock."""
        max_time = self.history.recipe.max_time
        return None if max_time is None else self._began + max_time

    def make_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        state_folder(started_in(self.folder))

    def append(self, event: Event) -> None:
        elapsed = round(self.elapsed, 3)
        fields = {"event": type(event).__name__.lower(), "elapsed": elapsed, **asdict(event)}
        line = secrets.redact(json.dumps(fields)).encode() + b"\n"
        is_bill = isinstance(event, Spent) and bool(event.cost_usd or event.input_tokens)
        with interrupts.deferred(), self._lock:
            self._store(line, durable=is_bill or isinstance(event, Started | Iteration | Steered))
            self.history.apply(event)
            self.history.elapsed = elapsed
            if isinstance(event, Calling):
                self._current = len(self.history.iterations)
            for listener in self.listeners:
                listener.event(event, self.history)

    def say(self, text: str) -> None:
        """Record a note for the user."""
        self.append(Note(one_line(secrets.redact(text), 600)))

    def say_once(self, text: str) -> None:
        """Record a note, unless the run has it already. Parallel attempts have the same to say."""
        with self._lock:
            if one_line(secrets.redact(text), 600) not in self.history.notes:
                self.say(text)

    def step(self, text: str) -> None:
        """Show what is under way. This is not recorded."""
        with self._lock:
            for listener in self.listeners:
                listener.step(text)

    def attach(self, iteration: int | str, name: str, text: str) -> None:
        """Store bulky text in a file of an iteration's folder."""
        if text:
            write_whole(self.folder / str(iteration) / name, secrets.redact(text))

    def attachment(self, iteration: int | str, name: str) -> str:
        try:
            return decode((self.folder / str(iteration) / name).read_bytes())
        except FileNotFoundError:
            return ""

    def removed_folder(self) -> Path:
        """Name the folder for files that this iteration takes out of the user's checkout."""
        return self.folder / str(self._current) / "removed"

    def _store(self, line: bytes, durable: bool) -> None:
        self.make_folder()
        descriptor = os.open(self.folder / JOURNAL, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            # The file is longer than we know if a crash left part of a line. It is shorter if a
            # worker ran `git clean` in the checkout.
            intact = min(os.fstat(descriptor).st_size, len(self._stored))
            os.ftruncate(descriptor, intact)
            append_whole(descriptor, bytes(self._stored[intact:]) + line)
            if durable:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
        self._stored += line


def _fold(content: bytes, folder: Path, restore_keys: bool = True) -> History:
    history = None
    for number, line in enumerate(content.splitlines(), 1):
        try:
            text = decode(line, strict=True)
            has_a_recipe = number == 1 or text.startswith('{"event": "resumed"')
            if has_a_recipe and restore_keys:
                text = secrets.restore(text)  # the recipe's commands may have held a key
            fields = json.loads(text)
            if fields.get("version", VERSION) > VERSION:
                raise ImproveError(
                    f"The run {folder.name} was written by a newer improve. Upgrade to read it."
                )
            event = _adapter(fields["event"]).validate_python(upgraded(fields))
            history = history or History.begin(event)
            history.apply(event)
            history.elapsed = fields["elapsed"]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ImproveError(
                f"{folder / JOURNAL}:{number}: this line is damaged. "
                "Restore the file, or start a new run. "
                f"The run's commits are still under refs/improve/{folder.name}/."
            ) from None
    if history is None:
        raise ImproveError(
            f"The run {folder.name} ended before it recorded anything. Start a new one."
        )
    return history


@cache
def _adapter(kind: str) -> "TypeAdapter[Any]":
    return TypeAdapter(_KINDS[kind])
