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
    """On Linux, daemons that detach from a command become our children, where we can find them."""
    if sys.platform != "linux":
        return False
    try:
        import ctypes
    except ImportError:
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def marked(mark: str) -> list[psutil.Process]:
    """Processes whose environment shows that this supervisor started them, whoever their parent is now."""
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
    def __init__(self, mark: str, adopts: bool) -> None:
        self.mark, self.adopts = mark, adopts
        self.wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        # A service manager signals every process at once. The runner decides what then happens.
        for signum in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, lambda *_: None)

    def serve(self) -> None:
        while (line := sys.stdin.buffer.readline()).endswith(b"\n"):
            os.write(1, json.dumps(self._run(json.loads(line))).encode() + b"\n")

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
                # Files, not pipes: an unread prompt or a child that keeps the output open blocks nobody.
                stdin=files.enter_context(open(request["stdin"], "rb")),
                stdout=files.enter_context(open(out, "ab")),
                stderr=subprocess.STDOUT if err == out else files.enter_context(open(err, "ab")),
                start_new_session=True,  # with no terminal, reading /dev/tty fails at once
            )

    def _wait(self, child: subprocess.Popen[bytes], request: dict[str, Any]) -> str | None:
        """Why the command has to be cut short, or None when it ends by itself."""
        deadline = time.monotonic() + request["timeout"]
        while True:
            ended = child.poll() is not None
            if max(_size(request["stdout"]), _size(request["stderr"])) > request["max_output"]:
                return "output"
            if ended:
                return None
            if (left := deadline - time.monotonic()) <= 0:
                return "timeout"
            ready = select.select([0, self.wakeup], [], [], min(left, 0.1))[0]
            if 0 in ready:
                return "cancelled"
            if ready:
                os.read(self.wakeup, 4096)

    def _sweep(self, child: subprocess.Popen[bytes], stop_signal: int) -> None:
        if not (left := self._survivors(child)):
            return
        send(left, stop_signal if child.poll() is None else signal.SIGTERM)
        patience = time.monotonic() + GRACE
        # Past the second grace period, what is left is another user's or stuck in the kernel.
        while (left := self._survivors(child)) and time.monotonic() < patience + GRACE:
            if time.monotonic() > patience:
                send(left, signal.SIGKILL)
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
    """The living members of a process group."""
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


if __name__ == "__main__":
    main()
