"""Standard output and error that outlive their reader.

After `improve ... | head -1`, or when a terminal closes, what is left to print is dropped. The
command goes on to its end, and exits with its own code. Restoring SIGPIPE would kill a run midway.
"""

import errno
import io
import os
import sys
import termios
from typing import Any, TextIO

_READER_HAS_GONE = (errno.EPIPE, errno.ECONNRESET)  # a pipe, a socket
_STDERR = 2


class _Output(io.FileIO):
    """A descriptor that is pointed at /dev/null once a write to it has failed."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._is_terminal = _is_terminal(descriptor)

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # From here on every write succeeds, so also Python's last flush as it exits.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            has_hung_up = self._is_terminal and error.errno == errno.EIO
            if has_hung_up or error.errno in _READER_HAS_GONE or self.fileno() == _STDERR:
                return len(data)
            raise  # such as a full disk, which the user must hear of


def _is_terminal(descriptor: int) -> bool:
    """Like `os.isatty`, but true also of a terminal that closed before we started."""
    try:
        termios.tcgetattr(descriptor)
    except termios.error as error:
        return bool(error.args[0] == errno.EIO)
    return True


def install() -> None:
    """Replace `sys.stdout` and `sys.stderr`. Call this before anything is printed."""
    sys.stdout = _guarded(sys.stdout)
    sys.stderr = _guarded(sys.stderr)


def use_a_copy_of_stdout() -> None:
    """Put `sys.stdout` on a copy of its descriptor.

    The MCP SDK opens descriptor 1 for itself if `sys.stdout` is on it, and otherwise uses ours.
    """
    sys.stdout = _guarded(sys.stdout, copy=True)


def _guarded(stream: TextIO | None, copy: bool = False) -> TextIO:
    if stream is None:  # the shell closed it with `>&-`
        return open(os.devnull, "w", encoding="utf-8")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    descriptor = os.dup(stream.fileno()) if copy else stream.fileno()
    return io.TextIOWrapper(
        io.BufferedWriter(_Output(descriptor)),
        stream.encoding,
        stream.errors,
        line_buffering=stream.line_buffering or stream.write_through,
    )
