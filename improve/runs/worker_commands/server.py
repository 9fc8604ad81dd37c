"""Answers a worker's commands, in a thread, for as long as the worker's call lasts."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from improve.errors import ImproveError, describe
from improve.process import Shell, Site, interrupts
from improve.process.shell import SWEEP_TIME
from improve.runs.worker_commands.call import WorkerCall
from improve.runs.worker_commands.clients import Clients
from improve.runs.worker_commands.mailbox import (
    ClientAnswer,
    ClientRequest,
    RequestFile,
    RequestRefused,
    waiting_requests,
)
from improve.workers.base import (
    CHECK_COMMAND,
    MOVE_COMMAND,
    REMOVE_COMMAND,
    SHOW_COMMAND,
    USAGE_BY_COMMAND,
)
from improve.workspace.base import Workspace

if TYPE_CHECKING:
    from improve.runs.worker_commands.check import WorkChecker

_POLL = 0.05  # seconds between two looks at the mailbox
_HELP = {
    CHECK_COMMAND: "Says whether the runner would keep your change, and why. With test files, "
    "folders or names, it runs only those tests.",
    REMOVE_COMMAND: "Deletes files that you may edit.",
    MOVE_COMMAND: "Renames a file that you may edit.",
    SHOW_COMMAND: "Prints the patch of an earlier attempt of this run, given its number. "
    "With files or folders, it prints only their part.",
}


class _Unwanted(threading.Event):
    """Ends a shell's command, as soon as nobody waits for its result."""

    condition: Callable[[], bool] = staticmethod(lambda: False)

    def is_set(self) -> bool:
        return self.condition()


class CommandServer:
    """Serves the calls in one workspace. Its thread starts with the first, and rests in between."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._clients = Clients(workspace.scratch)
        self._call: WorkerCall | None = None
        self._needed = threading.Event()  # a call is under way, or the thread is to end
        self._closed = threading.Event()
        self._answering = threading.Lock()
        self._unwanted = _Unwanted()
        self._checker: WorkChecker | None = None
        self._thread: threading.Thread | None = None

    def with_commands(self, site: Site) -> Site:
        """Give a worker's site with the commands first on its PATH."""
        self._clients.ensure()
        return site.adding({"PATH": f"{self._clients.programs}{os.pathsep}{site.env['PATH']}"})

    @contextmanager
    def serving(self, call: WorkerCall) -> Iterator[None]:
        """Answer requests within the block. One that is under way at its end is cut short."""
        if self._thread is None:
            thread = threading.Thread(target=self._serve, daemon=True)
            thread.start()
            self._thread = thread
        try:
            self._call = call
            self._needed.set()
            yield
        finally:
            self._needed.clear()
            self._call = None
            # The real evaluation must have the machine to itself. After a signal there is none.
            while self._answering.locked() and not interrupts.received():
                self._closed.wait(0.01)

    def close(self) -> None:
        """End the thread, which removes the workspace that it has checked in."""
        self._closed.set()
        self._needed.set()
        if self._thread:
            self._thread.join(SWEEP_TIME if interrupts.received() else None)

    def _serve(self) -> None:
        try:
            while self._needed.wait() and not self._closed.wait(_POLL):
                for request in waiting_requests(self._clients.mailbox):
                    with self._answering:
                        self._answer(request)
        finally:
            self._drop_checker()

    def _answer(self, request: RequestFile) -> None:
        call = self._call
        if call is None:
            return
        self._unwanted.condition = lambda: self._call is not call or request.is_abandoned()
        try:
            request.answer(self._carry_out(request.read(), call))
        except RequestRefused as refusal:
            request.answer(ClientAnswer(f"Error: {refusal}."))
        except interrupts.Interrupted:
            self._drop_checker()
        except Exception as error:  # the real evaluation reports it, if it meets the same
            self._drop_checker()
            why = describe(error) if isinstance(error, ImproveError | OSError) else repr(error)
            request.answer(ClientAnswer(f"The runner could not do that. {why}"))
        finally:
            self._unwanted.condition = lambda: False

    def _carry_out(self, request: ClientRequest, call: WorkerCall) -> ClientAnswer:
        # These are imported only now, because many workers never ask.
        from improve.runs.worker_commands import check, file_commands, patches

        if request.command not in _HELP:
            raise RequestRefused(f"the commands are {', '.join(_HELP)}")
        arguments = USAGE_BY_COMMAND[request.command]
        usage = f"Usage: {request.command} {arguments}\n{_HELP[request.command]}"
        if request.arguments in (["-h"], ["--help"]):
            return ClientAnswer(usage, succeeded=True)
        if request.command == CHECK_COMMAND:
            self._checker = self._checker or check.WorkChecker(self._workspace, self._shell)
            return self._checker.answer(request, call)
        if request.command == REMOVE_COMMAND and request.arguments:
            return file_commands.remove(request, call.job)
        if request.command == MOVE_COMMAND and len(request.arguments) == 2:
            return file_commands.move(request, call.job)
        if request.command == SHOW_COMMAND and request.arguments:
            return patches.show(request, call, self._workspace.repository)
        return ClientAnswer(usage)

    def _shell(self) -> Shell:
        """It needs no deadline, since the worker's call has one."""
        workers = self._workspace.shell
        return Shell(None, workers.inherit, workers.run_mark, self._unwanted)

    def _drop_checker(self) -> None:
        """Remove its workspace. After an evaluation that broke off, that may hold a planted bug."""
        checker, self._checker = self._checker, None
        if checker:
            with suppress(ImproveError, OSError, interrupts.Interrupted):
                checker.close()
