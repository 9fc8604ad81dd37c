"""The runner's side of the mailbox. A worker can put anything there, so nothing is trusted.

A request is the file NAME.request. It holds the command, its folder and its arguments, each ended
by a NUL. The client adds a dot to it again and again, to show that it still waits. The runner
writes the answer to NAME.0 or NAME.1, by the exit code, and then deletes the request.
"""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from improve import secrets
from improve.text import clip, printable

LARGEST_REQUEST = 100_000  # bytes
_LONGEST_ANSWER = 16_000  # characters
_REQUEST = re.compile(r"\w+\.request", re.ASCII)
LONGEST_SILENCE = 5.0  # seconds without a dot, after which the client is taken for dead


class RequestRefused(Exception):
    """Why a request was not carried out, in words for the worker."""


@dataclass(frozen=True)
class ClientRequest:
    """A command as the worker typed it."""

    command: str
    arguments: list[str]
    folder: Path  # where it was typed


@dataclass(frozen=True)
class ClientAnswer:
    """What the command prints. It exits with 0 if it has succeeded, and otherwise with 1."""

    text: str
    succeeded: bool = False
    is_patch: bool = False  # then only keys are masked, so that `git apply` takes it

    def as_bytes(self) -> bytes:
        if self.is_patch:
            return os.fsencode(secrets.redact(self.text))
        text = clip(secrets.redact(printable(self.text)), _LONGEST_ANSWER)
        return f"{text}\n".encode()


class RequestFile:
    """A request in the mailbox. Both are open, so that no link can take their place."""

    def __init__(self, mailbox: int, name: str, descriptor: int) -> None:
        self._mailbox = mailbox
        self._name = name
        self._descriptor = descriptor
        self._size = -1
        self._grew_at = 0.0

    def read(self) -> ClientRequest:
        if os.fstat(self._descriptor).st_size > LARGEST_REQUEST:
            raise RequestRefused(f"the arguments may take {LARGEST_REQUEST} bytes. Give fewer")
        *fields, _dots = os.fsdecode(os.pread(self._descriptor, LARGEST_REQUEST, 0)).split("\0")
        if len(fields) < 2:
            raise RequestRefused("the request is damaged. Run the command again")
        command, folder, *arguments = fields
        return ClientRequest(command, arguments, Path(folder))

    def is_abandoned(self) -> bool:
        """Whether its client has taken it back, or has been killed."""
        details = os.fstat(self._descriptor)
        if details.st_size != self._size:
            self._size = details.st_size
            self._grew_at = time.monotonic()
        return details.st_nlink == 0 or time.monotonic() - self._grew_at > LONGEST_SILENCE

    def answer(self, answer: ClientAnswer) -> None:
        name = self._name.replace(".request", ".0" if answer.succeeded else ".1")
        with suppress(OSError):  # the client then says that it got none
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(name, flags, 0o600, dir_fd=self._mailbox), "wb") as file:
                file.write(answer.as_bytes())


def waiting_requests(mailbox: Path) -> Iterator[RequestFile]:
    """Yield each request. It is deleted once the next is asked for."""
    with ExitStack() as stack:
        try:
            folder = os.open(mailbox, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, folder)
            names = os.listdir(folder)
        except OSError:
            return
        for name in filter(_REQUEST.fullmatch, names):
            yield from _if_a_file(folder, name)
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)


def _if_a_file(folder: int, name: str) -> Iterator[RequestFile]:
    try:
        # Opening a pipe would wait for ever.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError:
        return
    try:
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            yield RequestFile(folder, name, descriptor)
    finally:
        os.close(descriptor)
