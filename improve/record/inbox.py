"""What a person has asked of a run or a plan from another terminal, until it has been taken.

It lies in git's folder and not in .improve/, which is among the files of an --in-place worker.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from improve import secrets
from improve.errors import UsageError
from improve.files import write_whole
from improve.text import decode, one_line

LONGEST_STEERING = 2000  # characters
_STOP = "stop"
_STEERING = ".txt"


def control_folder(git_dir: Path) -> Path:
    """Give the folder that holds, for each run and plan, its inbox and its live file."""
    return git_dir / "improve-control"


def vetted_steering(text: str) -> str:
    """Make a person's text one printable line without secrets, or refuse it."""
    if len(text) > LONGEST_STEERING:
        raise UsageError(
            f"The text has {len(text):,} characters, and the most is {LONGEST_STEERING:,}. "
            "Shorten it, since it goes into every later prompt."
        )
    line = _as_steering(text)
    if not line:
        raise UsageError(
            "The text is empty. Say what the worker should do, as in "
            "`improve steer 'Leave the parser alone'`."
        )
    return line


def is_new(text: str, taken: list[str]) -> bool:
    """After a kill between taking a text and removing its file, that text is the latest taken."""
    return bool(text) and taken[-1:] != [text]


@dataclass(frozen=True)
class Inbox:
    """A file for each text of `improve steer`, and one for `improve stop`."""

    folder: Path

    @classmethod
    def of(cls, git_dir: Path, run: str) -> "Inbox":
        return cls(control_folder(git_dir) / run)

    def add_steering(self, text: str) -> None:
        write_whole(self.folder / f"{time.time_ns()}-{os.getpid()}{_STEERING}", text)

    def steering(self) -> dict[Path, str]:
        """Give the texts that wait, by their files; oldest first."""
        try:
            names = sorted(os.listdir(self.folder))
        except FileNotFoundError:
            return {}
        texts = {}
        for path in [self.folder / name for name in names if name.endswith(_STEERING)]:
            with suppress(FileNotFoundError):  # the run has just taken it
                texts[path] = _as_steering(decode(path.read_bytes()))
        return texts

    def all_steering(self, taken: list[str]) -> list[str]:
        """List the texts that a run has taken, and then those that it has yet to take."""
        texts = list(taken)
        for text in self.steering().values():
            if is_new(text, texts):
                texts.append(text)
        return texts

    def request_stop(self) -> None:
        write_whole(self.folder / _STOP, "")

    def withdraw_stop(self) -> None:
        (self.folder / _STOP).unlink(missing_ok=True)

    @property
    def has_a_stop(self) -> bool:
        return (self.folder / _STOP).exists()


def _as_steering(text: str) -> str:
    """Mask the text before and after it is made a line, which may part a key or join one."""
    line = one_line(secrets.redact(text), LONGEST_STEERING)
    return secrets.redact(line)
