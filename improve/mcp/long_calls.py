"""Tool calls that may outlast a client's timeout: their progress, and answers that come later."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context

from improve.errors import ImproveError
from improve.mcp.calls import ChildProcess

Answer = dict[str, Any]
ReadAnswer = Callable[[ChildProcess], Coroutine[Any, Any, Answer]]

# In seconds. The least patient client that we know, Copilot CLI, gives up after 60.
PATIENCE = 40.0
BETWEEN_PROGRESS = 2.0
_MOST_REMEMBERED = 50  # calls that have ended
_DRIVING = ("begin", "decide", "finish")  # one of these at a time can work in a folder


@dataclass
class LongCall:
    """One call of a tool, which goes on whether or not a client waits for it."""

    name: str  # such as decide-3
    tool: str
    folder: Path
    child: ChildProcess
    answer: "asyncio.Task[Answer]"

    async def wait(self, seconds: float) -> bool:
        """Wait at most so long for the answer, and tell whether it is there."""
        await asyncio.wait([self.answer], timeout=seconds)
        return self.answer.done()


class LongCalls:
    """The calls of one server. None keeps its client waiting for longer than `PATIENCE`."""

    def __init__(self) -> None:
        self._calls: dict[str, LongCall] = {}
        self._numbers = itertools.count(1)

    async def make(
        self,
        context: Context,
        tool: str,
        folder: Path,
        read: ReadAnswer = ChildProcess.last_answer,
        /,
        **arguments: Any,
    ) -> Answer:
        """Start a call, and give its answer or say that it is still going. Cancelling stops it."""
        give_up = time.monotonic() + PATIENCE
        if tool in _DRIVING:
            await self._wait_for_the_folder(folder, give_up)
        child = await ChildProcess.start(tool, folder, **arguments)
        call = self._add(tool, folder, child, read)
        try:
            return await _answer_within(context, call, give_up - time.monotonic())
        except asyncio.CancelledError:
            child.interrupt()
            raise

    async def stop(self, context: Context, folder: Path, working: ChildProcess) -> Answer:
        """Interrupt a background run, and answer with its ending."""
        working.interrupt()
        call = self._add("finish", folder, working, ChildProcess.last_answer)
        return await _answer_within(context, call, PATIENCE)

    async def collect(self, context: Context, name: str | None) -> Answer:
        """Wait again for a call, by default the latest. Cancelling this leaves the call going."""
        call = self._calls.get(name or next(reversed(self._calls), ""))
        if call is None:
            raise ImproveError(
                "There is no such call to wait for. A call ends with the server that it was made "
                "to, and `log` shows what has been decided."
            )
        return await _answer_within(context, call, PATIENCE)

    def under_way(self, run: str) -> LongCall | None:
        """Find the call that works on a run, unless it is being stopped."""
        for call in self._unanswered():
            if call.child.run == run and not call.child.is_interrupted:
                return call
        return None

    def interrupt(self, run: str) -> None:
        """Stop the call that works on a run, unless that is already ending it."""
        call = self.under_way(run)
        if call and call.tool != "finish":
            call.child.interrupt()

    def _unanswered(self) -> list[LongCall]:
        return [call for call in self._calls.values() if not call.answer.done()]

    async def _wait_for_the_folder(self, folder: Path, give_up: float) -> None:
        """Let a cancelled call end, and refuse to work beside one that is still going."""
        for call in self._unanswered():
            if call.folder != folder:
                continue
            if call.child.is_interrupted:
                await call.wait(give_up - time.monotonic())
            if call.tool in _DRIVING and not call.answer.done():
                raise ImproveError(
                    f"`{call.tool}` is still going here. Call `wait` for its answer, "
                    f"with call={call.name}."
                )

    def _add(self, tool: str, folder: Path, child: ChildProcess, read: ReadAnswer) -> LongCall:
        ended = [call for call in self._calls.values() if call.answer.done()]
        for old in ended[:-_MOST_REMEMBERED]:
            del self._calls[old.name]
        answer = asyncio.create_task(read(child))
        # Otherwise asyncio logs a traceback for the error of a call that nobody collects.
        answer.add_done_callback(lambda task: task.cancelled() or task.exception())
        call = LongCall(f"{tool}-{next(self._numbers)}", tool, folder, child, answer)
        self._calls[call.name] = call
        return call


async def wait_with_progress(
    context: Context,
    child: ChildProcess,
    wait: Callable[[float], Awaitable[bool]],
    seconds: float,
) -> bool:
    """Call `wait` until it is true or the time is up, and tell the client of the child's step."""
    began = time.monotonic()
    while not await wait(min(BETWEEN_PROGRESS, began + seconds - time.monotonic())):
        waited = time.monotonic() - began
        if waited >= seconds:
            return False
        await context.report_progress(round(waited, 3), message=child.step)
    return True


async def _answer_within(context: Context, call: LongCall, seconds: float) -> Answer:
    if await wait_with_progress(context, call.child, call.wait, seconds):
        return call.answer.result()
    return {
        "still_going": True,
        "call": call.name,
        "step": call.child.step,
        "run": call.child.run,
        "over": False,
        "next": f"`{call.tool}` is still going. Call `wait` for its answer before you edit more.",
    }
