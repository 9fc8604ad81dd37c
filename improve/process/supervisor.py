"""A small process that runs one command at a time for the runner, and outlives it to clean up.

It reads a JSON request per line and answers each with a JSON line.
When its input closes, because the runner ended or was killed, it ends everything that it
started and exits. It inherits the run's lock, so a resumed run cannot race a surviving worker.

It runs as a script in a session of its own, and imports little so that it starts quickly.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import psutil

MARK = "IMPROVE_SUPERVISOR"
GRACE = 2.0  # between asking and killing; agents stop their own children in under a second
_PR_SET_CHILD_SUBREAPER = 36


def _adopt_orphans() -> bool:
    """Make daemons that detach from a command our children. Only Linux can."""
    if sys.platform != "linux":
        return False
    try:
        import ctypes
    except ImportError:
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def marked(mark: str) -> list[psutil.Process]:
    """List the processes that have `mark` in their environment, whoever their parent is now."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if mark in process.environ().get(MARK, "").split():
                found.append(process)
    return found


def send(processes: list[psutil.Process], signum: int) -> None:
    import psutil

    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(signum)


class Supervisor:
    """Starts each requested command, waits for it, and ends whatever it leaves running."""

    def __init__(self, mark: str, adopts: bool) -> None:
        self.mark = mark
        self.adopts = adopts
        self.wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        # A service manager signals every process at once. The runner decides what then happens.
        for signum in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, lambda *_: None)

    def serve(self) -> None:
        for line in sys.stdin.buffer:
            if not line.endswith(b"\n"):  # the runner died while it wrote
                return
            answer = self._run(json.loads(line))
            os.write(1, json.dumps(answer).encode() + b"\n")

    def _run(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            child = self._start(request)
        except (OSError, ValueError) as error:
            return {"errno": getattr(error, "errno", None), "error": str(error)}
        try:
            os.write(1, b'{"started": %d}\n' % child.pid)
            cut = self._wait(child, request)
        finally:
            self._sweep(child, request["stop_signal"])
        return {"code": child.returncode, "cut": cut}

    def _start(self, request: dict[str, Any]) -> subprocess.Popen[bytes]:
        env = request["env"]
        env[MARK] = f"{env.get(MARK, '')} {self.mark}".strip()
        with contextlib.ExitStack() as files:
            out, err = request["stdout"], request["stderr"]
            return subprocess.Popen(
                request["argv"],
                cwd=request["cwd"],
                env=env,
                # With pipes, an unread prompt or a child that keeps the output open would block.
                stdin=files.enter_context(open(request["stdin"], "rb")),
                stdout=files.enter_context(open(out, "ab")),
                stderr=subprocess.STDOUT if err == out else files.enter_context(open(err, "ab")),
                start_new_session=True,  # with no terminal, reading /dev/tty fails at once
            )

    def _wait(self, child: subprocess.Popen[bytes], request: dict[str, Any]) -> str | None:
        """Wait for the command. Returns why it has to be cut short, or None if it has ended."""
        deadline = time.monotonic() + request["timeout"]
        while True:
            ended = child.poll() is not None
            if max(_size(request["stdout"]), _size(request["stderr"])) > request["max_output"]:
                return "output"
            if ended:
                return None
            left = deadline - time.monotonic()
            if left <= 0:
                return "timeout"
            ready, _, _ = select.select([0, self.wakeup], [], [], min(left, 0.1))
            if 0 in ready:
                return "cancelled"
            if ready:
                os.read(self.wakeup, 4096)

    def _sweep(self, child: subprocess.Popen[bytes], stop_signal: int) -> None:
        survivors = self._survivors(child)
        if not survivors:
            return
        send(survivors, stop_signal if child.poll() is None else signal.SIGTERM)
        kill_at = time.monotonic() + GRACE
        give_up = kill_at + GRACE  # what is left then is another user's, or stuck in the kernel
        while survivors := self._survivors(child):
            if time.monotonic() >= give_up:
                return
            if time.monotonic() > kill_at:
                send(survivors, signal.SIGKILL)
            time.sleep(0.01)

    def _survivors(self, child: subprocess.Popen[bytes]) -> list[psutil.Process]:
        if child.poll() is not None and self.adopts:
            try:
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            except ChildProcessError:
                return []
        import psutil

        family = psutil.Process().children(recursive=True)
        return family if self.adopts else list({*family, *marked(self.mark), *group(child.pid)})


def group(leader: int) -> list[psutil.Process]:
    """List the living members of a process group."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def main() -> None:
    mark, *import_path = sys.argv[1:]
    sys.path += import_path
    supervisor = Supervisor(mark, _adopt_orphans())
    with contextlib.suppress(BrokenPipeError):
        supervisor.serve()
    os._exit(0)  # the runner waits for this, and Python's own tidying takes milliseconds


if __name__ == "__main__":
    main()
