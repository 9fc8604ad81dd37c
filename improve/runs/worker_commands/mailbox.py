"""The runner's side of the mailbox. A worker can put anything there, so nothing is trusted."""

import fcntl
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from improve import secrets
from improve.text import clip, decode, printable

LARGEST_REQUEST = 100_000  # bytes
_LONGEST_ANSWER = 16_000  # characters
_REQUEST = re.compile(r"[0-9a-f]{32}\.request")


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


@dataclass(frozen=True)
class RequestFile:
    """A request that waits in the mailbox. Both are open, so no link can take their place."""

    mailbox: int
    name: str
    descriptor: int

    def read(self) -> ClientRequest:
        data = os.pread(self.descriptor, LARGEST_REQUEST + 1, 0)
        if len(data) > LARGEST_REQUEST:
            raise RequestRefused(f"the arguments may take {LARGEST_REQUEST} bytes. Give fewer")
        with suppress(ValueError, RecursionError):
            match json.loads(decode(data)):
                case {"command": str(command), "arguments": list(words), "folder": str(folder)}:
                    if all(isinstance(it, str) and "\0" not in it for it in [*words, folder]):
                        return ClientRequest(command, words, Path(folder))
        raise RequestRefused("the request is damaged. Run the command again")

    def is_abandoned(self) -> bool:
        """Whether its client has ended, and so has let go of the lock."""
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def answer(self, answer: ClientAnswer) -> None:
        text = clip(secrets.redact(printable(answer.text)), _LONGEST_ANSWER)
        name = self.name.replace(".request", ".answer")
        with suppress(OSError):  # the client then says that it got none
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(name, flags, 0o600, dir_fd=self.mailbox), "w") as file:
                json.dump({"code": 0 if answer.succeeded else 1, "text": text}, file)


def waiting_requests(mailbox: Path) -> Iterator[RequestFile]:
    """Yield each request that a client waits for. It is deleted once the next is asked for."""
    with ExitStack() as stack:
        try:
            folder = os.open(mailbox, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, folder)
            names = os.listdir(folder)
        except OSError:
            return
        for name in filter(_REQUEST.fullmatch, names):
            yield from _if_wanted(folder, name)
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)


def _if_wanted(folder: int, name: str) -> Iterator[RequestFile]:
    try:
        # Opening a pipe would wait for ever.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError:
        return
    try:
        request = RequestFile(folder, name, descriptor)
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and not request.is_abandoned():
            yield request
    finally:
        os.close(descriptor)
