"""Starting `child.py` for a tool call, and reading its answers."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from improve.errors import ImproveError

# Python puts the working folder first on its path, where a project's own `improve` or `click`
# would shadow ours.
_PROGRAM = (
    "import sys; sys.path[:] = filter(None, sys.path); from improve.mcp.child import main; main()"
)
_LONGEST_ANSWER = 2**24
_NO_ANSWER = "improve ended without an answer. See the MCP log."


class ChildProcess:
    """The process in which one tool call runs."""

    def __init__(self, process: "asyncio.subprocess.Process") -> None:
        self.step = "Starting"
        self.run: str | None = None  # once it has one
        self.is_interrupted = False
        self._process = process
        self._answers: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        # It reads all the time, or the steps of a background run would fill the pipe.
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, name: str, folder: Path, **arguments: Any) -> "ChildProcess":
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-c",
            _PROGRAM,
            name,
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            limit=_LONGEST_ANSWER,
            # If a client kills our process group, the child still has to record how it ended.
            start_new_session=True,
        )
        assert process.stdin
        process.stdin.write(json.dumps(arguments).encode() + b"\n")
        return cls(process)

    async def _read(self) -> None:
        assert self._process.stdout
        try:
            while line := await self._process.stdout.readline():
                said = json.loads(line)
                if "step" in said:
                    self.step, self.run = said["step"], said["run"]
                else:
                    self._answers.put_nowait(said)
        finally:
            self._answers.put_nowait({"error": _NO_ANSWER})

    async def answer(self) -> dict[str, Any]:
        answer = await self._answers.get()
        if "error" in answer:
            await self.wait(None)
            raise ImproveError(answer["error"])
        return answer

    async def last_answer(self) -> dict[str, Any]:
        """Wait for an answer, and for the process to end, which frees its locks."""
        answer = await self.answer()
        await self.wait(None)
        return answer

    def interrupt(self) -> None:
        assert self._process.stdin
        self.is_interrupted = True
        self._process.stdin.close()

    async def wait(self, seconds: float | None) -> bool:
        """Wait at most so long for the process to end, and tell whether it has."""
        if self._process.returncode is None:
            await asyncio.wait([asyncio.ensure_future(self._process.wait())], timeout=seconds)
        return self._process.returncode is not None
