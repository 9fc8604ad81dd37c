"""Talking to a git process through its pipes, with a deadline."""

import os
import selectors
import subprocess
import time

_CHUNK = 2**16


def exchange(
    process: "subprocess.Popen[bytes]", request: bytes, timeout: float, ending: bytes | None = None
) -> tuple[bytes, bytes]:
    """Its output and errors up to `ending` or, without one, to its exit.

    `communicate` would do for the latter, but with a timeout it sleeps for longer than many a git command runs.
    """
    assert process.stdin and process.stdout and process.stderr
    give_up, unsent = time.monotonic() + timeout, memoryview(request)
    output, errors = bytearray(), bytearray()
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.PollSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, errors)
        while selector.get_map() and not (ending and output.endswith(ending)):
            if (left := give_up - time.monotonic()) <= 0:
                raise subprocess.TimeoutExpired(process.args, timeout)
            for key, _ in selector.select(left):
                if key.fileobj is process.stdin:
                    if not (unsent := _send(key.fd, unsent)):
                        selector.unregister(key.fd)
                        if ending is None:
                            process.stdin.close()
                elif chunk := os.read(key.fd, _CHUNK):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fd)
    return bytes(output), bytes(errors)


def _send(descriptor: int, data: memoryview) -> memoryview:
    """Returns what is still to be sent."""
    try:
        return data[os.write(descriptor, data[:_CHUNK]) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:  # its exit code will say why
        return data[:0]
