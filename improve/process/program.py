"""Runs a program of our own choosing, such as gh or ruff, and captures its output.

Each gets a session of its own, so the terminal's Ctrl+C reaches only us, and we end its whole
process group on any exception. A watcher ends that group if we are killed. A worker's or a
recipe's command goes through `Shell` instead.
"""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from improve.process import interrupts, supervisor

_CHUNK = 2**16  # what a pipe holds
_POLL = 0.1


def run_program(
    command: Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
) -> "subprocess.CompletedProcess[bytes]":
    """Run a program to its end, and return its exit code and output.

    Raises `subprocess.TimeoutExpired` after `timeout` seconds, and `OSError` if it cannot start.
    """
    pipe = subprocess.PIPE
    process = None
    with contextlib.ExitStack() as stack:
        try:
            with interrupts.deferred():  # until we know which process to end
                process = subprocess.Popen(
                    command,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    cwd=cwd,
                    env=env,
                    start_new_session=True,
                )
                stack.enter_context(_ended_if_we_die(process))
            return finish(process, stdin, timeout, while_waiting=interrupts.check)
        except BaseException:
            if process:
                end_group(process)
            raise


@contextlib.contextmanager
def _ended_if_we_die(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Have a watcher kill the group that `process` leads, if we die within this block.

    SIGKILL leaves us no time to do that. The watcher waits for its input to close, in a session of
    its own, since a CI runner kills our whole group.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", f"read line; kill -9 -{process.pid}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def finish(
    process: "subprocess.Popen[bytes]",
    stdin: bytes,
    timeout: float,
    while_waiting: Callable[[], None] = lambda: None,
) -> "subprocess.CompletedProcess[bytes]":
    """Send a process its input, read its output, and wait for its exit.

    `Popen.communicate` does the same, but with a timeout it then sleeps for longer than many a git
    command runs.
    """
    assert process.stdin and process.stdout and process.stderr
    deadline = time.monotonic() + timeout
    unsent = memoryview(stdin)
    output, errors = bytearray(), bytearray()
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.PollSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, errors)
        while selector.get_map():
            while_waiting()
            if time.monotonic() >= deadline:
                raise subprocess.TimeoutExpired(process.args, timeout)
            for key, _ in selector.select(_POLL):
                if key.fileobj is process.stdin:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        selector.unregister(key.fd)
                        process.stdin.close()
                elif chunk := os.read(key.fd, _CHUNK):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fd)
    _close_pipes(process)
    code = process.wait()  # these programs close their standard error only by exiting
    return subprocess.CompletedProcess(process.args, code, bytes(output), bytes(errors))


def _send(descriptor: int, data: memoryview) -> memoryview:
    """Write what the pipe takes of `data`, and return the rest."""
    try:
        written = os.write(descriptor, data[:_CHUNK])
    except BlockingIOError:
        written = 0
    except BrokenPipeError:  # its exit code will say why
        written = len(data)
    return data[written:]


def end_group(process: "subprocess.Popen[bytes]") -> None:
    """End a process that leads its own group, with all that it started, and wait for it."""
    _signal_group(process, signal.SIGTERM)  # first, so that git removes its lock files
    give_up = time.monotonic() + supervisor.GRACE
    while supervisor.group(process.pid) and time.monotonic() < give_up:
        time.sleep(0.01)
    _signal_group(process, signal.SIGKILL)
    process.wait()
    _close_pipes(process)


def _signal_group(process: "subprocess.Popen[bytes]", signum: int) -> None:
    """Signal the group that `process` leads, if any of it is left."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signum)


def _close_pipes(process: "subprocess.Popen[bytes]") -> None:
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            with contextlib.suppress(BrokenPipeError):
                pipe.close()
